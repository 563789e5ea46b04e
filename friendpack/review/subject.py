"""Place a file or folder that a user names in the project whose policy holds for it."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.context.catalogue import possible_context
from friendpack.entry import Entry, open_file
from friendpack.errors import DamagedError, UnsupportedError
from friendpack.project.find import find_project, project_at
from friendpack.project.model import CONTEXT_FOLDER, Project, has_marker
from friendpack.scan.unwrap import FREE_EXPANSION, MAX_RATIO
from friendpack.settings.read import Level, strictest
from friendpack.store.record import archive_names, read_record

if TYPE_CHECKING:
    from friendpack.archive.manifest import Manifest
    from friendpack.crypto.keys import Keys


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


def is_declared(project: Project) -> bool:
    """False for a folder that is a project only for want of a better root."""
    root = project.root
    return has_marker(root) or os.path.lexists(root / ".git") or bool(archive_names(project.store))


def _around_context(project: Project) -> Project:
    """`.claude/projects` or `memory-bank` is known for context only from the folder above it."""
    root = project.root
    for above in (Path.cwd(), Path.home().resolve(), root.parent):
        if root != above and root.is_relative_to(above):
            place = root.relative_to(above).as_posix()
            if place.startswith(".") or possible_context(f"{place}/notes.md"):
                outer = project_at(above)
                return replace(outer, level=strictest(outer.level, project.level))
    return project


def is_encrypted_file(path: Path) -> bool:
    from friendpack.crypto.age import is_encrypted

    with suppress(OSError), open_file(os.path.realpath(path)) as file:
        return is_encrypted(file.read(64))
    return False


def snapshot_level(path: Path, keys: "Keys | None" = None) -> Level | None:
    """For a snapshot, the stricter of the level that it was taken at and its project's today.

    A project's folder in the store, and whatever lies in it, has today's.
    """
    here = find_project()
    stores = [one for one in (path, *path.parents) if one.parent == here.store.parent]
    if path == here.store.parent:
        stores = [one for one in path.iterdir() if one.is_dir()]
    roots = (read_record(store).root for store in stores)
    levels = [project_at(Path(root)).level for root in roots if root]
    if path.is_file() and (manifest := _manifest(path, keys)):
        levels.append(manifest.level)
        if read_record(here.store).id == manifest.project_id:
            levels.append(here.level)
    return strictest(*levels) if levels else None


def _manifest(path: Path, keys: "Keys | None") -> "Manifest | None":
    """Looks at little but the members' names, and gives up where the audit does."""
    from friendpack.archive.frames import Frames, read_index
    from friendpack.archive.manifest import MANIFEST_NAME, MAX_MANIFEST, decode_manifest
    from friendpack.archive.read.tar import BLOCK
    from friendpack.archive.read.unindexed import Opener, Sequential
    from friendpack.crypto.age import WrongKeyError, plaintext_opener

    # What cannot be opened here is no snapshot, or is reported by the audit as unscanned.
    with suppress(DamagedError, UnsupportedError, WrongKeyError, OSError):
        if index := read_index(path):
            return Frames(path, index).manifest
        opener: Opener = partial(open_file, path.resolve())
        if keys and is_encrypted_file(path):
            opener = plaintext_opener(path, keys)
        room = FREE_EXPANSION + MAX_RATIO * path.stat().st_size
        for member in Sequential(opener).members():
            item = member.item
            size = item.size if isinstance(item, Entry) else 0
            if item.path.partition("/")[2] == MANIFEST_NAME and size <= MAX_MANIFEST:
                return decode_manifest(member.open().read())
            if (room := room - size - BLOCK) < 0:
                break
    return None


def _spelled(given: Path) -> Path:
    """The real path, except that a linked `.friend` and a linked file keep their names."""
    real = Path(os.path.realpath(given, strict=True))
    absolute = given.absolute()
    if CONTEXT_FOLDER in absolute.parts:
        cut = absolute.parts.index(CONTEXT_FOLDER)
        if ".." not in absolute.parts[cut:]:
            return Path(*absolute.parts[:cut]).resolve().joinpath(*absolute.parts[cut:])
    return real if real.is_dir() else absolute.parent.resolve() / absolute.name
