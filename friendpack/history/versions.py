"""When one file or folder changed."""

from collections import Counter
from typing import NamedTuple

from friendpack.archive.manifest import Scope
from friendpack.change import How
from friendpack.entry import within
from friendpack.history.history import History
from friendpack.history.paths import are_context
from friendpack.history.timeline import Run, Timeline, require_any_read
from friendpack.project.files import spellings
from friendpack.store.moment import Moment
from friendpack.text import nfc


class Versions(NamedTuple):
    changes: list[tuple[Moment, How]]
    """The moments in which it differs from the one before, newest first."""
    unread: list[str]
    """Why some moments were not read."""


def versions(history: History, typed: str) -> Versions:
    is_context = are_context(history.project, [typed])
    scopes = (Scope.PROJECT, Scope.CONTEXT) if is_context else (Scope.PROJECT,)
    covering = [moment for moment in history.moments if moment.scope in scopes]
    timeline = history.timeline(covering, context_only=is_context)
    unread = require_any_read([timeline])
    for form in spellings(history.project, typed):
        paths = [path for path in timeline.runs if within(nfc(path), form)]
        if paths:
            runs = [run for path in paths for run in timeline.runs[path]]
            return Versions(_changes(timeline, runs), unread)
    return Versions([], unread)


def _changes(timeline: Timeline, runs: list[Run]) -> list[tuple[Moment, How]]:
    came = Counter(run.oldest for run in runs)
    went = Counter(run.newest - 1 for run in runs if run.newest > 0)
    changes, held = [], 0
    for position in sorted(came.keys() | went.keys(), reverse=True):
        held_before, held = held, held + came[position] - went[position]
        if not held_before:
            how = How.ADDED
        elif held:
            how = How.MODIFIED
        else:
            how = How.REMOVED
        changes.append((timeline.moments[position], how))
    return changes[::-1]
