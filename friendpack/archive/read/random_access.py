"""Open one file of a plain, framed archive by its offset, in any process."""

import errno
import io
import os
from functools import lru_cache, partial
from pathlib import Path
from typing import IO

from friendpack.archive.frames import Frames, read_index, unpack_frame
from friendpack.archive.pooled import LIST_SUFFIX, FrameList, PooledFrames
from friendpack.errors import DamagedError, FriendpackError
from friendpack.language import _
from friendpack.streams.ranges import RangeFile


def open_at(archive: str, offset: int, size: int) -> IO[bytes]:
    """Open a range of an archive's tar. Damage to a frame is raised as OSError, like a disk's."""
    return io.BufferedReader(RangeFile(partial(read_at, archive), range(offset, offset + size)))


def read_at(archive: str, offset: int, size: int) -> bytes:
    try:
        frames = _frames(archive, os.stat(archive).st_mtime_ns)
        pieces = []
        for number in frames.covering((offset, size)):
            start = offset - frames.start_of(number)
            pieces.append(_decoded(frames, number)[max(start, 0) : start + size])
    except FriendpackError as error:
        raise OSError(errno.EIO, error.message) from error
    return b"".join(pieces)


@lru_cache(maxsize=2)
def _frames(archive: str, stamp: int) -> Frames:
    """Open an archive's frames. `stamp` keeps the cache from giving those of an earlier file."""
    if archive.endswith(LIST_SUFFIX):
        return PooledFrames(FrameList(Path(archive), None))
    if not (index := read_index(Path(archive))):
        raise DamagedError(_("the archive has lost its index"))
    return Frames(Path(archive), index)


@lru_cache(maxsize=3)
def _decoded(frames: Frames, number: int) -> bytes:
    return unpack_frame(frames.packed(number))
