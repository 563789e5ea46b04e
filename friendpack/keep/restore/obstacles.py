"""Find the changes that cannot be made, or that would lose what no safety snapshot can hold."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path

from friendpack import atomic
from friendpack.change import Change
from friendpack.entry import Entry, Kind, Skip, Why, ancestors, within
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.project.files import ProjectFiles
from friendpack.reason import Reason
from friendpack.system.disks import is_held, name_key
from friendpack.text import nfc

_TWO_CASES = ("a", "A")
_TWO_UNICODE_FORMS = ("が", "か\u3099")


def feasible_in_home(files: ProjectFiles, changes: list[Change]) -> tuple[list[Change], list[Skip]]:
    """Return the changes that can be made in the home folder, and what blocks the others."""
    obstacles = {change.path: _file_obstacle(files, change) for change in changes}
    feasible = [change for change in changes if not obstacles[change.path]]
    return feasible, [skip for skip in obstacles.values() if skip]


def feasible_in_project(
    files: ProjectFiles, changes: list[Change], on_disk: Mapping[str, Entry]
) -> tuple[list[Change], list[Skip]]:
    """Return the changes that can be made, still in tree order, and what blocks the others."""
    blocked: list[Skip] = []
    changes, removed = _drop_losses(files, changes, blocked)
    changes = _drop_name_clashes(files, changes, on_disk, removed, blocked)
    changes = _drop_orphans(changes, on_disk, blocked)
    return changes, blocked


def _file_obstacle(files: ProjectFiles, change: Change) -> Skip | None:
    """Say why the file that a change would replace or remove must stay, if it must."""
    if not change.before or change.before.kind is not Kind.FILE:
        return None
    if not os.access(files.disk(change.path), os.R_OK):
        return Skip(change.path, Why.UNREAD, Reason.UNREADABLE)
    if is_held(files.disk(change.path)):
        return Skip(change.path, Why.UNREAD, Reason.HELD_OPEN)
    return None


def _drop_losses(
    files: ProjectFiles, changes: list[Change], blocked: list[Skip]
) -> tuple[list[Change], set[str]]:
    """Drop each change to a file that must stay, or to a folder in which something stays.

    Return the other changes and the paths that are removed, and add the reasons to `blocked`.
    """
    removed: set[str] = set()
    deepest_first: list[Change] = []
    for change in reversed(changes):
        path = change.path
        if obstacle := _file_obstacle(files, change):
            blocked.append(obstacle)
        elif not _takes_folder_in_use(files, change, removed):
            deepest_first.append(change)
            if change.after is None:
                removed.add(path)
        elif change.after:
            blocked.append(Skip(path, Why.UNREAD, Reason.FOLDER_IN_USE))
        elif path.rpartition("/")[2] == ".git":
            # Undo would take half of a repository that has had commits since.
            deepest_first = [other for other in deepest_first if not within(other.path, path)]
            blocked.append(Skip(path, Why.EXCLUDED, Reason.GIT_CHANGED))
    return deepest_first[::-1], removed


def _takes_folder_in_use(files: ProjectFiles, change: Change, removed: set[str]) -> bool:
    """Tell whether the change takes a folder away, although something in it is not removed."""
    is_folder = change.before is not None and change.before.kind is Kind.DIR
    stays_folder = change.after is not None and change.after.kind is Kind.DIR
    if not is_folder or stays_folder:
        return False
    names = os.listdir(files.disk(change.path))
    return any(f"{change.path}/{name}" not in removed for name in names)


def _drop_name_clashes(
    files: ProjectFiles,
    changes: list[Change],
    on_disk: Mapping[str, Entry],
    removed: set[str],
    blocked: list[Skip],
) -> list[Change]:
    """Where a disk ignores case, `a.txt` can come back only if `A.txt` goes altogether."""
    added = [change.path for change in changes if change.before is None]
    if not added:
        return changes
    spellings = {name_key(path): path for path in on_disk}
    clashing: set[str] = set()
    for path in added:
        other = spellings.get(name_key(path))
        if not other or other in removed or not clashing.isdisjoint(ancestors(path)):
            continue
        if os.path.lexists(files.disk(path)):
            blocked.append(Skip(path, Why.UNREAD, Reason.NAME_CLASH, other))
            clashing |= {path, other}
    if not clashing:
        return changes
    return [
        change for change in changes if clashing.isdisjoint((change.path, *ancestors(change.path)))
    ]


def _drop_orphans(
    changes: list[Change], on_disk: Mapping[str, Entry], blocked: list[Skip]
) -> list[Change]:
    """Drop whatever would be written into a folder that will not be there."""
    folders = {path for path, entry in on_disk.items() if entry.kind is Kind.DIR}
    folders.add("")
    kept = []
    for change in changes:
        parent = change.path.rpartition("/")[0]
        if change.after and parent not in folders:
            just_reported = bool(blocked) and blocked[-1].path == parent
            if parent in on_disk and not just_reported:
                blocked.append(Skip(parent, Why.UNREAD, Reason.NO_LONGER_A_FOLDER))
            continue
        if change.after and change.after.kind is Kind.DIR:
            folders.add(change.path)
        kept.append(change)
    return kept


def require_distinct_names(target: Path, paths: Iterable[str]) -> None:
    """Refuse two paths that the disk of `target` would take for the same file."""
    first_spelling: dict[str, str] = {}
    told_apart = set()
    for path in sorted(paths):
        other = first_spelling.setdefault(name_key(path), path)
        if other == path:
            continue
        probe_names = _TWO_UNICODE_FORMS if nfc(other) == nfc(path) else _TWO_CASES
        if probe_names not in told_apart and _are_one_file(target, *probe_names):
            message = _("{first} and {second} would be one file on the file system of {folder}")
            raise FriendpackError(
                message.format(first=other, second=path, folder=target),
                _("Restore to a disk that tells them apart, or one of them with --only."),
            )
        told_apart.add(probe_names)


def _are_one_file(target: Path, name: str, other_name: str) -> bool:
    """Try two names out on the disk of `target`, which need not exist yet."""
    nearest = next(folder for folder in (target, *target.parents) if folder.is_dir())
    with atomic.temporary(nearest) as probe:
        (probe / name).mkdir(parents=True)
        return os.path.lexists(probe / other_name)
