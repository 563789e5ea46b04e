"""The order of a project's moments, which follows their numbers and not the clock."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import TypeVar

from msgspec.structs import replace

from friendpack.store.moment import Moment

M = TypeVar("M", bound=Moment)


def newest_first(moments: Iterable[M], arrived: Mapping[str, int]) -> list[M]:
    """`arrived` has the numbers given here to those that came from elsewhere, by name.

    Each machine numbers its own moments in order. Only between machines does the clock decide,
    and even then a moment taken here is newer than all that had arrived before it.
    """
    own: list[M] = []
    others: dict[str | None, list[M]] = defaultdict(list)
    for moment in sorted(moments, key=_place):
        if moment.name in arrived:
            machine = moment.machine if moment.number else None
            others[machine].append(replace(moment, number=arrived[moment.name]))
        else:
            (own if moment.number else others[None]).append(moment)
    ordered = []
    while lines := [line for line in others.values() if line]:
        line = max(lines, key=lambda line: line[-1].created)
        number, created = line[-1].number, line[-1].created
        if own and (own[-1].created >= created or (number and (own[-1].number or 0) > number)):
            line = own
        ordered.append(line.pop())
    return ordered + own[::-1]


def _place(moment: Moment) -> tuple[int, int, datetime]:
    return moment.copy_of or moment.number or 0, moment.number or 0, moment.created
