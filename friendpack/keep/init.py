"""The `init` verb: declare a project, or reattach the snapshots of one that has moved."""

from dataclasses import dataclass
from pathlib import Path

from friendpack.ask import Ask, require_yes
from friendpack.keep.adopt import Stored, find_stored
from friendpack.project.declare import declare, to_write
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.project.moved import move_store
from friendpack.settings.read import Level


@dataclass(frozen=True)
class InitPlan:
    project: Project
    writes: list[Path]
    adopts: Stored | None


def init(
    project: Project,
    ask: Ask[InitPlan],
    *,
    level: Level | None = None,
    old_root: Path | None = None,
    dry_run: bool = False,
) -> InitPlan:
    """The plan that is returned has the project as it is afterwards."""
    stored = find_stored(project, old_root) if old_root else None
    # A project being adopted gets its own settings back from its snapshots.
    plan = InitPlan(project, [] if stored and not level else to_write(project, level), stored)
    if dry_run or not (plan.writes or stored):
        return plan
    require_yes(ask, plan)
    if stored:
        move_store(stored.store, project.store, project.root)
    if plan.writes:
        declare(project, level)
    return InitPlan(project_at(project.root), plan.writes, stored)
