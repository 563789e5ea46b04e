"""The `restore` and `undo` verbs: choose the moment, plan, ask and apply."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from friendpack.ask import Ask, Step, Track, require_yes, untracked
from friendpack.crypto.keys import Keys
from friendpack.entry import Skip
from friendpack.errors import RefusedError
from friendpack.history.refs import undo_snapshot
from friendpack.history.selection import Selection
from friendpack.keep.restore.apply import apply_restore
from friendpack.keep.restore.interrupted import plan_finish, to_finish
from friendpack.keep.restore.origin import Origin, open_origin
from friendpack.keep.restore.plan import RestorePlan, plan_restore
from friendpack.keep.restore.to_folder import Extraction, extract, plan_extraction
from friendpack.project.model import Project
from friendpack.store.moment import Moment


@dataclass(frozen=True)
class Restore:
    """A restore in place: first the question, then the result."""

    origin: Origin
    plan: RestorePlan
    is_undo: bool = False
    safety: Moment | None = None
    """What takes it back, once anything has been changed."""
    refused: Sequence[Skip] = ()
    """What the disk would not do, which no plan can know."""


def restore(
    project: Project,
    ref: str | Moment | None,
    options: Selection,
    ask: Ask[Restore],
    *,
    keys: Keys,
    dry_run: bool = False,
    track: Track = untracked,
) -> Restore:
    """Asked with no REF, or for the same thing again, it finishes an interrupted restore."""
    with _made(project.root):
        if pending := to_finish(project, ref, options):
            plan = plan_finish(project, pending, keys)
            origin = Origin(Path(pending.archive), plan.archive)
        else:
            origin = open_origin(
                project, ref, options, keys, track, into_empty=is_vacant(project.root)
            )
            plan = plan_restore(project, origin.archive, options)
        return _carry_out(Restore(origin, plan), ask, keys, dry_run, track)


def restore_to(
    project: Project,
    ref: str | None,
    options: Selection,
    target: Path,
    *,
    keys: Keys,
    dry_run: bool = False,
    track: Track = untracked,
) -> tuple[Origin, Extraction]:
    """Into a new or empty folder, where nothing can be lost and so nothing is asked."""
    origin = open_origin(project, ref, options, keys, track, into_empty=True)
    plan = plan_extraction(project, origin.archive, target, options)
    if not dry_run:
        with track(Step.RESTORING, sum(entry.size for entry in plan.entries)) as progress:
            plan = extract(plan, progress)
    return origin, plan


def undo(
    project: Project,
    ask: Ask[Restore],
    *,
    keys: Keys,
    dry_run: bool = False,
    track: Track = untracked,
) -> Restore:
    safety = undo_snapshot(project)
    if safety is None:
        hint = "`friendpack list` shows the snapshots that can be restored."
        raise RefusedError("there is no restore to undo", hint)
    origin = Origin(safety, safety.open(keys))
    plan = plan_restore(project, origin.archive, Selection())
    return _carry_out(Restore(origin, plan, is_undo=True), ask, keys, dry_run, track)


def _carry_out(job: Restore, ask: Ask[Restore], keys: Keys, dry_run: bool, track: Track) -> Restore:
    if dry_run:
        return job
    if job.plan.changes:
        require_yes(ask, job)
    total = sum(change.after.size for change in job.plan.changes if change.after)
    with track(Step.RESTORING, total) as progress:
        safety, refused = apply_restore(job.plan, keys, progress)
    return replace(job, safety=safety, refused=refused)


def is_vacant(root: Path) -> bool:
    return not (os.path.lexists(root) and set(os.listdir(root)) - {".DS_Store"})


@contextmanager
def _made(root: Path) -> Iterator[None]:
    """The root and its parents, which are taken away again if they stay empty."""
    made = [folder for folder in (root, *root.parents) if not os.path.lexists(folder)]
    root.mkdir(parents=True, exist_ok=True)
    try:
        yield
    finally:
        with suppress(OSError):
            for folder in made:
                folder.rmdir()
