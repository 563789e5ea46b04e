"""The `show` verb: open a moment, or one file or folder of it."""

from collections.abc import Iterator
from typing import NamedTuple

from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, within
from friendpack.history.paths import Searched, find_path
from friendpack.history.refs import open_ref, resolve
from friendpack.project.files import context_of
from friendpack.project.find import nested_projects
from friendpack.project.model import Project
from friendpack.review.reading import admit_reading


class Shown(NamedTuple):
    archive: Archive
    path: str
    """As the archive spells it. Empty for the whole moment."""

    @property
    def is_file(self) -> bool:
        return bool(self.path) and self.archive.entries[self.path].kind is Kind.FILE

    @property
    def entries(self) -> list[Entry]:
        return [entry for entry in self.archive.entries.values() if within(entry.path, self.path)]

    def chunks(self) -> Iterator[bytes]:
        """Yield the file's bytes."""
        for _entry, chunks in self.archive.files([self.path]):
            yield from chunks


def open_shown(project: Project, ref: str | None, path: str | None, keys: Keys) -> Shown:
    """Open the moment. It must be whole, unless one file is wanted that has its own checksum."""
    if path:
        moment = resolve(project, ref, keys, needs=Scope.PROJECT, paths=[path])
    else:
        moment = resolve(project, ref, keys, needs=Scope.CONTEXT, paths=[])
    archive = open_ref(moment, keys)
    if not archive.frames and not (path and archive.manifest):
        archive.require_whole()
    inner_path = find_path(project, path, archive.entries, Searched.MOMENT) if path else ""
    shown = Shown(archive, inner_path)
    if not shown.is_file:
        archive.require_whole()
    return shown


def admit_showing(project: Project, shown: Shown, *, own_eyes: bool) -> None:
    """Raise BlockedError if the level keeps this file, or a moment's ledger, from the reader."""
    if own_eyes:
        return
    if shown.is_file and not context_of(project, [shown.archive.entries[shown.path]]):
        return
    levels = [inner.level for inner in nested_projects(project, [shown.path]).values()]
    if manifest := shown.archive.manifest:
        levels.append(manifest.level)
    admit_reading(project, levels, "show", own_eyes=False)
