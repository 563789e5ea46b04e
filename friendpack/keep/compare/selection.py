"""Set a project beside a snapshot: what each holds, and which paths are to be compared."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from friendpack import jsonio
from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.context import AGENTS_FOLDER, CONTEXT_FOLDER
from friendpack.context.agent_paths import is_in_home
from friendpack.context.catalogue import CATALOGUE
from friendpack.entry import Entry, Kind, Skip, ancestors, tree_order, within
from friendpack.errors import RefusedError
from friendpack.keep.refs import find_path
from friendpack.keep.restore.left_alone import Asked, fences
from friendpack.project.files import (
    Exclusions,
    ProjectFiles,
    agent_roots,
    context_of,
    context_rules,
    read_exclusions,
)
from friendpack.project.model import Project
from friendpack.project.roots import Root, roots_of


@dataclass(frozen=True, kw_only=True)
class RestoreOptions:
    """Which part of a snapshot to restore. The default is all of it."""

    only: tuple[str, ...] = ()
    context: bool | None = None
    """True for the context alone, False for everything else."""
    keep_new: bool = False
    missing: bool = False
    with_git: bool = False
    with_nested: bool = False

    def stored_forms(self) -> tuple[str, str]:
        """As the record of an interrupted restore has them: today, and in the first release."""
        fields = ("only", "context", "keep_new", "missing", "with_git", "with_nested")
        values = {name: getattr(self, name) for name in fields}
        listed = ", ".join(f"{name}={value!r}" for name, value in values.items())
        return jsonio.dumps(values).decode(), f"Selection({listed}, compares=False)"


@dataclass(frozen=True)
class Comparison:
    """A project and a snapshot, ready to compare."""

    files: ProjectFiles
    now: dict[str, Entry]
    fences: dict[str, Skip]
    context: set[str]
    named: frozenset[str]
    chosen: Callable[[str], bool]


def is_own(project: Project, archive: Archive) -> bool:
    if project.store.holds(archive.path):
        return True
    return bool(archive.manifest and archive.manifest.project_id == project.store.record().id)


def compare_with(
    project: Project,
    archive: Archive,
    selection: RestoreOptions,
    exact: Iterable[str] | None = None,
    *,
    with_settings: bool = False,
) -> Comparison:
    """`exact` limits everything to these very paths, as a safety snapshot's own scope does."""
    manifest, then = archive.manifest, archive.entries
    if exact is None and manifest and manifest.scope is Scope.PATHS:
        exact = manifest.paths
    rules = [read_exclusions(project), Exclusions(manifest.exclusions if manifest else ())]
    files = ProjectFiles(project, rules if exact is None else [], _roots(project, archive))
    scope = None if exact is None else set(exact)
    items = files.items() if scope is None else _look_at(files, scope)
    # A link that leads nowhere stays, and its folder is made again.
    absent = {root.name for root in files.roots if not os.path.isdir(root.place)}
    items = [item for item in items if item.path not in absent]
    now = {item.path: item for item in items if isinstance(item, Entry)}
    if files.home and AGENTS_FOLDER in then:
        now[AGENTS_FOLDER] = then[AGENTS_FOLDER]  # It is no real folder, so it never differs.
    known = [*then, *(item.path for item in items), *(scope or ())]
    where = "the snapshot or the project"
    named = frozenset(find_path(project, typed, known, where) for typed in selection.only)
    context = context_of(project, [*then.values(), *items])
    asked_for = Asked(named, selection.with_git, selection.with_nested, with_settings)
    if scope is None:
        fenced = fences(files, archive, items, asked_for)
    else:
        fenced = {item.path: item for item in items if isinstance(item, Skip)}
    chosen = chooser(project, archive, selection, named, context, scope)
    return Comparison(files, now, fenced, context, named, chosen)


def chooser(
    project: Project,
    archive: Archive,
    selection: RestoreOptions,
    named: Collection[str],
    context: set[str],
    scope: set[str] | None = None,
) -> Callable[[str], bool]:
    if archive.manifest:
        context_alone = archive.manifest.scope is Scope.CONTEXT
    else:
        files = (path for path, entry in archive.entries.items() if entry.kind is not Kind.DIR)
        context_alone = context.issuperset(files)
    beyond = any(
        not any(within(path, one) for path in (*context, *archive.entries)) for one in named
    )
    if context_alone and (selection.context is False or beyond):
        message = f"{archive.path.name} holds only the context"
        raise RefusedError(message, "Choose a full snapshot from `friendpack list`.")
    manifest, then = archive.manifest, archive.entries
    # A snapshot covers what counted as context when it was taken, and only the agents it names.
    covered = context
    if context_alone and (edition := manifest.catalogue if manifest else 1) < CATALOGUE:
        newer = context_rules(project, map(Entry, context))
        covered = {path for path in context if path not in newer or newer[path].since <= edition}
    has_agents = scope is not None or bool(
        manifest and manifest.agents and project.store.holds(archive.path)
    )

    def chosen(path: str) -> bool:
        is_held = path in then and then[path].kind is not Kind.DIR
        return (
            (scope is None or path in scope)
            and (not context_alone or is_held or path in covered)
            and (has_agents or path in then or not within(path, AGENTS_FOLDER))
            and (selection.context is None or (path in context) is selection.context)
            and (not named or any(within(path, one) for one in named))
        )

    return chosen


def fence_finder(fenced: Mapping[str, Skip]) -> Callable[[str], Skip | None]:
    """The outermost fence that a path is behind."""

    @cache
    def of_folder(folder: str) -> Skip | None:
        return next((fenced[up] for up in [folder, *ancestors(folder)][::-1] if up in fenced), None)

    def find(path: str) -> Skip | None:
        return of_folder(path.rpartition("/")[0]) or fenced.get(path)

    return find


def _roots(project: Project, archive: Archive) -> list[Root]:
    """Only the project's own store leads into the home folder."""
    saved, manifest = archive.entries.get(CONTEXT_FOLDER), archive.manifest
    is_folder = (manifest and manifest.context_link) or (saved and saved.kind is Kind.DIR)
    roots = roots_of(project, follow_link=bool(is_folder) and is_own(project, archive))
    if manifest and manifest.agents and project.store.holds(archive.path):
        roots += agent_roots(project, manifest)
    return roots


def _look_at(files: ProjectFiles, paths: set[str]) -> list[Entry | Skip]:
    """These very paths, in this very spelling, and not through anything that has become a link."""

    @cache
    def names_in(folder: str) -> set[str] | None:
        with suppress(OSError):
            return set(os.listdir(files.disk(folder)))
        return None

    items: list[Entry | Skip] = []
    folders, roots = {""}, {root.name for root in files.roots}
    for item in files.listing(sorted(paths, key=tree_order)):
        parent, _, name = item.path.rpartition("/")
        if files.home and is_in_home(item.path):
            items.append(item)
        if parent not in folders or (files.home and is_in_home(item.path)):
            continue
        names = names_in(parent)
        if item.path in roots or names is None or name in names:
            items.append(item)
            if isinstance(item, Entry) and item.kind is Kind.DIR:
                folders.add(item.path)
    return items
