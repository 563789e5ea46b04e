"""Which snapshots the --keep options ask for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from friendpack.health.needed import MomentChecker, Needed, covers
from friendpack.store.moment import Moment

SAFETY_DAYS = 30

_PERIODS = {Needed.DAILY: "%Y-%m-%d", Needed.WEEKLY: "%G-%V", Needed.MONTHLY: "%Y-%m"}


@dataclass(frozen=True, kw_only=True)
class Retention:
    """How many of the newest snapshots to keep, and the newest of how many days, weeks, months."""

    last: int | None = None
    daily: int | None = None
    weekly: int | None = None
    monthly: int | None = None
    labelled: bool = True

    @property
    def places(self) -> dict[Needed, int]:
        """How many snapshots each rule that was given keeps."""
        rules = {
            Needed.LAST: self.last,
            Needed.DAILY: self.daily,
            Needed.WEEKLY: self.weekly,
            Needed.MONTHLY: self.monthly,
        }
        return {rule: places for rule, places in rules.items() if places is not None}


def retained(
    retention: Retention, snapshots: Sequence[Moment], inspector: MomentChecker
) -> Iterator[tuple[Moment, Needed]]:
    """Yield each snapshot that a rule keeps, with the rule. `snapshots` are newest first.

    Each scope is counted by itself, and a snapshot is counted only against those it covers.
    """
    ordinary = [snapshot for snapshot in snapshots if not (snapshot.safety or snapshot.unreadable)]
    examples = {(snapshot.scope, snapshot.gaps): snapshot for snapshot in ordinary}
    for example in examples.values():
        yield from _retained_like(example, retention, ordinary, inspector)
    # A copy sorts where the moment that it holds does, but it was made when its number says.
    by_number = sorted(ordinary, key=lambda snapshot: snapshot.number or 0, reverse=True)
    for snapshot in by_number[: retention.last or 0]:
        if snapshot.copy_of:
            yield snapshot, Needed.LAST
    if retention.labelled:
        yield from ((snapshot, Needed.LABELLED) for snapshot in ordinary if snapshot.label)
    recently = datetime.now(UTC) - timedelta(days=SAFETY_DAYS)
    for snapshot in snapshots:
        if snapshot.safety and snapshot.created > recently:
            yield snapshot, Needed.RECENT_SAFETY


def _retained_like(
    example: Moment, retention: Retention, snapshots: list[Moment], inspector: MomentChecker
) -> Iterator[tuple[Moment, Needed]]:
    """Apply the rules to the snapshots that have the example's scope and leave out the same."""
    in_scope = [snapshot for snapshot in snapshots if snapshot.scope is example.scope]
    rivals = [
        snapshot
        for snapshot in in_scope
        if snapshot.gaps == example.gaps or covers(snapshot, example)
    ]
    for rule, places in retention.places.items():
        for snapshot in _fill(rivals, rule, places, inspector):
            if snapshot.gaps == example.gaps:
                yield snapshot, rule
    newest_rival = rivals[0]
    if newest_rival is not in_scope[0] and inspector(newest_rival).is_whole:
        yield newest_rival, Needed.HOLDS_MORE


def _fill(
    snapshots: list[Moment], rule: Needed, places: int, inspector: MomentChecker
) -> Iterator[Moment]:
    """Yield the newest snapshot of each of the rule's periods, until its places are taken.

    A snapshot that is not known to be whole, or whose time must be wrong, takes no place.
    """
    filled_periods: set[str] = set()
    earliest_times = accumulate((snapshot.created for snapshot in snapshots), min)
    for snapshot, earliest_so_far in zip(snapshots, earliest_times, strict=True):
        if not places:
            return
        period = snapshot.name if rule is Needed.LAST else snapshot.created.strftime(_PERIODS[rule])
        if period in filled_periods:
            continue
        yield snapshot
        if inspector(snapshot).is_whole:
            filled_periods.add(period)
            # No snapshot can be later than one that was taken after it.
            has_sound_time = snapshot.created == earliest_so_far
            if rule is Needed.LAST or has_sound_time:
                places -= 1
