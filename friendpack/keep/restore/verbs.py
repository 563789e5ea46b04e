"""The `restore` and `undo` verbs: choose the moment, plan, ask and apply."""

from dataclasses import dataclass, replace
from pathlib import Path

from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.ask import Ask, Step, Track, require_yes, untracked
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError, RefusedError
from friendpack.keep.compare.selection import RestoreOptions
from friendpack.keep.refs import newer_context, open_ref, resolve
from friendpack.keep.restore.apply import apply_restore
from friendpack.keep.restore.plan import RestorePlan, plan_restore
from friendpack.keep.restore.to_folder import Extraction, extract, plan_extraction
from friendpack.keep.restore.undo import plan_finish, to_finish, undo_snapshot
from friendpack.project.model import Project
from friendpack.store.labels import LATEST
from friendpack.store.moment import Moment


@dataclass(frozen=True)
class Origin:
    """Where the files come from."""

    moment: Moment | Path
    archive: Archive
    newer_context: Moment | None = None
    """A snapshot of the context alone that `latest` passed over."""


@dataclass(frozen=True)
class Restore:
    """A restore in place: first the question, then the result."""

    origin: Origin
    plan: RestorePlan
    is_undo: bool = False
    safety: Moment | None = None
    """What takes it back, once anything has been changed."""


def restore(
    project: Project,
    ref: str | Moment | None,
    options: RestoreOptions,
    ask: Ask[Restore],
    *,
    keys: Keys,
    dry_run: bool = False,
    track: Track = untracked,
) -> Restore:
    """Asked with no REF, or for the same thing again, it finishes an interrupted restore."""
    if not project.root.is_dir():
        hint = "Restore one of its archives with `friendpack restore ARCHIVE --to DIR`."
        raise FriendpackError(f"{project.root} has been moved or deleted", hint)
    if pending := to_finish(project, ref, options):
        plan = plan_finish(project, pending, keys)
        origin = Origin(Path(pending.archive), plan.archive)
    else:
        origin = _open(project, ref, options, keys, track)
        plan = plan_restore(project, origin.archive, options)
    return _carry_out(Restore(origin, plan), ask, keys, dry_run, track)


def restore_to(
    project: Project,
    ref: str | None,
    options: RestoreOptions,
    target: Path,
    *,
    keys: Keys,
    dry_run: bool = False,
    track: Track = untracked,
) -> tuple[Origin, Extraction]:
    """Into a new or empty folder, where nothing can be lost and so nothing is asked."""
    origin = _open(project, ref, options, keys, track)
    plan = plan_extraction(project, origin.archive, target, options)
    if not dry_run:
        with track(Step.RESTORING, sum(entry.size for entry in plan.entries)) as progress:
            extract(plan, progress)
    return origin, plan


def undo(
    project: Project,
    ask: Ask[Restore],
    *,
    keys: Keys,
    dry_run: bool = False,
    track: Track = untracked,
) -> Restore:
    safety = undo_snapshot(project, project.store.snapshots())
    if safety is None:
        hint = "`friendpack list` shows the snapshots that can be restored."
        raise RefusedError("there is no restore to undo", hint)
    origin = Origin(safety, safety.open(keys))
    plan = plan_restore(project, origin.archive, RestoreOptions())
    return _carry_out(Restore(origin, plan, is_undo=True), ask, keys, dry_run, track)


def _open(
    project: Project, ref: str | Moment | None, options: RestoreOptions, keys: Keys, track: Track
) -> Origin:
    needs = Scope.CONTEXT if options.context else Scope.PROJECT
    found = (
        ref if isinstance(ref, Moment) else resolve(project, ref, needs=needs, paths=options.only)
    )
    with track(Step.CHECKING, None) as progress:
        archive = open_ref(found, keys, progress)
    wants_newest = ref in (None, LATEST) and options.context is not False and not options.only
    return Origin(found, archive, newer_context(project, found) if wants_newest else None)


def _carry_out(job: Restore, ask: Ask[Restore], keys: Keys, dry_run: bool, track: Track) -> Restore:
    if dry_run:
        return job
    if job.plan.changes:
        require_yes(ask, job)
    total = sum(change.after.size for change in job.plan.changes if change.after)
    with track(Step.RESTORING, total) as progress:
        return replace(job, safety=apply_restore(job.plan, keys, progress))
