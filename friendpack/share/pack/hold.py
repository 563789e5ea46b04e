"""Hold a pack's files still, so that the bytes that are audited are the bytes that are written."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import IO

from msgspec.structs import replace

from friendpack.archive.write.live_files import Capture, TornError
from friendpack.crypto.scratch import Scratch
from friendpack.entry import Entry, Kind, Progress, Skip, Source, Why, ancestors, tree_order
from friendpack.reason import Reason
from friendpack.sources.live_sqlite import SIDECARS

# 2000-01-01. The real times would tell when their owner works, and make equal packs differ.
_MTIME_NS = 946_684_800 * 10**9


class HeldFiles:
    """A Source whose files are in an encrypted temporary file, with uniform times and modes."""

    def __init__(self, scratch: Scratch) -> None:
        self.scratch = scratch
        self._spans: dict[str, range] = {}
        self.entries: dict[str, Entry] = {}
        self.skipped: list[Skip] = []

    def fill(self, source: Source, progress: Progress) -> None:
        for item in source:
            if isinstance(item, Skip):
                self.skipped.append(item)
            elif item.kind is Kind.DIR:
                self.entries[item.path] = _folder(item.path)
            elif item.kind is Kind.LINK:
                self.entries[item.path] = Entry(
                    item.path, Kind.LINK, 0, 0o777, _MTIME_NS, item.target
                )
            else:
                try:
                    with closing(Capture(source, item)) as capture:
                        self.put(item, self.scratch.add(capture.slices()))
                        capture.finish()
                except TornError as error:
                    self.entries.pop(item.path, None)
                    self.skipped.append(error.skip)
                progress(item.size)

    def put(self, entry: Entry, span: range) -> None:
        """`span` is where its bytes are in `scratch`."""
        self._spans[entry.path] = span
        mode = 0o755 if entry.mode & 0o100 else 0o644
        self.entries[entry.path] = Entry(entry.path, Kind.FILE, len(span), mode, _MTIME_NS)

    def rename(self, paths: Mapping[str, str]) -> None:
        """A file whose new name is taken is left out."""
        for old, new in paths.items():
            if new == old or old not in self._spans:
                continue
            if new in self.entries:
                self.drop(old, Reason.UNREDACTABLE)
            else:
                self.put(replace(self.entries.pop(old), path=new), self._spans[old])

    def drop(self, path: str, reason: Reason) -> None:
        """A database and its log go together: either alone is stale or of no use."""
        database = path.rpartition("-")[0] if path.endswith(SIDECARS) else path
        for name in dict.fromkeys([path, database, *(database + suffix for suffix in SIDECARS)]):
            if self.entries.pop(name, None):
                self.skipped.append(Skip(name, Why.EXCLUDED, reason))

    def __iter__(self) -> Iterator[Entry | Skip]:
        folders = {folder: _folder(folder) for path in self.entries for folder in ancestors(path)}
        entries = folders | self.entries
        return (entries[path] for path in sorted(entries, key=tree_order))

    def open(self, entry: Entry) -> IO[bytes]:
        return self.scratch.open(self._spans[entry.path])


def _folder(path: str) -> Entry:
    return Entry(path, Kind.DIR, mode=0o755, mtime_ns=_MTIME_NS)
