"""Run the checks of a project's context: all of them, or the part that another command needs."""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.health.doctor.damage import find_damage
from friendpack.health.doctor.diagnosis import CONFLICTS, Note, enabled, unreadable
from friendpack.health.doctor.past import Past, load_past
from friendpack.health.doctor.vitals import before_a_decline, save_vitals
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.keep.snapshot.save import Saved
from friendpack.project.files import context_files, context_of, working_tree
from friendpack.project.model import Project


def examine(project: Project, keys: Keys | None = None) -> list[Note]:
    """Damage first, then advice."""
    from friendpack.health.doctor.advice import give_advice

    items = working_tree(project).items()
    entries = {item.path: item for item in items if isinstance(item, Entry)}
    context, past = context_files(project, entries.values()), load_past(project, keys)
    advice = enabled(give_advice(project, entries, context, past), project.settings)
    return _damage(project, items, context, past) + advice


def damage_when_saved(plan: SnapshotPlan, saved: Saved) -> list[Note]:
    """The damage that a snapshot has just saved faithfully."""
    files = (one for one in saved.entries if one.path in plan.context and one.kind is Kind.FILE)
    context = {entry.path: replace(entry, disk=plan.working.disk(entry.path)) for entry in files}
    notes = _damage(plan.project, [*plan.items, *saved.skipped], context, load_past(plan.project))
    if plan.lock and not plan.output:
        save_vitals(plan.project, saved.snapshot, context, notes)
    return notes


def last_good_copies(project: Project, keys: Keys | None = None) -> dict[str, str]:
    """The snapshots that prune must keep, by name, each with the reason."""
    past = load_past(project, keys)
    kept = {one.name: "the notes got worse after it" for one in before_a_decline(past.locked)}
    for note in _damage_now(project, past):
        if note.last_good:
            kept[note.last_good.name] = f"last good copy of {note.restores[0]}"
    return kept


def conflicts(project: Project) -> list[Note]:
    return [note for note in _damage_now(project, Past(None)) if note.check in CONFLICTS]


def _damage_now(project: Project, past: Past) -> list[Note]:
    items = working_tree(project).items()
    context = context_files(project, [item for item in items if isinstance(item, Entry)])
    return _damage(project, items, context, past)


def _damage(
    project: Project, items: Iterable[Entry | Skip], context: dict[str, Entry], past: Past
) -> list[Note]:
    """A file that is ignored, unreadable or has become a link is not thereby lost."""
    others = [item for item in items if isinstance(item, Skip) or item.kind is Kind.LINK]
    unread = {one.path: one for one in others if isinstance(one, Skip) and one.why is Why.UNREAD}
    passed_over = tuple(f"{one.path}/" for one in others if os.path.exists(project.root / one.path))
    shut = sorted(context_of(project, unread.values()))
    notes = enabled([unreadable(path, unread[path].reason) for path in shut], project.settings)
    found = find_damage(project, context, past)
    return notes + [note for note in found if not f"{note.path}/".startswith(passed_over)]
