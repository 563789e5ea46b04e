"""Choose the checkpoints and remnants that stay: by age, and then within the disk budget."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise

from friendpack.archive.manifest import Cause, Loss
from friendpack.archive.pooled import read_list
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.pool import Pool

_DAY = timedelta(days=1)
_HOURLY = "%Y-%m-%d %H"
# From each age on, the newest of each period is kept. All younger ones are.
_PERIODS = [(60 * _DAY, "%G-%V"), (7 * _DAY, "%Y-%m-%d"), (2 * _DAY, _HOURLY)]
_WITHIN_TURN = (Cause.COMMAND, Cause.TOOL, Cause.DONE, Cause.LATE)
# Whatever the budget: the newest few, and so many of those before a loss.
_ALWAYS, _LOSSES = 3, 10
_RECENT = 20
_ROOM = 0.9
_REMNANTS_SHARE = 0.25
"""The newest remnants, up to this much of the budget, come before ordinary checkpoints."""


def staying(pool: Pool, moments: Sequence[Checkpoint], now: datetime, budget: int) -> set[str]:
    """Name those of the checkpoints and remnants, which are newest first, that stay as they are."""
    checkpoints = [moment for moment in moments if not moment.is_remnant]
    losses: list[str] = []
    sure: set[str] = set()
    for series in by_machine(moments):
        lost = [
            name for name, loss in losses_after(series).items() if loss is not Loss.CONVERSATION
        ]
        whole = [moment.name for moment in series if not moment.is_remnant]
        losses += lost
        sure.update(whole[:_ALWAYS], lost[:_LOSSES])
    kept = sure | set(losses) | set(_by_age(checkpoints, now))
    kept |= {moment.name for moment in moments if moment.is_remnant}
    if pool.size() <= budget:
        return kept
    # Conversations are kept beside the budget.
    free = {moment.name for moment in moments if moment.is_remnant and not moment.has_other_files}
    candidates = [moment for moment in moments if moment.name in kept and moment.name not in free]
    ranked = _by_worth(candidates, sure, set(losses), budget)
    return free | _fitting(pool, ranked, sure, budget * _ROOM)


def by_machine(moments: Sequence[Checkpoint]) -> list[list[Checkpoint]]:
    """What a checkpoint is the last to hold can only be told from its own machine's next."""
    series: dict[str, list[Checkpoint]] = {}
    for moment in moments:
        series.setdefault(moment.machine, []).append(moment)
    return list(series.values())


def losses_after(moments: Sequence[Checkpoint]) -> dict[str, Loss]:
    """The whole checkpoints after which something was lost, newest first.

    A lost card is made up for by the next one's.
    """
    losses = {}
    for new, old in pairwise(moments):
        loss = old.loss_after or Loss.stored_as(new.occasion.loss)
        if loss and not old.is_remnant:
            losses[old.name] = loss
    return losses


def _is_within_turn(checkpoint: Checkpoint) -> bool:
    return checkpoint.occasion.cause in _WITHIN_TURN


def _by_age(checkpoints: Sequence[Checkpoint], now: datetime) -> Iterator[str]:
    """After a day, one from within a turn stays only for a period that has no other."""
    timed = zip(checkpoints, _credible_times(checkpoints, now), strict=True)
    filled = set()
    for checkpoint, created in sorted(timed, key=lambda pair: _is_within_turn(pair[0])):
        age = now - created
        form = next((form for start, form in _PERIODS if age > start), None)
        period = created.strftime(form or _HOURLY)
        is_young = age <= _DAY if _is_within_turn(checkpoint) else form is None
        if is_young or period not in filled:
            yield checkpoint.name
        filled.add(period)


def _credible_times(checkpoints: Sequence[Checkpoint], now: datetime) -> Iterator[datetime]:
    """One that is stamped in the future was taken no later than the one after it."""
    following = None
    for checkpoint in checkpoints:
        created = checkpoint.created
        if following and created > now + _DAY:
            created = min(created, following)
        following = created
        yield created


def _by_worth(
    moments: Sequence[Checkpoint], sure: set[str], losses: set[str], budget: int
) -> list[Checkpoint]:
    """Sort so that what goes first comes last. Among equals, the oldest goes first."""
    checkpoints = [moment for moment in moments if not moment.is_remnant]
    between_turns = [moment.name for moment in checkpoints if not _is_within_turn(moment)]
    days_last = {moment.created.date(): moment.name for moment in reversed(checkpoints)}
    remnants = [moment for moment in moments if moment.is_remnant]
    favoured, share = set(), budget * _REMNANTS_SHARE
    for remnant in remnants:
        if remnant.size <= share:
            share -= remnant.size
            favoured.add(remnant.name)
    ranks = [
        sure,
        {*losses, *days_last.values(), *between_turns[:_RECENT]},
        favoured,
        set(between_turns),
        {remnant.name for remnant in remnants},
    ]

    def rank_of(moment: Checkpoint) -> int:
        return next((rank for rank, names in enumerate(ranks) if moment.name in names), len(ranks))

    return sorted(moments, key=rank_of)


def _fitting(pool: Pool, ranked: Sequence[Checkpoint], sure: set[str], room: float) -> set[str]:
    unused, kept = pool.frame_sizes(), set()
    for moment in ranked:
        new = unused.keys() & read_list(moment.path)
        cost = moment.path.stat().st_size + sum(unused[name] for name in new)
        if cost <= room or moment.name in sure:
            room -= cost
            kept.add(moment.name)
            for name in new:
                del unused[name]
    return kept
