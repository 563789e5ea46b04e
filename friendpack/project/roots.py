"""A project's files as named roots: which place on disk each path of an archive stands for."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import Entry, Skip, failed
from friendpack.project.model import Project
from friendpack.sources.tree import Exclude, Listing, Tree
from friendpack.system.disks import openable


@dataclass(frozen=True)
class Root:
    """A folder on disk, whose files an archive holds below `name`."""

    name: str
    """Empty for the project's own folder."""
    place: str

    def disk(self, path: str) -> str:
        inside = path[len(self.name) :].lstrip("/")
        return openable(os.path.join(self.place, inside) if inside else self.place)

    def path_of(self, real: Path) -> str | None:
        if not real.is_relative_to(self.place):
            return None
        return "/".join(filter(None, (self.name, *real.relative_to(self.place).parts)))

    def walk(self, exclude: Exclude) -> Iterator[Entry | Skip]:
        """Yield the files in tree order. A named root starts with its own folder."""
        if not self.name:
            yield from Tree(Path(self.place), exclude)
            return
        prefix = self.name + "/"
        try:
            inside = list(
                Tree(Path(self.place), lambda path, is_dir: exclude(prefix + path, is_dir))
            )
        except OSError as error:
            yield failed(self.name, error)
            return
        yield from Listing(Path(self.place), {self.name: self.place})
        for item in inside:
            if isinstance(item, Entry) and item.twin:
                yield replace(item, path=prefix + item.path, twin=prefix + item.twin)
            else:
                yield replace(item, path=prefix + item.path)


def roots_of(project: Project, *, follow_link: bool = True) -> list[Root]:
    """Return the project's own folder, and then a `.friend` that links to a folder outside it."""
    roots = [Root("", str(project.root))]
    real = linked_context(project) if follow_link else None
    if real:
        overlaps = real.is_relative_to(project.root) or project.root.is_relative_to(real)
        if not (overlaps or real.is_file()):
            roots.append(Root(CONTEXT_FOLDER, str(real)))
    return roots


def linked_context(project: Project) -> Path | None:
    """Say where the root's `.friend` leads, if it is a link."""
    link = project.root / CONTEXT_FOLDER
    return Path(os.path.realpath(link)) if link.is_symlink() else None
