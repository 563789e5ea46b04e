"""What copies of some plain archives would carry, for an audit."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import filterfalse
from pathlib import Path
from typing import IO, TYPE_CHECKING

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.pooled import FrameList, PooledFrames
from friendpack.entry import Entry, Kind, Skip, Source, failed
from friendpack.errors import FriendpackError
from friendpack.sources.combined import Renamed
from friendpack.sources.git.objects import EveryObject, repository_of, worked_in
from friendpack.streams.compression import chunks_of, stream_of

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive


_OBJECT = re.compile(r"objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/[\w-]+\.(?:pack|idx))")
_SHA256_CONFIG = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


@dataclass
class Versions:
    """Every distinct file of the archives and checkpoints, and then every git object in them."""

    archives: Sequence[tuple[str, Callable[[], "Archive"]]]
    """Each with its name in a report."""
    scratch: Path
    """Where the objects are put for git to read."""
    objects_there: Callable[[], Collection[str]] = tuple
    """Gives the paths of git's objects that the destination has already."""
    checkpoints: Sequence[tuple[str, Path]] = ()
    """The lists of plain ones, each with its name in a report."""
    frames_there: Collection[str] = ()
    """Of a checkpoint, only the files in other frames are read."""
    _current: Source | None = None
    _chunks: Iterator[bytes] = field(init=False)

    def __iter__(self) -> Iterator[Entry | Skip]:
        seen: set[tuple[str, str | None]] = set()
        copies: dict[str, Path] = {}
        self._current = None
        with atomic.temporary(self.scratch) as folder:
            for place, opener in self.archives:
                archive = opener()
                paths = self._new_files(archive, seen)
                if archive.frames and not (archive.encrypted or archive.overlay):
                    # Any process can read these, so every core takes a share.
                    spans, disk = archive.frames.spans, str(archive.path)
                    for path in filterfalse(repository_of, paths):
                        entry = archive.entries[path]
                        yield replace(entry, place=place or None, disk=disk, offset=spans[path][0])
                    paths = list(filter(repository_of, paths))
                for entry, chunks in archive.files(paths):
                    if git_dir := repository_of(entry.path):
                        copy = copies.setdefault(git_dir, folder / str(len(copies)))
                        _put_object(copy, entry.path.removeprefix(git_dir + "/"), chunks)
                    else:
                        self._chunks = chunks
                        yield replace(entry, place=place or None)
            for entry in self._files_in_new_frames():
                if not (git_dir := repository_of(entry.path)):
                    yield entry
                elif entry.path not in self._objects_there:
                    copy = copies.setdefault(git_dir, folder / str(len(copies)))
                    with self.open(entry) as file:
                        _put_object(copy, entry.path.removeprefix(git_dir + "/"), chunks_of(file))
            for git_dir, copy in copies.items():
                yield from self._objects(git_dir, copy)

    def open(self, entry: Entry) -> IO[bytes]:
        if entry.disk and entry.offset is not None:
            from friendpack.archive.read.random_access import open_at

            return open_at(entry.disk, entry.offset, entry.size)
        return self._current.open(entry) if self._current else stream_of(self._chunks)

    @cached_property
    def _objects_there(self) -> Collection[str]:
        return self.objects_there()

    def _files_in_new_frames(self) -> Iterator[Entry]:
        seen_frames = set(self.frames_there)
        seen: set[tuple[str, str | None]] = set()
        for place, path in self.checkpoints:
            listed = FrameList(path, None)
            frames, new = PooledFrames(listed), set(listed.names) - seen_frames
            seen_frames |= new
            for entry, offset, known in frames.files_in(new):
                if (entry.path, entry.sha256) not in seen:
                    seen.add((entry.path, entry.sha256))
                    yield replace(entry, place=place, disk=str(path), offset=offset, audited=known)
                    yield from self._pack_of(entry, frames)

    def _pack_of(self, index: Entry, frames: PooledFrames) -> Iterator[Entry]:
        """Git reads a pack only beside its index, and writes the index a moment later."""
        if not (index.path.endswith(".idx") and repository_of(index.path)):
            return
        pack = index.path.removesuffix(".idx") + ".pack"
        if index.path not in self._objects_there and pack in frames.spans:
            offset, size = frames.spans[pack]
            yield Entry(pack, size=size, disk=str(frames.path), offset=offset)

    def _new_files(self, archive: "Archive", seen: set[tuple[str, str | None]]) -> list[str]:
        """List the files whose versions are not in `seen`, and add the archive's versions to it."""
        paths = []
        for entry in archive.entries.values():
            if entry.kind is not Kind.FILE:
                continue
            is_there = repository_of(entry.path) and entry.path in self._objects_there
            if (entry.path, entry.sha256) not in seen and not is_there:
                paths.append(entry.path)
            seen.add((entry.path, entry.sha256))
            # What a log held earlier is still in it.
            seen.add((entry.path, entry.extends))
        return paths

    def _objects(self, git_dir: str, copy: Path) -> Iterator[Entry | Skip]:
        top = worked_in(git_dir)
        try:
            if copy.exists():
                objects = EveryObject(copy, with_history=False)
                self._current = Renamed(objects, lambda path: f"{top}/{path}".lstrip("/"))
                yield from self._current
        except FriendpackError as error:
            yield failed(f"{git_dir}/objects", error)


def _put_object(copy: Path, inner: str, chunks: Iterator[bytes]) -> None:
    """Write one file of objects into `copy`, which gets just enough to pass for a repository."""
    if not _OBJECT.fullmatch(inner):
        return  # Such as a list of other folders to look in.
    if not copy.exists():
        (copy / "refs").mkdir(mode=0o700, parents=True)
        (copy / "HEAD").write_bytes(b"ref: refs/heads/none\n")
    if re.search(r"[0-9a-f]{62}", inner):  # The name is too long for SHA-1.
        (copy / "config").write_bytes(_SHA256_CONFIG)
    (copy / inner).parent.mkdir(parents=True, exist_ok=True)
    with (copy / inner).open("wb") as file:
        file.writelines(chunks)
