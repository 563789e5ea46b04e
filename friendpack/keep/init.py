"""The `init` verb: declare a project, or reattach the snapshots of one that has moved."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from friendpack.ask import Ask, require_yes
from friendpack.context import AGENTS_FOLDER
from friendpack.crypto.keys import Keys
from friendpack.errors import RefusedError
from friendpack.history.selection import Selection
from friendpack.keep.adopt import find_stored, spellings_of
from friendpack.keep.restore.verbs import Restore, restore
from friendpack.keep.snapshot.plan import SnapshotRequest, plan_snapshot
from friendpack.keep.snapshot.save import save
from friendpack.project.declare import declare, to_write
from friendpack.project.find import project_at
from friendpack.project.home import home_root, left_behind
from friendpack.project.model import Project
from friendpack.project.moved import move_store
from friendpack.project.stored import Stored
from friendpack.settings.read import Level, expand


@dataclass(frozen=True)
class InitPlan:
    project: Project
    writes: list[Path]
    adopts: Stored | None
    left_behind: Sequence[str] = ()
    """The files that agents keep for the old root, by their paths in an archive."""
    restore: Restore | None = None
    """The restore that brought those files to the new root."""

    @property
    def has_work(self) -> bool:
        return bool(self.writes or self.adopts or self.left_behind)


def init(
    project: Project,
    ask: Ask[InitPlan],
    *,
    level: Level | None = None,
    old_root: Path | None = None,
    dry_run: bool = False,
) -> InitPlan:
    """Plan, ask and apply. The plan that is returned has the project as it is afterwards."""
    if old_root:
        plan = _plan_adoption(project, level, old_root)
    else:
        plan = InitPlan(project, to_write(project, level), adopts=None)
    if dry_run or not plan.has_work:
        return plan
    require_yes(ask, plan)
    if plan.adopts:
        move_store(plan.adopts.store, project.store, project.root)
    if plan.writes:
        declare(project, level)
    plan = replace(plan, project=project_at(project.root))
    if old_root and plan.left_behind:
        plan = replace(
            plan, restore=_bring_agent_files(plan.project, _former_root(project, old_root))
        )
    return plan


def _plan_adoption(project: Project, level: Level | None, old_root: Path) -> InitPlan:
    old_path = _former_root(project, old_root)
    agent_files = _agent_files_left_at(project, old_path)
    try:
        stored = find_stored(project, old_root)
    except RefusedError:
        # The snapshots may have come along already, or there may be only agents' files to bring.
        if not agent_files and old_path not in project.store.record().former_roots:
            raise
        stored = None
    # A project being adopted gets its own settings back from its snapshots.
    writes = to_write(project, level) if level else []
    return InitPlan(project, writes, stored, agent_files)


def _former_root(project: Project, old_root: Path) -> str:
    """Follow the links in the path, but not one that the move left behind."""
    places = spellings_of(old_root)
    others = [place for place in places if place != project.root]
    return str((others or places)[-1])


def _agent_files_left_at(project: Project, old_root: str) -> list[str]:
    if old_root == str(project.root) or not project.settings.agent_context:
        return []
    already_here = {item.path for item in home_root(project).walk(lambda path, is_dir: None)}
    return left_behind(project, old_root, already_here)


def _bring_agent_files(project: Project, old_root: str) -> Restore:
    """Copy them by way of a snapshot, so that it is an ordinary restore and `undo` works."""
    with project.store.locked():
        project.store.update(agent_roots=tuple({*project.store.record().agent_roots, old_root}))
    request = SnapshotRequest(label="before-move", context_only=True, left_at=old_root)
    snapshot = save(plan_snapshot(project, request)).snapshot
    keys = Keys([expand(project.settings.identity)] if project.settings.identity else [])
    selection = Selection(only=(AGENTS_FOLDER,), missing=True)
    return restore(project, snapshot, selection, lambda job: True, keys=keys)
