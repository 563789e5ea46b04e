"""Read the last checkpoint's frames in rotation, so that rot is found while the files exist."""

import time

from friendpack.archive.pooled import read_list
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.frames import FrameChecker
from friendpack.store.pool import Pool

_CARD = "rotation.json"
_ROUND_SECONDS = 20 * 3600
_PAUSE_SECONDS = 300


def rotten_frames(pool: Pool, checkpoint: Checkpoint) -> set[str]:
    """Check the frames whose time of the round has passed since the last check. Needs no lock."""
    now = time.time()
    last = pool.cards.read(_CARD, None, float)
    if last is not None and 0 <= now - last < _PAUSE_SECONDS:
        return set()
    # With no record, or one from a clock that ran ahead, all but those just made are due.
    names = read_list(checkpoint.path)
    if last is None or last > now:
        due = [name for name in names if (pool.frames / name).stat().st_mtime < now - 3600]
    else:
        due = [name for name in names if _seconds_until_due(name, last) <= now - last]
    rotten = FrameChecker(pool.frames).damaged_among(due)
    if not rotten:
        pool.cards.cache(_CARD, None, now)
    return rotten


def _seconds_until_due(name: str, start: float) -> float:
    """A frame's name is a digest, so the names spread the frames evenly over the round."""
    time_in_round = int(name[:4], 16) / 0x10000 * _ROUND_SECONDS
    return (time_in_round - start) % _ROUND_SECONDS
