"""Sources made of other sources, and one made of a stream."""

import io
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import IO, TYPE_CHECKING

from msgspec.structs import replace

from friendpack.entry import Entry, Skip, Source

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive


@dataclass
class Chain:
    """One source after another. A file on disk that several of them hold comes once."""

    sources: Sequence[Source]
    _current: Source = field(init=False)

    def __iter__(self) -> Iterator[Entry | Skip]:
        seen: set[tuple[str, str | None] | Skip] = set()
        for source in self.sources:
            self._current = source
            for item in source:
                if isinstance(item, Entry) and not item.disk:
                    yield item
                    continue
                key = item if isinstance(item, Skip) else (item.path, item.disk)
                if key not in seen:
                    seen.add(key)
                    yield item

    def open(self, entry: Entry) -> IO[bytes]:
        return self._current.open(entry)


@dataclass
class Renamed:
    """A source under other paths, less those for which `rename` gives None."""

    source: Source
    rename: Callable[[str], str | None]
    _original: Entry = field(init=False)

    def __iter__(self) -> Iterator[Entry | Skip]:
        for item in self.source:
            path = self.rename(item.path)
            if path is None:
                continue
            if isinstance(item, Entry):
                self._original = item
            yield item if path == item.path else replace(item, path=path)

    def open(self, entry: Entry) -> IO[bytes]:
        """A Source is asked only for the entry that it yielded last."""
        return self.source.open(self._original)


@dataclass
class Noted:
    """A source that keeps the paths of the entries that it has yielded."""

    source: Source
    paths: dict[str, None] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Entry | Skip]:
        for item in self.source:
            if isinstance(item, Entry):
                self.paths[item.path] = None
            yield item

    def open(self, entry: Entry) -> IO[bytes]:
        return self.source.open(entry)


@dataclass(frozen=True)
class Held:
    """One open file that has no name on disk."""

    name: str
    file: IO[bytes]

    def __iter__(self) -> Iterator[Entry | Skip]:
        yield Entry(self.name, size=self.file.seek(0, os.SEEK_END))

    def open(self, entry: Entry) -> IO[bytes]:
        self.file.seek(0)
        return open(os.dup(self.file.fileno()), "rb")


@dataclass(frozen=True)
class Whole:
    """An archive, with what its manifest says was left out: all that a copy of it must have."""

    archive: "Archive"

    def __iter__(self) -> Iterator[Entry | Skip]:
        if self.archive.manifest:
            yield from self.archive.manifest.skipped
        yield from self.archive

    def open(self, entry: Entry) -> IO[bytes]:
        return self.archive.open(entry)


@dataclass(frozen=True)
class Typed:
    """A text from a command line, as one file."""

    name: str
    text: str

    def __iter__(self) -> Iterator[Entry | Skip]:
        yield Entry(self.name, size=len(self.text.encode(errors="replace")))

    def open(self, entry: Entry) -> IO[bytes]:
        return io.BytesIO(self.text.encode(errors="replace"))
