"""Write files so that each is whole or absent, whenever the power fails."""

import errno
import os
import stat
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from friendpack.bundled import cache_folder

TEMPORARY = ".friendpack-tmp-"
"""The start of every temporary name. No file with such a name is a user's."""
_LOCK_SUFFIX = ".lock"


@contextmanager
def writing(path: Path, *, replace: bool = False, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """Write under a temporary name, fsync, then rename. An exception leaves nothing behind.

    Without `replace`, a file that has the name by then is kept, and FileExistsError is raised.
    """
    with temporary(path.parent) as name:
        try:
            with open(name, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
                yield file
                file.flush()
                sync_file(file.fileno())
            if replace:
                rename_over(name, path)
            else:
                rename_new(name, path)
            sync_folder(path.parent)
        except OSError as error:
            if error.errno and error.filename in (None, str(name), name):
                error.filename = str(path)
            raise


def rename_over(source: Path, path: Path) -> None:
    """Rename a file, replacing whatever has the new name."""
    if sys.platform == "win32":
        # Windows refuses for as long as a reader, or a virus scanner, has either file open.
        for _ in range(20):
            with suppress(PermissionError):
                os.replace(source, path)
                return
            time.sleep(0.05)
    os.replace(source, path)


def sync_file(descriptor: int) -> None:
    """Make what was written to an open file durable."""
    if sys.platform == "darwin":
        import fcntl

        # There, fsync leaves the data in the drive's own cache. Not every disk can do better.
        with suppress(OSError):
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
            return
    os.fsync(descriptor)


class EarlyFlush:
    """Starts writing a long file to disk as it grows, so that the final fsync is quick."""

    _STEP = 8 << 20

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._started = self._written = 0

    def write(self, data: bytes) -> None:
        self._written += self._file.write(data)
        fresh = self._written - self._started
        if sys.platform == "linux" and fresh >= self._STEP:
            # On pages that are still dirty, this advice only starts their writing.
            os.posix_fadvise(self._file.fileno(), self._started, fresh, os.POSIX_FADV_DONTNEED)
            self._started = self._written


def write(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Replace a file's contents. An existing file keeps its mode, and a link stays a link."""
    real = Path(os.path.realpath(path))
    with writing(real, replace=True, mode=mode) as file:
        file.write(data)
        with suppress(OSError):
            os.chmod(file.name, stat.S_IMODE(real.stat().st_mode))


def rename_new(source: Path | str, path: Path | str) -> None:
    """Rename, raising FileExistsError rather than replacing anything."""
    if sys.platform == "win32":
        os.rename(source, path)  # There it never replaces.
        return
    try:
        os.link(source, path, follow_symlinks=False)
    except (OSError, NotImplementedError) as error:
        # FAT and many network disks have no hard links: there, look first.
        if isinstance(error, FileExistsError) or os.path.lexists(path):
            raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), str(path)) from None
        os.rename(source, path)
    else:
        os.unlink(source)


def sync_folder(folder: Path | str) -> None:
    """Make the renames in a folder durable."""
    if sys.platform == "win32":
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        sync_file(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


def sync_disk(folder: Path | str) -> None:
    """Make all that was written to a folder's file system durable. Linux only."""
    import ctypes

    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
    finally:
        os.close(descriptor)


def sweep(folder: Path) -> None:
    """Remove the temporary files that dead processes left in a folder."""
    with suppress(OSError):
        names = [name for name in os.listdir(folder) if name.startswith(TEMPORARY)]
        for name in names:
            # A temporary name may have a lock file beside it, and SQLite's journal.
            owner = name.partition(_LOCK_SUFFIX)[0].removesuffix("-journal")
            if _release(folder / (owner + _LOCK_SUFFIX)):
                discard(folder / name)


def _release(lock: Path) -> bool:
    """Remove a lock file unless it is held, and tell whether it is gone.

    Windows itself refuses to remove an open file.
    """
    try:
        if sys.platform == "win32":
            lock.unlink()
        else:
            import fcntl

            with lock.open("r+b") as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                lock.unlink()
    except OSError as error:
        return isinstance(error, FileNotFoundError)
    return True


def _notes() -> Path:
    """Return the folder whose notes each say where one temporary name is in use."""
    return cache_folder() / "temporary"


def _sweep_noted() -> None:
    """Remove the temporary files of dead processes, wherever the notes say that they are."""
    with suppress(OSError):
        for note in _notes().iterdir():
            with suppress(OSError, ValueError):
                path = Path(os.fsdecode(note.read_bytes()), note.name)
                if note.name.startswith(TEMPORARY) and _release(Path(f"{path}{_LOCK_SUFFIX}")):
                    discard(path)
                    note.unlink()


def discard(path: Path) -> None:
    """Remove one of our temporary files or folders, as far as the system allows."""
    with suppress(OSError):
        status = path.lstat()
        mode = status.st_mode
        is_junction = getattr(status, "st_reparse_tag", 0)
        if is_junction or not stat.S_ISDIR(mode):
            if sys.platform == "win32" and stat.S_ISREG(mode):
                path.chmod(stat.S_IWRITE)
            path.unlink()
            return
        with suppress(OSError):
            path.chmod(stat.S_IRWXU)
        for inner in path.iterdir():
            discard(inner)
        path.rmdir()


@contextmanager
def temporary(folder: Path | str) -> Iterator[Path]:
    """Give a free name in a folder, for a file or a folder that is removed at the end.

    A lock file beside it shows that its owner is alive. A note in the user's cache says where it
    is, so that the next writer removes what a killed one left anywhere.
    """
    _sweep_noted()
    sweep(Path(folder))
    path, lock = _claim(Path(folder))
    note = _notes() / path.name
    try:
        with suppress(OSError):
            note.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            note.write_bytes(os.fsencode(os.path.abspath(folder)))
        yield path
    finally:
        discard(path)
        os.close(lock)
        discard(Path(f"{path}{_LOCK_SUFFIX}"))
        discard(note)


def _claim(folder: Path) -> tuple[Path, int]:
    """Choose a temporary name, and return it with the descriptor of its lock file, held."""
    while True:
        path = folder / (TEMPORARY + os.urandom(6).hex())
        name = f"{path}{_LOCK_SUFFIX}"
        try:
            lock = os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, 0o600)
        except OSError as error:
            error.filename = str(folder)
            raise
        if sys.platform != "win32":
            import fcntl

            with suppress(OSError):  # On a disk without locks, nothing is ever swept.
                fcntl.flock(lock, fcntl.LOCK_EX)
        if os.path.exists(name):  # A sweep may have come between the two calls.
            return path, lock
        os.close(lock)
