"""Plan a snapshot: what goes in, where it goes, and whether anything has changed."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from friendpack import jsonio
from friendpack.archive.formats import Format
from friendpack.archive.manifest import Scope
from friendpack.crypto.keys import Lock
from friendpack.entry import Entry, Skip, with_ancestors
from friendpack.errors import FriendpackError
from friendpack.keep.compare.entries import How, compare
from friendpack.policy.verdict import Destination
from friendpack.project.files import Working, context_of, working_tree
from friendpack.project.find import nested_projects
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.boundary import require_may_keep
from friendpack.settings.read import Level, strictest
from friendpack.store import snapshots
from friendpack.store.labels import clean_label, clean_note
from friendpack.store.names import checked_output
from friendpack.store.snapshots import Snapshot


@dataclass(frozen=True, kw_only=True)
class SnapshotPlan:
    working: Working
    items: list[Entry | Skip]
    context: set[str]
    level: Level
    scope: Scope = Scope.PROJECT
    paths: tuple[str, ...] = ()
    label: str | None = None
    note: str | None = None
    format: Format = Format.TAR_ZST
    output: Path | None = None
    lock: Lock | None = None
    leaves_to: Destination | None = None
    """Set if writing the snapshot is a sync."""

    @property
    def project(self) -> Project:
        return self.working.project

    @property
    def entries(self) -> list[Entry]:
        return [item for item in self.items if isinstance(item, Entry)]


def plan_snapshot(
    project: Project,
    label: str | None = None,
    *,
    note: str | None = None,
    format: Format | None = None,
    output: Path | None = None,
    context_only: bool = False,
    exclude: Sequence[str] = (),
    lock: Lock | None = None,
) -> SnapshotPlan:
    label, note = clean_label(label), clean_note(note)
    if not project.root.is_dir():
        raise FriendpackError(f"{project.root} does not exist", "There is nothing to save yet.")
    if output and not output.is_dir():
        output, format = checked_output(output, format, Format.TAR_ZST, encrypted=bool(lock))
    working = working_tree(project, exclude)
    items = [one for one in working.items() if getattr(one, "reason", None) is not Reason.OWN_FILE]
    context = context_of(project, items)
    nested = nested_projects(project, (item.path for item in items))
    level = strictest(project.level, *(one.level for one in nested.values()))
    if context_only:
        if not context:
            hint = "`friendpack init` creates .friend/; without --context-only all is saved."
            raise FriendpackError(f"{project.root} has no context files", hint)
        kept = with_ancestors(context)
        items = [item for item in items if item.path in kept]
    folder = project.store if output is None else output if output.is_dir() else output.parent
    return SnapshotPlan(
        working=working,
        items=items,
        context=context,
        level=level,
        scope=Scope.CONTEXT if context_only else Scope.PROJECT,
        label=label,
        note=note,
        format=format or Format.TAR_ZST,
        output=output and output.resolve(),
        lock=lock,
        leaves_to=require_may_keep(project, level, folder, encrypted=lock is not None),
    )


def unchanged_since(plan: SnapshotPlan) -> Snapshot | None:
    """The newest snapshot that covers the plan's scope, if it holds the same files."""
    covering = (
        one
        for one in snapshots.snapshots(plan.project.store)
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
