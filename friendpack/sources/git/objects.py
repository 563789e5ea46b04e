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
_LIST_ALL = ("--batch-all-objects", "--batch-check=%(objectname) %(objecttype)", "--unordered")
_LIST_REACHABLE = ("--objects", "--no-object-names", "--missing=allow-any", "--all")


class EveryObject(History):
    """The history under its real names, and then the amended, staged and dropped objects."""

    def __init__(self, folder: Path, *, with_history: bool = True) -> None:
        """`folder` holds `objects`. Without history, it need have no refs."""
        super().__init__(folder)
        self.repository = Repository(folder, own_folder=folder)
        self._with_history = with_history

    def __iter__(self) -> Iterator[Entry | Skip]:
        repository = self.repository
        remaining = dict(line.split() for line in repository.lines("cat-file", *_LIST_ALL))
        if self._with_history:
            # What a shallow clone lacks is not in its copy either.
            yield from (item for item in super().__iter__() if item.path != EARLIER)
            for name in repository.lines("rev-list", *_LIST_REACHABLE):
                remaining.pop(name, None)
        with objects_of(repository) as objects:
            parents = self._parents(objects, remaining) if "blob" in remaining.values() else {}
            for name, kind in remaining.items():
                place = f"git object {name[:7]}"
                if kind == "blob":
                    yield self._load(objects, Blob(_path(name, parents), 0o644, name), place)
                elif kind != "tree" and (commit_or_tag := objects.get(name)):
                    yield self._message(f"({kind} message)", commit_or_tag.stream.read(), place)

    def _parents(self, objects: Objects, kinds: dict[str, str]) -> dict[str, tuple[str, str]]:
        """Find, for each object, a tree among `kinds` that holds it, and its name there."""
        parents = {}
        if self._with_history:
            parents = {blob.object: ("", blob.path) for blob in index_blobs(self.repository)}
        for tree_id, kind in kinds.items():
            if kind == "tree" and (tree := objects.get(tree_id)):
                id_bytes = len(tree_id) // 2
                for name, child in _ENTRY[id_bytes].findall(tree.stream.read()):
                    parents.setdefault(child.hex(), (tree_id, path_text(name)))
        return parents


def _path(name: str, parents: dict[str, tuple[str, str]]) -> str:
    parts: list[str] = []
    while name in parents and len(parts) < _DEEPEST:
        name, part = parents[name]
        parts.append(part)
    return "/".join(reversed(parts)) or "(a file in no commit)"


def repository_of(path: str) -> str | None:
    """Tell by the path alone which repository's own folder has this file among its objects."""
    match = re.match(r"((?:.*/)?\.git(?:/modules/.+?)?)/objects/", path, re.DOTALL)
    if not match or match[1].endswith("/lfs"):
        return None
    return match[1]


def worked_in(own_folder: str) -> str:
    """Name the folder that the paths of a repository's objects are put below."""
    if own_folder.rpartition("/")[2] == ".git":
        return own_folder.removesuffix(".git").rstrip("/")
    return own_folder
