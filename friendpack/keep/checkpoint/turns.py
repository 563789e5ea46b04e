"""Find what a new checkpoint has changed and when, so that each change can be given to its turn."""

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from friendpack.agents.events import file_key
from friendpack.context.agent_paths import is_in_home
from friendpack.entry import Entry, Kind, ancestors
from friendpack.errors import DamagedError
from friendpack.history.history import History
from friendpack.history.sorts import Sort, is_undoable, sort_of
from friendpack.keep.checkpoint.reading import Reading
from friendpack.keep.checkpoint.reusable import Reusable
from friendpack.keep.turns.claims import Trace
from friendpack.keep.turns.recorder import Changed, Recorder
from friendpack.project.files import logs_among
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.system.disks import TICK_NS

_BRANCH = re.compile(r"(?:^|/)\.git/(?:HEAD$|refs/heads/)")


def record_turns(
    reading: Reading, checkpoint: Checkpoint, earlier: Reusable, began_ns: int
) -> Moment | None:
    """Returns the checkpoint that it was compared with. The caller holds the store's lock.

    `earlier` is what was known of the checkpoint before it.
    """
    project = reading.plan.project
    recorder = Recorder(project, checkpoint.number or 0)
    older = _last_recorded(project.store.own_checkpoints(), checkpoint, recorder.head.checkpoint)
    try:
        if older:
            _record(recorder, reading, older, checkpoint, earlier)
    except DamagedError:
        recorder.commit(began_ns)  # It would fail every later checkpoint too.
        raise
    recorder.commit(began_ns)
    return older


def _record(
    recorder: Recorder, reading: Reading, older: Checkpoint, newer: Checkpoint, earlier: Reusable
) -> None:
    # Before the first turn, no checkpoint has noted when it began.
    since_ns = recorder.head.since_ns or int(older.created.timestamp() * 10**9)
    history, clock = History(reading.plan.project), _Clock(reading, since_ns)
    if not (older.encrypted or newer.encrypted):
        changes = list(_plain_changes(history, older, newer, clock))
    elif older.name == earlier.checkpoint:
        changes = list(_marked_changes(reading, earlier, clock, recorder.gone))
    else:
        recorder.record_unknown(older.number or 0)
        return
    restored = _restored_after(history, max(recorder.head.moment, older.number or 0))
    recorder.record(older.number or 0, [each for each in changes if each.path not in restored])


def _last_recorded(
    checkpoints: list[Checkpoint], newest: Checkpoint, recorded: int
) -> Checkpoint | None:
    """It is the one before, unless recording was interrupted. `recorded` is 0 the first time."""
    if recorded == newest.number:
        return None
    limit = recorded or (newest.number or 0) - 1
    return next((each for each in checkpoints if (each.number or 0) <= limit), None)


def _restored_after(history: History, number: int) -> set[str]:
    """What a restore or an undo has changed is neither a turn's work nor a hand edit."""
    paths: set[str] = set()
    for moment in history.moments:
        if (moment.number or 0) <= number:
            break
        if (
            moment.safety
            and not (moment.encrypted or moment.machine)
            and (header := moment.contents().header)
        ):
            paths.update(header.paths)
    return paths


class _Clock:
    """Reads from the disk's times when each path changed."""

    def __init__(self, reading: Reading, since_ns: int) -> None:
        self._files, self._since_ns = reading.plan.files, since_ns - TICK_NS
        self._listed = {entry.path: entry for entry in reading.plan.entries}

    def trace(self, path: str, saved: Entry | None, before: Entry | None = None) -> Trace:
        disk = self._files.disk(path)
        key = file_key(os.path.realpath(disk) if is_in_home(path) else disk)
        folders = [os.path.dirname(disk)] if is_in_home(path) else self._folders_above(path)
        own_time = self._own_time(path, saved)
        if own_time is None and saved and before and saved.mtime_ns == before.mtime_ns:
            own_time = time.time_ns()  # It is being written: its size moves before its time does.
        time_ns = own_time or self._latest_time(folders)
        return Trace(time_ns, own_time is not None, key, tuple(map(file_key, folders)))

    def _own_time(self, path: str, saved: Entry | None) -> int | None:
        """What was removed, or moved with its folder, has no time of its own."""
        listed = self._listed.get(path)
        if not (saved and listed) or saved.kind is Kind.DIR:
            return None
        is_as_listed = listed.mtime_ns == saved.mtime_ns
        changed_ns = (listed.ctime_ns if is_as_listed else 0) or saved.mtime_ns
        return changed_ns if self._since_ns <= changed_ns <= time.time_ns() else None

    def _latest_time(self, folders: list[str]) -> int:
        """It happened no later than the last change of the nearest folder that has changed."""
        times = (changed for changed in map(_time_of, folders) if changed >= self._since_ns)
        return next(times, time.time_ns())

    def trace_of_removals(self) -> Trace:
        """Any folder that has changed may be the one that lost a file."""
        folders = [entry for entry in self._listed.values() if entry.kind is Kind.DIR]
        times = [_time_of(self._files.disk("")), *(f.mtime_ns for f in folders if f.disk)]
        latest = max(times)
        return Trace(latest if latest >= self._since_ns else time.time_ns(), False, 0)

    def _folders_above(self, path: str) -> list[str]:
        return [self._files.disk(folder) for folder in (*ancestors(path), "")]


def _time_of(folder: str) -> int:
    try:
        return os.stat(folder).st_mtime_ns
    except OSError:
        return -1


def _plain_changes(
    history: History, older: Checkpoint, newer: Checkpoint, clock: _Clock
) -> Iterator[Changed]:
    deltas = [delta for delta in history.compare(older, newer) if delta.is_certain]
    logs = logs_among(history.project, (delta.path for delta in deltas))
    for delta in deltas:
        path, before, after = delta.path, delta.before, delta.after
        if _is_branch(path, after):
            yield Changed(path, before, after, clock.trace(path, after), is_gits=True)
        elif is_undoable(before, after, logs):
            yield Changed(path, before, after, clock.trace(path, after, before))


def _marked_changes(
    reading: Reading, earlier: Reusable, clock: _Clock, gone: list[str]
) -> Iterator[Changed]:
    """Without the key, the files that are still there have names, and the others only digests."""
    marker = reading.marker
    changed, removed = marker.differences(earlier.sections, reading.sections)
    for entry in reading.entries_read:
        if marker.key(entry) not in changed:
            continue
        is_branch = _is_branch(entry.path, entry)
        is_folder = entry.kind is Kind.DIR and is_undoable(None, entry, ())
        if is_branch or is_folder or sort_of(entry, marker.logs) is Sort.WORK:
            yield Changed(entry.path, None, entry, clock.trace(entry.path, entry), is_branch)
    if removed & {Sort.WORK, Sort.LOG, Sort.GIT_HEAD}:
        yield Changed("", None, None, clock.trace_of_removals())
        for path in filter(None, (reading.plan.files.path_of(Path(disk)) for disk in gone)):
            yield Changed(path, None, None, clock.trace(path, None))


def _is_branch(path: str, after: Entry | None) -> bool:
    return after is not None and after.kind is Kind.FILE and bool(_BRANCH.search(path))
