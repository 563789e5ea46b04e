"""What a route would carry, and the lists of files that packagers make."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import replace

from friendpack.context.catalogue import context_paths
from friendpack.entry import Entry, Skip, Source, Why, failed, open_file
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.reason import Reason
from friendpack.routes.causes import Doubt, Explanation, Unclear
from friendpack.settings.read import Route
from friendpack.sources.tree import Listing


class Unbuilt(NamedTuple):
    """Something that would run after the audit and may add files. `guard` counts it unscanned."""

    path: str
    """The file that makes it run."""
    route: Route
    tool: str | None = None
    scripts: tuple[str, ...] = ()
    """The names of the package's scripts. A Python build has none."""


@dataclass(frozen=True)
class Carried:
    route: Route
    source: Source
    exact: bool
    """False for a prediction."""
    why: Explanation | None = None
    """Why context ships, if any does."""
    paths: tuple[str, ...] = ()
    """The files that would leave. Empty for the routes that read commits or the index."""
    problem: str | None = None
    """Why the route could not be checked. The source then yields an UNREAD Skip."""
    unbuilt: Unbuilt | None = None
    tool: str | None = None
    """Which of npm, pnpm, yarn and bun the list is for."""
    wider: Doubt | None = None
    """Why the packager's own list could not be had, so that this is all that it could take."""

    @property
    def context(self) -> list[str]:
        return context_among(self.paths)


class CannotCheckError(FriendpackError):
    """A packager's list cannot be had."""

    def __init__(self, message: str) -> None:
        super().__init__(message, _("Correct it, then try again."))

    @property
    def doubt(self) -> Doubt:
        return Doubt(Unclear.FAILED, self.message)


@dataclass
class Shipment:
    """A packager's list, as a Source. Links that the packager follows are already resolved."""

    root: Path
    files: dict[str, str] = field(default_factory=dict)
    """Each path, and where its bytes are."""
    skips: list[Skip] = field(default_factory=list)
    places: Mapping[str, str] = field(default_factory=dict)
    """The `Entry.place` of each path that has one."""

    def __iter__(self) -> Iterator[Entry | Skip]:
        yield from self.skips
        for item in Listing(self.root, dict(sorted(self.files.items()))):
            place = self.places.get(item.path)
            yield replace(item, place=place) if place and isinstance(item, Entry) else item

    def open(self, entry: Entry) -> IO[bytes]:
        return open_file(entry.disk or self.root / entry.path)

    def add(self, paths: Iterable[str]) -> None:
        """Take those of these paths that are files, or links to files."""
        for path in paths:
            real = os.path.realpath(self.root / path)
            if os.path.isfile(real):
                self.files[path] = real

    def add_listed(self, paths: Iterable[str], elsewhere: Path | None = None) -> None:
        """Take files that the packager itself named, so that one not found is not passed over."""
        for path in paths:
            real = os.path.realpath(elsewhere or self.root / path)
            if os.path.lexists(real):
                self.files[path] = real
            else:
                self.skips.append(Skip(path, Why.UNREAD, Reason.LISTED_BUT_ABSENT))

    def walk(
        self,
        start: str = "",
        prune: Callable[[str], object] = lambda folder: False,
        *,
        follow: bool = False,
    ) -> Iterator[str]:
        """Yield each path below `start` that is not a folder.

        A folder that cannot be read is recorded as unread. With `follow`, a link to a folder
        counts as a folder.
        """
        stack = [(start, frozenset[str]())]
        while stack:
            folder, above = stack.pop()
            real = os.path.realpath(self.root / folder) if follow else folder
            if real in above:
                continue
            for child in self._children(folder):
                path = f"{folder}/{child.name}" if folder else child.name
                is_folder = child.is_dir(follow_symlinks=False)
                if follow and child.is_symlink():
                    is_folder = os.path.isdir(child)
                if not is_folder:
                    yield path
                elif not prune(path):
                    stack.append((path, above | {real}))

    def _children(self, folder: str) -> list[os.DirEntry[str]]:
        try:
            with os.scandir(self.root / folder) as listing:
                return sorted(listing, key=attrgetter("name"))
        except (FileNotFoundError, NotADirectoryError):
            return []
        except OSError as error:
            skip = failed(folder or ".", error)
            if skip not in self.skips:
                self.skips.append(skip)
            return []


def context_among(paths: Iterable[str]) -> list[str]:
    return sorted(context_paths(paths))
