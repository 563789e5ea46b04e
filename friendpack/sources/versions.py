"""What copies of some plain archives would carry, for an audit."""

import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from pathlib import Path
from typing import IO, TYPE_CHECKING

from msgspec.structs import replace

from friendpack import atomic
from friendpack.entry import Entry, Kind, Skip, Source, failed
from friendpack.errors import FriendpackError
from friendpack.sources.combined import Renamed
from friendpack.sources.git.objects import EveryObject, repository_of, worked_in
from friendpack.streams.compression import stream_of

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive


_OBJECT = re.compile(r"objects/(?:[0-9a-f]{2}/[0-9a-f]+|pack/[\w-]+\.(?:pack|idx))")
_SHA256 = b"[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n"


@dataclass
class Versions:
    """Every distinct file of the archives, and then every git object in them."""

    archives: Sequence[tuple[str, Callable[[], "Archive"]]]
    """Each with its name in a report."""
    scratch: Path
    """Where the objects are put for git to read."""
    known: Collection[str] = ()
    """The paths of git's objects that the destination has already."""
    _current: Source | None = None
    _chunks: Iterator[bytes] = field(init=False)

    def __iter__(self) -> Iterator[Entry | Skip]:
        seen: set[tuple[str, str | None]] = set()
        repositories: dict[str, Path] = {}
        self._current = None
        with atomic.temporary(self.scratch) as folder:
            for place, opener in self.archives:
                archive = opener()
                files = [entry for entry in archive.entries.values() if entry.kind is Kind.FILE]
                new = [
                    e.path
                    for e in files
                    if (e.path, e.sha256) not in seen and e.path not in self.known
                ]
                # What a log held earlier is still in it.
                seen.update((e.path, digest) for e in files for digest in (e.sha256, e.extends))
                if archive.frames and not (archive.encrypted or archive.overlay):
                    # Any process can read these, so every core takes a share.
                    spans, disk = archive.frames.spans, str(archive.path)
                    for path in filterfalse(repository_of, new):
                        entry = archive.entries[path]
                        yield replace(entry, place=place or None, disk=disk, offset=spans[path][0])
                    new = list(filter(repository_of, new))
                for entry, self._chunks in archive.files(new):
                    if own := repository_of(entry.path):
                        copy = repositories.setdefault(own, folder / str(len(repositories)))
                        self._put(copy, entry.path.removeprefix(own + "/"))
                    else:
                        yield replace(entry, place=place or None)
            for own, copy in repositories.items():
                yield from self._objects(own, copy)

    def open(self, entry: Entry) -> IO[bytes]:
        if entry.disk and entry.offset is not None:
            from friendpack.archive.read.random_access import open_at

            return open_at(entry.disk, entry.offset, entry.size)
        return self._current.open(entry) if self._current else stream_of(self._chunks)

    def _put(self, copy: Path, inner: str) -> None:
        if not _OBJECT.fullmatch(inner):
            return  # Such as a list of other folders to look in.
        if not copy.exists():
            (copy / "refs").mkdir(mode=0o700, parents=True)
            (copy / "HEAD").write_bytes(b"ref: refs/heads/none\n")
        if re.search(r"[0-9a-f]{62}", inner):
            (copy / "config").write_bytes(_SHA256)
        (copy / inner).parent.mkdir(parents=True, exist_ok=True)
        with (copy / inner).open("wb") as file:
            file.writelines(self._chunks)

    def _objects(self, own: str, copy: Path) -> Iterator[Entry | Skip]:
        top = worked_in(own)
        try:
            if copy.exists():
                self._current = Renamed(
                    EveryObject(copy, with_history=False), lambda p: f"{top}/{p}".lstrip("/")
                )
                yield from self._current
        except FriendpackError as error:
            yield failed(f"{own}/objects", error)
