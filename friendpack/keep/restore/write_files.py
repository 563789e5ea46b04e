"""Write a snapshot's files under temporary names, checked and durable, before any is used."""

import os
import posixpath
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field

from friendpack import atomic
from friendpack.archive.read.open import Archive
from friendpack.entry import Entry, Kind, Progress, Skip, Why, ancestors
from friendpack.errors import cause
from friendpack.reason import Reason
from friendpack.system.disks import WINDOWS, is_refusal, make_link

# Private until it gets its own mode. On Windows that would replace the inherited access list.
NEW_FOLDER_MODE = 0o777 if WINDOWS else 0o700

_CREATE_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_HOLE = bytes(64 << 10)
_SETS_BY_DESCRIPTOR = {os.utime, os.chmod} <= os.supports_fd
_ALL_MODE_BITS = 0o7777
_SET_ID_BITS = 0o6000
# Past this many files, one flush of the whole disk is quicker than a flush of each.
_MOST_FLUSHED_SINGLY = 100
_FLUSH_EVERY = 32 << 20


@dataclass
class Refusals:
    """Collects the names, links, modes and times that the disk refuses, so the restore goes on.

    Any other error, such as a full disk, is raised.
    """

    skips: list[Skip] = field(default_factory=list)
    absent: set[str] = field(default_factory=set)
    """The paths that could not be made."""

    @contextmanager
    def making(self, path: str, reason: Reason = Reason.NAME_REFUSED) -> Iterator[None]:
        """Note it if the disk refuses what the block does to create the path."""
        try:
            yield
        except OSError as error:
            self.could_not_make(path, reason, error)

    def could_not_make(self, path: str, reason: Reason, error: OSError) -> None:
        self._note(path, reason, error)
        self.absent.add(path)

    def blocks(self, path: str) -> bool:
        """Tell whether the path, or a folder above it, could not be made."""
        return bool(self.absent) and not self.absent.isdisjoint((path, *ancestors(path)))

    def set_time_and_mode(
        self, place: str | int, entry: Entry, mode_mask: int = _ALL_MODE_BITS
    ) -> None:
        """Give a file or folder its time and mode, and a link its time."""
        is_link = entry.kind is Kind.LINK
        try:
            if not is_link or os.utime in os.supports_follow_symlinks:
                os.utime(place, ns=(entry.mtime_ns, entry.mtime_ns), follow_symlinks=not is_link)
        except OSError as error:
            self._note(entry.path, Reason.TIME_REFUSED, error)
        except OverflowError:
            self.skips.append(Skip(entry.path or ".", Why.UNREAD, Reason.TIME_OUT_OF_RANGE))
        if is_link:
            return
        try:
            os.chmod(place, entry.mode & mode_mask)
        except OSError as error:
            self._note(entry.path, Reason.MODE_REFUSED, error)

    def _note(self, path: str, reason: Reason, error: OSError) -> None:
        if not is_refusal(error):
            raise error
        self.skips.append(Skip(path or ".", Why.UNREAD, reason, cause(error)))


def write_files(
    archive: Archive,
    places: Mapping[str, str],
    disks: Iterable[str],
    refusals: Refusals,
    progress: Progress | None,
) -> None:
    """Create each file or link at its place. `disks` has a folder on each file system used."""
    entries = [archive.entries[path] for path in places]
    twins = {
        entry.path: entry.twin
        for entry in entries
        if entry.twin and _can_be_hard_link(entry, archive, places)
    }
    files = {entry.path for entry in entries if entry.kind is Kind.FILE} - twins.keys()
    flush_each = sys.platform != "linux" or len(files) <= _MOST_FLUSHED_SINGLY
    mode_mask = _ALL_MODE_BITS if archive.manifest else _ALL_MODE_BITS & ~_SET_ID_BITS

    def write(paths: Collection[str]) -> None:
        with _flushing([] if flush_each else list(disks)) as note_written:
            for entry, chunks in archive.files(paths):
                place = places[entry.path]
                _write_file(place, entry, chunks, mode_mask, refusals, durable=flush_each)
                note_written(entry.size)
                if progress:
                    progress(entry.size)

    write(files)
    copies = []
    for path, twin in twins.items():
        try:
            os.link(places[twin], places[path])
        except OSError:
            copies.append(path)
    if copies:
        write(copies)
    for entry in entries:
        if entry.kind is Kind.LINK:
            _write_link(places[entry.path], entry, archive, refusals)


def _can_be_hard_link(entry: Entry, archive: Archive, places: Mapping[str, str]) -> bool:
    """Tell whether the entry's twin is written too, with the same bytes and mode."""
    twin = archive.entries.get(entry.twin or "")
    if twin is None or twin.twin or twin.path not in places:
        return False
    return twin.kind is Kind.FILE and twin.sha256 == entry.sha256 and twin.mode == entry.mode


def _write_link(place: str, entry: Entry, archive: Archive, refusals: Refusals) -> None:
    target = entry.target or ""
    target_path = posixpath.normpath(posixpath.join(posixpath.dirname(entry.path), target))
    to_folder = archive.entries.get(target_path, entry).kind is Kind.DIR or os.path.isdir(target)
    with refusals.making(entry.path, Reason.LINK_REFUSED):
        make_link(target, place, to_folder=to_folder)
        refusals.set_time_and_mode(place, entry)


@contextmanager
def _flushing(disks: list[str]) -> Iterator[Progress]:
    """Flush the disks while files are being written, so that the last flush has little left."""

    def flush() -> None:
        for disk in disks:
            atomic.sync_disk(disk)

    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(flush)
        unflushed = 0

        def note_written(size: int) -> None:
            nonlocal running, unflushed
            unflushed += size
            if unflushed >= _FLUSH_EVERY and running.done():
                running.result()
                running = pool.submit(flush)
                unflushed = 0

        yield note_written
        running.result()
    flush()


def _write_file(
    place: str,
    entry: Entry,
    chunks: Iterator[bytes],
    mode_mask: int,
    refusals: Refusals,
    *,
    durable: bool,
) -> None:
    try:
        descriptor = os.open(place, _CREATE_FLAGS, 0o600)
    except OSError as error:
        refusals.could_not_make(entry.path, Reason.NAME_REFUSED, error)
        return
    try:
        _write_sparse(descriptor, chunks, entry.size)
        if _SETS_BY_DESCRIPTOR:
            refusals.set_time_and_mode(descriptor, entry, mode_mask)
        if durable:
            atomic.sync_file(descriptor)
    finally:
        os.close(descriptor)
    if not _SETS_BY_DESCRIPTOR:
        refusals.set_time_and_mode(place, entry, mode_mask)


def _write_sparse(descriptor: int, chunks: Iterator[bytes], size: int) -> None:
    """Write the bytes, and leave a hole for each long run of zeros."""
    has_holes = False
    for chunk in chunks:
        starts = range(0, len(chunk), len(_HOLE))
        if not any(chunk.startswith(_HOLE, start) for start in starts):
            _write_all(descriptor, chunk)
            continue
        has_holes = True
        for start in starts:
            piece = chunk[start : start + len(_HOLE)]
            if _HOLE.startswith(piece):
                os.lseek(descriptor, len(piece), os.SEEK_CUR)
            else:
                _write_all(descriptor, piece)
    if has_holes:
        os.ftruncate(descriptor, size)  # Seeking alone does not make a hole at the end.


def _write_all(descriptor: int, data: bytes) -> None:
    remaining = memoryview(data)
    while remaining:
        written = os.write(descriptor, remaining)
        remaining = remaining[written:]
