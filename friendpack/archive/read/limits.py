"""The limits on an archive from elsewhere: how many entries it has, and how far it expands."""

import os
from contextlib import suppress
from dataclasses import dataclass
from typing import IO

from friendpack import text
from friendpack.archive.read.tar import BLOCK
from friendpack.entry import Entry, Skip
from friendpack.errors import DamagedError, UnsupportedError
from friendpack.language import N_, _
from friendpack.streams.compression import CHUNK

MAX_ENTRIES = 1_000_000
_FREE_EXPANSION = 16 << 30
_MAX_RATIO = 200
_HINT = N_("If you trust it, extract it with tar or unzip.")

_TAR_SIZE, _TAR_TYPE = slice(124, 136), slice(156, 157)
_TAR_EXTENSION_TYPES = b"xgLK"
"""The types of the headers that only say more about another member."""
_ZIP64_END, _ZIP64_LOCATOR = b"PK\6\6", b"PK\6\7"
_ZIP_TAIL = 66 << 10
"""Room for a zip's end records and the longest comment."""


@dataclass
class Budget:
    """What an archive has used of the limits. Sizes are charged before any data is read."""

    archive_size: int
    entries: int = 0
    expanded: int = 0

    def charge(self, item: Entry | Skip) -> None:
        self.entries += 1
        if isinstance(item, Entry):
            self.expanded += item.size
        require_few(self.entries)
        if self.expanded > max(_FREE_EXPANSION, self.archive_size * _MAX_RATIO):
            message = _("it expands past the limit of 16 GiB and {ratio} times its own {size}")
            size = text.size(self.archive_size)
            raise UnsupportedError(message.format(ratio=_MAX_RATIO, size=size), _(_HINT))


def require_few(entries: int) -> None:
    if entries > MAX_ENTRIES:
        message = _("it has more than the limit of {limit:,} entries").format(limit=MAX_ENTRIES)
        raise UnsupportedError(message, _(_HINT))


def count_tar(stream: IO[bytes]) -> int:
    """Count entries up to the limit by the size fields: twenty times quicker than parsing them."""
    entries = 0
    with suppress(ValueError, DamagedError):
        while entries <= MAX_ENTRIES and (header := stream.read(BLOCK)):
            if header[_TAR_TYPE] not in _TAR_EXTENSION_TYPES:
                entries += 1
            size = int(header[_TAR_SIZE].strip(b"\0 "), 8)
            remaining = (size + BLOCK - 1) // BLOCK * BLOCK
            while remaining > 0 and (skipped := stream.read(min(remaining, CHUNK))):
                remaining -= len(skipped)
    return entries


def count_zip(file: IO[bytes]) -> int:
    """Read the count from the ZIP64 end record. A zip with none holds at most 65,535: give 0."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _ZIP_TAIL))
    _before, magic, record = file.read().rpartition(_ZIP64_END)
    if not magic or record[52:56] != _ZIP64_LOCATOR:
        return 0
    return int.from_bytes(record[28:36], "little")
