"""Run the checks of a project's context: all of them, or the part that another command needs."""

import os
from collections.abc import Iterable, Mapping
from itertools import dropwhile

from friendpack.archive.read.open import Archive
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import is_in_home
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.health.doctor.agents import left_at_former_roots, shared_memories
from friendpack.health.doctor.damage import find_damage
from friendpack.health.doctor.diagnosis import CONFLICTS, Diagnosis, enabled, unreadable
from friendpack.health.doctor.logs import flaw_in_log
from friendpack.health.doctor.past import Past, load_past
from friendpack.project.files import context_files, context_of, logs_among, project_files
from friendpack.project.model import Project
from friendpack.reason_words import reason_text
from friendpack.store.moment import Moment


def examine(
    project: Project, keys: Keys | None = None, git_hooks: Mapping[str, bool] | None = None
) -> list[Diagnosis]:
    """Damage first, then advice."""
    from friendpack.health.doctor.advice import give_advice
    from friendpack.health.doctor.hooks import hook_notes

    files = project_files(project)
    items = files.items()
    entries = {item.path: item for item in items if isinstance(item, Entry)}
    context, past = context_files(project, entries.values()), load_past(project, keys)
    advice = [*give_advice(project, entries, context, past), *shared_memories(files, context)]
    hooks = [] if project.is_global else list(hook_notes(project, git_hooks or {}))
    others = sorted(enabled(hooks + advice, project.settings), key=lambda note: not note.is_damage)
    return all_damage(project, items, context, past) + others


def all_damage(
    project: Project, items: Iterable[Entry | Skip], context: dict[str, Entry], past: Past
) -> list[Diagnosis]:
    """Also what takes reading every log, or looking under the project's former roots."""
    moved, behind = left_at_former_roots(project, context)
    found = [note for note in damage_in(project, items, context, past) if note.path not in behind]
    judged = {note.path for note in found}
    logs = (context[path] for path in sorted(logs_among(project, context) - judged))
    torn = [note for entry in logs if (note := flaw_in_log(entry, past, project.store))]
    return enabled(moved, project.settings) + found + enabled(torn, project.settings)


def conflicts(project: Project) -> list[Diagnosis]:
    items = project_files(project).items()
    context = context_files(project, [item for item in items if isinstance(item, Entry)])
    found = damage_in(project, items, context, Past(None))
    return [note for note in found if note.check in CONFLICTS]


def damage_in(
    project: Project, items: Iterable[Entry | Skip], context: dict[str, Entry], past: Past
) -> list[Diagnosis]:
    """A file that is ignored, unreadable or has become a link is not thereby lost."""
    others = [item for item in items if isinstance(item, Skip) or item.kind is Kind.LINK]
    unread = {
        item.path: item for item in others if isinstance(item, Skip) and item.why is Why.UNREAD
    }
    passed_over = tuple(
        f"{item.path}/"
        for item in others
        if is_in_home(item.path) or os.path.exists(project.root / item.path)
    )
    if not project.settings.agent_context or any(item.path == AGENTS_FOLDER for item in others):
        passed_over += (f"{AGENTS_FOLDER}/",)
    closed = sorted(context_of(project, unread.values()))
    notes = enabled(
        [unreadable(path, reason_text(unread[path])) for path in closed], project.settings
    )
    found = find_damage(project, context, past)
    return notes + [note for note in found if not f"{note.path}/".startswith(passed_over)]


def damage_of(project: Project, moment: Moment, archive: Archive, keys: Keys) -> list[Diagnosis]:
    """What the doctor would have said at a moment, of what has a good copy before it."""
    earlier = list(dropwhile(lambda other: other.name != moment.name, project.store.moments()))[1:]
    past = load_past(project, keys.silent(), earlier)
    past.present = archive
    left_out = (
        tuple(f"{skip.path}/" for skip in archive.manifest.skipped) if archive.manifest else ()
    )
    if not (archive.manifest and archive.manifest.agents):
        left_out += (f"{AGENTS_FOLDER}/",)
    try:
        found = find_damage(project, context_files(project, archive.entries.values()), past)
    except FriendpackError:
        return []
    return [note for note in found if note.last_good and not f"{note.path}/".startswith(left_out)]
