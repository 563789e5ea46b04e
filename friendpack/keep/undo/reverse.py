"""Work out what each of a turn's paths is to become, keeping all that has been done since."""

import hashlib
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from friendpack.archive.read.open import Archive
from friendpack.change import same_contents
from friendpack.context import AGENTS_FOLDER
from friendpack.entry import Entry, Kind, Skip, ancestors, open_file, within
from friendpack.history.turn_files import VersionFinder
from friendpack.history.turns import Run, TurnChanges, is_same
from friendpack.keep.compare.merge import merged
from friendpack.keep.compare.patch import MAX_FILE
from friendpack.keep.restore.undone import Conflict, Trouble
from friendpack.sources.live_sqlite import has_log


class _Version(NamedTuple):
    entry: Entry | None
    source: Archive | bytes | None = None
    """Where a file's bytes are. None for the file on disk."""


class _TroubleError(Exception):
    def __init__(self, trouble: Trouble) -> None:
        self.trouble = trouble


@dataclass
class Reversal:
    """What the paths that an undo changes are to become."""

    entries: dict[str, Entry | None] = field(default_factory=dict)
    """None for a path that is to be removed."""
    sources: dict[str, Archive | bytes] = field(default_factory=dict)
    conflicts: list[Conflict] = field(default_factory=list)


def reverse(
    turn: TurnChanges,
    on_disk: Mapping[str, Entry],
    unread: Mapping[str, Skip],
    finder: VersionFinder,
) -> Reversal:
    reversal = Reversal()
    for path, runs in turn.runs.items():
        try:
            if path in unread:
                raise _TroubleError(Trouble.UNREADABLE)
            if any(run.is_mixed for run in runs):
                raise _TroubleError(Trouble.THINNED)
            if _has_rows_in_log(on_disk.get(path)):
                raise _TroubleError(Trouble.CHANGED_SINCE)
            version = _Version(on_disk.get(path))
            for run in reversed(runs):
                version = _taken_back(run, version, finder)
            if not is_same(version.entry, on_disk.get(path)):
                _add(reversal, path, version, on_disk)
                if path.rpartition("/")[2] == ".git":
                    _add_repository(reversal, path, runs[0], finder)
        except OSError:
            reversal.conflicts.append(_conflict(path, Trouble.UNREADABLE, runs[0], finder))
        except _TroubleError as error:
            reversal.conflicts.append(_conflict(path, error.trouble, runs[0], finder))
    return reversal


def _has_rows_in_log(entry: Entry | None) -> bool:
    """A database's own bytes do not show what has been written to its log since."""
    return bool(entry and entry.disk and has_log(entry.disk))


def _taken_back(run: Run, now: _Version, finder: VersionFinder) -> _Version:
    before, after, entry = run.before, run.after, now.entry
    if _has_contents_of(entry, before) and not _has_contents_of(before, after):
        return now  # It has been taken back already.
    if _has_contents_of(entry, after):
        if before is None or before.kind is not Kind.FILE:
            return _Version(before)
        mode = _mode(run, entry) if entry and entry.kind is Kind.FILE else before.mode
        return _Version(replace(before, mode=mode), _source(before, run.first, finder))
    if entry is None and after and after.kind is Kind.DIR and before is None:
        return now
    if not (entry and before and after) or {entry.kind, before.kind, after.kind} != {Kind.FILE}:
        raise _TroubleError(Trouble.CHANGED_SINCE)
    if max(entry.size, before.size, after.size) > MAX_FILE:
        raise _TroubleError(Trouble.COLLIDES)
    ours = _bytes_of(now)
    base = _bytes_of(_Version(after, _source(after, run.last, finder)))
    theirs = _bytes_of(_Version(before, _source(before, run.first, finder)))
    data = ours if base == theirs else merged(base, ours, theirs)
    if data is None:
        raise _TroubleError(Trouble.COLLIDES)
    digest = hashlib.sha256(data).hexdigest()
    result = replace(entry, size=len(data), sha256=digest, mode=_mode(run, entry), ctime_ns=0)
    return _Version(result, data)


def _has_contents_of(entry: Entry | None, other: Entry | None) -> bool:
    return same_contents(entry, other) if entry and other else entry is other


def _mode(run: Run, entry: Entry) -> int:
    """The turn's change of mode is taken back, unless the mode has been changed again."""
    if run.before and run.after and entry.mode == run.after.mode:
        return run.before.mode
    return entry.mode


def _source(version: Entry, number: int, finder: VersionFinder) -> Archive:
    held = finder.find(version, number)
    if held is None:
        raise _TroubleError(Trouble.THINNED)
    return held.archive


def _bytes_of(version: _Version) -> bytes:
    assert version.entry
    if isinstance(version.source, bytes):
        return version.source
    if version.source:
        return version.source.read(version.entry.path)
    with open_file(version.entry.disk or "") as file:
        return file.read()


def _add(reversal: Reversal, path: str, version: _Version, on_disk: Mapping[str, Entry]) -> None:
    """A file gets today's time, so that a build sees that it has changed."""
    if version.entry is None:
        reversal.entries[path] = None
        return
    for folder in ancestors(path):
        above = reversal.entries.get(folder) or on_disk.get(folder)
        if above and above.kind is not Kind.DIR and not within(folder, AGENTS_FOLDER):
            raise _TroubleError(Trouble.CHANGED_SINCE)
    entry = replace(version.entry, disk=None, twin=None, extends=None, ctime_ns=0, inode=0)
    reversal.entries[path] = replace(entry, mtime_ns=time.time_ns())
    if version.source is not None:
        reversal.sources[path] = version.source


def _add_repository(reversal: Reversal, path: str, run: Run, finder: VersionFinder) -> None:
    """A turn's record names a removed `.git` alone, and all that was in it comes back."""
    if run.before is None or run.before.kind is not Kind.DIR:
        return
    held = finder.find(run.before, run.first)
    # Any other moment's repository may lack commits.
    if held is None or held.moment.number != run.first:
        del reversal.entries[path]
        raise _TroubleError(Trouble.THINNED)
    for inner, entry in held.archive.entries.items():
        if within(inner, path):
            reversal.entries[inner] = replace(entry, twin=None)
            reversal.sources[inner] = held.archive


def _conflict(path: str, trouble: Trouble, first: Run, finder: VersionFinder) -> Conflict:
    is_file = first.before is not None and first.before.kind is Kind.FILE
    held = finder.find(first.before, first.first) if first.before and is_file else None
    return Conflict(path, trouble, held.moment if held else None)
