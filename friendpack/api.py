"""The Python API. It never prints or asks: a call consents to a plan, but not to a warning."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from friendpack.archive.formats import Format
from friendpack.crypto.keys import Keys
from friendpack.entry import Kind, Skip
from friendpack.errors import RefusedError
from friendpack.finding import Finding
from friendpack.history.selection import Selection
from friendpack.keep.restore import verbs
from friendpack.keep.snapshot.plan import SnapshotRequest
from friendpack.keep.snapshot.take import take_snapshot
from friendpack.policy.levels import Action
from friendpack.project import find
from friendpack.project.model import Project
from friendpack.report import wording
from friendpack.review.gate import Warnings
from friendpack.review.judge import review_path
from friendpack.settings.read import Level, Settings, expand

__all__ = ["audit", "find_project", "restore", "snapshot"]


@dataclass(frozen=True)
class ProjectInfo:
    root: Path
    name: str
    level: Level
    level_origin: str
    settings: Settings
    store: Path
    parent: "ProjectInfo | None"
    is_global: bool
    prefix: str


Place = ProjectInfo | Path | str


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


def find_project(start: Path | str = ".", *, user_wide: bool = False) -> ProjectInfo:
    """The project that holds `start`, or the user-wide context in `~/.friend/`."""
    return _info(find.find_project(start, user_wide=user_wide))


def snapshot(
    project: Place = ".",
    label: str | None = None,
    *,
    note: str | None = None,
    format: str | None = None,
    output: Path | str | None = None,
    context_only: bool = False,
    exclude: Sequence[str] = (),
    yes: bool = False,
) -> SnapshotResult:
    """Save the project with its context, encrypted if the `recipients` setting says so.

    `yes` accepts a warning, such as a secret on its way to a synced folder.
    """

    def ask(warnings: Warnings) -> bool:
        if not yes:
            question = wording.question(warnings.findings, warnings.review.verdict.audience)
            raise RefusedError(question, "Pass yes=True to answer yes.")
        return True

    request = SnapshotRequest(
        label=label,
        note=note,
        format=Format(format) if format else None,
        output=Path(output) if output else None,
        context_only=context_only,
        exclude=exclude,
    )
    saved = take_snapshot(_project(project), request, ask).saved
    assert saved
    sizes = [entry.size for entry in saved.entries if entry.kind is not Kind.DIR]
    return SnapshotResult(saved.snapshot.path, len(sizes), sum(sizes), saved.skipped)


def restore(
    project: Place = ".",
    ref: Path | str | None = None,
    *,
    to: Path | str | None = None,
    only: Sequence[str] = (),
    keep_new: bool = False,
    dry_run: bool = False,
) -> RestoreResult:
    """Go back to a snapshot: in place, after a safety snapshot, or in the new folder `to`."""
    found, ref = _project(project), None if ref is None else str(ref)
    keys = Keys([expand(found.settings.identity)] if found.settings.identity else [])
    options = Selection(only=tuple(str(found.root / path) for path in only), keep_new=keep_new)
    if to:
        _, copy = verbs.restore_to(found, ref, options, Path(to), keys=keys, dry_run=dry_run)
        return RestoreResult(copy.archive.path, [e.path for e in copy.entries], copy.skipped, None)
    job = verbs.restore(found, ref, options, lambda job: True, keys=keys, dry_run=dry_run)
    changed, safety = [change.path for change in job.plan.changes], job.safety
    return RestoreResult(
        job.plan.archive.path,
        changed,
        [*job.plan.left_alone, *job.refused],
        safety.path if safety else None,
    )


def audit(path: Place = ".", audience: str = "share", *, via: str | None = None) -> AuditResult:
    """Say what would leave of a project, folder, file or archive, and whether it may."""
    verdict = review_path(
        path.root if isinstance(path, ProjectInfo) else path, audience, via
    ).verdict
    findings = [ruling.finding for ruling in verdict.rulings]
    blocking = verdict.findings(Action.BLOCK)
    return AuditResult(verdict.action, verdict.level, verdict.audience, findings, blocking)


def _project(place: Place) -> Project:
    return (
        find.project_at(place.root) if isinstance(place, ProjectInfo) else find.find_project(place)
    )


def _info(project: Project) -> ProjectInfo:
    same = ("root", "name", "level", "level_origin", "settings", "is_global", "prefix")
    parent = _info(project.parent) if project.parent else None
    return ProjectInfo(
        store=project.store.folder, parent=parent, **{name: getattr(project, name) for name in same}
    )
