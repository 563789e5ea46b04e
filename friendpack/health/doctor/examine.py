"""Run the checks of a project's context: all of them, or the part that another command needs."""

import os
from collections.abc import Iterable

from friendpack.archive.read.open import Archive
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.health.doctor.damage import find_damage
from friendpack.health.doctor.diagnosis import CONFLICTS, Diagnosis, enabled, unreadable
from friendpack.health.doctor.past import Past, load_past
from friendpack.health.doctor.vitals import last_before_damage
from friendpack.project.files import context_files, context_of, project_files
from friendpack.project.model import Project
from friendpack.store.moment import Moment


def examine(project: Project, keys: Keys | None = None) -> list[Diagnosis]:
    """Damage first, then advice."""
    from friendpack.health.doctor.advice import give_advice

    items = project_files(project).items()
    entries = {item.path: item for item in items if isinstance(item, Entry)}
    context, past = context_files(project, entries.values()), load_past(project, keys)
    advice = enabled(give_advice(project, entries, context, past), project.settings)
    return damage_in(project, items, context, past) + advice


def last_good_copies(project: Project, keys: Keys | None = None) -> dict[str, str]:
    """The snapshots that prune must keep, by name, each with the reason."""
    past = load_past(project, keys)
    kept = {
        moment.name: "the notes got worse after it"
        for moment in last_before_damage(project.store, past.locked)
    }
    for note in _damage_now(project, past):
        if note.last_good:
            kept[note.last_good.name] = f"last good copy of {note.restores[0]}"
    return kept


def conflicts(project: Project) -> list[Diagnosis]:
    return [note for note in _damage_now(project, Past(None)) if note.check in CONFLICTS]


def _damage_now(project: Project, past: Past) -> list[Diagnosis]:
    items = project_files(project).items()
    context = context_files(project, [item for item in items if isinstance(item, Entry)])
    return damage_in(project, items, context, past)


def damage_in(
    project: Project, items: Iterable[Entry | Skip], context: dict[str, Entry], past: Past
) -> list[Diagnosis]:
    """A file that is ignored, unreadable or has become a link is not thereby lost."""
    others = [item for item in items if isinstance(item, Skip) or item.kind is Kind.LINK]
    unread = {
        item.path: item for item in others if isinstance(item, Skip) and item.why is Why.UNREAD
    }
    passed_over = tuple(
        f"{item.path}/" for item in others if os.path.exists(project.root / item.path)
    )
    closed = sorted(context_of(project, unread.values()))
    notes = enabled([unreadable(path, unread[path].reason) for path in closed], project.settings)
    found = find_damage(project, context, past)
    return notes + [note for note in found if not f"{note.path}/".startswith(passed_over)]


def damage_of(project: Project, moment: Moment, archive: Archive, keys: Keys) -> list[Diagnosis]:
    """What the doctor would have said at a moment, of what has a good copy before it."""
    past = load_past(project, keys.silent(), moment)
    past.present = archive
    left_out = (
        tuple(f"{skip.path}/" for skip in archive.manifest.skipped) if archive.manifest else ()
    )
    try:
        found = find_damage(project, context_files(project, archive.entries.values()), past)
    except FriendpackError:
        return []
    return [note for note in found if note.last_good and not f"{note.path}/".startswith(left_out)]
