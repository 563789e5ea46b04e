"""Which paths of a checkpoint no later one has: what a remnant of it must hold."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from friendpack.context.agent_paths import is_conversation
from friendpack.entry import Entry, Kind, in_git_folder
from friendpack.errors import FriendpackError
from friendpack.history.history import History
from friendpack.history.index import Delta
from friendpack.project.files import project_files
from friendpack.store.checkpoint import Checkpoint

_Sizes = dict[str, int]
"""By path, the largest size that it has had."""


def last_versions(
    history: History, checkpoints: Sequence[Checkpoint], going: Collection[str]
) -> dict[str, list[str]]:
    """The paths for each whole checkpoint named in `going`, unless it cannot be read.

    `checkpoints` are newest first, with the remnants. Snapshots do not count as later holders,
    since they may be pruned.
    """
    found: dict[str, list[str]] = {}
    later: _Sizes = {}
    newer: Checkpoint | None = None
    waiting = set(going)
    for checkpoint in checkpoints:
        if not waiting:
            break
        waiting.discard(checkpoint.name)
        with suppress(FriendpackError, FileNotFoundError):
            if checkpoint.is_remnant:
                _add(later, history.entries_of(checkpoint))
                continue
            deltas = []
            if newer:
                deltas = history.deltas(checkpoint, newer)
            elif checkpoint.name in going:
                deltas = _deltas_to_disk(history, checkpoint)
            else:
                checkpoint.contents(history.keys)  # To be compared with, it must open.
            _add(later, (delta.after for delta in deltas))
            if checkpoint.name in going:
                found[checkpoint.name] = _lost(deltas, later)
            _add(later, (delta.before for delta in deltas))
            newer = checkpoint
    return found


def _deltas_to_disk(history: History, checkpoint: Checkpoint) -> list[Delta]:
    """For when all later checkpoints are encrypted. They hold what is on disk."""
    project = history.project
    entries = history.entries_of(checkpoint)
    items = project_files(project).items() if project.root.is_dir() else []
    on_disk = {item.path: item for item in items if isinstance(item, Entry)}
    return [Delta(entry.path, entry, on_disk.get(entry.path)) for entry in entries]


def _add(sizes: _Sizes, entries: Iterable[Entry | None]) -> None:
    for entry in entries:
        if entry and entry.kind is not Kind.DIR:
            sizes[entry.path] = max(entry.size, sizes.get(entry.path, 0))


def _lost(deltas: list[Delta], later: _Sizes) -> list[str]:
    """Git's own files count only if their repository went, since git packs them all the time."""
    gone = {delta.path for delta in deltas if delta.after is None}
    repositories = tuple(
        path.removesuffix("HEAD") for path in gone if f"/{path}".endswith("/.git/HEAD")
    )
    lost = []
    for delta in deltas:
        path, entry = delta.path, delta.before
        if entry is None:
            continue
        if in_git_folder(path):
            is_lost = path.startswith(repositories)
        elif entry.kind is Kind.DIR:
            is_lost = False
        elif is_conversation(path):
            is_lost = entry.size > later.get(path, -1)
        elif path.endswith(("-shm", "-wal")):
            # SQLite would replay an old log over a database that has lived on.
            is_lost = path not in later and path.rpartition("-")[0] in gone
        else:
            is_lost = path not in later
        if is_lost:
            lost.append(path)
    return lost
