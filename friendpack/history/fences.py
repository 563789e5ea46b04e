"""What a restore leaves alone, each with everything below it."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache

from msgspec.structs import replace

from friendpack.archive.read.open import Archive
from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import Entry, Kind, Skip, Why, ancestors
from friendpack.project.files import ProjectFiles
from friendpack.project.find import nested_roots
from friendpack.reason import Reason
from friendpack.settings.read import FILE_NAME, strictest
from friendpack.store.record import path_digest


@dataclass(frozen=True)
class Asked:
    """What the user asked for in so many words."""

    named: frozenset[str]
    with_git: bool
    with_nested: bool
    with_settings: bool

    def protects(self, settings_file: str) -> bool:
        return not self.with_settings and settings_file not in self.named


def fences(
    files: ProjectFiles, archive: Archive, now: list[Entry | Skip], asked_for: Asked
) -> dict[str, Skip]:
    """An UNREAD fence is one that keeps the restore from doing all that was asked."""
    skips = [
        *_of_the_snapshot(files, archive, now, asked_for),
        *_of_today(files, archive, now, asked_for),
    ]
    return {skip.path: skip for skip in skips}


def _of_the_snapshot(
    files: ProjectFiles, archive: Archive, now: list[Entry | Skip], asked_for: Asked
) -> Iterator[Skip]:
    project, manifest = files.project, archive.manifest
    for skip in manifest.skipped if manifest else ():
        if skip.reason is not Reason.FOLDED:
            yield replace(skip, why=Why.EXCLUDED, is_of_moment=True)
    for entry in archive.entries.values():
        if reason := files.excluded(entry.path, entry.kind is Kind.DIR):
            yield Skip(entry.path, Why.EXCLUDED, reason)
    # Bringing an old file back must not lower a level that the store remembers.
    remembered = project.store.record().level
    old = manifest.level if manifest else None
    lowers = remembered and (old is None or strictest(old, remembered) is not old)
    today = [item.path for item in now if item.path.lower() == FILE_NAME]
    for path in archive.entries:
        if path.lower() == FILE_NAME and asked_for.protects(path) and (lowers or today):
            yield Skip(path, Why.EXCLUDED, Reason.HOLDS_LEVEL)


def _of_today(
    files: ProjectFiles, archive: Archive, now: list[Entry | Skip], asked_for: Asked
) -> Iterator[Skip]:
    project = files.project
    for item in now:
        name = item.path.rpartition("/")[2]
        if isinstance(item, Skip):
            in_the_way = item.why is not Why.EXCLUDED and item.path in archive.entries
            yield replace(item, why=Why.UNREAD if in_the_way else Why.EXCLUDED)
        elif name == ".git":
            asked = any(item.path in (path, *ancestors(path)) for path in asked_for.named)
            if not (asked_for.with_git or asked):
                yield Skip(item.path, Why.EXCLUDED, Reason.GIT_STAYS)
        elif name.lower() == FILE_NAME and asked_for.protects(item.path):
            yield Skip(item.path, Why.EXCLUDED, Reason.HOLDS_LEVEL)
        elif item.path == CONTEXT_FOLDER and item.kind is Kind.LINK:
            saved = archive.entries.get(CONTEXT_FOLDER)
            if saved and saved.kind is Kind.DIR and os.path.isdir(item.disk or ""):
                reason = Reason.FOREIGN_LINK
                yield Skip(item.path, Why.UNREAD, reason)
    if not asked_for.with_nested:
        folders = {item.path for item in now if isinstance(item, Entry) and item.kind is Kind.DIR}
        for folder in nested_roots(project, (f"{folder}/" for folder in folders)):
            yield Skip(folder, Why.EXCLUDED, Reason.NESTED)
    digests = set(project.store.record().outputs)
    outputs = [item.path for item in now if path_digest(item.path) in digests] if digests else []
    for path in (*outputs, files.path_of(archive.path)):
        if path and os.path.lexists(files.disk(path)):
            yield Skip(path, Why.EXCLUDED, Reason.IS_SNAPSHOT)
            yield Skip(f"{path}.sig", Why.EXCLUDED, Reason.IS_SNAPSHOT)


def fence_finder(fenced: Mapping[str, Skip]) -> Callable[[str], Skip | None]:
    """A function that gives the outermost fence that a path is behind."""

    @cache
    def around(folder: str) -> Skip | None:
        outermost_first = reversed([folder, *ancestors(folder)])
        return next((fenced[path] for path in outermost_first if path in fenced), None)

    def find(path: str) -> Skip | None:
        return around(path.rpartition("/")[0]) or fenced.get(path)

    return find
