"""The `prune` verb, by retention."""

from typing import NamedTuple

from friendpack.ask import Ask, require_yes
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.keep.prune.needed import Inspector, Needed, still_needed
from friendpack.keep.prune.retention import Retention, retained
from friendpack.project.model import Project
from friendpack.store.integrity import Integrity
from friendpack.store.moment import Moment
from friendpack.store.store import Store


class PruneDecision(NamedTuple):
    snapshot: Moment
    kept_for: tuple[str, ...]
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
        _apply(project.store, plan)
    return plan


def _plan(project: Project, retention: Retention, keys: Keys | None) -> list[PruneDecision]:
    if not retention.is_given:
        hint = "Give --keep-last, --keep-daily, --keep-weekly or --keep-monthly, or name a REF."
        raise FriendpackError("prune needs to be told what to keep", hint)
    inspector = Inspector(project, keys)
    for found in project.store.snapshots():
        inspector.completed(found)  # A card that is made again may change the order.
    snapshots = project.store.snapshots()
    reasons: dict[str, list[str]] = {snapshot.name: [] for snapshot in snapshots}
    for snapshot, rule in retained(retention, snapshots, inspector):
        reasons[snapshot.name] += [rule] * (rule not in reasons[snapshot.name])
    going = {name for name, rules in reasons.items() if not rules}
    for name, reason in still_needed(inspector, snapshots, going).items():
        reasons[name].append(reason)
    doubts = {Integrity.DAMAGED: Needed.DAMAGED, Integrity.UNCHECKED: Needed.UNCHECKED}
    for name, (_, integrity) in inspector.seen.items():
        if reasons.get(name) and integrity in doubts and doubts[integrity] not in reasons[name]:
            reasons[name].append(doubts[integrity])
    return [PruneDecision(snapshot, tuple(reasons[snapshot.name])) for snapshot in snapshots]


def _apply(store: Store, plan: list[PruneDecision]) -> None:
    with store.locked():
        present = {moment.name: moment.safety for moment in store.snapshots()}
        planned = {decision.snapshot.name for decision in plan}
        if planned - present.keys() or any(present[name] for name in present.keys() - planned):
            raise FriendpackError("the snapshots changed since the plan was made", "Prune again.")
        store.delete(decision.snapshot for decision in reversed(plan) if not decision.kept_for)
