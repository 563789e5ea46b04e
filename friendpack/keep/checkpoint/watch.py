"""The `checkpoint --watch` verb: save whenever a project's files have changed."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from friendpack.archive.manifest import Occasion
from friendpack.ask import Ask
from friendpack.entry import ancestors
from friendpack.errors import FriendpackError, explain
from friendpack.keep.checkpoint.failure import note_failure
from friendpack.keep.checkpoint.look import Stamp, read_look, stamp_of
from friendpack.keep.checkpoint.take import Checkpointed, take_checkpoint
from friendpack.language import _
from friendpack.project.files import IGNORE_FILE, ProjectFiles, project_files
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.review.gate import Warnings

_QUIET_MS, _LONGEST_MS = 1000, 15_000
_RETRY_SECONDS = 30


def watch(project: Project, ask: Ask[Warnings]) -> Iterator[Checkpointed | FriendpackError]:
    """Yields each checkpoint that is saved, and each new failure. One of the first is raised."""
    root = project.root
    first = _take(root, ask)
    if first.saved:
        yield first
    failure, retry_at = None, 0.0
    for may_have_changed in _ticks(root):
        if failure:
            is_due = may_have_changed or time.monotonic() > retry_at
        else:
            is_due = may_have_changed and not _is_saved(root)
        if not is_due:
            continue
        try:
            result = _take(root, ask)
        except (FriendpackError, OSError) as raised:
            error = explain(raised) if isinstance(raised, OSError) else raised
            note_failure(str(root), error)
            if error.message != failure:
                yield error
            failure, retry_at = error.message, time.monotonic() + _RETRY_SECONDS
        else:
            failure = None
            if result.saved:
                yield result


def _take(root: Path, ask: Ask[Warnings]) -> Checkpointed:
    if not root.is_dir():
        raise FriendpackError(
            _("{path} is gone").format(path=root),
            _("`friendpack restore` brings it back, and the watch then goes on."),
        )
    return take_checkpoint(project_at(root), ask, Occasion(cause="watch"))


def _is_saved(root: Path) -> bool:
    look = read_look(str(root))
    return look is not None and look.has_stamps and look.holds_all()


def _ticks(root: Path) -> Iterator[bool]:
    """Yields for ever, about once a second, whether the files may have changed.

    A watch that has ended is set up again. While it cannot be, this comes down to polling.
    """
    from watchfiles._rust_notify import WatchfilesRustInternalError

    while True:
        # watchfiles raises its own error at a name that is not UTF-8.
        with suppress(FriendpackError, OSError, UnicodeError, WatchfilesRustInternalError):
            yield from _ticks_of_one_watch(project_files(project_at(root), lean=True))
        yield True
        time.sleep(_QUIET_MS / 1000)


def _ticks_of_one_watch(files: ProjectFiles) -> Iterator[bool]:
    """Ends when a watched folder is deleted or replaced, or the ignore file changes."""
    import watchfiles

    root = files.project.root
    places = {str(root), *(each.place for each in files.roots if os.path.isdir(each.place))}
    inodes = {place: os.stat(place).st_ino for place in places}
    batches = watchfiles.watch(
        *places,
        watch_filter=None,
        step=_QUIET_MS,
        debounce=_LONGEST_MS,
        rust_timeout=_QUIET_MS,
        yield_on_timeout=True,
        ignore_permission_denied=True,
    )
    logs: dict[str, Stamp | None] = {}
    for number, changes in enumerate(batches):
        changed = {disk for change, disk in changes}
        # A new folder may get the inode of the one that was deleted.
        is_deleted = any((watchfiles.Change.deleted, place) in changes for place in places)
        is_replaced = any(os.stat(place).st_ino != inode for place, inode in inodes.items())
        if is_deleted or is_replaced or str(root / IGNORE_FILE) in changed:
            return
        changed -= _logs_only_read(changed, logs)
        # The first batch tells that the watch is in place, and what came before it is caught then.
        yield number == 0 or any(_matters(disk, files) for disk in changed)


def _logs_only_read(changed: set[str], last_seen: dict[str, Stamp | None]) -> set[str]:
    """SQLite may set the owner and mode of a `-wal` file when a checkpoint reads its database."""
    stamps = {disk: stamp_of(disk) for disk in changed if disk.endswith("-wal")}
    same = {disk for disk, stamp in stamps.items() if stamp and stamp == last_seen.get(disk)}
    last_seen.update(stamps)
    return same


def _matters(disk: str, files: ProjectFiles) -> bool:
    """SQLite's `-shm` file changes when a checkpoint merely reads the database."""
    folder = files.path_of(Path(disk).parent)
    if folder is None or (disk.endswith("-shm") and os.path.exists(disk.removesuffix("-shm"))):
        return False
    path = f"{folder}/{os.path.basename(disk)}".lstrip("/")
    return not any(
        files.excluded(part, part != path) or part.endswith(("node_modules", "__pycache__"))
        for part in (path, *ancestors(path))
    )
