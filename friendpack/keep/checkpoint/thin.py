"""Thin checkpoints out by age, and then to fit the disk budget."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from msgspec import Struct

from friendpack.archive.manifest import Loss
from friendpack.archive.pooled import read_list
from friendpack.health.needed import MomentChecker, still_needed
from friendpack.history.history import History
from friendpack.project.model import Project
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.pool import Pool

# From each age on, the newest of each period is kept. All younger ones are.
_PERIODS = [
    (timedelta(days=60), "%G-%V"),
    (timedelta(days=7), "%Y-%m-%d"),
    (timedelta(days=2), "%Y-%m-%d %H"),
]
_CARD = "thinning.json"
_EVERY_SECONDS = 3600
# Whatever the budget: those of the last turn, and so many of those before a loss.
_ALWAYS, _LOSSES = 3, 10
_RECENT = 20
_ROOM = 0.9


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
    if is_over or not 0 <= time.time() - last.time < _EVERY_SECONDS or pool.has_strays:
        with project.store.locked():
            thin(project, datetime.now(UTC))
        done = _LastThinning(time.time(), pool.size(), checkpoints[0].number or 0)
        pool.cards.cache(_CARD, None, done)


def thin(project: Project, now: datetime) -> None:
    store, budget = project.store, project.settings.checkpoint_budget_mb * 10**6
    checkpoints = store.checkpoints()
    losses = _losses(checkpoints)
    kept = {checkpoint.name for checkpoint in _by_age(checkpoints, now)} | losses.keys()
    kept |= {checkpoint.name for checkpoint in checkpoints[:_ALWAYS]}
    if store.pool.size() > budget:
        candidates = [checkpoint for checkpoint in checkpoints if checkpoint.name in kept]
        kept = _within(budget * _ROOM, store.pool, candidates, losses)
    going = {checkpoint.name for checkpoint in checkpoints} - kept
    going -= still_needed(MomentChecker(project), checkpoints, going).keys()
    if going or store.pool.has_strays:
        History(project).delete(c for c in reversed(checkpoints) if c.name in going)


def _losses(checkpoints: list[Checkpoint]) -> dict[str, Loss]:
    """Those after which something was lost, newest first. A lost card is made up for by
    the next.
    """
    pairs = pairwise(checkpoints)
    return {
        old.name: loss
        for new, old in pairs
        if (loss := old.loss_after or Loss.stored_as(new.occasion.loss))
    }


def _by_age(checkpoints: list[Checkpoint], now: datetime) -> Iterator[Checkpoint]:
    filled = set()
    for checkpoint in checkpoints:
        form = next((form for age, form in _PERIODS if now - checkpoint.created > age), None)
        period = form and checkpoint.created.strftime(form)
        if not period or period not in filled:
            filled.add(period)
            yield checkpoint


def _within(
    budget: float, pool: Pool, checkpoints: list[Checkpoint], losses: dict[str, Loss]
) -> set[str]:
    """The last few come first, then each day's last, then the rest from the newest on."""
    sure = {checkpoint.name for checkpoint in checkpoints[:_ALWAYS]} | set(list(losses)[:_LOSSES])
    sure |= {name for name, loss in losses.items() if loss is Loss.CONVERSATION}
    days = {checkpoint.created.date(): checkpoint.name for checkpoint in reversed(checkpoints)}
    first = {*days.values(), *losses, *(checkpoint.name for checkpoint in checkpoints[:_RECENT])}
    unused, kept = pool.frame_sizes(), set()
    for checkpoint in sorted(checkpoints, key=lambda c: (c.name not in sure, c.name not in first)):
        new = unused.keys() & read_list(checkpoint.path)
        cost = checkpoint.path.stat().st_size + sum(unused[name] for name in new)
        if cost <= budget or checkpoint.name in sure:
            budget -= cost
            kept.add(checkpoint.name)
            for name in new:
                del unused[name]
    return kept
