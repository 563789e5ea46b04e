"""Place a file or folder that a user names in the project whose policy holds for it."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.context import CONTEXT_FOLDER
from friendpack.context.catalogue import possible_context
from friendpack.errors import FriendpackError
from friendpack.project.find import find_project, is_declared, project_at
from friendpack.project.model import Project
from friendpack.scan.unwrap import FREE_EXPANSION, MAX_RATIO
from friendpack.settings.read import Level, read_user, strictest
from friendpack.store.places import all_stores
from friendpack.store.store import Store

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys


_DEEPEST_CONTEXT = 3


@dataclass(frozen=True)
class Subject:
    project: Project
    path: Path
    """At or below the project's root. A link on the way keeps its name."""

    @property
    def relative(self) -> str:
        """Empty for the root itself."""
        return "/".join(self.path.relative_to(self.project.root).parts)


def locate(target: Path | str) -> Subject:
    """Find the project whose policy holds for a file or a folder."""
    path = _spelled(Path(target))
    context = next((up for up in (path, *path.parents) if up.name == CONTEXT_FOLDER), None)
    if context:
        project = find_project(context.parent)
    else:
        project = find_project(path if path.is_dir() else path.parent)
    if project.is_global:
        if context:
            return Subject(project, project.root / path.relative_to(context))
        if path.is_relative_to(project.root):
            return Subject(project, path)
        project = project_at(Path.home())
    if not is_declared(project):
        project = _around_context(project)
    return Subject(project, path)


def locate_from(start: Path, path: Path) -> Subject:
    """Locate a path. One in no project, such as a temporary build, goes by the one at `start`."""
    subject = locate(path)
    around = subject.project
    if around.is_global or is_declared(around):
        return subject
    here = find_project(start)
    level = strictest(here.level, around.level) if around.settings.level else here.level
    return replace(subject, project=replace(here, root=around.root, level=level, is_global=False))


def _around_context(project: Project) -> Project:
    """Widen a project that is itself context to the folder that shows it to be so.

    `.claude/projects` or `memory-bank` is known for context only from the folder above it.
    """
    root = project.root
    for above in (*root.parents[:_DEEPEST_CONTEXT], Path.home().resolve()):
        if root != above and root.is_relative_to(above):
            place = root.relative_to(above).as_posix()
            if place.startswith(".") or possible_context(f"{place}/notes.md"):
                outer = project_at(above)
                return replace(outer, level=strictest(outer.level, project.level))
    return project


def snapshot_level(path: Path, keys: "Keys | None" = None) -> Level | None:
    """Give the stricter of the level that a snapshot was taken at and its project's today.

    A project's folder in the store, and whatever lies in it, has today's. Other paths have none.
    """
    from friendpack.archive.read.open import peek_manifest

    stores = all_stores(read_user())
    owners = [
        store
        for store in stores
        if path.is_relative_to(store.folder) or path == store.folder.parent
    ]
    levels = []
    if path.is_file():
        most_bytes = FREE_EXPANSION + MAX_RATIO * path.stat().st_size
        if manifest := peek_manifest(path, keys, most_bytes):
            levels.append(manifest.level)
            owners += [store for store in stores if _belongs_to(store, manifest.project_id)]
    for store in owners:
        if root := store.record().root:
            levels.append(project_at(Path(root)).level)
    return strictest(*levels) if levels else None


def _belongs_to(store: Store, project_id: str | None) -> bool:
    try:
        return store.record().id == project_id
    except (FriendpackError, OSError):
        return False


def _spelled(path: Path) -> Path:
    """Give the real path, except that a linked `.friend` and a linked file keep their names."""
    real = Path(os.path.realpath(path, strict=True))
    absolute = path.absolute()
    if CONTEXT_FOLDER in absolute.parts:
        cut = absolute.parts.index(CONTEXT_FOLDER)
        if ".." not in absolute.parts[cut:]:
            return Path(*absolute.parts[:cut]).resolve().joinpath(*absolute.parts[cut:])
    return real if real.is_dir() else absolute.parent.resolve() / absolute.name
