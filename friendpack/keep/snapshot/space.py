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

_SAMPLES, _SAMPLE_SIZE = 200, 64 << 10
_MARGIN, _SPARE = 1.1, 1 << 20
_TAR_HEADER, _PACKED_HEADER = 2300, 300


def require_space(folder: Path, entries: list[Entry], format: Format) -> None:
    free = shutil.disk_usage(folder).free
    data = sum(entry.size for entry in entries)
    needed = data + len(entries) * _TAR_HEADER + _SPARE
    if needed > free and format is not Format.TAR:
        needed = int(data * _ratio(entries) * _MARGIN) + len(entries) * _PACKED_HEADER + _SPARE
    if needed > free:
        raise FriendpackError(
            f"the snapshot needs about {text.size(needed)}; {folder} has {text.size(free)} free",
            "`friendpack prune` thins out old snapshots; -o FILE writes to another disk.",
        )


def _ratio(entries: list[Entry]) -> float:
    """How well the files compress, from samples spread evenly over all their bytes."""
    ends = list(accumulate(entry.size for entry in entries))
    ratios = []
    for step in range(_SAMPLES if ends and ends[-1] else 0):
        position = ends[-1] * step // _SAMPLES
        index = bisect_right(ends, position)
        entry = entries[index]
        with suppress(OSError), open_file(entry.disk or "") as file:
            file.seek(max(0, min(position - ends[index] + entry.size, entry.size - _SAMPLE_SIZE)))
            if sample := file.read(_SAMPLE_SIZE):
                ratios.append(min(1, len(zlib.compress(sample, 1)) / len(sample)))
    return sum(ratios) / len(ratios) if ratios else 1
