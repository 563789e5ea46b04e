"""The places that moments are synced to: a folder, or whatever rclone reaches."""

import errno
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, NamedTuple, Protocol

import msgspec

from friendpack import atomic, jsonio
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.system.programs import find_program, message_text, run, start

_NO_SUCH_FOLDER = 3
# Any of rclone's flags may be set by a variable. These say how to reach a remote, as do the
# backends' own. The rest could filter a listing, skip a write or print among the data.
_CONNECTION = (
    *("CONFIG", "PASSWORD_COMMAND", "ASK_PASSWORD", "CACHE_DIR", "TEMP_DIR", "BWLIMIT", "TPSLIMIT"),
    *("CA_CERT", "CLIENT_", "NO_CHECK_CERTIFICATE", "BIND", "CONTIMEOUT", "TIMEOUT", "HEADER"),
    *("USER_AGENT", "DISABLE_HTTP", "USE_COOKIES", "DSCP"),
)


class Listed(NamedTuple):
    size: int
    stamp: str
    """Changes when the file is written to, as far as the place can tell."""


def listed(path: Path | str) -> Listed:
    status = os.stat(path)
    return Listed(status.st_size, f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}")


class Remote(Protocol):
    """Paths are `folder/name`. Nothing here replaces a file that has its final name."""

    def folders(self) -> list[str]: ...

    def files(self, folder: str) -> dict[str, Listed]:
        """The files in a folder, which need not exist."""
        ...

    def reading(self, path: str) -> AbstractContextManager[IO[bytes]]:
        """The caller reads to the end."""
        ...

    def writing(self, partial: str) -> AbstractContextManager[IO[bytes]]:
        """Write a temporary name, over what an interrupted run left under it."""
        ...

    def rename(self, source: str, path: str) -> None:
        """Raises FileExistsError if `path` is taken."""

    def rename_to_unique(self, source: str, path: str) -> None:
        """For a name that nobody else can choose, which spares looking first."""

    def fetched(self, folder: str, names: Sequence[str], scratch: Callable[[], Path]) -> Path:
        """Give a local folder with those of these files that exist."""
        ...

    def delete(self, folder: str, names: Sequence[str]) -> None: ...


@dataclass(frozen=True)
class Folder:
    base: Path

    def folders(self) -> list[str]:
        return sorted(path.name for path in self.base.glob("*") if path.is_dir())

    def files(self, folder: str) -> dict[str, Listed]:
        if not (self.base / folder).is_dir():
            return {}
        files = {}
        for path in (self.base / folder).iterdir():
            with suppress(FileNotFoundError):  # Another machine may be at work there.
                if path.is_file():
                    files[path.name] = listed(path)
        return files

    def reading(self, path: str) -> IO[bytes]:
        return (self.base / path).open("rb")

    @contextmanager
    def writing(self, partial: str) -> Iterator[IO[bytes]]:
        path = self.base / partial
        # Not `parents`: on a disk that is not mounted, that would quietly fill the wrong one.
        self.base.mkdir(mode=0o700, exist_ok=True)
        path.parent.mkdir(mode=0o700, exist_ok=True)
        with atomic.writing(path, replace=True) as file:
            yield file
            file.flush()
            atomic.sync_file(file.fileno())
            if hasattr(os, "posix_fadvise"):
                # So that the check reads the disk, and not the memory of what was sent to it.
                os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def rename(self, source: str, path: str) -> None:
        atomic.rename_new(self.base / source, self.base / path)
        atomic.sync_folder((self.base / path).parent)

    def rename_to_unique(self, source: str, path: str) -> None:
        self.rename(source, path)

    def fetched(self, folder: str, names: Sequence[str], scratch: Callable[[], Path]) -> Path:
        return self.base / folder

    def delete(self, folder: str, names: Sequence[str]) -> None:
        for name in names:
            (self.base / folder / name).unlink(missing_ok=True)
        atomic.sync_folder(self.base / folder)


class _Item(msgspec.Struct, rename="pascal"):
    name: str
    size: int
    is_dir: bool
    mod_time: str = ""


class _Backend(msgspec.Struct, rename="pascal"):
    prefix: str


@dataclass(frozen=True)
class Rclone:
    base: str
    shown: str
    """The name for messages: `base` may hold a password."""

    def folders(self) -> list[str]:
        return sorted(item.name for item in self._list("") if item.is_dir)

    def files(self, folder: str) -> dict[str, Listed]:
        files = (item for item in self._list(folder) if not item.is_dir)
        return {item.name: Listed(item.size, f"{item.size} {item.mod_time}") for item in files}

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

    def rename(self, source: str, path: str) -> None:
        folder, _slash, name = path.rpartition("/")
        if name not in self.files(folder):
            self.rename_to_unique(source, path)
            if source.rpartition("/")[2] not in self.files(folder):
                return
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), name)

    def rename_to_unique(self, source: str, path: str) -> None:
        with self._running(["moveto", "--ignore-existing"], source, path):
            pass

    def fetched(self, folder: str, names: Sequence[str], scratch: Callable[[], Path]) -> Path:
        self._run_on(["copy", "--ignore-times"], folder, names, local=scratch())
        return scratch()

    def delete(self, folder: str, names: Sequence[str]) -> None:
        self._run_on(["delete"], folder, names)

    def _run_on(
        self, arguments: list[str], folder: str, names: Sequence[str], local: Path | None = None
    ) -> None:
        """One run for all the files."""
        arguments = [*arguments, "--files-from-raw=-"]
        with self._running(arguments, folder, local=local, stdin=subprocess.PIPE) as process:
            assert process.stdin
            process.stdin.write("".join(f"{name}\n" for name in names).encode())

    def _list(self, folder: str) -> list[_Item]:
        arguments = ["lsjson", "--use-server-modtime", "--no-mimetype"]
        with self._running(arguments, folder, stdout=subprocess.PIPE) as process:
            assert process.stdout
            output = process.stdout.read()
        return [] if process.returncode else jsonio.loads(output, list[_Item])

    @contextmanager
    def _running(
        self,
        arguments: list[str],
        *paths: str,
        local: Path | None = None,
        stdin: int = subprocess.DEVNULL,
        stdout: int = subprocess.DEVNULL,
    ) -> Iterator["subprocess.Popen[bytes]"]:
        if find_program("rclone") is None:
            raise FriendpackError(
                _("{remote} is a remote, and rclone is not installed").format(remote=self.shown),
                _("Install rclone. For a folder with a colon in its name, start with ./"),
            )
        joint = "" if self.base.endswith((":", "/")) else "/"
        places = [self.base + joint + path for path in paths]
        if local:
            places.append(os.path.abspath(local))
        # A stream cannot be sent twice, and the next sync resumes anyway.
        words = [*arguments, "--retries=1", "--low-level-retries=3", "--", *places]
        unset = dict.fromkeys(filter(_is_flag, os.environ))
        with tempfile.TemporaryFile() as log:
            process = start(
                "rclone", words, variables=unset, stdin=stdin, stdout=stdout, stderr=log
            )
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
            is_absent_folder = arguments[0] == "lsjson" and process.returncode == _NO_SUCH_FOLDER
            if process.returncode and not is_absent_folder:
                log.seek(0)
                raise self._failure(message_text(log.read()))

    def _failure(self, log: str) -> FriendpackError:
        from friendpack.scan.mask import mask

        hint = _("Check the remote with `rclone lsd`, then sync again: it resumes.")
        lines = log.strip().splitlines()
        if not lines:
            message = _("rclone failed at {remote}: it gave no reason")
            return FriendpackError(message.format(remote=self.shown), hint)
        without_time = lines[-1].lstrip("0123456789/: ")
        reason = mask(without_time.replace(self.base, self.shown))
        message = _("rclone failed at {remote}: {reason}")
        return FriendpackError(message.format(remote=self.shown, reason=reason), hint)


@cache
def _backends() -> tuple[str, ...]:
    """How the variables of each backend's options start, after `RCLONE_`."""
    unset = dict.fromkeys(name for name in os.environ if name.upper().startswith("RCLONE_"))
    providers = run("rclone", ["config", "providers", "--config", ""], variables=unset)
    try:
        backends = jsonio.loads(providers.stdout, list[_Backend])
    except ValueError as error:
        raise FriendpackError(
            _("rclone does not list its backends"), _("Upgrade rclone.")
        ) from error
    return tuple(f"{backend.prefix.upper()}_" for backend in backends)


def _is_flag(variable: str) -> bool:
    lead, _underscore, flag = variable.upper().partition("_")
    return (
        lead == "RCLONE" and not flag.startswith(_CONNECTION) and not flag.startswith(_backends())
    )
