"""Every object in a repository's own folder, as a copy of that folder carries them."""

import re
from collections.abc import Iterator
from pathlib import Path

from friendpack.entry import Entry, Skip
from friendpack.sources.git.commits import EARLIER, History
from friendpack.sources.git.index import Blob, index_blobs
from friendpack.sources.git.repository import Objects, Repository, objects_of
from friendpack.text import path_text

_ENTRY = {size: re.compile(rb"\d+ ([^\0]*)\0(.{%d})" % size, re.DOTALL) for size in (20, 32)}
_DEEPEST = 200


class EveryObject(History):
    """The history under its real names, and then what no ref reaches: amended, staged or
    dropped.
    """

    def __init__(self, folder: Path, *, with_history: bool = True) -> None:
        """`folder` holds `objects`. Without history, it need have no refs."""
        super().__init__(folder)
        self.repository = Repository(folder, own_folder=folder)
        self._with_history = with_history

    def __iter__(self) -> Iterator[Entry | Skip]:
        repository = self.repository
        listing = [
            "--batch-all-objects",
            "--batch-check=%(objectname) %(objecttype)",
            "--unordered",
        ]
        left = dict(line.split() for line in repository.lines("cat-file", *listing))
        if self._with_history:
            # What a shallow clone lacks is not in its copy either.
            yield from (item for item in super().__iter__() if item.path != EARLIER)
            for name in repository.lines(
                "rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--all"
            ):
                left.pop(name, None)
        with objects_of(repository) as objects:
            parents = self._parents(objects, left) if "blob" in left.values() else {}
            for name, kind in left.items():
                place = f"git object {name[:7]}"
                if kind == "blob":
                    yield self._load(objects, Blob(_path(name, parents), 0o644, name), place)
                elif kind != "tree" and (found := objects.get(name)):
                    yield self._message(f"({kind} message)", found.stream.read(), place)

    def _parents(self, objects: Objects, left: dict[str, str]) -> dict[str, tuple[str, str]]:
        """For each object, a tree that holds it and its name there."""
        parents = (
            {blob.object: ("", blob.path) for blob in index_blobs(self.repository)}
            if self._with_history
            else {}
        )
        for tree in (name for name, kind in left.items() if kind == "tree"):
            if found := objects.get(tree):
                for name, child in _ENTRY[len(tree) // 2].findall(found.stream.read()):
                    parents.setdefault(child.hex(), (tree, path_text(name)))
        return parents


def _path(name: str, parents: dict[str, tuple[str, str]]) -> str:
    parts: list[str] = []
    while name in parents and len(parts) < _DEEPEST:
        name, part = parents[name]
        parts.append(part)
    return "/".join(reversed(parts)) or "(a file in no commit)"


def repository_of(path: str) -> str | None:
    """For a file among git's objects, the repository's own folder. By the path alone."""
    found = re.match(r"((?:.*/)?\.git(?:/modules/.+?)?)/objects/", path, re.DOTALL)
    return found[1] if found and not found[1].endswith("/lfs") else None


def worked_in(own_folder: str) -> str:
    """What the paths of a repository's objects are put below."""
    return (
        own_folder.removesuffix(".git").rstrip("/")
        if own_folder.rpartition("/")[2] == ".git"
        else own_folder
    )
