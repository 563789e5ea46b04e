"""Ask git about a repository, without letting it fetch or run what the repository configures."""

import errno
import io
import os
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, NamedTuple

from friendpack.errors import FriendpackError, UncheckedError
from friendpack.language import _
from friendpack.system.programs import NotInstalledError, message_text, start
from friendpack.text import path_text

# Only plumbing is run, which starts no pager, filter or diff driver. That leaves fsmonitor and a
# partial clone's fetches. A push sends the real objects, whatever replaces them locally.
_OPTIONS = ("-c", "core.fsmonitor=false", "--no-replace-objects")
_STREAMING = ("-c", "core.bigFileThreshold=16m")
_VARIABLES = {
    "GIT_NO_LAZY_FETCH": "1",
    "GIT_ALLOW_PROTOCOL": "none",
    "GIT_OPTIONAL_LOCKS": "0",
    "GIT_LITERAL_PATHSPECS": "0",
    "LC_ALL": "C",
}
_IS_PARTIAL = ("config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$")
_CHUNK = 1 << 16


def work_tree(folder: Path) -> Path | None:
    """Find the nearest folder at or above this one whose `.git` is, or points to, a repository."""
    for top in (folder, *folder.parents):
        dot_git = top / ".git"
        if os.path.isfile(dot_git):
            return top
        if os.path.exists(dot_git / "HEAD") and os.path.exists(dot_git / "objects"):
            return top
    return None


@dataclass(frozen=True)
class Repository:
    top: Path
    """Where git runs. The paths that it takes and gives start here."""
    prefix: str = ""
    """The project's place below `top`: empty, or ending in a slash."""
    own_folder: Path | None = None
    """The folder that holds its objects, where git would not find that from `top`."""

    @classmethod
    def around(cls, root: Path) -> "Repository":
        root = root.resolve()
        named = os.environ.get("GIT_WORK_TREE")
        top = Path(named).resolve() if named else work_tree(root)
        if top is None or not root.is_relative_to(top):
            top = root
        return cls(top, "" if top == root else root.relative_to(top).as_posix() + "/")

    @property
    def scope(self) -> list[str]:
        """The arguments that keep a listing to the project."""
        return ["--", f":(literal){self.prefix}"] if self.prefix else []

    def from_root(self, path: str) -> str:
        """Give a path of git's as seen from the project, with `..` if it lies outside."""
        prefix, up = self.prefix, ""
        while not path.startswith(prefix):
            parent = prefix.removesuffix("/").rpartition("/")[0]
            prefix = parent + "/" if parent else ""
            up += "../"
        return up + path.removeprefix(prefix)

    def words(self, *arguments: str, feed: Iterable[str] = (), end: bytes = b"\0") -> Iterator[str]:
        """Yield a command's output, split at `end`. After the last piece, raise if git failed."""
        with tempfile.TemporaryFile() as fed, tempfile.TemporaryFile() as errors:
            fed.writelines(os.fsencode(line) + b"\n" for line in feed)
            fed.seek(0)
            with self.running(*arguments, stdin=fed, stderr=errors) as process:
                assert process.stdout
                rest = b""
                while data := process.stdout.read(_CHUNK):
                    *whole, rest = (rest + data).split(end)
                    yield from map(path_text, whole)
                # `ls-files` passes over a folder that it cannot open with only this warning,
                # and has no other way to tell of it.
                if process.wait() or b"could not open directory" in _said(errors):
                    raise self.failure(errors)

    def lines(self, *arguments: str, feed: Iterable[str] = ()) -> list[str]:
        return list(self.words(*arguments, feed=feed, end=b"\n"))

    def ask(self, *arguments: str) -> str | None:
        """Return git's answer to a question, or None for exit code 1, which means there is none."""
        with (
            tempfile.TemporaryFile() as errors,
            self.running(*arguments, stdin=subprocess.DEVNULL, stderr=errors) as process,
        ):
            answer = process.communicate()[0]
            if process.returncode not in (0, 1):
                raise self.failure(errors)
            return None if process.returncode else path_text(answer).removesuffix("\n")

    def resolve(self, revision: str) -> str | None:
        """Return the id of the object that a revision names, if the repository has it."""
        return self.ask("rev-parse", "-q", "--verify", "--end-of-options", revision + "^{object}")

    def own_file(self, name: str) -> Path:
        """Where git keeps `name`, such as `shallow`, for this work tree."""
        return self.top / self.lines("rev-parse", "--git-common-dir")[0] / name

    def failure(self, errors: IO[bytes]) -> FriendpackError:
        """Make the error for a command that failed, given what it wrote to stderr."""
        if not (work_tree(self.top) or "GIT_DIR" in os.environ or (self.top / "HEAD").exists()):
            return FriendpackError(
                _("this is not a git repository"), _("Leave out --via for the folder.")
            )
        lines = message_text(_said(errors)).splitlines()
        if lines:
            fatal = next((line for line in lines if line.startswith("fatal: ")), lines[-1])
            cause = _("git failed: {words}").format(words=fatal.removeprefix("fatal: "))
        else:
            cause = _("git failed: it stopped without a word")
        hint = _(
            "`git status` and `git fsck` show what is wrong; a partial clone needs its objects "
            "first."
        )
        message = _("could not check, because {cause}").format(cause=cause)
        return UncheckedError(message, hint, cause)

    @contextmanager
    def running(self, *arguments: str, **streams: Any) -> Iterator["subprocess.Popen[bytes]"]:
        variables = dict(_VARIABLES)
        if folder := self.own_folder or os.environ.get("GIT_DIR"):
            # A hook is given paths from its own current folder.
            variables |= {"GIT_DIR": os.path.abspath(folder), "GIT_WORK_TREE": str(self.top)}
        words = [*_OPTIONS, *_STREAMING, *arguments]
        try:
            process = start(
                "git",
                words,
                folder=self.top,
                variables=variables,
                stdout=subprocess.PIPE,
                **streams,
            )
        except NotInstalledError as error:
            message = _("could not check: {cause}").format(cause=error.message)
            raise UncheckedError(message, error.hint, error.message) from error
        with process:
            try:
                yield process
            finally:
                process.kill()
                if process.stdin:
                    with suppress(OSError):
                        process.stdin.close()


class Object(NamedTuple):
    type: str
    size: int
    stream: IO[bytes]
    """Valid until the next object is asked for."""


class Objects:
    """A repository's objects, streamed one after another through `git cat-file --batch`."""

    def __init__(self, repository: Repository, stack: ExitStack) -> None:
        self._repository, self._stack = repository, stack
        self._present: set[str] | None = None
        self._start()

    def _start(self) -> None:
        self._errors = self._stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        streams = {"stdin": subprocess.PIPE, "stderr": self._errors}
        process = self._stack.enter_context(
            self._repository.running("cat-file", "--batch", **streams)
        )
        assert process.stdin
        assert process.stdout
        self._requests, self._answers = process.stdin, process.stdout
        self._body: _Body | None = None

    def get(self, name: str) -> Object | None:
        """Start reading an object. Return None if the repository lacks it."""
        if self._present is not None and name not in self._present:
            return None
        try:
            return self._request(name)
        except (OSError, IndexError) as error:
            if self._present is not None or not self._repository.ask(*_IS_PARTIAL):
                raise self._repository.failure(self._errors) from error
        # In a partial clone, git stops at an object that it may not fetch. Ask for no other.
        listing = ["--batch-all-objects", "--batch-check=%(objectname)", "--unordered"]
        self._present = set(self._repository.lines("cat-file", *listing))
        self._start()
        return self.get(name)

    def _request(self, name: str) -> Object | None:
        if self._body:
            self._body.finish()
            self._body = None
        self._requests.write(name.encode() + b"\n")
        self._requests.flush()
        header = self._answers.readline().split()
        if header[1:] == [b"missing"]:
            return None
        kind, size = header[1].decode(), int(header[2])
        self._body = _Body(self._answers, size)
        body = io.BufferedReader(self._body)
        return Object(kind, size, io.BytesIO(body.read()) if size <= _CHUNK else body)


@contextmanager
def objects_of(repository: Repository) -> Iterator[Objects]:
    with ExitStack() as stack:
        yield Objects(repository, stack)


class _Body(io.RawIOBase):
    """The next `left` bytes of a pipe."""

    def __init__(self, pipe: IO[bytes], left: int) -> None:
        self._pipe, self._left = pipe, left

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._take(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def finish(self) -> None:
        """Pass over what was not read, and the newline after it."""
        self._left += 1
        while self._left:
            self._take(_CHUNK)

    def _take(self, most: int) -> bytes:
        wanted = min(most, self._left)
        data = self._pipe.read(wanted)
        if len(data) < wanted:
            raise OSError(errno.EIO, _("Git stopped in the middle of it"))
        self._left -= wanted
        return data


def _said(errors: IO[bytes]) -> bytes:
    errors.seek(0)
    return errors.read(_CHUNK)
