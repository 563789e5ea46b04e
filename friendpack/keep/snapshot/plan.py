"""Plan a snapshot: what goes in, where it goes, and whether anything has changed."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from friendpack import jsonio
from friendpack.archive.formats import Format
from friendpack.archive.manifest import Scope
from friendpack.change import How, compare
from friendpack.crypto.keys import EncryptTo
from friendpack.entry import Entry, Skip, with_ancestors
from friendpack.errors import FriendpackError, RefusedError
from friendpack.finding import Report
from friendpack.policy.destination import destination_of
from friendpack.policy.levels import Action, load_policy
from friendpack.policy.verdict import Destination, decide
from friendpack.project.files import ProjectFiles, context_of, project_files
from friendpack.project.find import level_with_nested
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.settings.read import Audience, Level
from friendpack.store.labels import clean_label, clean_note
from friendpack.store.moment import Snapshot
from friendpack.store.names import checked_output


@dataclass(frozen=True, kw_only=True)
class SnapshotRequest:
    label: str | None = None
    note: str | None = None
    format: Format | None = None
    output: Path | None = None
    context_only: bool = False
    exclude: Sequence[str] = ()
    lock: EncryptTo | None = None
    if_changed: bool = False
    rehash: bool = False
    sign: Callable[[Path], Path] | None = None


@dataclass(frozen=True, kw_only=True)
class SnapshotPlan:
    files: ProjectFiles
    items: list[Entry | Skip]
    context: set[str]
    level: Level
    scope: Scope = Scope.PROJECT
    paths: tuple[str, ...] = ()
    label: str | None = None
    note: str | None = None
    format: Format = Format.TAR_ZST
    output: Path | None = None
    lock: EncryptTo | None = None
    leaves_to: Destination | None = None
    """Set if writing the snapshot is a sync."""

    @property
    def project(self) -> Project:
        return self.files.project

    @property
    def entries(self) -> list[Entry]:
        return [item for item in self.items if isinstance(item, Entry)]


def plan_snapshot(project: Project, request: SnapshotRequest) -> SnapshotPlan:
    label, note = clean_label(request.label), clean_note(request.note)
    output, format, lock = request.output, request.format, project.encryption(request.lock)
    if not project.root.is_dir():
        raise FriendpackError(f"{project.root} does not exist", "There is nothing to save yet.")
    if output and not output.is_dir():
        output, format = checked_output(output, format, Format.TAR_ZST, encrypted=bool(lock))
    files = project_files(project, request.exclude)
    items = [item for item in files.items() if getattr(item, "reason", None) is not Reason.OWN_FILE]
    context = context_of(project, items)
    level = level_with_nested(project, (item.path for item in items))
    if request.context_only:
        if not context:
            hint = "`friendpack init` creates .friend/; without --context-only all is saved."
            raise FriendpackError(f"{project.root} has no context files", hint)
        kept = with_ancestors(context)
        items = [item for item in items if item.path in kept]
    folder = (output if output.is_dir() else output.parent) if output else project.store.folder
    return SnapshotPlan(
        files=files,
        items=items,
        context=context,
        level=level,
        scope=Scope.CONTEXT if request.context_only else Scope.PROJECT,
        label=label,
        note=note,
        format=format or Format.TAR_ZST,
        output=output and output.resolve(),
        lock=lock,
        leaves_to=require_may_keep(project, level, folder, encrypted=lock is not None),
    )


def require_may_keep(
    project: Project, level: Level, folder: Path, *, encrypted: bool
) -> Destination | None:
    """Raise if the level forbids the folder. Give the destination if writing there is a sync."""
    destination = destination_of(folder, project.settings, encrypted=encrypted)
    fenced = level is Level.ISOLATED and bool(project.settings.approved_destinations)
    if destination.local and not fenced:
        return None
    verdict = decide(Report(), load_policy(level), Audience.SYNC, destination)
    if blocks := verdict.findings(Action.BLOCK):
        where = f"is synced by {destination.synced}" if destination.synced else "is not approved"
        raise RefusedError(f"{folder} {where}, and {blocks[0].title}", blocks[0].remedy)
    return None if destination.local else destination


def unchanged_since(plan: SnapshotPlan) -> Snapshot | None:
    """The newest snapshot that covers the plan's scope, if it holds the same files."""
    covering = (
        one
        for one in plan.project.store.snapshots()
        if not one.safety and one.scope in (Scope.PROJECT, plan.scope)
    )
    last = next(covering, None)
    if last is None or last.unreadable or last.encrypted != bool(plan.lock):
        return None
    if last.states.get(plan.scope) == states_of(plan)[plan.scope]:
        return last
    if last.encrypted:
        return None
    try:
        before = last.open().entries
    except FriendpackError:
        return None
    now = {entry.path: entry for entry in plan.entries}
    if plan.scope is Scope.CONTEXT:
        kept = with_ancestors(context_of(plan.project, before.values()))
        before = {path: entry for path, entry in before.items() if path in kept}
    return last if all(change.how is How.TIME for change in compare(before, now)) else None


def states_of(plan: SnapshotPlan) -> dict[Scope, str]:
    """For each scope that the plan covers, a digest of its files' metadata."""

    def state(entries: list[Entry]) -> str:
        facts = [(one.path, one.mode, one.target, one.ctime_ns and one.stamp) for one in entries]
        return hashlib.sha256(jsonio.dumps(facts)).hexdigest()

    entries = plan.entries
    context = {Scope.CONTEXT: state([one for one in entries if one.path in plan.context])}
    return context | {Scope.PROJECT: state(entries)} if plan.scope is Scope.PROJECT else context
