"""Which snapshots the --keep options ask for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from friendpack.health.needed import Inspector, Needed, covers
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
    retention: Retention, snapshots: Sequence[Moment], inspector: Inspector
) -> Iterator[tuple[Moment, Needed]]:
    """Each snapshot that a rule keeps, with the rule. `snapshots` are newest first.

    Each scope is counted by itself, and a snapshot is counted only against those it covers.
    """
    ordinary = [snapshot for snapshot in snapshots if not (snapshot.safety or snapshot.unreadable)]
    for model in {(snapshot.scope, snapshot.gaps): snapshot for snapshot in ordinary}.values():
        series = [
            snapshot
            for snapshot in ordinary
            if snapshot.scope is model.scope
            and (snapshot.gaps == model.gaps or covers(snapshot, model))
        ]
        for rule, places in retention.places.items():
            for snapshot in _fill(series, rule, places, inspector):
                if snapshot.gaps == model.gaps:
                    yield snapshot, rule
        newest = next(snapshot for snapshot in ordinary if snapshot.scope is model.scope)
        if series[0] is not newest and inspector(series[0]).is_whole:
            yield series[0], Needed.HOLDS_MORE
    if retention.labelled:
        yield from ((snapshot, Needed.LABELLED) for snapshot in ordinary if snapshot.label)
    recently = datetime.now(UTC) - timedelta(days=SAFETY_DAYS)
    for snapshot in snapshots:
        if snapshot.safety and snapshot.created > recently:
            yield snapshot, Needed.RECENT_SAFETY


def _fill(
    series: list[Moment], rule: Needed, places: int, inspector: Inspector
) -> Iterator[Moment]:
    """A snapshot that is not known to be whole, or whose time must be wrong, takes no place."""
    filled: set[str] = set()
    earliest = accumulate((snapshot.created for snapshot in series), min)
    for snapshot, ceiling in zip(series, earliest, strict=True):
        if not places:
            return
        period = snapshot.name if rule is Needed.LAST else snapshot.created.strftime(_PERIODS[rule])
        if period not in filled:
            yield snapshot
            if inspector(snapshot).is_whole:
                filled.add(period)
                if rule is Needed.LAST or snapshot.created == ceiling:
                    places -= 1
