"""The places that snapshots are synced to: a folder, or whatever rclone reaches."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Protocol

import msgspec

from friendpack import atomic, jsonio
from friendpack.errors import FriendpackError

_NO_SUCH_FOLDER = 3


class Remote(Protocol):
    """Paths are `folder/name`. Nothing here deletes a file or replaces one with a final name."""

    def folders(self) -> list[str]: ...

    def sizes(self, folder: str) -> dict[str, int]:
        """The files in a folder, which need not exist."""
        ...

    def reading(self, path: str) -> AbstractContextManager[IO[bytes]]:
        """The caller reads to the end."""
        ...

    def writing(self, partial: str) -> AbstractContextManager[IO[bytes]]:
        """Write a temporary name, over what an interrupted run left under it."""
        ...

    def rename(self, partial: str, path: str) -> None: ...


@dataclass(frozen=True)
class Folder:
    base: Path

    def folders(self) -> list[str]:
        return sorted(one.name for one in self.base.glob("*") if one.is_dir())

    def sizes(self, folder: str) -> dict[str, int]:
        files = (self.base / folder).iterdir() if (self.base / folder).is_dir() else ()
        return {one.name: one.stat().st_size for one in files if one.is_file()}

    def reading(self, path: str) -> IO[bytes]:
        return (self.base / path).open("rb")

    @contextmanager
    def writing(self, partial: str) -> Iterator[IO[bytes]]:
        path = self.base / partial
        # Not `parents`: on a disk that is not mounted, that would quietly fill the wrong one.
        self.base.mkdir(mode=0o700, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with atomic.writing(path, replace=True) as file:
            atomic.sweep(path.parent)
            yield file
            file.flush()
            os.fsync(file.fileno())
            if hasattr(os, "posix_fadvise"):
                # So that the check reads the disk, and not the memory of what was sent to it.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def rename(self, partial: str, path: str) -> None:
        atomic.rename_new(self.base / partial, self.base / path)
        atomic.sync_folder((self.base / path).parent)


class _Listed(msgspec.Struct, rename="pascal"):
    name: str
    size: int
    is_dir: bool


@dataclass(frozen=True)
class Rclone:
    base: str
    shown: str
    """The name for messages: `base` may hold a password."""

    def folders(self) -> list[str]:
        return sorted(one.name for one in self._list("") if one.is_dir)

    def sizes(self, folder: str) -> dict[str, int]:
        return {one.name: one.size for one in self._list(folder) if not one.is_dir}

    @contextmanager
    def reading(self, path: str) -> Iterator[IO[bytes]]:
        with self._running(["cat"], path, stdout=subprocess.PIPE) as process:
            assert process.stdout
            yield process.stdout

    @contextmanager
    def writing(self, partial: str) -> Iterator[IO[bytes]]:
        with self._running(["rcat"], partial, stdin=subprocess.PIPE) as process:
            assert process.stdin
            yield process.stdin

    def rename(self, partial: str, path: str) -> None:
        folder, _, name = path.rpartition("/")
        if name in self.sizes(folder):
            message = f"{name} appeared at {self.shown} while it was being copied"
            raise FriendpackError(message, "Sync again.")
        with self._running(["moveto", "--immutable"], partial, path):
            pass

    def _list(self, folder: str) -> list[_Listed]:
        arguments = ["lsjson", "--no-modtime", "--no-mimetype"]
        with self._running(arguments, folder, stdout=subprocess.PIPE) as process:
            assert process.stdout
            output = process.stdout.read()
        return [] if process.returncode else jsonio.loads(output, list[_Listed])

    @contextmanager
    def _running(
        self,
        arguments: list[str],
        *paths: str,
        stdin: int = subprocess.DEVNULL,
        stdout: int = subprocess.DEVNULL,
    ) -> Iterator["subprocess.Popen[bytes]"]:
        program = shutil.which("rclone")
        if program is None:
            raise FriendpackError(
                f"{self.shown} is a remote, and rclone is not installed",
                "Install rclone. For a folder with a colon in its name, start with ./",
            )
        joint = "" if self.base.endswith((":", "/")) else "/"
        places = [self.base + joint + path for path in paths]
        # A stream cannot be sent twice, and the next sync resumes anyway.
        command = [program, *arguments, "--retries=1", "--low-level-retries=3", "--", *places]
        with tempfile.TemporaryFile() as log:
            process = subprocess.Popen(command, stdin=stdin, stdout=stdout, stderr=log)
            try:
                yield process
            except BrokenPipeError:
                if not process.wait():
                    raise
            except BaseException:
                process.kill()
                raise
            finally:
                for pipe in filter(None, (process.stdin, process.stdout)):
                    with suppress(BrokenPipeError):
                        pipe.close()
                process.wait()
            if process.returncode and (arguments[0], process.returncode) != (
                "lsjson",
                _NO_SUCH_FOLDER,
            ):
                log.seek(0)
                raise self._failure(log.read().decode(errors="replace"))

    def _failure(self, log: str) -> FriendpackError:
        from friendpack.scan.mask import mask

        last = (log.strip().splitlines() or ["it gave no reason"])[-1]
        words = mask(last.lstrip("0123456789/: ").replace(self.base, self.shown))
        hint = "Check the remote with `rclone lsd`, then sync again: it resumes."
        return FriendpackError(f"rclone failed at {self.shown}: {words}", hint)
