"""What git holds for the next commit, as Sources: the work tree's files and the index's blobs."""

import hashlib
import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import replace

from friendpack.entry import Entry, Kind, Skip, Why, open_file
from friendpack.reason import Reason
from friendpack.sources.git.repository import Objects, Repository, objects_of
from friendpack.sources.tree import Listing
from friendpack.text import path_text

SUBMODULE = Reason.SUBMODULE
MISSING = Reason.NOT_IN_CLONE

GITLINK, _SYMLINK = 0o160000, 0o120000
_POINTER_BYTES = 1024
_POINTER = re.compile(rb"version https://\S+/spec/v1\r?\n(?:ext-.*\n)*oid sha256:([0-9a-f]{64})")


class Blob(NamedTuple):
    """A path as a commit or the index has it. `path` starts at the repository's top."""

    path: str
    mode: int
    object: str


class ObjectSource:
    """The part that git's Sources share: turning a Blob into an Entry that can be opened."""

    _committed = False

    def __init__(self, root: Path) -> None:
        self.repository = Repository.around(root)
        self._stream: IO[bytes] | None = None

    def open(self, entry: Entry) -> IO[bytes]:
        if entry.disk:
            return open_file(entry.disk)
        assert self._stream
        return self._stream

    def _hold(self, path: str, size: int, stream: IO[bytes], place: str | None) -> Entry:
        self._stream = stream
        return Entry(path, size=size, place=place, committed=self._committed)

    def _load(self, objects: Objects, version: Blob, place: str | None) -> Entry | Skip:
        path = self.repository.from_root(version.path)
        if version.mode == GITLINK:
            return Skip(path, Why.EXCLUDED, SUBMODULE)
        blob = objects.get(version.object)
        if blob is None:
            reason = Reason.NOT_IN_CLONE_AT if place else Reason.NOT_IN_CLONE
            return Skip(path, Why.UNREAD, reason, place or "")
        entry = self._hold(path, blob.size, blob.stream, place)
        if blob.size <= _POINTER_BYTES:
            data = blob.stream.read()
            blob.stream.seek(0)
            if version.mode == _SYMLINK:
                return replace(entry, kind=Kind.LINK, size=0, mode=0o777, target=path_text(data))
            if pointer := _POINTER.match(data):
                digest = pointer[1].decode()
                content = self._lfs_objects / digest[:2] / digest[2:4] / digest
                if not content.is_file():
                    reason = Reason.LFS_ABSENT_AT if place else Reason.LFS_ABSENT
                    return Skip(path, Why.UNREAD, reason, place or "")
                return replace(entry, size=content.stat().st_size, disk=str(content))
        return replace(entry, mode=version.mode & 0o777)

    @cached_property
    def _lfs_objects(self) -> Path:
        storage = self.repository.ask("config", "--path", "lfs.storage") or "lfs"
        return self.repository.own_file(storage) / "objects"


class Staged(ObjectSource):
    """The index's blobs below the root or, with `changes_only`, all that a commit would change."""

    def __init__(self, root: Path, *, changes_only: bool = False) -> None:
        super().__init__(root)
        self._changes_only = changes_only

    def __iter__(self) -> Iterator[Entry | Skip]:
        repository = self.repository
        versions = (
            _not_from_remote(repository, _changes(repository))
            if self._changes_only
            else index_blobs(repository)
        )
        with objects_of(repository) as objects:
            for version in versions:
                yield self._load(objects, version, None)


class Addable(ObjectSource):
    """Tracked files and those that `git add .` would take, with staged versions that differ."""

    def tracked(self) -> list[str]:
        return [self.repository.from_root(blob.path) for blob in index_blobs(self.repository)]

    def tracked_though_ignored(self) -> list[str]:
        return self._listed("-zci")

    def untracked(self) -> list[str]:
        """A repository inside this one is a single path that ends in a slash."""
        return self._listed("-zo")

    def _listed(self, options: str) -> list[str]:
        repository = self.repository
        paths = repository.words("ls-files", options, "--exclude-standard", *repository.scope)
        return list(map(repository.from_root, paths))

    def __iter__(self) -> Iterator[Entry | Skip]:
        repository = self.repository
        root = repository.top / repository.prefix
        changed = set(_changes(repository))
        with objects_of(repository) as objects:
            for version in index_blobs(repository):
                path = repository.from_root(version.path)
                found = next(iter(Listing(root, [path])), None)
                if found is None or (isinstance(found, Entry) and found.kind is Kind.DIR):
                    yield self._load(objects, version, "the index")
                    continue
                yield found
                if version in changed and not _same(found, version):
                    yield self._load(objects, version, "the index")
        for path in self.untracked():
            if path.endswith("/"):
                yield Skip(path[:-1], Why.EXCLUDED, SUBMODULE)
            else:
                yield from Listing(root, [path])


def raw_changes(words: Iterator[str]) -> Iterator[str | Blob]:
    """Parse `--raw -z`: a commit's id, then the versions that it brings. Deletions bring none."""
    for word in words:
        if not word.startswith(":"):
            yield word
            continue
        fields = word.lstrip(":").split()
        path, mode = next(words), int(fields[len(fields) // 2 - 1], 8)
        if mode:
            yield Blob(path, mode, fields[-2])


def index_blobs(repository: Repository) -> Iterator[Blob]:
    for word in repository.words("ls-files", "-z", "--stage", *repository.scope):
        fields, _, path = word.partition("\t")
        mode, name, _ = fields.split()
        yield Blob(path, int(mode, 8), name)


def _changes(repository: Repository) -> Iterator[Blob]:
    if repository.resolve("HEAD") is None:
        return index_blobs(Repository(repository.top))
    options = ["--no-renames", "--ignore-submodules=none", "--ita-invisible-in-index"]
    words = repository.words("diff-index", "--cached", "-z", *options, "HEAD", "--")
    return (item for item in raw_changes(words) if isinstance(item, Blob))


def _not_from_remote(repository: Repository, changes: Iterator[Blob]) -> Iterator[Blob]:
    """In a merge, without the files that are as some remote has them in what is being merged."""
    own = repository.top / ".git"
    if (own.is_dir() and not (own / "MERGE_HEAD").exists()) or not repository.resolve("MERGE_HEAD"):
        return changes
    local = repository.lines("rev-list", "--boundary", "MERGE_HEAD", "--not", "--remotes")
    theirs = set()
    for commit in [line[1:] for line in local if line.startswith("-")] if local else ["MERGE_HEAD"]:
        for word in repository.words("ls-tree", "-rz", "--full-tree", commit):
            fields, _, path = word.partition("\t")
            theirs.add((path, fields.split()[2]))
    return (blob for blob in changes if (blob.path, blob.object) not in theirs)


def _same(found: Entry | Skip, version: Blob) -> bool:
    """Whether a file holds a blob's bytes. Asking git would run the repository's filters."""
    if isinstance(found, Skip) or not found.disk:
        return False
    digest = hashlib.new("sha1" if len(version.object) == 40 else "sha256", usedforsecurity=False)
    if found.target is not None:
        target = os.fsencode(found.target)
        digest.update(b"blob %d\0%s" % (len(target), target))
        return digest.hexdigest() == version.object
    digest.update(b"blob %d\0" % found.size)
    try:
        with open_file(found.disk) as file:
            while data := file.read(1 << 20):
                digest.update(data)
    except OSError:
        return False
    return digest.hexdigest() == version.object
