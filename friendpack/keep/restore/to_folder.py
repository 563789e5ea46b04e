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
from friendpack.keep.restore.obstacles import require_distinct_names
from friendpack.keep.restore.plan import require_named_files, require_usable
from friendpack.keep.restore.write_files import NEW_FOLDER_MODE, Refusals, write_files
from friendpack.language import _
from friendpack.project.files import context_of
from friendpack.project.find import project_at, remember_level
from friendpack.project.model import Project
from friendpack.settings.read import Level, strictest
from friendpack.system.disks import openable


@dataclass(frozen=True)
class Extraction:
    """A restore into an empty folder: first the plan, then what was written."""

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
    require_named_files(archive, named)
    context = context_of(project, archive.entries.values())
    is_chosen = chooser(project, archive, selection, named, context)
    paths = with_ancestors(filter(is_chosen, archive.entries))
    if selection.context and not paths:
        raise RefusedError(_("the snapshot holds no context"), _("Drop --context-only."))
    require_distinct_names(target, paths)
    level = archive.manifest.level if archive.manifest else None
    if level and is_own(project, archive):
        level = strictest(level, project.level)
    return Extraction(
        archive=archive,
        target=target,
        entries=[entry for path, entry in archive.entries.items() if path in paths],
        context=context,
        skipped=[skip for skip in archive.refused if is_chosen(skip.path)],
        level=level,
    )


def _require_empty(target: Path) -> None:
    if not target.exists():
        return
    hint = _("Give --to a new or empty folder.")
    if not target.is_dir():
        raise FriendpackError(_("{path} is not a folder").format(path=target), hint)
    if any(not name.startswith(atomic.TEMPORARY) for name in os.listdir(target)):
        raise FriendpackError(_("{path} is not empty").format(path=target), hint)


def extract(plan: Extraction, progress: Progress | None = None) -> Extraction:
    """Write and check everything in a temporary folder, and then move it into place."""
    target = plan.target
    target_existed = target.exists()
    host = target if target_existed else target.parent
    host.mkdir(parents=True, exist_ok=True)
    refusals = Refusals()
    with atomic.temporary(host) as staging:
        _write_tree(plan, staging, host, refusals, progress)
        _require_empty(target)
        if target_existed:
            for name in os.listdir(staging):
                os.rename(openable(f"{staging}/{name}"), openable(f"{target}/{name}"))
        else:
            os.rename(staging, target)
    written = [entry for entry in plan.entries if not refusals.blocks(entry.path)]
    for entry in reversed(written):
        if entry.kind is Kind.DIR:
            refusals.set_time_and_mode(openable(f"{target}/{entry.path}"), entry)
    if plan.archive.manifest and not target_existed:
        refusals.set_time_and_mode(str(target), plan.archive.manifest.root)
    atomic.sync_folder(host)
    if plan.level in (Level.CONFIDENTIAL, Level.ISOLATED):
        remember_level(project_at(target), plan.level)
    return dataclasses.replace(plan, entries=written, skipped=plan.skipped + refusals.skips)


def _write_tree(
    plan: Extraction, staging: Path, host: Path, refusals: Refusals, progress: Progress | None
) -> None:
    """Make the staging folder, which lies in `host`, and write all the entries into it."""
    staging.mkdir()
    for entry in plan.entries:
        if entry.kind is Kind.DIR and not refusals.blocks(entry.path):
            with refusals.making(entry.path):
                os.mkdir(openable(f"{staging}/{entry.path}"), NEW_FOLDER_MODE)
    places = {
        entry.path: openable(f"{staging}/{entry.path}")
        for entry in plan.entries
        if entry.kind is not Kind.DIR and not refusals.blocks(entry.path)
    }
    write_files(plan.archive, places, [str(host)], refusals, progress)
