"""The Python API. It never prints or asks: a call consents to a plan, but not to a warning."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from friendpack.archive.formats import Format
from friendpack.crypto.keys import Keys
from friendpack.entry import Kind, Skip
from friendpack.errors import RefusedError
from friendpack.finding import Finding
from friendpack.history.selection import Selection
from friendpack.keep.restore import verbs
from friendpack.keep.snapshot.plan import SnapshotRequest
from friendpack.keep.snapshot.take import take_snapshot
from friendpack.language import _
from friendpack.policy.levels import Action
from friendpack.project import find
from friendpack.project.model import Project
from friendpack.report import wording
from friendpack.report.level import level_origin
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
    """Give the project that holds `start`, or the user-wide context in `~/.friend/`."""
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
            raise RefusedError(question, _("Pass yes=True to answer yes."))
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
    owner = _project(project)
    ref = None if ref is None else str(ref)
    keys = Keys([expand(owner.settings.identity)] if owner.settings.identity else [])
    options = Selection(only=tuple(str(owner.root / path) for path in only), keep_new=keep_new)
    if to:
        _moment, copy = verbs.restore_to(owner, ref, options, Path(to), keys=keys, dry_run=dry_run)
        written = [entry.path for entry in copy.entries]
        return RestoreResult(copy.archive.path, written, copy.skipped, safety=None)
    job = verbs.restore(owner, ref, options, lambda job: True, keys=keys, dry_run=dry_run)
    return RestoreResult(
        archive=job.plan.archive.path,
        changed=[change.path for change in job.plan.changes],
        skipped=[*job.plan.left_alone, *job.refused],
        safety=job.safety.path if job.safety else None,
    )


def audit(path: Place = ".", audience: str = "share", *, via: str | None = None) -> AuditResult:
    """Say what would leave of a project, folder, file or archive, and whether it may."""
    if isinstance(path, ProjectInfo):
        path = path.root
    verdict = review_path(path, audience, via).verdict
    findings = [_with_preview(ruling.finding) for ruling in verdict.rulings]
    blocking = [_with_preview(finding) for finding in verdict.findings(Action.BLOCK)]
    return AuditResult(verdict.action, verdict.level, verdict.audience, findings, blocking)


def _with_preview(finding: Finding) -> Finding:
    return replace(finding, preview=wording.preview(finding))


def _project(place: Place) -> Project:
    if isinstance(place, ProjectInfo):
        return find.project_at(place.root)
    return find.find_project(place)


def _info(project: Project) -> ProjectInfo:
    return ProjectInfo(
        root=project.root,
        name=project.name,
        level=project.level,
        level_origin=level_origin(project),
        settings=project.settings,
        store=project.store.folder,
        parent=_info(project.parent) if project.parent else None,
        is_global=project.is_global,
        prefix=project.prefix,
    )
