"""Entries, skips and the Source that yields them: the one way that files are handed around."""

import errno
import os
import stat
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from pathlib import Path
from typing import IO, Protocol

from msgspec import Struct

from friendpack.errors import FriendpackError, cause
from friendpack.language import in_english

Progress = Callable[[int], None]
"""Told how many more bytes are done."""


class Kind(StrEnum):
    FILE = "file"
    DIR = "dir"
    LINK = "link"
    HARDLINK = "hardlink"
    """Only in a tar made by another tool: the bytes are those of the earlier entry `target`."""


class Entry(Struct, frozen=True, omit_defaults=True, gc=False):
    """A file, folder or link. `path` is relative, with `/` between its parts."""

    path: str
    kind: Kind = Kind.FILE
    size: int = 0
    mode: int = 0o644
    mtime_ns: int = 0
    target: str | None = None
    sha256: str | None = None
    ctime_ns: int = 0
    inode: int = 0
    twin: str | None = None
    """The earlier file that this one is a hard link to. Both carry their bytes."""
    extends: str | None = None
    """The SHA-256 that the previous snapshot had for this file, if it has only grown since."""
    vault_note: bool = False
    """Context by its content, which its path alone would not tell."""
    modeless: bool = False
    """Its disk has no modes, so `mode` tells only whether it is read-only."""
    disk: str | None = None
    """Where another thread or process can open the same bytes. Never stored."""
    offset: int | None = None
    """If `disk` is a framed archive, where the bytes are in its tar. Never stored."""
    place: str | None = None
    """Where in the source this version is, such as `commit 1a2b3c4`. Never stored."""
    audited: int = 0
    """How many of its first bytes an audit has read before. Never stored."""
    committed: bool = False
    """Read from a repository's history, where no edit of the file reaches it. Never stored."""

    @property
    def stamp(self) -> tuple[int, int, int, int]:
        """Equal stamps mean equal bytes, unless the ctime is 0: then it vouches for nothing."""
        return self.size, self.mtime_ns, self.ctime_ns, self.inode


class Why(StrEnum):
    EXCLUDED = "excluded"
    """Left out on purpose."""
    SPECIAL = "special"
    """A FIFO, socket or device, which holds no data."""
    UNREAD = "unread"
    """Should have been read and could not be. Never counts as saved or as clean."""


class Skip(Struct, frozen=True, omit_defaults=True):
    """A path that a source leaves out, with everything below it."""

    path: str
    why: Why
    reason: str
    """A Reason, or else the words of the error that kept it from being read."""
    detail: str = ""
    """What the reason's words need, such as another path."""
    is_of_moment: bool = False
    """In a restore's plan: the moment left it out, so nothing is known of what it was then."""


def failed(path: str, error: OSError | FriendpackError) -> Skip:
    """A path that could not be read."""
    words = cause(error) if isinstance(error, OSError) else in_english(error.message)
    return Skip(path, Why.UNREAD, words)


class Source(Protocol):
    """Something that holds files.

    Iterating yields an Entry for each thing held and a Skip for each thing left out, and may be
    repeated. Folders are optional; one that is yielded comes before its contents. No link is
    followed. If the source as a whole cannot be read, iterating raises FriendpackError: it never
    just ends early.

    `open` takes the FILE entry that was yielded last. The caller closes the stream before taking
    the next entry, and need not read it to its end. An OSError from opening or reading means that
    this one file is unreadable.
    """

    def __iter__(self) -> Iterator[Entry | Skip]: ...

    def open(self, entry: Entry) -> IO[bytes]: ...


OPEN_GUARDS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


def open_file(disk: str | Path) -> IO[bytes]:
    """Open a regular file, failing at once if a link or a FIFO has taken its place."""
    file = open(disk, "rb", opener=lambda name, flags: os.open(name, flags | OPEN_GUARDS))  # noqa: SIM115
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise OSError(errno.EINVAL, "No longer a regular file", str(disk))
    return file


def ancestors(path: str) -> Iterator[str]:
    """`a/b/c` gives `a/b`, then `a`."""
    while (cut := path.rfind("/")) > 0:
        path = path[:cut]
        yield path


def within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it. The empty folder is the root."""
    return not folder or path == folder or path.startswith(folder + "/")


def tree_order(path: str) -> list[str]:
    """Sorts each folder before its contents."""
    return path.split("/")


def with_ancestors(paths: Iterable[str]) -> set[str]:
    found = set(paths)
    for path in list(found):
        for folder in ancestors(path):
            if folder in found:
                break
            found.add(folder)
    return found


def in_git_folder(path: str) -> bool:
    """Whether a path is a repository's own `.git`, or lies in one. `site.git/` is neither."""
    return ".git" in path and "/.git/" in f"/{path}/"
