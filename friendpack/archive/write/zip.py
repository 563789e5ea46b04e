"""Write zip, front to back, with Unix modes, links and times as Info-ZIP stores them."""

import itertools
import stat
import struct
import time
import zipfile
from collections.abc import Iterable
from typing import Any

from friendpack.archive.seal import BLANK, MARK, Sealer
from friendpack.archive.write.batch import Batch
from friendpack.entry import Entry, Kind
from friendpack.streams import Sink

_TYPES = {Kind.FILE: stat.S_IFREG, Kind.DIR: stat.S_IFDIR, Kind.LINK: stat.S_IFLNK}
_FIRST_SECOND, _LAST_SECOND = 315532800, 4354819198  # 1980 and 2107
_UNIX, _DOS_FOLDER = 3, 0x10
_UTF8 = 0x800
_TIME_FIELD = 0x5455


class _Info(zipfile.ZipInfo):
    def _encodeFilenameFlags(self) -> tuple[bytes, int]:
        """zipfile refuses a name that is not UTF-8; Info-ZIP stores its bytes, unflagged."""
        raw = self.filename.encode("utf-8", "surrogateescape")
        utf8 = not raw.isascii() and raw.decode("utf-8", "replace") == self.filename
        # From Python 3.13 on, zipfile has set the flag already, whatever the name.
        flags = self.flag_bits | _UTF8 if utf8 else self.flag_bits & ~_UTF8
        return raw, flags


def write_zip(batch: Batch, sink: Sink) -> None:
    sealer: Any = Sealer(sink)
    with zipfile.ZipFile(sealer, "w") as archive:
        try:
            for entry, slices in batch.members():
                _add(archive, batch.name(entry), entry, slices)
            if manifest := batch.manifest():
                entry, data = manifest
                _add(archive, batch.name(entry), entry, [data])
                archive.comment = MARK + BLANK
        finally:
            # Also after an error, when zipfile goes on to finish a valid but incomplete zip.
            sealer.hold()
    sealer.finish(-len(BLANK) if manifest else None)


def _add(archive: zipfile.ZipFile, name: str, entry: Entry, slices: Iterable[bytes]) -> None:
    seconds = entry.mtime_ns // 10**9
    in_range = min(max(seconds, _FIRST_SECOND), _LAST_SECOND)
    # UTC, so that the bytes do not depend on the time zone. Unzip prefers the exact field.
    info = _Info(name, time.gmtime(in_range)[:6])
    if -(2**31) <= seconds < 2**31:
        info.extra = struct.pack("<HHBl", _TIME_FIELD, 5, 1, seconds)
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
