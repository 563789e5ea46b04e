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
from friendpack.health.doctor.diagnosis import CONFLICTS, Diagnosis, Symptom, enabled, unreadable
from friendpack.health.doctor.logs import check_log
from friendpack.health.doctor.past import Past, load_past
from friendpack.project.files import context_files, context_of, logs_among, project_files
from friendpack.project.model import Project
from friendpack.sources.gutted import is_gutted
from friendpack.store.moment import Moment


def examine(
    project: Project, keys: Keys | None = None, git_hooks: Mapping[str, bool] | None = None
) -> list[Diagnosis]:
    """Run every check. Damage comes first, then advice."""
    # A checkpoint imports this module too, and needs neither of these.
    from friendpack.health.doctor.advice import give_advice
    from friendpack.health.doctor.hooks import check_copies, check_hooks

    files = project_files(project)
    items = files.items()
    entries = {item.path: item for item in items if isinstance(item, Entry)}
    context = context_files(project, entries.values())
    past = load_past(project, keys)
    advice = [*give_advice(project, entries, context, past), *shared_memories(files, context)]
    hooks = [*check_hooks(project, git_hooks or {}), *check_copies(project)]
    others = enabled(hooks + advice, project.settings)
    others.sort(key=lambda diagnosis: not diagnosis.is_damage)
    return all_damage(project, items, context, past) + others


def all_damage(
    project: Project, items: Iterable[Entry | Skip], context: dict[str, Entry], past: Past
) -> list[Diagnosis]:
    """Add the slow checks to `damage_in`: read every log, and look under the former roots."""
    moved, left_behind = left_at_former_roots(project, context)
    damage = damage_in(project, items, context, past)
    damage = [diagnosis for diagnosis in damage if diagnosis.path not in left_behind]
    damaged_paths = {diagnosis.path for diagnosis in damage}
    torn = []
    for path in sorted(logs_among(project, context) - damaged_paths):
        if diagnosis := check_log(context[path], past):
            torn.append(diagnosis)
    others = enabled([*torn, *_gutted_repository(project)], project.settings)
    return enabled(moved, project.settings) + damage + others


def _gutted_repository(project: Project) -> list[Diagnosis]:
    """An empty `.git` is no damage: a sandbox may leave one where there never was a repository."""
    folder = str(project.root / ".git")
    if is_gutted(folder) and os.listdir(folder):
        return [Diagnosis(Symptom.GIT_GUTTED, ".git")]
    return []


def conflicts(project: Project) -> list[Diagnosis]:
    """Find the unresolved conflicts in the context, without opening any moment."""
    items = project_files(project).items()
    context = context_files(project, [item for item in items if isinstance(item, Entry)])
    damage = damage_in(project, items, context, Past(None))
    return [diagnosis for diagnosis in damage if diagnosis.check in CONFLICTS]


def damage_in(
    project: Project, items: Iterable[Entry | Skip], context: dict[str, Entry], past: Past
) -> list[Diagnosis]:
    """Check the context on disk. A file that is ignored, unreadable or now a link is not lost."""
    passed_over = [item for item in items if isinstance(item, Skip) or item.kind is Kind.LINK]
    not_lost = [
        item.path
        for item in passed_over
        if is_in_home(item.path) or os.path.exists(project.root / item.path)
    ]
    agents_passed_over = any(item.path == AGENTS_FOLDER for item in passed_over)
    if agents_passed_over or not project.settings.agent_context:
        not_lost.append(AGENTS_FOLDER)
    unread = _unreadable_context(project, passed_over)
    return unread + _outside(not_lost, find_damage(project, context, past))


def _unreadable_context(project: Project, items: Iterable[Entry | Skip]) -> list[Diagnosis]:
    skips = {item.path: item for item in items if isinstance(item, Skip) and item.why is Why.UNREAD}
    paths = sorted(context_of(project, skips.values()))
    return enabled([unreadable(skips[path]) for path in paths], project.settings)


def _outside(paths: Iterable[str], damage: list[Diagnosis]) -> list[Diagnosis]:
    """Drop the diagnoses of these paths, and of whatever lies below them."""
    prefixes = tuple(f"{path}/" for path in paths)
    return [diagnosis for diagnosis in damage if not f"{diagnosis.path}/".startswith(prefixes)]


def damage_of(project: Project, moment: Moment, archive: Archive, keys: Keys) -> list[Diagnosis]:
    """Find the damage that a moment holds, as far as an earlier moment has a good copy."""
    earlier = list(dropwhile(lambda other: other.name != moment.name, project.store.moments()))[1:]
    earlier = [other for other in earlier if other.machine == moment.machine]
    past = load_past(project, keys.silent(), earlier)
    past.present = archive
    manifest = archive.manifest
    left_out = [skip.path for skip in manifest.skipped] if manifest else []
    if not manifest or not manifest.agents:
        left_out.append(AGENTS_FOLDER)
    try:
        damage = find_damage(project, context_files(project, archive.entries.values()), past)
    except FriendpackError:
        return []
    return [diagnosis for diagnosis in _outside(left_out, damage) if diagnosis.last_good]
