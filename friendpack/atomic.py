"""Write files so that each is whole or absent, whenever the power fails."""

import errno
import os
import stat
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

TEMPORARY = ".friendpack-tmp-"
"""The start of every temporary name. No file with such a name is a user's."""


def temporary_name() -> str:
    return f"{TEMPORARY}{os.getpid()}-{os.urandom(4).hex()}"


@contextmanager
def writing(path: Path, *, replace: bool = False, mode: int = 0o600) -> Iterator[IO[bytes]]:
    """Write under a temporary name, fsync, then rename. An exception leaves nothing behind.

    Without `replace`, a file that has the name by then is kept, and FileExistsError is raised.
    """
    temporary = path.with_name(temporary_name())
    try:
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if replace:
            os.replace(temporary, path)
        else:
            rename_new(temporary, path)
        sync_folder(path.parent)
    except OSError as error:
        if error.errno and error.filename in (None, str(temporary), temporary):
            error.filename = str(path)
        raise
    finally:
        with suppress(OSError):
            os.unlink(temporary)


class EarlyFlush:
    """Starts writing a long file to disk as it grows, so that the final fsync is quick."""

    _STEP = 8 << 20

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._started = self._written = 0

    def write(self, data: bytes) -> None:
        self._written += self._file.write(data)
        if sys.platform == "linux" and (fresh := self._written - self._started) >= self._STEP:
            # On pages that are still dirty, this advice only starts their writing.
            os.posix_fadvise(self._file.fileno(), self._started, fresh, os.POSIX_FADV_DONTNEED)
            self._started = self._written


def write(path: Path, data: bytes, *, mode: int = 0o600) -> None:
    """Replace a file's contents. An existing file keeps its mode, and a link stays a link."""
    real = Path(os.path.realpath(path))
    with writing(real, replace=True, mode=mode) as file:
        file.write(data)
        with suppress(FileNotFoundError):
            os.chmod(file.name, stat.S_IMODE(real.stat().st_mode))


def rename_new(source: Path | str, path: Path | str) -> None:
    """Rename, raising FileExistsError rather than replacing anything."""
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
        os.fsync(descriptor)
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
        for path in folder.glob(TEMPORARY + "*"):
            owner = path.name.removeprefix(TEMPORARY).partition("-")[0]
            if owner.isdecimal() and not _alive(int(owner)):
                discard(path)


def discard(path: Path) -> None:
    """Remove one of our temporary files or folders, as far as the system allows."""
    if path.is_dir() and not path.is_symlink():
        import shutil

        shutil.rmtree(path, ignore_errors=True)
    else:
        with suppress(OSError):
            path.unlink()


def _alive(process: int) -> bool:
    if sys.platform == "win32":
        # Windows refuses to delete a file that its writer still has open.
        return False
    try:
        os.kill(process, 0)
    except (ProcessLookupError, OverflowError):
        return False
    except PermissionError:
        pass
    return True
