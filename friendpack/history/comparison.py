"""Set a project beside a moment: what each holds, and which paths are to be compared."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.context import AGENTS_FOLDER, CONTEXT_FOLDER
from friendpack.context.agent_paths import is_in_home
from friendpack.entry import Entry, Kind, Skip, tree_order
from friendpack.history.databases import unchanged_databases
from friendpack.history.fences import Asked, fences
from friendpack.history.paths import Searched, find_path
from friendpack.history.selection import Selection, chooser
from friendpack.project.files import (
    Exclusions,
    ProjectFiles,
    agent_roots,
    context_of,
    read_exclusions,
)
from friendpack.project.model import Project
from friendpack.project.roots import Root, roots_of


@dataclass(frozen=True)
class Comparison:
    files: ProjectFiles
    now: dict[str, Entry]
    """What is on disk."""
    fences: dict[str, Skip]
    context: set[str]
    named: frozenset[str]
    """The paths that --only names, in their stored spellings."""
    chosen: Callable[[str], bool]
    """Whether a path is to be compared."""


def is_own(project: Project, archive: Archive) -> bool:
    if project.store.holds(archive.path):
        return True
    return bool(archive.manifest and archive.manifest.project_id == project.store.record().id)


def exact_scope(archive: Archive) -> set[str] | None:
    """The very paths that a safety snapshot covers. None for any other archive."""
    manifest = archive.manifest
    return set(manifest.paths) if manifest and manifest.scope is Scope.PATHS else None


def compare_with(
    project: Project,
    archive: Archive,
    selection: Selection,
    exact: Iterable[str] | None = None,
    *,
    with_settings: bool = False,
) -> Comparison:
    """`exact` limits everything to these very paths, as a safety snapshot's own scope does."""
    saved = archive.entries
    scope = exact_scope(archive) if exact is None else set(exact)
    files, items = _on_disk(project, archive, scope)
    now = {item.path: item for item in items if isinstance(item, Entry)}
    if files.home and AGENTS_FOLDER in saved:
        now[AGENTS_FOLDER] = saved[AGENTS_FOLDER]  # It is no real folder, so it never differs.
    known = [*saved, *(item.path for item in items), *(scope or ())]
    named = frozenset(
        find_path(project, typed, known, Searched.MOMENT_AND_PROJECT) for typed in selection.only
    )
    context = context_of(project, [*saved.values(), *items])
    if scope is None:
        asked = Asked(named, selection.with_git, selection.with_nested, with_settings)
        fenced = fences(files, archive, items, asked)
    else:
        fenced = {item.path: item for item in items if isinstance(item, Skip)}
    is_selected = chooser(project, archive, selection, named, context, scope)
    unchanged = unchanged_databases(archive, now, project.store.folder)

    def is_chosen(path: str) -> bool:
        return path not in unchanged and is_selected(path)

    return Comparison(files, now, fenced, context, named, is_chosen if unchanged else is_selected)


def _on_disk(
    project: Project, archive: Archive, scope: set[str] | None
) -> tuple[ProjectFiles, list[Entry | Skip]]:
    roots = _roots(project, archive)
    if scope is None:
        exclusions_then = Exclusions(archive.manifest.exclusions if archive.manifest else ())
        is_lean = bool(archive.manifest and archive.manifest.lean)
        files = ProjectFiles(project, [read_exclusions(project), exclusions_then], roots, is_lean)
        items = files.items()
    else:
        files = ProjectFiles(project, [], roots)
        items = _look_at(files, scope)
    # A link that leads nowhere stays, and its folder is made again.
    absent = {root.name for root in roots if not os.path.isdir(root.place)}
    return files, [item for item in items if item.path not in absent]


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
    real_folders, roots = {""}, {root.name for root in files.roots}
    for item in files.listing(sorted(paths, key=tree_order)):
        parent, _, name = item.path.rpartition("/")
        if files.home and is_in_home(item.path):
            items.append(item)
        elif parent in real_folders:
            names = names_in(parent)
            if item.path in roots or names is None or name in names:
                items.append(item)
                if isinstance(item, Entry) and item.kind is Kind.DIR:
                    real_folders.add(item.path)
    return items
