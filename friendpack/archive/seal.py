"""A SHA-256 of a whole tar, tar.gz or zip, kept in a comment inside it.

The formats' own checksums leave out padding and many header fields. The seal covers every byte,
with its own digits counted as zeros.
"""

import hashlib
from pathlib import Path

from friendpack.streams import Sink

MARK = b"friendpack sha256:"
BLANK = b"0" * 64
REACH = 100
"""How far from its end a zip or a tar.gz has its seal."""


class Sealer:
    """Passes bytes on until `hold`; the rest follow at `finish`, with the seal filled in."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._hasher = hashlib.sha256()
        self._held: bytearray | None = None

    def write(self, data: bytes) -> int:
        self._hasher.update(data)
        if self._held is None:
            self._sink.write(data)
        else:
            self._held += data
        return len(data)

    def flush(self) -> None:
        """zipfile calls this."""

    def hold(self) -> None:
        self._held = bytearray()

    def finish(self, blank: int | None) -> None:
        """Write what was held, with the seal in place of BLANK.

        `blank` is where BLANK is in what was held, from the end if negative. None means no seal.
        """
        held = self._held or bytearray()
        if blank is not None:
            start = blank % len(held)
            held[start : start + len(BLANK)] = self._hasher.hexdigest().encode()
        self._sink.write(bytes(held))


def has_seal(path: Path) -> bool:
    """Tell whether a zip or a tar.gz has a seal at all, right or wrong."""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - REACH))
        return MARK in file.read()


def is_sealed(path: Path, after: int, reach: int) -> bool:
    """Tell whether there is a right seal in the `reach` bytes before the file's last `after`."""
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        start = file.seek(max(0, path.stat().st_size - after - reach))
        before, mark, seal = file.read(reach).rpartition(MARK)
        unhashed = start + len(before + mark)
        file.seek(0)
        while chunk := file.read(min(unhashed, 1 << 20)):
            hasher.update(chunk)
            unhashed -= len(chunk)
        hasher.update(BLANK + file.read()[len(BLANK) :])
    return seal.startswith(hasher.hexdigest().encode())
