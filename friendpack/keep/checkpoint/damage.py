"""Ask the doctor what has happened to the context since the moment before a new checkpoint."""

from collections.abc import Mapping
from typing import NamedTuple

from msgspec.structs import replace

from friendpack.entry import Entry
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import damage_in
from friendpack.health.doctor.past import load_past, past_in
from friendpack.history.timeline import Timeline
from friendpack.keep.checkpoint.reading import Reading
from friendpack.store.moment import Moment


class Before(NamedTuple):
    """The moment before a new checkpoint."""

    moment: Moment
    context: Mapping[str, Entry] | None
    """Its context, if that is known without opening it."""


def damage_since(before: Before, reading: Reading, context: Mapping[str, Entry]) -> list[Diagnosis]:
    """Compare with that one moment only, so that it costs the same with any number of them."""
    project = reading.plan.project
    if context == before.context:
        return []
    if before.context is None:
        past = load_past(project, moments=[before.moment])
    else:
        past = past_in(project, Timeline.of_one(before.moment, before.context.values()))
    if not past.timeline.moments:
        return []
    now = {path: replace(entry, disk=reading.context[path].disk) for path, entry in context.items()}
    damage = damage_in(project, [*reading.plan.items, *reading.skipped], now, past)
    return [diagnosis for diagnosis in damage if diagnosis.last_good]
