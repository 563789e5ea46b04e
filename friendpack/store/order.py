"""The order of a project's moments, which follows their numbers and not the clock."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from friendpack.store.list_names import REMNANT_MARK
from friendpack.store.moment import Moment, MomentKind

M = TypeVar("M", bound=Moment)


def newest_first(moments: Iterable[M], arrived: Mapping[str, int]) -> list[M]:
    """Sort moments. `arrived` has the numbers given here to those from elsewhere, by name.

    Each machine numbers its own moments in order. Only between machines does the clock decide,
    and even then a moment taken here is newer than all that had arrived before it.
    """
    own: list[M] = []
    others: dict[str | None, list[M]] = defaultdict(list)
    for moment in sorted(moments, key=_place):
        given = arrived.get(moment.name) or arrived.get(moment.name.replace(REMNANT_MARK, ""))
        if given:
            machine = moment.machine if moment.number else None
            others[machine].append(replace(moment, number=given))
        elif moment.machine and moment.kind is MomentKind.CHECKPOINT:
            others[moment.machine].append(moment)  # Its name has the number given here.
        elif moment.number:
            # A snapshot that was mended from its copy has that copy's card.
            own.append(replace(moment, machine="") if moment.machine else moment)
        else:
            others[None].append(moment)

    # Each list is oldest first, so the newest moment of all is at the end of one of them.
    ordered = []
    while any(others.values()):
        remaining = [series for series in others.values() if series]
        newest_series = max(remaining, key=lambda series: series[-1].created)
        if own and _is_newer(own[-1], newest_series[-1]):
            ordered.append(own.pop())
        else:
            ordered.append(newest_series.pop())
    return ordered + own[::-1]


def _is_newer(own: Moment, other: Moment) -> bool:
    if own.created >= other.created:
        return True
    return bool(own.number and other.number and own.number > other.number)


def _place(moment: Moment) -> tuple[int, int, datetime]:
    number = moment.own_number or moment.number or 0
    return moment.copy_of or number, number, moment.created
