"""What every format's writer shares: the files to write, and the tally of what was written."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, field

from friendpack.archive.manifest import Header, encode_manifest, manifest_entry
from friendpack.archive.write.live_files import SLICE, Capture, read_whole, stored
from friendpack.entry import Entry, Kind, Progress, Skip, Source


@dataclass
class Batch:
    source: Source
    top: str
    header: Header | None
    earlier: Mapping[str, Entry]
    progress: Progress
    entries: list[Entry] = field(default_factory=list)
    skipped: list[Skip] = field(default_factory=list)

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
