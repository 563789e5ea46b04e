"""Plan a checkpoint: what a snapshot would hold, less what is transient or past the limit."""

import dataclasses

from friendpack.context.agent_paths import is_conversation
from friendpack.entry import Entry, Skip, Why, in_git_folder, within
from friendpack.keep.snapshot.plan import SnapshotPlan, SnapshotRequest, plan_snapshot
from friendpack.project.model import Project
from friendpack.reason import Reason


def plan_checkpoint(project: Project) -> SnapshotPlan:
    plan = plan_snapshot(project, SnapshotRequest(lean=True))
    limit = project.settings.checkpoint_limit_mb * 10**6
    if sum(entry.size for entry in plan.entries) <= limit:
        return plan
    counted = [entry for entry in plan.entries if not is_conversation(entry.path)]
    too_large = _largest_past(limit, counted, plan.context)
    items: list[Entry | Skip] = []
    for item in plan.items:
        if item.path in too_large:
            items.append(Skip(item.path, Why.UNREAD, Reason.TOO_LARGE))
        elif _whole_of(item.path) not in too_large:
            items.append(item)
    return dataclasses.replace(plan, items=items)


def _largest_past(limit: int, entries: list[Entry], context: set[str]) -> set[str]:
    """Choose what to leave out so that the rest fits: the largest files, and context last."""
    excess = sum(entry.size for entry in entries) - limit
    left_out: set[str] = set()
    for entry in sorted(entries, key=lambda entry: (entry.path in context, -entry.size)):
        if excess <= 0:
            break
        whole = _whole_of(entry.path)
        if whole == entry.path:
            excess -= entry.size
        elif whole not in left_out:
            excess -= sum(part.size for part in entries if within(part.path, whole))
        left_out.add(whole)
    return left_out


def _whole_of(path: str) -> str:
    """A repository that lacks one of its files is broken, so its `.git` is left out as a whole."""
    if not in_git_folder(path):
        return path
    before_git = f"/{path}/".partition("/.git/")[0]
    return f"{before_git}/.git".removeprefix("/")
