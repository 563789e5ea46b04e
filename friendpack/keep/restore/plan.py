"""Plan a restore in place: exactly which paths change, and which are left alone and why."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from friendpack.archive.read.open import Archive
from friendpack.change import Change, How, compare
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import is_in_home
from friendpack.entry import Entry, Kind, Skip, Why, ancestors, tree_order, within
from friendpack.errors import DamagedError
from friendpack.history.comparison import Comparison, compare_with, is_own
from friendpack.history.fences import fence_finder
from friendpack.history.selection import Selection
from friendpack.keep.restore.home import plan_home
from friendpack.keep.restore.write_files import require_distinct_names
from friendpack.project.files import ProjectFiles
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.sources.live_sqlite import SIDECARS, has_log
from friendpack.store.record import Pending
from friendpack.system.disks import is_held, name_key


@dataclass(frozen=True, kw_only=True)
class RestorePlan:
    files: ProjectFiles
    archive: Archive
    selection: Selection
    changes: list[Change]
    """In tree order. `before` is what is on disk, and `after` what the snapshot has."""
    folders: dict[str, Entry]
    """The modes and times that the folders end up with."""
    existing: Mapping[str, Entry]
    context: set[str]
    left_alone: list[Skip] = field(default_factory=list)
    """Where the project will still differ from the snapshot."""
    foreign: bool = False
    finishes: Pending | None = None

    @property
    def project(self) -> Project:
        return self.files.project

    def in_home(self, path: str) -> bool:
        return bool(self.files.home) and is_in_home(path)

    @property
    def unmet(self) -> list[Skip]:
        return [skip for skip in self.left_alone if skip.why is Why.UNREAD]


def plan_restore(
    project: Project,
    archive: Archive,
    selection: Selection,
    *,
    finishes: Pending | None = None,
    exact: Iterable[str] | None = None,
) -> RestorePlan:
    require_usable(archive, selection)
    both = compare_with(project, archive, selection, exact)
    if archive.manifest is None and archive.damage():
        require_files(archive, both.named)
    now, then, fence_of = both.now, archive.entries, fence_finder(both.fences)
    chosen = set(filter(both.chosen, now.keys() | then.keys()))
    free = {path for path in chosen if not fence_of(path)}
    in_home = {path for path in free if both.files.home and is_in_home(path)}
    archive, home_changes, home_skips = plan_home(both, archive, selection, in_home)
    obstacles = {change.path: _obstacle(both.files, change) for change in home_changes}
    home_changes = [change for change in home_changes if not obstacles[change.path]]
    home_skips += filter(None, obstacles.values())
    free -= {*in_home, *([AGENTS_FOLDER] if both.files.home else [])}
    # A folder above a chosen file must become a folder again, if it is none now.
    above = {folder for path in free & then.keys() for folder in ancestors(path)}
    free |= {path for path in above if path not in now or now[path].kind is not Kind.DIR}

    changes = compare(_part(now, free), _part(then, free))
    if selection.missing:
        changes = [change for change in changes if change.how is How.ADDED]
    elif selection.keep_new:
        changes = [change for change in changes if change.how is not How.REMOVED]
    retimed = [one for one in changes if one.is_folder and one.how is How.TIME]
    changes = [one for one in changes if not (one.is_folder and one.how is How.TIME)]
    restored = {change.path for change in changes} if selection.missing else free
    changes = _with_stale_logs(both.files, changes, restored & then.keys(), then)
    changes, blocked = _feasible(both.files, changes, now)
    require_distinct_names(project.root, free & then.keys())

    parents = {folder for change in changes for folder in ancestors(change.path)}
    settled = (parents & restored) | {change.path for change in (*changes, *retimed)}
    folders = {p: one for p, one in _part(then, settled).items() if one.kind is Kind.DIR}
    refused = [skip for skip in archive.refused if both.chosen(skip.path)]
    return RestorePlan(
        files=both.files,
        archive=archive,
        selection=selection,
        changes=changes + home_changes,
        folders=folders if changes or project.store.record().pending else {},
        existing=now,
        context=both.context,
        left_alone=[
            *_fences_that_matter(both, then, set(filter(fence_of, chosen))),
            *blocked,
            *home_skips,
            *refused,
        ],
        foreign=not is_own(project, archive),
        finishes=finishes,
    )


def require_usable(archive: Archive, selection: Selection) -> None:
    """Single files may come from a damaged archive, since each is checked on its own."""
    if not selection.only and (damage := archive.damage()):
        raise DamagedError(
            f"{archive.path.name} is damaged: {damage.reason}",
            "`friendpack verify` names the damaged files; --only PATH restores the others.",
        )


def require_files(archive: Archive, named: Iterable[str]) -> None:
    """With no manifest, what a damaged archive lacks is unknown, so only a file can be trusted."""
    for path in named:
        if path not in archive.entries or archive.entries[path].kind is Kind.DIR:
            raise DamagedError(
                f"{archive.path.name} is damaged, and {path or '.'} is not a file in its good part",
                "Name single files with --only, or use another snapshot.",
            )


def _part(entries: Mapping[str, Entry], paths: set[str]) -> dict[str, Entry]:
    return {path: entries[path] for path in paths & entries.keys()}


def _with_stale_logs(
    files: ProjectFiles, changes: list[Change], restored: set[str], then: Mapping[str, Entry]
) -> list[Change]:
    """SQLite would replay a newer WAL over a restored database, so that WAL must go."""
    planned = {change.path for change in changes}
    logs = []
    for folder in {path.rpartition("/")[0] for path in restored}:
        try:
            names = os.listdir(files.disk(folder))
        except OSError:
            continue
        for name in names:
            path = f"{folder}/{name}" if folder else name
            database = path.rpartition("-")[0]
            stale = name.endswith(SIDECARS) and database in restored and path not in then
            if stale and path not in planned and has_log(files.disk(database)):
                logs.append(path)
    found = files.listing(logs)
    removals = [Change(one.path, How.REMOVED, one, None) for one in found if isinstance(one, Entry)]
    return sorted(changes + removals, key=lambda one: tree_order(one.path)) if logs else changes


def _obstacle(files: ProjectFiles, change: Change) -> Skip | None:
    """Why the file that a change would replace or remove must stay."""
    if not change.before or change.before.kind is not Kind.FILE:
        return None
    if not os.access(files.disk(change.path), os.R_OK):
        return Skip(change.path, Why.UNREAD, Reason.UNREADABLE)
    if is_held(files.disk(change.path)):
        return Skip(change.path, Why.UNREAD, Reason.HELD_OPEN)
    return None


def _feasible(
    files: ProjectFiles, changes: list[Change], now: Mapping[str, Entry]
) -> tuple[list[Change], list[Skip]]:
    """Drop each change that would lose something which no safety snapshot can hold."""
    blocked: list[Skip] = []
    going: set[str] = set()
    possible: list[Change] = []
    for change in reversed(changes):
        path, old, new = change.path, change.before, change.after
        if obstacle := _obstacle(files, change):
            blocked.append(obstacle)
            continue
        folder_goes = old and old.kind is Kind.DIR and not (new and new.kind is Kind.DIR)
        inside = os.listdir(files.disk(path)) if folder_goes else ()
        if not going.issuperset(f"{path}/{name}" for name in inside):
            if new:
                blocked.append(Skip(path, Why.UNREAD, Reason.FOLDER_IN_USE))
            elif path.rpartition("/")[2] == ".git":
                # Undo would take half of a repository that has had commits since.
                possible = [one for one in possible if not within(one.path, path)]
                blocked.append(Skip(path, Why.EXCLUDED, Reason.GIT_CHANGED))
            continue
        if new is None:
            going.add(path)
        possible.append(change)

    possible = _without_clashes(files, possible, now, going, blocked)
    kept: list[Change] = []
    folders = {"", *(path for path, entry in now.items() if entry.kind is Kind.DIR)}
    for change in reversed(possible):
        parent = change.path.rpartition("/")[0]
        if change.after and parent not in folders:
            if parent in now and not any(skip.path == parent for skip in blocked[-1:]):
                blocked.append(Skip(parent, Why.UNREAD, Reason.NO_LONGER_A_FOLDER))
            continue
        if change.after and change.after.kind is Kind.DIR:
            folders.add(change.path)
        kept.append(change)
    return kept, blocked


def _fences_that_matter(both: Comparison, then: Mapping[str, Entry], held: set[str]) -> list[Skip]:
    """Those behind which the project differs from the snapshot, and those that were asked for."""
    fence_of = fence_finder(both.fences)
    found = {fence for path in both.named if (fence := fence_of(path))}
    for path in held:
        fence, old, new = fence_of(path), both.now.get(path), then.get(path)
        if fence and fence not in found:
            both_folders = old and new and old.kind is new.kind is Kind.DIR
            same = old and new and (old.size, old.mtime_ns) == (new.size, new.mtime_ns)
            if not (both_folders or same):
                found.add(fence)
    asked = {fence_of(path) for path in both.named}
    return sorted(
        (replace(one, why=Why.UNREAD) if one in asked else one for one in found),
        key=lambda skip: skip.path,
    )


def _without_clashes(
    files: ProjectFiles,
    changes: list[Change],
    now: Mapping[str, Entry],
    going: set[str],
    blocked: list[Skip],
) -> list[Change]:
    """Where a disk ignores case, `a.txt` can come back only if `A.txt` goes altogether."""
    added = [change.path for change in changes if change.before is None]
    spellings = {name_key(path): path for path in now} if added else {}
    staying: set[str] = set()
    for path in reversed(added):
        other = spellings.get(name_key(path))
        stays = other not in going and staying.isdisjoint(ancestors(path))
        if other and stays and os.path.lexists(files.disk(path)):
            blocked.append(Skip(path, Why.UNREAD, Reason.NAME_CLASH, other))
            staying |= {path, other}
    if not staying:
        return changes
    return [one for one in changes if staying.isdisjoint((one.path, *ancestors(one.path)))]
