"""Hold a pack's files still, so that the bytes that are audited are the bytes that are written."""

import stat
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
        """Take a copy of everything in the source."""
        for item in source:
            if isinstance(item, Skip):
                self.skipped.append(item)
            elif item.kind is Kind.DIR:
                self.entries[item.path] = _folder(item.path)
            elif item.kind is Kind.LINK:
                self.entries[item.path] = _link(item)
            else:
                self._copy_file(source, item)
                progress(item.size)

    def _copy_file(self, source: Source, entry: Entry) -> None:
        try:
            with closing(Capture(source, entry)) as capture:
                self.put(entry, self.scratch.add(capture.slices()))
                capture.finish()
        except TornError as error:
            self.entries.pop(entry.path, None)
            self.skipped.append(error.skip)

    def put(self, entry: Entry, span: range) -> None:
        """Hold a file, or a new version of one, whose bytes are at `span` in `scratch`."""
        self._spans[entry.path] = span
        mode = 0o755 if entry.mode & stat.S_IXUSR else 0o644
        self.entries[entry.path] = Entry(entry.path, Kind.FILE, len(span), mode, _MTIME_NS)

    def rename(self, paths: Mapping[str, str]) -> None:
        """Rename files. A file whose new name is taken is left out."""
        for old, new in paths.items():
            if new == old or old not in self._spans:
                continue
            if new in self.entries:
                self.drop(old, Reason.UNREDACTABLE)
            else:
                self.put(replace(self.entries.pop(old), path=new), self._spans[old])

    def drop(self, path: str, reason: Reason) -> None:
        """Leave a path out. A database goes with its log: either alone is stale or of no use."""
        database = path.rpartition("-")[0] if path.endswith(SIDECARS) else path
        sidecars = [database + suffix for suffix in SIDECARS]
        for name in (path, database, *sidecars):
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


def _link(entry: Entry) -> Entry:
    return Entry(entry.path, Kind.LINK, mode=0o777, mtime_ns=_MTIME_NS, target=entry.target)
