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
        """Make an entry, and keep its stream for `open`."""
        self._stream = stream
        return Entry(path, size=size, place=place, committed=self._committed)

    def _load(self, objects: Objects, version: Blob, place: str | None) -> Entry | Skip:
        path = self.repository.from_root(version.path)
        if version.mode == GITLINK:
            return Skip(path, Why.EXCLUDED, Reason.SUBMODULE)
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
                return self._from_lfs(entry, pointer[1].decode())
        return replace(entry, mode=version.mode & 0o777)

    def _from_lfs(self, pointer: Entry, digest: str) -> Entry | Skip:
        """Give the content that a Git LFS pointer stands for."""
        content = self._lfs_objects / digest[:2] / digest[2:4] / digest
        if not content.is_file():
            reason = Reason.LFS_ABSENT_AT if pointer.place else Reason.LFS_ABSENT
            return Skip(pointer.path, Why.UNREAD, reason, pointer.place or "")
        return replace(pointer, size=content.stat().st_size, disk=str(content))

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
        if self._changes_only:
            versions = _not_from_remote(repository, _changes(repository))
        else:
            versions = index_blobs(repository)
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
                on_disk = next(iter(Listing(root, [path])), None)
                if on_disk is None or (isinstance(on_disk, Entry) and on_disk.kind is Kind.DIR):
                    yield self._load(objects, version, "the index")
                    continue
                yield on_disk
                if version in changed and not _holds_blob(on_disk, version):
                    yield self._load(objects, version, "the index")
        for path in self.untracked():
            if path.endswith("/"):
                yield Skip(path[:-1], Why.EXCLUDED, Reason.SUBMODULE)
            else:
                yield from Listing(root, [path])


def raw_changes(words: Iterator[str]) -> Iterator[str | Blob]:
    """Parse `--raw -z`: a commit's id, then the versions that it brings. Deletions bring none."""
    for word in words:
        if not word.startswith(":"):
            yield word
            continue
        # Each parent's mode and the new one come first, then as many ids, then a status.
        *fields, _status = word.lstrip(":").split()
        modes, ids = fields[: len(fields) // 2], fields[len(fields) // 2 :]
        path = next(words)
        if mode := int(modes[-1], 8):
            yield Blob(path, mode, ids[-1])


def index_blobs(repository: Repository) -> Iterator[Blob]:
    for word in repository.words("ls-files", "-z", "--stage", *repository.scope):
        fields, _, path = word.partition("\t")
        mode, name, _ = fields.split()
        yield Blob(path, int(mode, 8), name)


def tree_blobs(repository: Repository, tree: str) -> Iterator[Blob]:
    """Yield every file of a tree or a commit, from the repository's top."""
    for word in repository.words("ls-tree", "-rz", "--full-tree", tree):
        fields, _, path = word.partition("\t")
        mode, _, name = fields.split()
        yield Blob(path, int(mode, 8), name)


def _changes(repository: Repository) -> Iterator[Blob]:
    if repository.resolve("HEAD") is None:
        return index_blobs(Repository(repository.top))
    options = ["--no-renames", "--ignore-submodules=none", "--ita-invisible-in-index"]
    words = repository.words("diff-index", "--cached", "-z", *options, "HEAD", "--")
    return (item for item in raw_changes(words) if isinstance(item, Blob))


def _not_from_remote(repository: Repository, changes: Iterator[Blob]) -> Iterator[Blob]:
    """In a merge, leave out the files that are as some remote has them in what is being merged."""
    if not _is_merging(repository):
        return changes
    unpushed = repository.lines("rev-list", "--boundary", "MERGE_HEAD", "--not", "--remotes")
    # A dash marks the commits at the boundary, which a remote has.
    boundary = [line[1:] for line in unpushed if line.startswith("-")]
    pushed = boundary if unpushed else ["MERGE_HEAD"]
    theirs: set[tuple[str, str]] = set()
    for commit in pushed:
        theirs.update((blob.path, blob.object) for blob in tree_blobs(repository, commit))
    return (blob for blob in changes if (blob.path, blob.object) not in theirs)


def _is_merging(repository: Repository) -> bool:
    dot_git = repository.top / ".git"
    if dot_git.is_dir() and not (dot_git / "MERGE_HEAD").exists():
        return False  # This saves starting git.
    return bool(repository.resolve("MERGE_HEAD"))


def _holds_blob(on_disk: Entry | Skip, version: Blob) -> bool:
    """Whether a file holds a blob's bytes. Asking git would run the repository's filters."""
    if isinstance(on_disk, Skip) or not on_disk.disk:
        return False
    digest = hashlib.new("sha1" if len(version.object) == 40 else "sha256", usedforsecurity=False)
    if on_disk.target is not None:
        target = os.fsencode(on_disk.target)
        digest.update(b"blob %d\0%s" % (len(target), target))
        return digest.hexdigest() == version.object
    digest.update(b"blob %d\0" % on_disk.size)
    try:
        with open_file(on_disk.disk) as file:
            while data := file.read(1 << 20):
                digest.update(data)
    except OSError:
        return False
    return digest.hexdigest() == version.object
