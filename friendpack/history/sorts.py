"""What a change of each file means: the one rule for which changes make a new step in the work."""

from collections.abc import Collection
from enum import Enum

from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import is_conversation
from friendpack.entry import Entry, Kind, in_git_folder, within


class Sort(bytes, Enum):
    """The values are stored in marks."""

    WORK = b"w"
    LOG = b"l"
    """It changes whenever anyone talks, or reads a database."""
    CONVERSATION = b"c"
    GIT = b"g"
    GIT_HEAD = b"h"
    """While it is there, so is the repository."""
    FOLDER = b"d"


def sort_of(entry: Entry, logs: Collection[str]) -> Sort:
    """`logs` is the paths of the project's context that are logs."""
    path = entry.path
    if entry.kind is Kind.DIR:
        return Sort.FOLDER
    if in_git_folder(path):
        return Sort.GIT_HEAD if f"/{path}".endswith("/.git/HEAD") else Sort.GIT
    if path in logs:
        return Sort.CONVERSATION if is_conversation(path) else Sort.LOG
    if path.endswith("-shm") or (path.endswith("-wal") and not entry.size):
        return Sort.LOG  # SQLite makes these for a reader too.
    return Sort.WORK


def is_step(before: Entry | None, after: Entry | None, logs: Collection[str]) -> bool:
    """Whether going back over this change is worth a step: work, or a repository that is gone."""
    sorts = {sort_of(entry, logs) for entry in (before, after) if entry}
    return Sort.WORK in sorts or (after is None and Sort.GIT_HEAD in sorts)


def is_undoable(before: Entry | None, after: Entry | None, logs: Collection[str]) -> bool:
    """Whether the undo of a turn takes this change back.

    It leaves git's own files, unless the whole repository is gone, and never shortens a log.
    """
    entry = after or before
    if entry is None or is_conversation(entry.path):
        return False
    if in_git_folder(entry.path):
        return after is None and entry.path.rpartition("/")[2] == ".git"
    sorts = {sort_of(each, logs) for each in (before, after) if each}
    if sorts == {Sort.FOLDER}:
        return not (before and after) and not within(entry.path, AGENTS_FOLDER)
    if sorts == {Sort.LOG}:
        has_shrunk = before is not None and (after is None or after.size < before.size)
        return has_shrunk and entry.path in logs
    return Sort.WORK in sorts
