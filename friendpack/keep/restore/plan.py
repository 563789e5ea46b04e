"""Plan a restore in place: exactly which paths change, and which are left alone and why."""

import dataclasses
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from msgspec.structs import replace

from friendpack.archive.read.open import Archive
from friendpack.change import Change, How, compare
from friendpack.context import AGENTS_FOLDER
from friendpack.context.agent_paths import is_in_home
from friendpack.entry import Entry, Kind, Skip, Why, ancestors, tree_order
from friendpack.errors import DamagedError
from friendpack.history.comparison import Comparison, compare_with, is_own
from friendpack.history.fences import fence_finder
from friendpack.history.selection import Selection, is_remnant
from friendpack.keep.restore.home import plan_home, selected_changes
from friendpack.keep.restore.obstacles import (
    feasible_in_home,
    feasible_in_project,
    require_distinct_names,
)
from friendpack.language import _
from friendpack.project.files import ProjectFiles
from friendpack.project.model import Project
from friendpack.sources.live_sqlite import SIDECARS, has_log, is_in_use
from friendpack.store.record import Pending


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
    """The archive is not one of this project's snapshots."""
    finishes: Pending | None = None
    """The interrupted restore of which this plan is the rest."""
    undoes: str | None = None
    """The id of the turn that it takes back."""

    @property
    def project(self) -> Project:
        return self.files.project

    @property
    def databases_in_use(self) -> list[str]:
        """The databases that will be replaced under a program, whose later writes would be lost."""
        return [
            change.path.removesuffix("-shm")
            for change in self.changes
            if change.path.endswith("-shm") and is_in_use(self.files.disk(change.path))
        ]

    def in_home(self, path: str) -> bool:
        return bool(self.files.home) and is_in_home(path)

    def is_existing_folder(self, path: str) -> bool:
        """Tell whether the path is the root, or is a folder now and not a link to one."""
        if not path:
            return True
        return path in self.existing and self.existing[path].kind is Kind.DIR

    @property
    def is_of_safety_snapshot(self) -> bool:
        return bool(self.archive.manifest and self.archive.manifest.safety)

    @property
    def empties_project(self) -> bool:
        own = [change for change in self.changes if not self.in_home(change.path)]
        if not own or any(change.after for change in own):
            return False
        return {change.path for change in own}.issuperset(os.listdir(self.project.root))

    @property
    def unmet(self) -> list[Skip]:
        """What was asked for and cannot be restored."""
        return [skip for skip in self.left_alone if skip.why is Why.UNREAD]


def plan_restore(
    project: Project,
    archive: Archive,
    selection: Selection,
    *,
    finishes: Pending | None = None,
    exact: Iterable[str] | None = None,
) -> RestorePlan:
    """Plan how to make the project equal to the archive. `exact` limits it to those very paths."""
    require_usable(archive, selection)
    asked_for = selection
    if is_remnant(archive):
        selection = dataclasses.replace(selection, missing=True, keep_new=False)
    comparison = compare_with(project, archive, selection, exact)
    require_named_files(archive, comparison.named)
    files, on_disk, saved = comparison.files, comparison.now, archive.entries

    fence_of = fence_finder(comparison.fences)
    chosen = set(filter(comparison.chosen, on_disk.keys() | saved.keys()))
    unfenced = {path for path in chosen if not fence_of(path)}
    home_paths = {path for path in unfenced if is_in_home(path)} if files.home else set()
    home_plan = plan_home(comparison, archive, selection, home_paths)
    home_changes, home_blocked = feasible_in_home(files, home_plan.changes)

    paths = unfenced - home_paths
    if files.home:
        paths.discard(AGENTS_FOLDER)
    paths |= _folders_to_make_again(paths & saved.keys(), on_disk)
    differences = compare(_subset(on_disk, paths), _subset(saved, paths))
    differences = selected_changes(differences, selection)
    retimed = [change for change in differences if _only_retimes_folder(change)]
    changes = [change for change in differences if not _only_retimes_folder(change)]
    restored = {change.path for change in changes} if selection.missing else paths
    changes = _with_stale_logs(files, changes, restored & saved.keys(), saved)
    changes, blocked = feasible_in_project(files, changes, on_disk)
    require_distinct_names(project.root, paths & saved.keys())

    folders = {}
    if changes or project.store.record().pending:
        folders = _folders_to_settle(changes, retimed, restored, saved)
    return RestorePlan(
        files=files,
        archive=home_plan.archive,
        selection=asked_for,
        changes=changes + home_changes,
        folders=folders,
        existing=on_disk,
        context=comparison.context,
        left_alone=[
            *_fences_that_matter(comparison, saved, chosen - unfenced),
            *blocked,
            *home_plan.left_alone,
            *home_blocked,
            *(skip for skip in archive.refused if comparison.chosen(skip.path)),
        ],
        foreign=not is_own(project, archive),
        finishes=finishes,
    )


def require_usable(archive: Archive, selection: Selection) -> None:
    """Refuse a damaged archive. Single files may come from one, since each is checked alone."""
    if not selection.only and (damage := archive.damage()):
        message = _("{archive} is damaged: {reason}")
        raise DamagedError(
            message.format(archive=archive.name, reason=damage.reason),
            _("`friendpack verify` names the damaged files; --only PATH restores the others."),
        )


def require_named_files(archive: Archive, named: Iterable[str]) -> None:
    """Refuse to take anything but single files from a damaged archive that has no manifest.

    What such an archive lacks is unknown, so a folder in it cannot be trusted to be whole.
    """
    if archive.manifest is not None or not archive.damage():
        return
    for path in named:
        if path not in archive.entries or archive.entries[path].kind is Kind.DIR:
            message = _("{archive} is damaged, and {path} is not a file in its good part")
            raise DamagedError(
                message.format(archive=archive.name, path=path or "."),
                _("Name single files with --only, or use another snapshot."),
            )


def _subset(entries: Mapping[str, Entry], paths: set[str]) -> dict[str, Entry]:
    return {path: entries[path] for path in paths & entries.keys()}


def _only_retimes_folder(change: Change) -> bool:
    return change.is_folder and change.how is How.TIME


def _folders_to_make_again(paths: set[str], on_disk: Mapping[str, Entry]) -> set[str]:
    """Return the folders above these paths that are missing now, or are no longer folders."""
    above = {folder for path in paths for folder in ancestors(path)}
    return {path for path in above if path not in on_disk or on_disk[path].kind is not Kind.DIR}


def _folders_to_settle(
    changes: list[Change], retimed: list[Change], restored: set[str], saved: Mapping[str, Entry]
) -> dict[str, Entry]:
    """Return the saved folders that differ, and those whose time the changes will disturb."""
    parents = {folder for change in changes for folder in ancestors(change.path)}
    paths = (parents & restored) | {change.path for change in (*changes, *retimed)}
    return {path: entry for path, entry in _subset(saved, paths).items() if entry.kind is Kind.DIR}


def _with_stale_logs(
    files: ProjectFiles, changes: list[Change], restored: set[str], saved: Mapping[str, Entry]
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
            is_stale = name.endswith(SIDECARS) and database in restored and path not in saved
            if is_stale and path not in planned and has_log(files.disk(database)):
                logs.append(path)
    if not logs:
        return changes
    entries = [item for item in files.listing(logs) if isinstance(item, Entry)]
    removals = [Change(entry.path, How.REMOVED, entry, None) for entry in entries]
    return sorted(changes + removals, key=lambda change: tree_order(change.path))


def _fences_that_matter(
    comparison: Comparison, saved: Mapping[str, Entry], fenced_paths: set[str]
) -> list[Skip]:
    """Return the fences that hide a difference, and those around a path that --only names."""
    fence_of = fence_finder(comparison.fences)
    around_named = {fence for path in comparison.named if (fence := fence_of(path))}
    hiding = set()
    for path in fenced_paths:
        fence = fence_of(path)
        if not fence or fence in hiding or fence in around_named:
            continue
        if not _look_alike(comparison.now.get(path), saved.get(path)):
            hiding.add(fence)
    unmet = [replace(fence, why=Why.UNREAD) for fence in around_named]
    return sorted([*unmet, *hiding], key=lambda skip: skip.path)


def _look_alike(on_disk: Entry | None, saved: Entry | None) -> bool:
    """Compare two entries without reading either."""
    if on_disk is None or saved is None:
        return False
    if on_disk.kind is Kind.DIR and saved.kind is Kind.DIR:
        return True
    return on_disk.size == saved.size and on_disk.mtime_ns == saved.mtime_ns
