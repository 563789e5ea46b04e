"""What a plain sync would carry, for its audit."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import IO

from msgspec.structs import replace

from friendpack.entry import Entry, Kind, Skip
from friendpack.sources.copied import is_git_object
from friendpack.store.moment import Moment
from friendpack.streams.compression import stream_of


@dataclass
class Versions:
    """Every distinct file of some snapshots, as a Source."""

    snapshots: list[Moment]
    _chunks: Iterator[bytes] = field(init=False)

    def __iter__(self) -> Iterator[Entry | Skip]:
        seen: set[tuple[str, str | None]] = set()
        for snapshot in self.snapshots:
            archive = snapshot.open()
            files = [one for one in archive.entries.values() if one.kind is Kind.FILE]
            readable = [one for one in files if not is_git_object(one.path)]
            new = [one.path for one in readable if (one.path, one.sha256) not in seen]
            # What a log held earlier is still in it.
            seen.update((one.path, digest) for one in files for digest in (one.sha256, one.extends))
            for entry, chunks in archive.files(new):
                self._chunks = chunks
                yield replace(entry, place=f"snapshot {snapshot.ref}")

    def open(self, entry: Entry) -> IO[bytes]:
        return stream_of(self._chunks)
