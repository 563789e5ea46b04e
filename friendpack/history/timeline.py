"""Every version of every path in a series of moments."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from friendpack.entry import Entry
from friendpack.errors import FriendpackError
from friendpack.store.moment import Moment


@dataclass(slots=True)
class Run:
    """A version of a path, and the unbroken run of moments that hold it."""

    entry: Entry
    newest: int
    oldest: int
    """Both are positions in the timeline's moments, where 0 is the newest."""

    def covers(self, position: int) -> bool:
        return self.newest <= position <= self.oldest


@dataclass
class Timeline:
    """It is built from the newest moment backwards, and is true once `finish` has been called."""

    moments: list[Moment] = field(default_factory=list)
    """Those that could be read, newest first."""
    runs: dict[str, list[Run]] = field(default_factory=dict)
    """By path, newest first."""
    unread: list[tuple[Moment, FriendpackError]] = field(default_factory=list)
    _open: dict[str, Run] = field(default_factory=dict)
    """The runs that reach the oldest moment so far."""

    @classmethod
    def of_one(cls, moment: Moment, entries: Iterable[Entry]) -> "Timeline":
        timeline = cls()
        timeline.add_whole(moment, entries)
        return timeline.finish()

    def add_whole(self, moment: Moment, entries: Iterable[Entry]) -> None:
        """Add the next older moment, given all that it holds."""
        self.add_older(moment, dict.fromkeys(self._open) | {e.path: e for e in entries})

    def add_older(self, moment: Moment, differing: Mapping[str, Entry | None]) -> None:
        """Add the next older moment, given the paths in which it differs from the one after it."""
        position = len(self.moments)
        self.moments.append(moment)
        for path, entry in differing.items():
            if ended := self._open.pop(path, None):
                ended.oldest = position - 1
            if entry:
                self._open[path] = Run(entry, position, position)
                self.runs.setdefault(path, []).append(self._open[path])

    def finish(self) -> "Timeline":
        for run in self._open.values():
            run.oldest = len(self.moments) - 1
        return self

    def entry_at(self, position: int, path: str) -> Entry | None:
        return next((run.entry for run in self.runs.get(path, ()) if run.covers(position)), None)

    def newest_without(self, path: str) -> Moment | None:
        position = 0
        for run in self.runs.get(path, ()):
            if run.covers(position):
                position = run.oldest + 1
        return self.moments[position] if position < len(self.moments) else None


def require_any_read(timelines: Iterable[Timeline]) -> list[str]:
    """Why some moments were not read. If none could be, the first reason is raised."""
    timelines = list(timelines)
    errors = [error for timeline in timelines for _, error in timeline.unread]
    if errors and not any(timeline.moments for timeline in timelines):
        raise errors[0]
    return [error.message for error in errors]
