"""Each snapshot's summary line and next step, cached so that `list` stays quick."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from friendpack.errors import DamagedError
from friendpack.project.files import saved_context
from friendpack.project.model import Project
from friendpack.store.moment import Moment

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys

_MOST_CHARACTERS = 300


class Caption(Struct, frozen=True):
    summary: str | None = None
    next_step: str | None = None


def captions(
    project: Project, snapshots: Sequence[Moment], keys: "Keys | None" = None
) -> dict[str, Caption]:
    """By archive name. An encrypted snapshot has one only with `keys`, and it is never cached."""
    known = project.store.cards.read("captions", None, dict[str, Caption]) or {}
    by_notes: dict[tuple[str | None, ...], Caption] = {}
    found = {}
    for moment in snapshots:
        if moment.name in known:
            found[moment.name] = known[moment.name]
        elif not (moment.safety or moment.unreadable or (moment.encrypted and keys is None)):
            with suppress(DamagedError):
                found[moment.name] = _caption(project, moment, keys, by_notes)
    plain = {
        moment.name: found[moment.name]
        for moment in snapshots
        if moment.name in found and not moment.encrypted
    }
    if plain.keys() - known.keys():
        names = {moment.name for moment in project.store.moments()}
        kept = {name: caption for name, caption in known.items() if name in names}
        project.store.cards.cache("captions", None, kept | plain)
    return {moment.name: found.get(moment.name, Caption()) for moment in snapshots}


def _caption(
    project: Project,
    snapshot: Moment,
    keys: "Keys | None",
    by_notes: dict[tuple[str | None, ...], Caption],
) -> Caption:
    from friendpack.health.ledger.read import read_ledger
    from friendpack.health.notes import main_notes

    entries = saved_context(project, snapshot, keys)
    key = tuple(entry.sha256 for entry in main_notes(project, entries))
    if key and key not in by_notes:
        archive = snapshot.open(keys)
        ledger = read_ledger(project, entries, lambda entry: archive.read(entry.path))
        lines = (ledger.opening, ledger.next_steps)
        by_notes[key] = Caption(*(part[0][:_MOST_CHARACTERS] if part else None for part in lines))
    return by_notes.get(key, Caption())
