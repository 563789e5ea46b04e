"""Find the fences: the paths that a restore leaves alone, each with everything below it."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from friendpack.archive.read.open import Archive
from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import Entry, Kind, Skip, Why, ancestors, within
from friendpack.project.files import ProjectFiles
from friendpack.project.find import nested_roots
from friendpack.reason import Reason
from friendpack.settings.read import FILE_NAME, strictest
from friendpack.sources.gutted import holds_repository, is_gutted
from friendpack.sources.transient import is_gits_lock
from friendpack.store.record import path_digest


@dataclass(frozen=True)
class Asked:
    """What the user asked for explicitly, which lifts the fences around it."""

    named: frozenset[str]
    with_git: bool
    with_nested: bool
    with_settings: bool

    def includes_settings(self, settings_file: str) -> bool:
        return self.with_settings or settings_file in self.named

    def includes_git(self, git_folder: str) -> bool:
        return self.with_git or any(within(path, git_folder) for path in self.named)


def fences(
    files: ProjectFiles, archive: Archive, now: list[Entry | Skip], asked_for: Asked
) -> dict[str, Skip]:
    """Return the fences by path. Of two for one path, the later one in this list counts.

    An UNREAD fence is one that keeps the restore from doing all that was asked.
    """
    skips = [
        *_left_out_of_moment(archive),
        *_excluded_today(files, archive),
        *_saved_settings(files, archive, now, asked_for),
        *_protected_on_disk(archive, now, asked_for),
        *_nested_projects(files, now, asked_for),
        *_snapshots_in_project(files, archive, now),
    ]
    return {skip.path: skip for skip in skips}


def _left_out_of_moment(archive: Archive) -> Iterator[Skip]:
    if not archive.manifest:
        return
    for skip in archive.manifest.skipped:
        if skip.reason is not Reason.FOLDED:
            yield replace(skip, why=Why.EXCLUDED, is_of_moment=True)


def _excluded_today(files: ProjectFiles, archive: Archive) -> Iterator[Skip]:
    for entry in archive.entries.values():
        if reason := files.excluded(entry.path, entry.kind is Kind.DIR):
            yield Skip(entry.path, Why.EXCLUDED, reason)
        elif entry.kind is Kind.FILE and is_gits_lock(entry.path):
            yield Skip(entry.path, Why.EXCLUDED, Reason.LOCK_FILE)


def _saved_settings(
    files: ProjectFiles, archive: Archive, now: list[Entry | Skip], asked_for: Asked
) -> Iterator[Skip]:
    """Fence off the saved friendpack.toml, unless the project has none and its level is safe."""
    exists_today = any(item.path.lower() == FILE_NAME for item in now)
    if not exists_today and not _would_lower_level(files, archive):
        return
    for path in archive.entries:
        if path.lower() == FILE_NAME and not asked_for.includes_settings(path):
            yield Skip(path, Why.EXCLUDED, Reason.HOLDS_LEVEL)


def _would_lower_level(files: ProjectFiles, archive: Archive) -> bool:
    """Bringing an old file back must not lower a level that the store remembers."""
    remembered = files.project.store.record().level
    if not remembered:
        return False
    saved = archive.manifest.level if archive.manifest else None
    return saved is None or strictest(saved, remembered) is not saved


def _protected_on_disk(
    archive: Archive, now: list[Entry | Skip], asked_for: Asked
) -> Iterator[Skip]:
    """Fence off what was not listed, repositories, settings files and a linked context folder."""
    for item in now:
        name = item.path.rpartition("/")[2]
        if isinstance(item, Skip):
            in_the_way = item.why is not Why.EXCLUDED and item.path in archive.entries
            yield replace(item, why=Why.UNREAD if in_the_way else Why.EXCLUDED)
        elif name == ".git" and not asked_for.includes_git(item.path):
            if not _is_lost_repository(item, archive):
                yield Skip(item.path, Why.EXCLUDED, Reason.GIT_STAYS)
        elif name.lower() == FILE_NAME and not asked_for.includes_settings(item.path):
            yield Skip(item.path, Why.EXCLUDED, Reason.HOLDS_LEVEL)
        elif item.path == CONTEXT_FOLDER and item.kind is Kind.LINK:
            saved = archive.entries.get(CONTEXT_FOLDER)
            if saved and saved.kind is Kind.DIR and os.path.isdir(item.disk or ""):
                yield Skip(item.path, Why.UNREAD, Reason.FOREIGN_LINK)


def _is_lost_repository(git_folder: Entry, archive: Archive) -> bool:
    """What is left of a repository gives way only to a whole one."""
    if not git_folder.disk or not holds_repository(archive.entries, git_folder.path):
        return False
    return is_gutted(git_folder.disk)


def _nested_projects(
    files: ProjectFiles, now: list[Entry | Skip], asked_for: Asked
) -> Iterator[Skip]:
    if asked_for.with_nested:
        return
    folders = {item.path for item in now if isinstance(item, Entry) and item.kind is Kind.DIR}
    for root in nested_roots(files.project, (f"{folder}/" for folder in folders)):
        yield Skip(root, Why.EXCLUDED, Reason.NESTED)


def _snapshots_in_project(
    files: ProjectFiles, archive: Archive, now: list[Entry | Skip]
) -> Iterator[Skip]:
    """Fence off the archives that -o wrote into the project, and the one being restored."""
    digests = set(files.project.store.record().outputs)
    outputs = [item.path for item in now if path_digest(item.path) in digests] if digests else []
    for path in (*outputs, files.path_of(archive.path)):
        if path and os.path.lexists(files.disk(path)):
            yield Skip(path, Why.EXCLUDED, Reason.IS_SNAPSHOT)
            yield Skip(f"{path}.sig", Why.EXCLUDED, Reason.IS_SNAPSHOT)


def fence_finder(fenced: Mapping[str, Skip]) -> Callable[[str], Skip | None]:
    """Make a function that returns the outermost fence that a path is behind."""

    @cache
    def fence_around(folder: str) -> Skip | None:
        outermost_first = reversed([folder, *ancestors(folder)])
        return next((fenced[path] for path in outermost_first if path in fenced), None)

    def fence_of(path: str) -> Skip | None:
        return fence_around(path.rpartition("/")[0]) or fenced.get(path)

    return fence_of
