"""What a route would carry, and the lists of files that packagers make."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from operator import attrgetter
from pathlib import Path
from typing import IO, NamedTuple

from msgspec.structs import replace

from friendpack import text
from friendpack.context.catalogue import context_paths
from friendpack.entry import Entry, Skip, Source, Why, failed, open_file
from friendpack.reason import Reason
from friendpack.settings.read import Route
from friendpack.sources.tree import Listing

THEM = "{them}"
"""In `Carried.why`, stands for the context files, however many they are."""


class Unbuilt(NamedTuple):
    """Something that would run after the audit and may add files. `guard` counts it unscanned."""

    path: str
    reason: str
    remedy: str


@dataclass(frozen=True)
class Carried:
    route: Route
    source: Source
    exact: bool
    """False for a prediction."""
    why: str = ""
    """What follows `because`: the cause of the context shipping. Empty if none does."""
    paths: tuple[str, ...] = ()
    """The files that would leave. Empty for the routes that read commits or the index."""
    problem: str | None = None
    """Why the route could not be checked. The source then yields an UNREAD Skip."""
    unbuilt: Unbuilt | None = None
    exact_way: str | None = None
    """For a prediction, a sentence on how to get the exact answer."""
    wider: str | None = None
    """Why the packager's own list could not be had, so that this is all that it could take."""

    @property
    def context(self) -> list[str]:
        return context_among(self.paths)

    @property
    def summary(self) -> str:
        """`ships 4 context files, because .npmignore replaces .gitignore`."""
        if self.problem:
            return f"could not check: {self.problem}"
        number = len(self.context)
        words = f"ships {text.count(number, 'context file')}" if number else "ships no context"
        why = self.why.replace(THEM, "it" if number == 1 else "them")
        because = f", because {why}" if why else ""
        if self.wider:
            return f"{words.replace('ships', 'may ship', bool(number))}: {self.wider}"
        return words + because + ("" if self.exact else " (a prediction)")


class CannotCheckError(Exception):
    """A packager's list cannot be had. The argument says why."""


@dataclass
class Shipment:
    """A packager's list, as a Source. Links that the packager follows are already resolved."""

    root: Path
    files: dict[str, str] = field(default_factory=dict)
    """Each path, and where its bytes are."""
    skips: list[Skip] = field(default_factory=list)
    places: Mapping[str, str] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Entry | Skip]:
        yield from self.skips
        for found in Listing(self.root, dict(sorted(self.files.items()))):
            place = self.places.get(found.path)
            yield replace(found, place=place) if place and isinstance(found, Entry) else found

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
        """All but the folders below `start`. One that cannot be read is recorded as unread."""
        stack = [(start, frozenset[str]())]
        while stack:
            folder, above = stack.pop()
            real = os.path.realpath(self.root / folder) if follow else folder
            if real in above:
                continue
            for child in self._children(folder):
                path = f"{folder}/{child.name}" if folder else child.name
                if not child.is_dir(follow_symlinks=False) and not (
                    follow and child.is_symlink() and os.path.isdir(child)
                ):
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
            if (skip := failed(folder or ".", error)) not in self.skips:
                self.skips.append(skip)
            return []


def context_among(paths: Iterable[str]) -> list[str]:
    return sorted(context_paths(paths))
