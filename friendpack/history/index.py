"""The one cache of history: the differences between moments that follow each other.

It grows with what changed, and not with files times moments. A line that is lost or damaged is
worked out again from the two moments. It has no line for an encrypted moment.
"""

import os
import zlib
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from msgspec import Struct

from friendpack import atomic, jsonio
from friendpack.entry import Entry
from friendpack.store.moment import Moment


class Delta(Struct, frozen=True, array_like=True, gc=False):
    """How one path differs between an older moment and a newer one, in more than its time."""

    path: str
    before: Entry | None
    after: Entry | None
    is_certain: bool = True
    """False if one of the moments left the path out, so that it may not have changed at all."""


@dataclass(frozen=True)
class Index:
    """A line is its CRC-32, the two moments' keys, and their deltas, with tabs between."""

    path: Path

    def get(self, older: Moment, newer: Moment) -> list[Delta] | None:
        if deltas := self._lines.get(_key(older, newer)):
            with suppress(ValueError):
                return jsonio.loads(deltas, list[Delta])
        return None

    def add(self, older: Moment, newer: Moment, deltas: list[Delta]) -> None:
        """Needs no lock: a line is appended by one write, and a torn one is passed over."""
        if older.encrypted or newer.encrypted:
            return
        private = partial(os.open, mode=0o600)
        with suppress(OSError), open(self.path, "ab", buffering=0, opener=private) as file:
            file.write(_line(_key(older, newer), jsonio.dumps(deltas)))

    def keep_only(self, moments: Iterable[Moment]) -> None:
        """Forget all that it says of other moments."""
        keys: Collection[bytes] = {os.fsencode(moment.cache_key) for moment in moments}
        lines = [
            _line((older, newer), deltas)
            for (older, newer), deltas in self._lines.items()
            if older in keys and newer in keys
        ]
        # It goes first, so that it tells nothing of deleted moments even if the disk is full.
        self.path.unlink(missing_ok=True)
        if lines:
            with suppress(OSError):
                atomic.write(self.path, b"".join(lines))

    @cached_property
    def _lines(self) -> dict[tuple[bytes, bytes], bytes]:
        found = {}
        with suppress(OSError), self.path.open("rb") as file:
            for line in file:
                crc, _, body = line.rstrip(b"\n").partition(b"\t")
                if crc == b"%08x" % zlib.crc32(body) and body.count(b"\t") == 2:
                    older, newer, deltas = body.split(b"\t")
                    found[older, newer] = deltas
        return found


def _key(older: Moment, newer: Moment) -> tuple[bytes, bytes]:
    return os.fsencode(older.cache_key), os.fsencode(newer.cache_key)


def _line(key: tuple[bytes, bytes], deltas: bytes) -> bytes:
    body = b"\t".join((*key, deltas))
    return b"\n%08x\t%s" % (zlib.crc32(body), body)
