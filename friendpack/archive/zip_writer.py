"""Write zip, front to back, with Unix modes, links and times as Info-ZIP stores them."""

import hashlib
import itertools
import stat
import struct
import time
import zipfile
from collections.abc import Iterable
from typing import Any

from friendpack.archive.batch import Batch
from friendpack.archive.tar_writer import Sink
from friendpack.entry import Entry, Kind

SEAL = b"friendpack sha256:"

_TYPES = {Kind.FILE: stat.S_IFREG, Kind.DIR: stat.S_IFDIR, Kind.LINK: stat.S_IFLNK}
_FIRST_SECOND, _LAST_SECOND = 315532800, 4354819198  # 1980 and 2107
_UNIX, _DOS_FOLDER = 3, 0x10


class _Info(zipfile.ZipInfo):
    def _encodeFilenameFlags(self) -> tuple[bytes, int]:
        """zipfile refuses a name that is not UTF-8; Info-ZIP stores its bytes, unflagged."""
        raw = self.filename.encode("utf-8", "surrogateescape")
        utf8 = not raw.isascii() and raw.decode("utf-8", "replace") == self.filename
        return raw, self.flag_bits | (0x800 if utf8 else 0)


class _Sealer:
    """Passes bytes on but for the last two, the comment's length, so that a seal can follow."""

    def __init__(self, sink: Sink) -> None:
        self._sink: Sink | None = sink
        self._held = b""
        self._hasher = hashlib.sha256()

    def write(self, data: bytes) -> int:
        if self._sink:
            joined = self._held + data
            ready, self._held = joined[:-2], joined[-2:]
            self._hasher.update(ready)
            self._sink.write(ready)
        return len(data)

    def flush(self) -> None:
        pass

    def abandon(self) -> None:
        self._sink = None

    def ending(self, *, sealed: bool) -> bytes:
        return sealed_ending(self._hasher.hexdigest()) if sealed else self._held


def sealed_ending(digest: str) -> bytes:
    """A snapshot's last bytes: a comment with the SHA-256 of all that comes before them."""
    comment = SEAL + digest.encode()
    return struct.pack("<H", len(comment)) + comment


def write_zip(batch: Batch, sink: Sink) -> None:
    sealer: Any = _Sealer(sink)
    archive = zipfile.ZipFile(sealer, "w")
    try:
        for entry, slices in batch.members():
            _add(archive, batch.name(entry), entry, slices)
        if manifest := batch.manifest():
            _add(archive, batch.name(manifest[0]), manifest[0], [manifest[1]])
        archive.close()
    finally:
        # After an error, zipfile would go on to finish a valid but incomplete zip.
        sealer.abandon()
    sink.write(sealer.ending(sealed=bool(manifest)))


def _add(archive: zipfile.ZipFile, name: str, entry: Entry, slices: Iterable[bytes]) -> None:
    seconds = entry.mtime_ns // 10**9
    # UTC, so that the bytes do not depend on the time zone. Unzip prefers the exact field.
    info = _Info(name, time.gmtime(min(max(seconds, _FIRST_SECOND), _LAST_SECOND))[:6])
    if -(2**31) <= seconds < 2**31:
        info.extra = struct.pack("<HHBl", 0x5455, 5, 1, seconds)
    info.create_system = _UNIX
    info.external_attr = (_TYPES[entry.kind] | entry.mode) << 16
    if entry.kind is Kind.DIR:
        info.external_attr |= _DOS_FOLDER
        info.CRC = info.compress_size = 0
        archive.mkdir(info)
        return
    info.file_size = entry.size
    info.compress_type = zipfile.ZIP_DEFLATED
    target = (entry.target or "").encode("utf-8", "surrogateescape")
    with archive.open(info, "w") as member:
        for data in itertools.chain([target], slices):
            member.write(data)
