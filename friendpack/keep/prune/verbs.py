"""The `prune` verb, by retention."""

from typing import NamedTuple

from friendpack.ask import Ask, require_yes
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.health.needed import MomentChecker, Need, Needed, still_needed
from friendpack.history.history import History
from friendpack.keep.prune.retention import Retention, retained
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.store.moment import Integrity, Moment

_DOUBTS = {Integrity.DAMAGED: Needed.DAMAGED, Integrity.UNCHECKED: Needed.UNCHECKED}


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
    """Delete the snapshots that nothing keeps, and return the decision on each, newest first."""
    plan = _plan(project, retention, keys)
    if going_snapshots(plan) and not dry_run:
        require_yes(ask, plan)
        _apply(project, plan)
    return plan


def going_snapshots(plan: list[PruneDecision]) -> list[Moment]:
    return [decision.snapshot for decision in plan if not decision.kept_for]


def _plan(project: Project, retention: Retention, keys: Keys | None) -> list[PruneDecision]:
    if not retention.places:
        raise FriendpackError(
            _("prune needs to be told what to keep"),
            _("Give --keep-last, --keep-daily, --keep-weekly or --keep-monthly, or name a REF."),
        )
    inspector = MomentChecker(project, keys)
    for stored in project.store.snapshots():
        inspector.completed(stored)  # A card that is made again may change the order.
    snapshots = project.store.snapshots()
    needs: dict[str, list[Need]] = {snapshot.name: [] for snapshot in snapshots}
    for snapshot, rule in retained(retention, snapshots, inspector):
        needs[snapshot.name].append(Need(rule))
    going = {name for name in needs if not needs[name]}
    for name, need in still_needed(inspector, snapshots, going).items():
        needs[name].append(need)
    for name, checked in inspector.seen.items():
        if needs.get(name) and checked.integrity in _DOUBTS:
            needs[name].append(Need(_DOUBTS[checked.integrity]))
    return [
        PruneDecision(snapshot, tuple(dict.fromkeys(needs[snapshot.name])))
        for snapshot in snapshots
    ]


def _apply(project: Project, plan: list[PruneDecision]) -> None:
    store = project.store
    planned = {decision.snapshot.name for decision in plan}
    with store.locked():
        present = store.snapshots()
        has_lost_one = not planned.issubset(snapshot.name for snapshot in present)
        has_new_safety = any(
            snapshot.safety and snapshot.name not in planned for snapshot in present
        )
        if has_lost_one or has_new_safety:
            raise FriendpackError(
                _("the snapshots changed since the plan was made"), _("Prune again.")
            )
        History(project).delete(reversed(going_snapshots(plan)))
