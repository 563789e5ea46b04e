"""Folders as they are copied: a project's own, and those that a copying program is given."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import IO

from friendpack.entry import Entry, Kind, Skip, Source, in_git_folder
from friendpack.patterns import Patterns
from friendpack.reason import Reason
from friendpack.sources.combined import Chain, Renamed
from friendpack.sources.tree import Listing, Tree


def folder_source(folder: Path, *, everything: bool = False) -> Tree:
    """Make a source of a folder, less git's objects, which only git can read."""
    return Tree(folder, partial(_git_objects, folder), everything, follow_context=True)


@dataclass
class Given:
    """All that leaves when a file or folder is copied, with the history of each repository."""

    path: Path
    name: str
    """What to call it. The empty name puts a folder's contents at the top."""
    excludes: Sequence[str] = ()
    """In .gitignore's syntax, from the folder."""
    follow_links: bool = False
    _current: Source = field(init=False)

    def __iter__(self) -> Iterator[Entry | Skip]:
        return self._copied(self.path.resolve(), self.name, Patterns(self.excludes), set())

    def open(self, entry: Entry) -> IO[bytes]:
        return self._current.open(entry)

    def _copied(
        self, real: Path, name: str, excluded: Patterns, seen: set[Path]
    ) -> Iterator[Entry | Skip]:
        """Yield what is at `real` under the path `name`. `seen` keeps links from making a loop."""
        if not real.is_dir():
            self._current = Listing(real.parent, {name: str(real)})
            yield from self._current
            return
        if real in seen:
            return
        seen.add(real)

        def exclude(path: str, is_dir: bool) -> Reason | None:
            from_top = _below(name, path).removeprefix(_below(self.name, ""))
            if excluded.decide(from_top, is_dir):
                return Reason.COMMAND_EXCLUDES
            return _git_objects(real, path, is_dir)

        tree = Renamed(Tree(real, exclude, everything=True), partial(_below, name))
        for item in tree:
            self._current = tree
            if isinstance(item, Skip) and item.reason is Reason.GIT_OBJECTS:
                yield from self._objects(real / item.path.removeprefix(_below(name, "")), item.path)
            elif isinstance(item, Entry) and item.kind is Kind.LINK and self.follow_links:
                target = Path(os.path.realpath(item.disk or ""))
                yield from self._copied(target, item.path, excluded, seen)
            else:
                yield item

    def _objects(self, folder: Path, name: str) -> Iterator[Entry | Skip]:
        from friendpack.sources.git.objects import EveryObject, worked_in

        if folder.parent.name == "lfs":
            source: Source = Renamed(Tree(folder), partial(_below, name))
        else:
            top = worked_in(name.rpartition("/")[0])
            source = Renamed(EveryObject(folder.parent), partial(_below, top))
        self._current = source
        yield from source


def with_objects(places: Mapping[str, str]) -> Source:
    """Make a source of files, by their paths and places on disk. Git reads the objects in it."""
    from friendpack.sources.git.objects import EveryObject, repository_of, worked_in

    plain, repositories = {}, {}
    for path, disk in places.items():
        git_dir = repository_of(Path(disk).as_posix())
        if git_dir and os.path.isfile(f"{git_dir}/HEAD") and os.path.isdir(f"{git_dir}/refs"):
            repositories[git_dir] = worked_in(path.rpartition("objects/")[0].rstrip("/"))
        else:
            plain[path] = disk
    objects = (
        Renamed(EveryObject(Path(git_dir)), partial(_below, top))
        for git_dir, top in repositories.items()
    )
    return Chain([Listing(Path(), plain), *objects])


def _below(folder: str, path: str) -> str:
    return f"{folder}/{path}" if folder else path


def _git_objects(base: Path, path: str, is_dir: bool) -> Reason | None:
    """Leave out a repository's folder of objects, and that of Git LFS."""
    if is_dir and path.rpartition("/")[2] == "objects":
        above = (base / path).parent
        if in_git_folder(above.as_posix()) and (above.name == "lfs" or (above / "HEAD").is_file()):
            return Reason.GIT_OBJECTS
    return None
