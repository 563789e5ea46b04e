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
    remnants = history.remnants(context_only=is_context)
    unread = require_any_read([timeline, remnants])
    for form in spellings(history.project, typed):
        runs, remnant_runs = _runs_within(timeline, form), _runs_within(remnants, form)
        if runs or remnant_runs:
            changes = {moment.name: how for moment, how in _changes(timeline, runs)}
            holders = {remnants.moments[run.newest].name for run in remnant_runs}
            return Versions(_with_remnants(history, timeline, changes, holders), unread)
    return Versions([], unread)


def _runs_within(timeline: Timeline, folder: str) -> list[Run]:
    return [
        run for path, runs in timeline.runs.items() if within(nfc(path), folder) for run in runs
    ]


def _with_remnants(
    history: History, timeline: Timeline, changes: dict[str, How], holders: set[str]
) -> list[tuple[Moment, How]]:
    """Put the remnants that hold the path among its changes in whole moments, newest first."""
    whole = {moment.name for moment in timeline.moments}
    merged = []
    is_in_last_whole = is_in_last_moment = False
    for moment in reversed(history.moments):
        how = changes.get(moment.name)
        if moment.name in holders:
            how = How.MODIFIED if is_in_last_moment else How.ADDED
            is_in_last_moment = True
        elif moment.name in whole:
            if how:
                is_in_last_whole = how is not How.REMOVED
            elif is_in_last_moment and not is_in_last_whole:
                how = How.REMOVED
            is_in_last_moment = is_in_last_whole
        if how:
            merged.append((moment, how))
    return merged[::-1]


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
