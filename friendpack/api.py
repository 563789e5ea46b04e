"""The Python API. It never prints or asks: a call is the consent."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from friendpack.archive.formats import Format
from friendpack.archive.manifest import Scope
from friendpack.crypto.keys import Keys, Lock, read_recipients
from friendpack.entry import Kind, Skip
from friendpack.finding import Finding
from friendpack.keep.compare.selection import Selection
from friendpack.keep.refs import open_ref, resolve
from friendpack.keep.restore.apply import apply_restore
from friendpack.keep.restore.plan import plan_restore
from friendpack.keep.restore.to_folder import extract, plan_extraction
from friendpack.keep.snapshot.plan import plan_snapshot
from friendpack.keep.snapshot.save import save
from friendpack.policy.levels import Action
from friendpack.project.find import find_project
from friendpack.project.model import Project
from friendpack.review.judge import review_path
from friendpack.settings.read import expand

__all__ = ["audit", "find_project", "restore", "snapshot"]

Place = Project | Path | str


@dataclass(frozen=True)
class SnapshotResult:
    archive: Path
    files: int
    bytes: int
    skipped: list[Skip]


@dataclass(frozen=True)
class RestoreResult:
    archive: Path
    changed: list[str]
    skipped: list[Skip]
    safety: Path | None


@dataclass(frozen=True)
class AuditResult:
    verdict: str
    level: str
    audience: str
    findings: list[Finding]
    blocking: list[Finding]


def snapshot(
    project: Place = ".",
    label: str | None = None,
    *,
    note: str | None = None,
    format: str | None = None,
    output: Path | str | None = None,
    context_only: bool = False,
    exclude: Sequence[str] = (),
) -> SnapshotResult:
    """Save the project with its context, encrypted if the `recipients` setting says so."""
    found = _project(project)
    recipients = read_recipients(found.settings.recipients, Path.home())
    saved = save(
        plan_snapshot(
            found,
            label,
            note=note,
            format=Format(format) if format else None,
            output=Path(output) if output else None,
            context_only=context_only,
            exclude=exclude,
            lock=Lock(recipients) if recipients else None,
        )
    )
    sizes = [entry.size for entry in saved.entries if entry.kind is not Kind.DIR]
    return SnapshotResult(saved.snapshot.path, len(sizes), sum(sizes), saved.skipped)


def restore(
    project: Place = ".",
    ref: Path | str = "latest",
    *,
    to: Path | str | None = None,
    only: Sequence[str] = (),
    keep_new: bool = False,
    dry_run: bool = False,
) -> RestoreResult:
    """Go back to a snapshot: in place, after a safety snapshot, or in the new folder `to`."""
    found = _project(project)
    keys = Keys([expand(found.settings.identity)] if found.settings.identity else [])
    selection = Selection(only=tuple(str(found.root / path) for path in only), keep_new=keep_new)
    archive = open_ref(resolve(found, str(ref), needs=Scope.PROJECT, paths=selection.only), keys)
    if to:
        copy = plan_extraction(found, archive, Path(to), selection)
        if not dry_run:
            extract(copy)
        return RestoreResult(archive.path, [one.path for one in copy.entries], copy.skipped, None)
    plan = plan_restore(found, archive, selection)
    safety = None if dry_run else apply_restore(plan, keys)
    changed = [change.path for change in plan.changes]
    return RestoreResult(archive.path, changed, plan.left_alone, safety.path if safety else None)


def audit(path: Place = ".", audience: str = "share", *, via: str | None = None) -> AuditResult:
    """Say what would leave of a project, folder, file or archive, and whether it may."""
    verdict = review_path(path.root if isinstance(path, Project) else path, audience, via).verdict
    findings = [ruling.finding for ruling in verdict.rulings]
    blocking = verdict.findings(Action.BLOCK)
    return AuditResult(verdict.action, verdict.level, verdict.audience, findings, blocking)


def _project(place: Place) -> Project:
    return place if isinstance(place, Project) else find_project(place)
