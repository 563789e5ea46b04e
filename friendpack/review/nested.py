"""Name the repositories inside a folder, whose commits are no part of its own history."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from friendpack.entry import Entry, Skip, Why
from friendpack.reason import Reason
from friendpack.sources.copied import folder_source


@dataclass(frozen=True)
class NestedRepositories:
    """A source of one Skip for each, whether git ignores it or not."""

    folder: Path

    def __iter__(self) -> Iterator[Entry | Skip]:
        for item in folder_source(self.folder):
            if isinstance(item, Skip) and item.reason is Reason.GIT_OBJECTS:
                top, is_nested, _objects = item.path.partition("/.git/")
                if is_nested:
                    yield Skip(top, Why.EXCLUDED, Reason.SUBMODULE)

    def open(self, entry: Entry) -> IO[bytes]:
        raise FileNotFoundError(entry.path)
