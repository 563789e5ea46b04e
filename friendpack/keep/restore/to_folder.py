"""Restore a snapshot into a new or empty folder, which becomes the project's root."""

import dataclasses
import os
from dataclasses import dataclass
from pathlib import Path

from friendpack import atomic
from friendpack.archive.read.open import Archive
from friendpack.entry import Entry, Kind, Progress, Skip, with_ancestors
from friendpack.errors import FriendpackError, RefusedError
from friendpack.history.comparison import is_own
from friendpack.history.paths import Searched, find_path
from friendpack.history.selection import Selection, chooser
from friendpack.keep.restore.plan import require_files, require_usable
from friendpack.keep.restore.write_files import (
    NEW_FOLDER_MODE,
    Refusals,
    require_distinct_names,
    stage,
)
from friendpack.project.files import context_of
from friendpack.project.find import project_at, remember_level
from friendpack.project.model import Project
from friendpack.settings.read import Level, strictest
from friendpack.system.disks import openable


@dataclass(frozen=True)
class Extraction:
    archive: Archive
    target: Path
    entries: list[Entry]
    context: set[str]
    skipped: list[Skip]
    level: Level | None


def plan_extraction(
    project: Project, archive: Archive, target: Path, selection: Selection
) -> Extraction:
    target = Path(os.path.realpath(target))
    _require_empty(target)
    require_usable(archive, selection)
    named = [
        find_path(project, typed, archive.entries, Searched.MOMENT) for typed in selection.only
    ]
    if archive.manifest is None and archive.damage():
        require_files(archive, named)
    context = context_of(project, archive.entries.values())
    chosen = chooser(project, archive, selection, named, context)
    paths = with_ancestors(filter(chosen, archive.entries))
    if selection.context and not paths:
        raise RefusedError("the snapshot holds no context", "Drop --context-only.")
    require_distinct_names(target, paths)
    level = archive.manifest.level if archive.manifest else None
    if level and is_own(project, archive):
        level = strictest(level, project.level)
    entries = [entry for path, entry in archive.entries.items() if path in paths]
    return Extraction(
        archive, target, entries, context, [s for s in archive.refused if chosen(s.path)], level
    )


def _require_empty(target: Path) -> None:
    if target.exists() and not target.is_dir():
        raise FriendpackError(f"{target} is not a folder", "Give --to a new or empty folder.")
    if target.exists() and not all(n.startswith(atomic.TEMPORARY) for n in os.listdir(target)):
        raise FriendpackError(f"{target} is not empty", "Give --to a new or empty folder.")


def extract(plan: Extraction, progress: Progress | None = None) -> Extraction:
    """Everything is written and checked in a temporary folder before it gets its name."""
    target, existed = plan.target, plan.target.exists()
    home = target if existed else target.parent
    home.mkdir(parents=True, exist_ok=True)
    folders = [entry for entry in plan.entries if entry.kind is Kind.DIR]
    refusals = Refusals()
    with atomic.temporary(home) as staging:
        staging.mkdir()
        for entry in folders:
            if not refusals.blocks(entry.path):
                with refusals.making(entry.path):
                    os.mkdir(openable(f"{staging}/{entry.path}"), NEW_FOLDER_MODE)
        places = {
            entry.path: openable(f"{staging}/{entry.path}")
            for entry in plan.entries
            if entry.kind is not Kind.DIR and not refusals.blocks(entry.path)
        }
        stage(plan.archive, places, [str(home)], refusals, progress)
        _require_empty(target)
        if existed:
            for name in os.listdir(staging):
                os.rename(openable(f"{staging}/{name}"), openable(f"{target}/{name}"))
        else:
            os.rename(staging, target)
    for entry in reversed(folders):
        if not refusals.blocks(entry.path):
            refusals.settle(openable(f"{target}/{entry.path}"), entry)
    if plan.archive.manifest and not existed:
        refusals.settle(str(target), plan.archive.manifest.root)
    atomic.sync_folder(home)
    if plan.level in (Level.CONFIDENTIAL, Level.ISOLATED):
        remember_level(project_at(target), plan.level)
    entries = [entry for entry in plan.entries if not refusals.blocks(entry.path)]
    return dataclasses.replace(plan, entries=entries, skipped=plan.skipped + refusals.skips)
