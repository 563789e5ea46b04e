"""Find what a checkpoint missed because the project changed while it was read."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from operator import attrgetter

from friendpack.entry import Entry, Kind, Skip, Why, in_git_folder
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.reason import Reason
from friendpack.sources.live_sqlite import SIDECARS, has_log
from friendpack.system.disks import COARSE_TICK_NS


def missed_by(plan: SnapshotPlan, skipped: Sequence[Skip], began_ns: int) -> list[Skip]:
    """List the paths without which what was read may not fit together.

    git writes its objects before the branch that names them, so a repository is whole if it has
    gained no file since it was listed. Elsewhere a new file belongs to a later moment, unless it
    was moved there from a place that had not been listed yet.
    """
    return [*_unlisted(plan, began_ns), *_torn_databases(plan, skipped)]


def _unlisted(plan: SnapshotPlan, began_ns: int) -> Iterator[Skip]:
    folders = [entry for entry in plan.entries if entry.kind is Kind.DIR]
    changed = [folder.path for folder in folders if _may_have_changed(folder, began_ns)]
    listed = set(map(attrgetter("path"), plan.items))
    for folder in ("", *changed):
        for child in _children(plan.files.disk(folder)):
            path = f"{folder}/{child.name}" if folder else child.name
            if path in listed:
                continue
            with suppress(OSError):
                is_moved = child.stat(follow_symlinks=False).st_mtime_ns < began_ns - COARSE_TICK_NS
                is_wanted = not plan.files.excluded(path, child.is_dir(follow_symlinks=False))
                if is_wanted and (is_moved or in_git_folder(path)):
                    yield Skip(path, Why.UNREAD, Reason.CAME_MEANWHILE)


def _may_have_changed(folder: Entry, began_ns: int) -> bool:
    if not folder.disk:
        return False
    if folder.mtime_ns > began_ns - COARSE_TICK_NS:
        return True
    try:
        return os.stat(folder.disk).st_mtime_ns != folder.mtime_ns
    except OSError:
        return False  # Its files have vanished, and reading them has said so.


def _children(folder: str) -> list[os.DirEntry[str]]:
    with suppress(OSError), os.scandir(folder) as listing:
        return list(listing)
    return []


def _torn_databases(plan: SnapshotPlan, skipped: Sequence[Skip]) -> Iterator[Skip]:
    """A locked database is read file by file. That is one state only if none of them changed."""
    folded = {skip.path for skip in skipped if skip.reason is Reason.FOLDED}
    logs = [entry for entry in plan.entries if entry.path.endswith(SIDECARS[:2])]
    for log in logs:
        path = log.path.rpartition("-")[0]
        if log.path in folded or not has_log(plan.files.disk(path)):
            continue
        files = [entry for entry in plan.entries if entry.path in (path, log.path)]
        if any(map(_has_changed, files)):
            yield Skip(path, Why.UNREAD, Reason.KEPT_CHANGING)


def _has_changed(entry: Entry) -> bool:
    try:
        status = os.lstat(entry.disk or "")
    except OSError:
        return True
    return (status.st_size, status.st_mtime_ns) != (entry.size, entry.mtime_ns)
