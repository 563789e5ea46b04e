"""The `restore` verb: choose the moment, plan, ask and apply."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from friendpack.archive.manifest import Scope
from friendpack.ask import Ask, Step, Track, require_yes, untracked
from friendpack.crypto.keys import Keys
from friendpack.entry import Skip
from friendpack.history.selection import Selection
from friendpack.keep.restore.apply import apply_restore
from friendpack.keep.restore.interrupted import plan_finish, restore_to_finish
from friendpack.keep.restore.plan import RestorePlan, plan_restore
from friendpack.keep.restore.point import RestorePoint, open_restore_point
from friendpack.keep.restore.to_folder import Extraction, extract, plan_extraction
from friendpack.keep.restore.undone import Discarded, Undone, discarded_by, tell_agents
from friendpack.keep.restore.work_trees import relink_work_trees
from friendpack.project.model import Project
from friendpack.project.stored import is_vacant
from friendpack.settings.read import FILE_NAME
from friendpack.store.moment import Moment


@dataclass(frozen=True)
class Restore:
    """A restore in place: first the question, then the result."""

    point: RestorePoint
    plan: RestorePlan
    is_undo: bool = False
    safety: Moment | None = None
    """The snapshot that takes the restore back. None until something has been changed."""
    refused: Sequence[Skip] = ()
    """What the disk would not do, which no plan can know."""
    undone: Undone | None = None
    """Set if this is the undo of a turn."""
    discarded: Discarded = field(default_factory=Discarded)


def restore(
    project: Project,
    ref: str | Moment | None,
    selection: Selection,
    ask: Ask[Restore],
    *,
    keys: Keys,
    dry_run: bool = False,
    track: Track = untracked,
) -> Restore:
    """Make the project equal to a moment, after asking.

    If a restore was interrupted, and this request names no moment or the same one, finish that.
    """
    with with_root(project.root):
        if pending := restore_to_finish(project, ref, selection):
            plan = plan_finish(project, pending, keys)
            point = RestorePoint(Path(pending.archive), plan.archive)
        else:
            into_empty = is_vacant(project.root)
            point = open_restore_point(project, ref, selection, keys, track, into_empty=into_empty)
            plan = plan_restore(project, point.archive, selection)
        job = Restore(point, plan)
        if isinstance(point.moment, Moment) and not point.moment.safety:
            job = replace(job, discarded=discarded_by(plan, point.moment, keys))
        return carry_out(job, ask, keys, dry_run, track)


def restore_to(
    project: Project,
    ref: str | None,
    selection: Selection,
    target: Path,
    *,
    keys: Keys,
    dry_run: bool = False,
    track: Track = untracked,
) -> tuple[RestorePoint, Extraction]:
    """Restore into a new or empty folder. Nothing can be lost there, so nothing is asked."""
    point = open_restore_point(project, ref, selection, keys, track, into_empty=True)
    plan = plan_extraction(project, point.archive, target, selection)
    if not dry_run:
        with track(Step.RESTORING, sum(entry.size for entry in plan.entries)) as progress:
            plan = extract(plan, progress)
    return point, plan


def carry_out(job: Restore, ask: Ask[Restore], keys: Keys, dry_run: bool, track: Track) -> Restore:
    if dry_run:
        return job
    if job.plan.changes:
        require_yes(ask, job)
    total = sum(change.after.size for change in job.plan.changes if change.after)
    with track(Step.RESTORING, total) as progress:
        safety, refused = apply_restore(job.plan, keys, progress)
    if safety:
        relink_work_trees([job.plan])
        tell_agents(job.plan)
    _note_agreement(job)
    return replace(job, safety=safety, refused=refused)


def _note_agreement(job: Restore) -> None:
    """Remember which of another machine's moments the files now go on from."""
    moment, manifest, store = job.point.moment, job.plan.archive.manifest, job.plan.project.store
    if (
        not (isinstance(moment, Moment) and manifest)
        or job.plan.selection.digest != Selection().digest
    ):
        return
    if moment.scope is Scope.PROJECT and moment.machine:
        agreed: datetime | None = moment.created
    elif moment.scope in (Scope.PROJECT, Scope.PATHS) and not moment.machine:
        agreed = manifest.agreed
    else:
        return
    if agreed != store.record().agreed:
        with suppress(OSError), store.locked():
            store.update(agreed=agreed)


def needs_filling(project: Project) -> bool:
    """Tell whether `restore --all` takes the project: it is vacant, or only half restored."""
    return is_vacant(project.root) or project.store.record().pending is not None


def is_only_settings_file(selection: Selection) -> bool:
    """Tell whether only friendpack.toml is asked for, which must work while it is broken."""
    return [Path(path).name.lower() for path in selection.only] == [FILE_NAME]


@contextmanager
def with_root(root: Path) -> Iterator[None]:
    """Make the root and its parents if they are missing, and remove them if they stay empty."""
    missing = [folder for folder in (root, *root.parents) if not os.path.lexists(folder)]
    root.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for folder in missing:
                folder.rmdir()
