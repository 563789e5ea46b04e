"""Read a file that other programs may be writing, and detect bytes that mix two versions."""

import hashlib
import os
import stat
import time
from collections.abc import Iterator
from contextlib import closing, suppress

from msgspec.structs import replace

from friendpack.entry import OPEN_GUARDS, Entry, Skip, Source, Why, failed, open_file
from friendpack.reason import Reason
from friendpack.system.disks import TICK_NS, tick_ns

SLICE = 4 << 20
"""A file larger than this is streamed; a smaller one is read whole."""
ATTEMPTS = 3

_WATCH_STEPS, _WATCH_STEP_SECONDS = 50, 0.005
_FLAGS = os.O_RDONLY | OPEN_GUARDS | getattr(os, "O_BINARY", 0)
# A stamp vouches only for bytes that were read this long after the file last changed. A write
# through a memory map moves the stamp only if its page has gone to disk since the write before,
# which takes the system about half a minute.
SETTLED_NS = 60 * 10**9


class TornError(Exception):
    """One file could not be read as a whole. It says nothing about the archive being written."""

    def __init__(self, path: str, error: OSError | None = None) -> None:
        if error is None:
            self.skip = Skip(path, Why.UNREAD, Reason.KEPT_CHANGING)
        elif isinstance(error, FileNotFoundError):
            self.skip = Skip(path, Why.UNREAD, Reason.VANISHED)
        else:
            self.skip = failed(path, error)


class Capture:
    """One attempt at one file: take `slices`, then `finish`. Each step may raise TornError."""

    def __init__(self, source: Source, entry: Entry, earlier: Entry | None = None) -> None:
        self._listed, self._earlier = entry, earlier
        self._began = time.time_ns()
        self._extends: str | None = None
        self._passed_over = 0
        self.hasher = hashlib.sha256()
        try:
            self._file = open_file(entry.disk) if entry.disk else source.open(entry)
            self.entry = self._now() if entry.disk else entry
        except OSError as error:
            raise TornError(entry.path, error) from error

    def close(self) -> None:
        self._file.close()

    def pass_over_old_slices(self) -> list[bytes]:
        """Hash the slices before the one in which the earlier version ended. `slices` goes on.

        Returns the file's digest at the end of each.
        """
        assert self._earlier
        digests = []
        while self._passed_over + SLICE < min(self._earlier.size, self.entry.size):
            self.hasher.update(self._read(self._passed_over))
            digests.append(self.hasher.digest())
            self._passed_over += SLICE
        return digests

    def slices(self) -> Iterator[bytes]:
        """Yield the rest of `entry.size` bytes. `hasher` has seen each slice when it is yielded."""
        old_size = self._earlier.size if self._earlier else 0
        for start in range(self._passed_over, self.entry.size, SLICE):
            data = self._read(start)
            if self._earlier and start < old_size <= start + len(data):
                # The earlier version ended in this slice. The hash up to there tells if it is kept.
                view = memoryview(data)
                self.hasher.update(view[: old_size - start])
                if old_size < self.entry.size and self.hasher.hexdigest() == self._earlier.sha256:
                    self._extends = self._earlier.sha256
                self.hasher.update(view[old_size - start :])
            else:
                self.hasher.update(data)
            yield data

    def finish(self) -> Entry:
        """Return the entry as saved. Its ctime is 0 if its stamp cannot vouch for its bytes."""
        entry = replace(self.entry, sha256=self.hasher.hexdigest(), extends=self._extends)
        try:
            if self._listed.disk and not self._check_after_reading():
                entry = replace(entry, ctime_ns=0)
        except OSError as error:
            raise TornError(entry.path, error) from error
        return stored(entry)

    def _check_after_reading(self) -> bool:
        """Raise TornError unless one version was read. Tell whether the stamp vouches for it."""
        changed = _changed_ns(self.entry)
        is_fresh = self._began - changed < tick_ns(changed)
        if is_fresh:
            rest_of_tick = changed + TICK_NS - time.time_ns()
            if 0 < rest_of_tick <= TICK_NS:
                time.sleep(rest_of_tick / 1e9)
        if self._now().stamp != self.entry.stamp:
            self._require_growth()
            self._require_same_bytes()
            return False
        if is_fresh:
            # A write within one tick of the last leaves the stamp as it was.
            self._require_same_bytes()
        return is_settled(self.entry, self._began)

    def _require_growth(self) -> None:
        """A log only grows. A file that is being rewritten is soon seen to shrink."""
        sizes = [self._listed.size, self.entry.size]
        for _ in range(_WATCH_STEPS):
            sizes.append(self._now().size)
            if sizes != sorted(sizes):
                raise TornError(self.entry.path)
            time.sleep(_WATCH_STEP_SECONDS)
        if not 0 < self.entry.size < sizes[-1]:
            raise TornError(self.entry.path)

    def _require_same_bytes(self) -> None:
        self._file.seek(0, os.SEEK_END)  # Empties the reader's buffer.
        self._file.seek(0)
        again = hashlib.sha256()
        for start in range(0, self.entry.size, SLICE):
            again.update(self._read(start))
        if again.digest() != self.hasher.digest():
            raise TornError(self.entry.path)

    def _read(self, start: int) -> bytes:
        wanted = min(SLICE, self.entry.size - start)
        try:
            data = self._file.read(wanted)
        except OSError as error:
            raise TornError(self.entry.path, error) from error
        if len(data) < wanted:
            raise TornError(self.entry.path)
        return data

    def _now(self) -> Entry:
        status = os.fstat(self._file.fileno())
        return replace(
            self._listed,
            size=status.st_size,
            mode=self._listed.mode if self._listed.modeless else stat.S_IMODE(status.st_mode),
            mtime_ns=status.st_mtime_ns,
            ctime_ns=status.st_ctime_ns if self._listed.ctime_ns else 0,
            inode=status.st_ino,
        )


def stored(entry: Entry) -> Entry:
    """Take from an entry what only makes sense on this machine, now."""
    return replace(entry, disk=None, place=None)


def read_whole(source: Source, entry: Entry, earlier: Entry | None) -> tuple[Entry, bytes] | Skip:
    """Read a small file, trying a few times. Return its entry as saved, and its bytes."""
    has_grown = earlier is not None and earlier.size < entry.size
    if entry.disk and not has_grown:
        ctime = entry.ctime_ns if is_settled(entry, time.time_ns()) else 0
        with suppress(OSError):
            data = _read_unchanged(entry, entry.disk)
            if data is not None:
                digest = hashlib.sha256(data).hexdigest()
                return replace(entry, sha256=digest, ctime_ns=ctime, disk=None), data
    for _ in range(ATTEMPTS if entry.disk else 1):
        try:
            captured = _capture_whole(source, entry, earlier)
        except TornError as error:
            skip = error.skip
            continue
        if captured is None:
            # It has grown too big to hold, so it must be listed again.
            raise TornError(entry.path)
        return captured
    return skip


def _capture_whole(
    source: Source, entry: Entry, earlier: Entry | None
) -> tuple[Entry, bytes] | None:
    """Make one attempt at a file. Return None if it is too big to hold in memory by now."""
    with closing(Capture(source, entry, earlier)) as capture:
        if capture.entry.size > 4 * SLICE:
            return None
        data = b"".join(capture.slices())
        return capture.finish(), data


def _read_unchanged(entry: Entry, disk: str) -> bytes | None:
    """Read, in four system calls, the usual file: one untouched since well before it was listed."""
    changed = _changed_ns(entry)
    if time.time_ns() - changed < tick_ns(changed):
        return None
    descriptor = os.open(disk, _FLAGS)
    try:
        data = os.read(descriptor, entry.size)
        after = os.fstat(descriptor)
    finally:
        os.close(descriptor)
    ctime = after.st_ctime_ns if entry.ctime_ns else 0
    stamp = after.st_size, after.st_mtime_ns, ctime, after.st_ino
    return data if stamp == entry.stamp and len(data) == entry.size else None


def _changed_ns(entry: Entry) -> int:
    return entry.ctime_ns or entry.mtime_ns


def is_settled(entry: Entry, read_ns: int) -> bool:
    """Whether the stamp that a file has now vouches for bytes read at that time."""
    return 0 < entry.ctime_ns <= read_ns - SETTLED_NS
