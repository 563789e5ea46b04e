"""Place a file or folder that a user names in the project whose policy holds for it."""

import os
from contextlib import suppress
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


def locate(given: Path | str) -> Subject:
    path = _spelled(Path(given))
    context = next((up for up in (path, *path.parents) if up.name == CONTEXT_FOLDER), None)
    project = find_project(context.parent if context else path if path.is_dir() else path.parent)
    if project.is_global:
        if context:
            return Subject(project, project.root / path.relative_to(context))
        if path.is_relative_to(project.root):
            return Subject(project, path)
        project = project_at(Path.home())
    return Subject(project if is_declared(project) else _around_context(project), path)


def locate_from(start: Path, path: Path) -> Subject:
    """A path in no project, such as a temporary build, goes by the project at `start`."""
    subject = locate(path)
    own = subject.project
    if own.is_global or is_declared(own):
        return subject
    here = find_project(start)
    level = strictest(here.level, own.level) if own.settings.level else here.level
    return replace(subject, project=replace(here, root=own.root, level=level, is_global=False))


def _around_context(project: Project) -> Project:
    """`.claude/projects` or `memory-bank` is known for context only from the folder above it."""
    root = project.root
    for above in (*root.parents[:_DEEPEST_CONTEXT], Path.home().resolve()):
        if root != above and root.is_relative_to(above):
            place = root.relative_to(above).as_posix()
            if place.startswith(".") or possible_context(f"{place}/notes.md"):
                outer = project_at(above)
                return replace(outer, level=strictest(outer.level, project.level))
    return project


def snapshot_level(path: Path, keys: "Keys | None" = None) -> Level | None:
    """For a snapshot, the stricter of the level that it was taken at and its project's today.

    A project's folder in the store, and whatever lies in it, has today's.
    """
    from friendpack.archive.read.open import peek_manifest

    stores = all_stores(read_user())
    owning = [s for s in stores if path.is_relative_to(s.folder) or path == s.folder.parent]
    levels = []
    if path.is_file() and (
        manifest := peek_manifest(path, keys, FREE_EXPANSION + MAX_RATIO * path.stat().st_size)
    ):
        levels.append(manifest.level)
        for store in stores:
            with suppress(FriendpackError, OSError):
                owning += [store] * (store.record().id == manifest.project_id)
    roots = (store.record().root for store in owning)
    levels += [project_at(Path(root)).level for root in roots if root]
    return strictest(*levels) if levels else None


def _spelled(given: Path) -> Path:
    """The real path, except that a linked `.friend` and a linked file keep their names."""
    real = Path(os.path.realpath(given, strict=True))
    absolute = given.absolute()
    if CONTEXT_FOLDER in absolute.parts:
        cut = absolute.parts.index(CONTEXT_FOLDER)
        if ".." not in absolute.parts[cut:]:
            return Path(*absolute.parts[:cut]).resolve().joinpath(*absolute.parts[cut:])
    return real if real.is_dir() else absolute.parent.resolve() / absolute.name
