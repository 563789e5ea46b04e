"""Hash the old part of a long log on another core, while the project is still being listed."""

import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from friendpack.archive.write.live_files import SLICE, Capture, TornError
from friendpack.entry import Entry, Source

_SHORTEST = 2 * SLICE


class HeadStart:
    """A capture that has begun. It is of use only if the file is then listed with its stamp."""

    def __init__(self, capture: Capture) -> None:
        self.capture = capture
        self._digests: list[bytes] | None = None
        self._thread = threading.Thread(target=self._hash, daemon=True)
        self._thread.start()

    def digests(self) -> list[bytes] | None:
        """Wait for the file's digest at the end of each slice so far. None if reading failed."""
        self._thread.join()
        return self._digests

    def close(self) -> None:
        self._thread.join()
        self.capture.close()

    def _hash(self) -> None:
        try:
            self._digests = self.capture.pass_over_old_slices()
        except TornError:
            return  # The file is then read in the usual way, which says what is wrong.


def long_among(earlier: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in earlier if entry.size > _SHORTEST]


@contextmanager
def on_each(source: Source, earlier: Mapping[str, Entry]) -> Iterator[dict[str, HeadStart]]:
    """Begin on each of the source's files that may have grown from its earlier version."""
    begun = {}
    for entry in source:
        old = earlier[entry.path]
        if isinstance(entry, Entry) and entry.size >= old.size and entry.stamp != old.stamp:
            with suppress(TornError):
                begun[entry.path] = HeadStart(Capture(source, entry, old))
    try:
        yield dict(begun)
    finally:
        for each in begun.values():
            each.close()
