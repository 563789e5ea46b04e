"""Write a snapshot's files under temporary names, checked and durable, before any is used."""

import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

from friendpack import atomic
from friendpack.archive.read.open import Archive
from friendpack.entry import Entry, Kind, Progress
from friendpack.errors import FriendpackError
from friendpack.text import nfc


def require_distinct_names(target: Path, paths: Iterable[str]) -> None:
    first_spelling: dict[str, str] = {}
    answers: dict[bool, bool] = {}
    for path in sorted(paths):
        other = first_spelling.setdefault(nfc(path).casefold(), path)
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
    folder = next(place for place in (target, *target.parents) if place.is_dir())
    stem = str(folder / atomic.temporary_name())
    os.mkdir(stem + one)
    try:
        return os.path.lexists(stem + other)
    finally:
        os.rmdir(stem + one)


_FLAGS = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_HOLE = bytes(64 << 10)
_BY_DESCRIPTOR = {os.utime, os.chmod} <= os.supports_fd
_SET_ID = 0o6000
# Past this many files, one flush of the whole disk is quicker than a flush of each.
_FEW = 100
_FLUSH_EVERY = 32 << 20


def stage(
    archive: Archive, places: Mapping[str, str], disks: Iterable[str], progress: Progress | None
) -> None:
    """Create each file or link at its place. `disks` has a folder on each file system used."""
    entries = [archive.entries[path] for path in places]
    twins = {one.path: one.twin for one in entries if one.twin and _is_twin(one, archive, places)}
    files = {one.path for one in entries if one.kind is Kind.FILE} - twins.keys()
    each = sys.platform != "linux" or len(files) <= _FEW
    mask = 0o7777 if archive.manifest else 0o7777 & ~_SET_ID
    with _flushing([] if each else list(disks)) as wrote:
        for entry, chunks in archive.files(files):
            _write(places[entry.path], entry, chunks, mask, durable=each)
            wrote(entry.size)
            if progress:
                progress(entry.size)
    for path, twin in twins.items():
        _link_or_copy(places[twin], places[path])
    for entry in entries:
        if entry.kind is Kind.LINK:
            os.symlink(entry.target or "", places[entry.path])
            if os.utime in os.supports_follow_symlinks:
                os.utime(places[entry.path], ns=(entry.mtime_ns,) * 2, follow_symlinks=False)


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


def settle(disk: str | int, entry: Entry, mask: int = 0o7777) -> None:
    """Give a file or folder its time and mode, where the file system can hold them."""
    with suppress(OverflowError, PermissionError):
        os.utime(disk, ns=(entry.mtime_ns,) * 2)
    with suppress(PermissionError):
        os.chmod(disk, entry.mode & mask)


def _is_twin(entry: Entry, archive: Archive, places: Mapping[str, str]) -> bool:
    first = archive.entries.get(entry.twin or "")
    if first is None or first.twin or first.path not in places:
        return False
    return (first.kind, first.sha256, first.mode) == (Kind.FILE, entry.sha256, entry.mode)


def _link_or_copy(first: str, second: str) -> None:
    try:
        os.link(first, second)
    except OSError:
        import shutil

        shutil.copy2(first, second)


def _write(disk: str, entry: Entry, chunks: Iterator[bytes], mask: int, *, durable: bool) -> None:
    descriptor = os.open(disk, _FLAGS, 0o600)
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
            settle(descriptor, entry, mask)
        if durable:
            os.fsync(descriptor)
    finally:
        os.close(descriptor)
    if not _BY_DESCRIPTOR:
        settle(disk, entry, mask)


def _write_all(descriptor: int, data: bytes) -> None:
    view = memoryview(data)
    while view:
        view = view[os.write(descriptor, view) :]
