"""The `init` verb: declare a project, or reattach the snapshots of one that has moved."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.ask import Ask, require_yes
from friendpack.context import AGENTS_FOLDER
from friendpack.crypto.keys import Keys
from friendpack.errors import RefusedError
from friendpack.keep.adopt import find_stored
from friendpack.keep.snapshot.plan import SnapshotRequest, plan_snapshot
from friendpack.keep.snapshot.save import save
from friendpack.project.declare import declare, to_write
from friendpack.project.find import project_at
from friendpack.project.home import home_root, left_behind
from friendpack.project.model import Project
from friendpack.project.moved import move_store
from friendpack.project.stored import Stored
from friendpack.settings.read import Level, expand

if TYPE_CHECKING:
    from friendpack.keep.restore.verbs import Restore


@dataclass(frozen=True)
class InitPlan:
    project: Project
    writes: list[Path]
    adopts: Stored | None
    left_behind: Sequence[str] = ()
    """What agents keep under the old root, by its paths in an archive."""
    restore: "Restore | None" = None
    """What brought that to the new one."""


def init(
    project: Project,
    ask: Ask[InitPlan],
    *,
    level: Level | None = None,
    old_root: Path | None = None,
    dry_run: bool = False,
) -> InitPlan:
    """The plan that is returned has the project as it is afterwards."""
    old = os.path.realpath(old_root.expanduser()) if old_root else None
    stored, behind = None, _left_behind(project, old) if old else []
    try:
        stored = find_stored(project, old_root) if old_root else None
    except RefusedError:
        if not (behind or old in project.store.record().former_roots):
            raise
    # A project being adopted gets its own settings back from its snapshots.
    plan = InitPlan(project, [] if old and not level else to_write(project, level), stored, behind)
    if dry_run or not (plan.writes or stored or behind):
        return plan
    require_yes(ask, plan)
    if stored:
        move_store(stored.store, project.store, project.root)
    if plan.writes:
        declare(project, level)
    project = project_at(project.root)
    return InitPlan(
        project, plan.writes, stored, behind, _bring(project, old) if old and behind else None
    )


def _left_behind(project: Project, old: str) -> list[str]:
    if old == str(project.root) or not project.settings.agent_context:
        return []
    return left_behind(
        project, old, {item.path for item in home_root(project).walk(lambda path, is_dir: None)}
    )


def _bring(project: Project, old: str) -> "Restore":
    """By way of a snapshot, so that it is an ordinary restore, which `undo` takes back."""
    from friendpack.history.selection import Selection
    from friendpack.keep.restore.verbs import restore

    with project.store.locked():
        project.store.update(agent_roots=tuple({*project.store.record().agent_roots, old}))
    request = SnapshotRequest(label="before-move", context_only=True, left_at=old)
    snapshot = save(plan_snapshot(project, request)).snapshot
    keys = Keys([expand(project.settings.identity)] if project.settings.identity else [])
    options = Selection(only=(AGENTS_FOLDER,), missing=True)
    return restore(project, snapshot, options, lambda job: True, keys=keys)
