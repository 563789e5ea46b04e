"""What every format's writer shares: the files to write, and the tally of what was written."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field
from typing import TypeVar

from friendpack.archive.manifest import Header, encode_manifest, manifest_entry
from friendpack.archive.write.head_start import HeadStart
from friendpack.archive.write.live_files import SLICE, Capture, read_whole, stored
from friendpack.entry import Entry, Kind, Progress, Skip, Source

T = TypeVar("T")


@dataclass
class Batch:
    source: Source
    top: str
    header: Header | None
    earlier: Mapping[str, Entry]
    progress: Progress
    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)
    head_starts: dict[str, HeadStart] = field(default_factory=dict)
    """By path. The caller closes them."""

    def name(self, entry: Entry) -> str:
        """The member's name in the archive."""
        name = f"{self.top}/{entry.path}" if entry.path else self.top
        return name + "/" if entry.kind is Kind.DIR else name

    def listed(self) -> Iterator[Entry]:
        for item in self.source:
            if isinstance(item, Skip):
                self.skipped.append(item)
            else:
                yield item

    def read_small(self, entry: Entry) -> tuple[Entry, bytes] | Skip:
        if entry.kind is not Kind.FILE:
            return stored(entry), b""
        return read_whole(self.source, entry, self.earlier.get(entry.path))

    def capture(self, entry: Entry) -> "closing[Capture]":
        return closing(Capture(self.source, entry, self.earlier.get(entry.path)))

    def resumed(
        self, entry: Entry, find_slice: Callable[[bytes], T | None]
    ) -> "tuple[closing[Capture], list[T]]":
        """Go on from a head start, if each slice that it passed over is found by its digest.

        Otherwise capture the file from its start. A head start is tried only once.
        """
        head_start = self.head_starts.pop(entry.path, None)
        digests = head_start.digests() if head_start else None
        if head_start and digests is not None and head_start.capture.entry == entry:
            found = [each for each in map(find_slice, digests) if each is not None]
            if len(found) == len(digests):
                return closing(head_start.capture), found
        return self.capture(entry), []

    def members(self) -> Iterator[tuple[Entry, Iterator[bytes]]]:
        """Yield the top folder, then every entry, for a writer that takes one member at a time."""
        if self.header:
            yield self.header.root, iter(())
        for entry in self.listed():
            if entry.size > SLICE:
                with self.capture(entry) as capture:
                    yield capture.entry, self._counted(capture.slices())
                    self.entries.append(capture.finish())
                continue
            read = self.read_small(entry)
            if isinstance(read, Skip):
                self.skipped.append(read)
                continue
            saved, data = read
            yield saved, self._counted(iter([data]))
            self.entries.append(saved)

    def manifest(self) -> tuple[Entry, bytes] | None:
        """Make the last member, once every other is written. A pack has none."""
        if not self.header:
            return None
        data = encode_manifest(self.header, self.entries, self.skipped)
        return manifest_entry(self.header, len(data)), data

    def _counted(self, slices: Iterator[bytes]) -> Iterator[bytes]:
        for data in slices:
            yield data
            self.progress(len(data))
