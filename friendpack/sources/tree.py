"""A folder, or a list of paths in one, as a Source."""

import os
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path
from typing import IO

from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import Entry, Kind, Skip, Why, failed, open_file
from friendpack.reason import Reason
from friendpack.sources.regenerable import is_regenerable
from friendpack.system.disks import WINDOWS, is_link, openable, read_link, safe_mode, traits

Exclude = Callable[[str, bool], Reason | None]
"""Given a path and whether it is a folder, the reason to leave it out, if any."""


# Windows' attributes RECALL_ON_DATA_ACCESS, RECALL_ON_OPEN and OFFLINE, and macOS's SF_DATALESS.
_ONLINE_ON_WINDOWS = 0x400000 | 0x40000 | 0x1000
_ONLINE_ON_MACOS = 0x40000000

_FirstNames = dict[tuple[int, int], str]
"""The first path of each hard-linked file, by its device and inode."""


@dataclass(frozen=True)
class Tree:
    """Everything below `root`, in the order of names, each folder before its contents."""

    root: Path
    exclude: Exclude | None = None
    everything: bool = False
    """Include regenerable folders."""
    follow_context: bool = False
    """Treat a root `.friend` that links to a folder as that folder."""

    def __iter__(self) -> Iterator[Entry | Skip]:
        first_names: _FirstNames = {}
        stack = [("", iter(_children(openable(str(self.root)))))]
        while stack:
            prefix, children = stack[-1]
            for child in children:
                path = prefix + child.name
                try:
                    item, inside = self._visit(child, path, first_names)
                except FileNotFoundError:
                    if _is_listed(child):
                        yield Skip(path, Why.UNREAD, Reason.UNOPENABLE_NAME)
                    continue
                except OSError as error:
                    yield failed(path, error)
                    continue
                yield item
                if inside:
                    stack.append((path + "/", iter(inside)))
                    break  # This folder's other children wait on the stack.
            else:
                stack.pop()

    def _visit(
        self, child: os.DirEntry[str], path: str, first_names: _FirstNames
    ) -> tuple[Entry | Skip, list[os.DirEntry[str]]]:
        """Describe one name, and list what is to be visited inside it."""
        disk = openable(child.path) if WINDOWS else child.path
        if child.is_file(follow_symlinks=False):
            if self.exclude and (reason := self.exclude(path, False)):
                return Skip(path, Why.EXCLUDED, reason), []
            return describe(path, disk, os.lstat(disk), first_names), []
        follow = path == CONTEXT_FOLDER and self.follow_context and child.is_dir()
        is_dir = follow or child.is_dir(follow_symlinks=False)
        if is_dir and WINDOWS and not follow:
            is_dir = not is_link(child.stat(follow_symlinks=False))
        if self.exclude and (reason := self.exclude(path, is_dir)):
            return Skip(path, Why.EXCLUDED, reason), []
        status = os.stat(disk, follow_symlinks=follow)
        inside = _children(disk) if is_dir else []
        if is_dir and not self.everything and is_regenerable(path, disk, inside):
            return Skip(path, Why.EXCLUDED, Reason.REGENERABLE), []
        return describe(path, disk, status, first_names), inside

    def open(self, entry: Entry) -> IO[bytes]:
        return open_file(entry.disk or self.root / entry.path)


@dataclass(frozen=True)
class Listing:
    """Just the given paths below `root`. A path that does not exist is passed over."""

    root: Path
    paths: Iterable[str] | Mapping[str, str]
    """Paths, or a mapping from each path to where it really is."""

    def __iter__(self) -> Iterator[Entry | Skip]:
        first_names: _FirstNames = {}
        for path in self.paths:
            real = self.paths[path] if isinstance(self.paths, Mapping) else path
            disk = openable(os.path.join(self.root, real))
            try:
                yield describe(path, disk, os.lstat(disk), first_names)
            except (FileNotFoundError, NotADirectoryError):
                continue
            except OSError as error:
                yield failed(path, error)

    def open(self, entry: Entry) -> IO[bytes]:
        return open_file(entry.disk or self.root / entry.path)


def describe(
    path: str, disk: str, status: os.stat_result, first_names: _FirstNames
) -> Entry | Skip:
    """Make an entry of a file's status. `first_names` collects the hard-linked files."""
    mode, mtime = stat.S_IMODE(status.st_mode), status.st_mtime_ns
    has_stamps, has_modes = traits(status.st_dev, disk)
    if not has_modes:
        mode = safe_mode(mode, is_dir=stat.S_ISDIR(status.st_mode))
    if stat.S_ISREG(status.st_mode):
        if _online_only(path, status):
            return Skip(path, Why.UNREAD, Reason.ONLINE_ONLY)
        first = path
        if status.st_nlink > 1:
            first = first_names.setdefault((status.st_dev, status.st_ino), path)
        return Entry(
            path,
            size=status.st_size,
            mode=mode,
            mtime_ns=mtime,
            ctime_ns=status.st_ctime_ns if has_stamps else 0,
            inode=status.st_ino,
            twin=None if first == path else first,
            modeless=not has_modes,
            disk=disk,
        )
    if is_link(status):
        return Entry(path, Kind.LINK, mode=0o777, mtime_ns=mtime, target=read_link(disk), disk=disk)
    if stat.S_ISDIR(status.st_mode):
        return Entry(path, Kind.DIR, mode=mode, mtime_ns=mtime, modeless=not has_modes, disk=disk)
    return Skip(path, Why.SPECIAL, Reason.SPECIAL)


def _is_listed(child: os.DirEntry[str]) -> bool:
    """Whether a name that could not be opened is still there, and still cannot be."""
    with suppress(OSError):
        folder = child.path[: -len(child.name)]
        return child.name in os.listdir(folder) and not os.path.lexists(openable(child.path))
    return False


def _children(folder: str) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as listing:
        return sorted(listing, key=attrgetter("name"))


def _online_only(path: str, status: os.stat_result) -> bool:
    """Whether a sync client keeps the file's bytes in the cloud and a stand-in here."""
    if sys.platform == "win32" and status.st_file_attributes & _ONLINE_ON_WINDOWS:
        return True
    if sys.platform == "darwin" and status.st_flags & _ONLINE_ON_MACOS:
        return True
    if status.st_size <= 1 and path.endswith((".nextcloud", ".owncloud", ".rsls")):
        return True
    if path.endswith(".icloud"):
        return path.rpartition("/")[2].startswith(".") and status.st_size < 4096
    return False
