"""Refuse a snapshot that would fill the disk, before any of it is written."""

import shutil
import zlib
from bisect import bisect_right
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

from friendpack import text
from friendpack.archive.formats import Format
from friendpack.entry import Entry, open_file
from friendpack.errors import FriendpackError
from friendpack.language import _

_SAMPLES = 200
_SAMPLE_SIZE = 64 << 10
_MARGIN = 1.1
_SPARE_BYTES = 1 << 20
_BYTES_PER_ENTRY = 2300
_COMPRESSED_BYTES_PER_ENTRY = 300


def require_space(folder: Path, entries: list[Entry], format: Format) -> None:
    """Raise if the archive will not fit. Files are sampled only if they would not fit whole."""
    free = shutil.disk_usage(folder).free
    file_bytes = sum(entry.size for entry in entries)
    needed = file_bytes + len(entries) * _BYTES_PER_ENTRY + _SPARE_BYTES
    if needed > free and format is not Format.TAR:
        compressed_bytes = int(file_bytes * _compression_ratio(entries) * _MARGIN)
        needed = compressed_bytes + len(entries) * _COMPRESSED_BYTES_PER_ENTRY + _SPARE_BYTES
    if needed > free:
        message = _("the snapshot needs about {needed}; {folder} has {free} free")
        raise FriendpackError(
            message.format(needed=text.size(needed), folder=folder, free=text.size(free)),
            _("`friendpack prune` thins out old snapshots; -o FILE writes to another disk."),
        )


def _compression_ratio(entries: list[Entry]) -> float:
    """Estimate how well the files compress, from samples spread evenly over all their bytes."""
    ends = list(accumulate(entry.size for entry in entries))
    total = ends[-1] if ends else 0
    if not total:
        return 1
    ratios = []
    for step in range(_SAMPLES):
        position = total * step // _SAMPLES
        index = bisect_right(ends, position)
        entry = entries[index]
        start_of_file = ends[index] - entry.size
        if sample := _sample(entry, position - start_of_file):
            ratios.append(min(1, len(zlib.compress(sample, 1)) / len(sample)))
    return sum(ratios) / len(ratios) if ratios else 1


def _sample(entry: Entry, offset: int) -> bytes:
    """Read a sample at `offset`, or earlier if the file ends too soon. Empty if unreadable."""
    last_offset = max(0, entry.size - _SAMPLE_SIZE)
    with suppress(OSError), open_file(entry.disk or "") as file:
        file.seek(min(offset, last_offset))
        return file.read(_SAMPLE_SIZE)
    return b""
