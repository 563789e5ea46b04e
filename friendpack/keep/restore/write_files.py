"""Write a snapshot's files under temporary names, checked and durable, before any is used."""

import os
import posixpath
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from friendpack import atomic
from friendpack.archive.read.open import Archive
from friendpack.entry import Entry, Kind, Progress, Skip, Why, ancestors
from friendpack.errors import FriendpackError, cause
from friendpack.reason import Reason
from friendpack.system.disks import WINDOWS, is_refusal, make_link, name_key
from friendpack.text import nfc

# Private until it gets its own mode. On Windows that would replace the inherited access list.
NEW_FOLDER_MODE = 0o777 if WINDOWS else 0o700


def require_distinct_names(target: Path, paths: Iterable[str]) -> None:
    first_spelling: dict[str, str] = {}
    answers: dict[bool, bool] = {}
    for path in sorted(paths):
        other = first_spelling.setdefault(name_key(path), path)
        if other == path:
            continue
        by_case = nfc(other) != nfc(path)
        if by_case not in answers:
            answers[by_case] = _folds(target, *(("a", "A") if by_case else ("が", "か\u3099")))
        if answers[by_case]:
            raise FriendpackError(
                f"{other} and {path} would be one file on the file system of {target}",
                "Restore to a disk that tells them apart, or one of them with --only.",
            )


def _folds(target: Path, one: str, other: str) -> bool:
    with atomic.temporary(next(up for up in (target, *target.parents) if up.is_dir())) as probe:
        (probe / one).mkdir(parents=True)
        return os.path.lexists(probe / other)


@dataclass
class Refusals:
    """What the disk would not do. Each costs that one thing, and the restore goes on."""

    skips: list[Skip] = field(default_factory=list)
    absent: set[str] = field(default_factory=set)
    """The paths that could not be made."""

    @contextmanager
    def making(self, path: str, reason: Reason = Reason.NAME_REFUSED) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            if not is_refusal(error):
                raise
            self.absent.add(path)
            self._note(path, reason, error)

    def blocks(self, path: str) -> bool:
        return bool(self.absent) and not self.absent.isdisjoint((path, *ancestors(path)))

    def settle(self, disk: str | int, entry: Entry, mask: int = 0o7777) -> None:
        """Give a file, folder or link its time and mode."""
        is_link = entry.kind is Kind.LINK
        try:
            if not is_link or os.utime in os.supports_follow_symlinks:
                os.utime(disk, ns=(entry.mtime_ns,) * 2, follow_symlinks=not is_link)
        except (OSError, OverflowError) as error:
            self._note(entry.path, Reason.TIME_REFUSED, error)
        try:
            if not is_link:
                os.chmod(disk, entry.mode & mask)
        except OSError as error:
            self._note(entry.path, Reason.MODE_REFUSED, error)

    def _note(self, path: str, reason: Reason, error: OSError | OverflowError) -> None:
        if isinstance(error, OSError) and not is_refusal(error):
            raise error
        if isinstance(error, OSError):
            self.skips.append(Skip(path or ".", Why.UNREAD, reason, cause(error)))
        else:
            self.skips.append(Skip(path or ".", Why.UNREAD, Reason.TIME_OUT_OF_RANGE))


_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_HOLE = bytes(64 << 10)
_BY_DESCRIPTOR = {os.utime, os.chmod} <= os.supports_fd
_SET_ID = 0o6000
# Past this many files, one flush of the whole disk is quicker than a flush of each.
_FEW = 100
_FLUSH_EVERY = 32 << 20


def stage(
    archive: Archive,
    places: Mapping[str, str],
    disks: Iterable[str],
    refusals: Refusals,
    progress: Progress | None,
) -> None:
    """Create each file or link at its place. `disks` has a folder on each file system used."""
    entries = [archive.entries[path] for path in places]
    twins = {one.path: one.twin for one in entries if one.twin and _is_twin(one, archive, places)}
    files = {one.path for one in entries if one.kind is Kind.FILE} - twins.keys()
    each = sys.platform != "linux" or len(files) <= _FEW
    mask = 0o7777 if archive.manifest else 0o7777 & ~_SET_ID

    def write(paths: Collection[str]) -> None:
        with _flushing([] if each else list(disks)) as wrote:
            for entry, chunks in archive.files(paths):
                _write(places[entry.path], entry, chunks, mask, refusals, durable=each)
                wrote(entry.size)
                if progress:
                    progress(entry.size)

    write(files)
    if copies := [path for path, twin in twins.items() if not _link(places[twin], places[path])]:
        write(copies)
    for entry in entries:
        if entry.kind is Kind.LINK:
            target = entry.target or ""
            inside = posixpath.normpath(posixpath.join(posixpath.dirname(entry.path), target))
            to_folder = archive.entries.get(inside, entry).kind is Kind.DIR or os.path.isdir(target)
            with refusals.making(entry.path, Reason.LINK_REFUSED):
                make_link(target, places[entry.path], to_folder=to_folder)
                refusals.settle(places[entry.path], entry)


def _link(first: str, second: str) -> bool:
    try:
        os.link(first, second)
    except OSError:
        return False
    return True


@contextmanager
def _flushing(disks: list[str]) -> Iterator[Progress]:
    """Flush the disks while files are being written, so that the last flush has little left."""

    def flush() -> None:
        for disk in disks:
            atomic.sync_disk(disk)

    with ThreadPoolExecutor(1) as pool:
        running, fresh = pool.submit(flush), 0

        def wrote(size: int) -> None:
            nonlocal running, fresh
            fresh += size
            if fresh >= _FLUSH_EVERY and running.done():
                running.result()
                running, fresh = pool.submit(flush), 0

        yield wrote
        running.result()
    flush()


def _is_twin(entry: Entry, archive: Archive, places: Mapping[str, str]) -> bool:
    first = archive.entries.get(entry.twin or "")
    if first is None or first.twin or first.path not in places:
        return False
    return (first.kind, first.sha256, first.mode) == (Kind.FILE, entry.sha256, entry.mode)


def _write(
    disk: str,
    entry: Entry,
    chunks: Iterator[bytes],
    mask: int,
    refusals: Refusals,
    *,
    durable: bool,
) -> None:
    try:
        descriptor = os.open(disk, _FLAGS, 0o600)
    except OSError:
        with refusals.making(entry.path):
            raise
        return
    try:
        holes = False
        for chunk in chunks:
            starts = range(0, len(chunk), len(_HOLE))
            if not any(chunk.startswith(_HOLE, start) for start in starts):
                _write_all(descriptor, chunk)
                continue
            holes = True
            for start in starts:
                piece = chunk[start : start + len(_HOLE)]
                if _HOLE.startswith(piece):
                    os.lseek(descriptor, len(piece), os.SEEK_CUR)
                else:
                    _write_all(descriptor, piece)
        if holes:
            os.ftruncate(descriptor, entry.size)
        if _BY_DESCRIPTOR:
            refusals.settle(descriptor, entry, mask)
        if durable:
            atomic.sync_file(descriptor)
    finally:
        os.close(descriptor)
    if not _BY_DESCRIPTOR:
        refusals.settle(disk, entry, mask)


def _write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]
