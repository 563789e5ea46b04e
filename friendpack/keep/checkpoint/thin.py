"""Thin out a project's checkpoints, and those of its repository's removed work trees."""

import time
from contextlib import suppress
from datetime import UTC, datetime

from msgspec import Struct

from friendpack.project.model import Project

_CARD = "thinning.json"
_EVERY_SECONDS = 3600


class _LastThinning(Struct, frozen=True):
    time: float = 0
    size: int = 0
    """The pool's size afterwards."""
    number: int = 0
    """That of the newest checkpoint then."""


def thin_if_due(project: Project) -> None:
    pool, budget = project.store.pool, project.settings.checkpoint_budget_mb * 10**6
    last = pool.cards.read(_CARD, None, _LastThinning) or _LastThinning()
    checkpoints = project.store.checkpoints()
    added = sum(each.size for each in checkpoints if (each.number or 0) > last.number)
    is_over = last.size + added > max(budget, last.size * 1.02)
    now = time.time()
    if checkpoints and (is_over or not 0 <= now - last.time < _EVERY_SECONDS or pool.has_strays):
        # Time counts as passed only once two readings of the clock agree that it has.
        thin(project, datetime.fromtimestamp(min(now, last.time), UTC))
        done = _LastThinning(now, pool.size(), checkpoints[0].number or 0)
        pool.cards.cache(_CARD, None, done)


def thin(project: Project, now: datetime) -> None:
    """Needs no lock, and does nothing while another process is at it."""
    from filelock import Timeout

    # Imported late, since most checkpoints find that no thinning is due.
    from friendpack.keep.checkpoint.thinning import thin_project, thin_removed_work_trees

    pool = project.store.pool
    if pool.folder.is_dir():
        with suppress(Timeout), pool.thinning_lock(wait=False):
            thin_project(project, now)
            thin_removed_work_trees(project, now)
