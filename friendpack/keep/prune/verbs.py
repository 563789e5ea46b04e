"""The `prune` verb, by retention."""

from typing import NamedTuple

from friendpack.ask import Ask, require_yes
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.health.needed import Inspector, Need, Needed, still_needed
from friendpack.history.history import History
from friendpack.keep.prune.retention import Retention, retained
from friendpack.project.model import Project
from friendpack.store.moment import Integrity, Moment


class PruneDecision(NamedTuple):
    snapshot: Moment
    kept_for: tuple[Need, ...]
    """Empty for a snapshot that goes."""


def prune(
    project: Project,
    retention: Retention,
    ask: Ask[list[PruneDecision]],
    *,
    keys: Keys | None = None,
    dry_run: bool = False,
) -> list[PruneDecision]:
    """The decision on each snapshot, newest first."""
    plan = _plan(project, retention, keys)
    if not (dry_run or all(decision.kept_for for decision in plan)):
        require_yes(ask, plan)
        _apply(project, plan)
    return plan


def _plan(project: Project, retention: Retention, keys: Keys | None) -> list[PruneDecision]:
    if not retention.places:
        hint = "Give --keep-last, --keep-daily, --keep-weekly or --keep-monthly, or name a REF."
        raise FriendpackError("prune needs to be told what to keep", hint)
    inspector = Inspector(project, keys)
    for found in project.store.snapshots():
        inspector.completed(found)  # A card that is made again may change the order.
    snapshots = project.store.snapshots()
    needs: dict[str, list[Need]] = {snapshot.name: [] for snapshot in snapshots}
    for snapshot, rule in retained(retention, snapshots, inspector):
        needs[snapshot.name].append(Need(rule))
    going = {name for name in needs if not needs[name]}
    for name, need in still_needed(inspector, snapshots, going).items():
        needs[name].append(need)
    doubts = {Integrity.DAMAGED: Needed.DAMAGED, Integrity.UNCHECKED: Needed.UNCHECKED}
    for name, checked in inspector.seen.items():
        if needs.get(name) and checked.integrity in doubts:
            needs[name].append(Need(doubts[checked.integrity]))
    return [
        PruneDecision(snapshot, tuple(dict.fromkeys(needs[snapshot.name])))
        for snapshot in snapshots
    ]


def _apply(project: Project, plan: list[PruneDecision]) -> None:
    store = project.store
    with store.locked():
        present = {moment.name: moment.safety for moment in store.snapshots()}
        planned = {decision.snapshot.name for decision in plan}
        if planned - present.keys() or any(present[name] for name in present.keys() - planned):
            raise FriendpackError("the snapshots changed since the plan was made", "Prune again.")
        History(project).delete(
            decision.snapshot for decision in reversed(plan) if not decision.kept_for
        )
