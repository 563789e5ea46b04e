"""Count steps back from the project as it is: what `@-1` and `@-2` mean."""

import os
from collections.abc import Iterator

from friendpack.archive.manifest import Scope
from friendpack.entry import Entry
from friendpack.history.difference import difference
from friendpack.history.history import History
from friendpack.history.sorts import Sort, is_step, sort_of
from friendpack.project.files import logs_among
from friendpack.project.model import Project
from friendpack.store.moment import Moment

_Pair = tuple[Entry | None, Entry | None]


def steps_back(history: History) -> Iterator[Moment]:
    """Each full moment, newest first, in which the work differs from what came after it."""
    project, logs = history.project, _Logs(history.project)
    newer = None
    for moment in history.moments:
        if moment.scope is not Scope.PROJECT:
            continue
        if newer:
            deltas = history.deltas(moment, newer)
            pairs = [(delta.before, delta.after) for delta in deltas if delta.is_certain]
        elif project.root.is_dir():
            pairs = _changes_since(history, moment)
        else:
            pairs = None
        if pairs is None or logs.any_step(pairs):
            yield moment
        newer = moment


def _changes_since(history: History, moment: Moment) -> list[_Pair]:
    project, archive = history.project, moment.open(history.keys)
    pairs = [(change.before, change.after) for change in difference(project, archive).changes]
    # A difference passes over git's own files.
    for path, entry in archive.entries.items():
        is_head = path.endswith("HEAD") and sort_of(entry, ()) is Sort.GIT_HEAD
        if is_head and not os.path.lexists(project.root / path):
            pairs.append((entry, None))
    return pairs


class _Logs:
    """Asks the catalogue about each path once, in however many moments it changed."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._asked: set[str] = set()
        self._logs: set[str] = set()

    def any_step(self, pairs: list[_Pair]) -> bool:
        paths = {entry.path for pair in pairs for entry in pair if entry}
        if not paths <= self._asked:
            self._logs |= logs_among(self._project, paths)
            self._asked |= paths
        return any(is_step(before, after, self._logs) for before, after in pairs)
