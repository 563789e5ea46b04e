"""Thin out a project's snapshots. Nothing else ever deletes one."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from friendpack.archive.manifest import Scope
from friendpack.ask import Ask, require_yes
from friendpack.crypto.keys import Keys
from friendpack.errors import DamagedError, FriendpackError
from friendpack.health.doctor.examine import last_good_copies
from friendpack.keep.restore.undo import undo_snapshot
from friendpack.project.model import Project
from friendpack.store.moment import Moment
from friendpack.store.store import Store

SAFETY_DAYS = 30

_PERIODS = {"daily": "%Y-%m-%d", "weekly": "%G-%V", "monthly": "%Y-%m"}


@dataclass(frozen=True, kw_only=True)
class Retention:
    """How many of the newest snapshots to keep, and the newest of how many days, weeks, months."""

    last: int | None = None
    daily: int | None = None
    weekly: int | None = None
    monthly: int | None = None
    labelled: bool = True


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
    if all(getattr(retention, rule) is None for rule in ("last", *_PERIODS)):
        hint = "Give --keep-last, --keep-daily, --keep-weekly or --keep-monthly."
        raise FriendpackError("prune needs to be told what to keep", hint)
    snapshots: list[Moment] = [*project.store.snapshots()]
    ordinary = [one for one in snapshots if not (one.safety or one.unreadable)]
    full = [one for one in ordinary if one.scope is Scope.PROJECT]
    recently = datetime.now(UTC) - timedelta(days=SAFETY_DAYS)
    pending = project.store.record().pending
    rules = {
        "last": ordinary[: retention.last or 0],
        **{rule: _newest_of_each(ordinary, rule, getattr(retention, rule)) for rule in _PERIODS},
        "labelled": [one for one in ordinary if one.label and retention.labelled],
        "newest full": _down_to_whole(full or ordinary),
        "newest that is whole": _down_to_whole(ordinary)[1:] if ordinary[:1] != full[:1] else [],
        "for undo": [one for one in [undo_snapshot(project, snapshots)] if one],
        "recent safety": [one for one in snapshots if one.safety and one.created > recently],
        "being restored": [one for one in snapshots if pending and one.archive == pending.archive],
        "unreadable; see verify": [one for one in snapshots if one.unreadable],
    }
    reasons: dict[str, list[str]] = {one.name: [] for one in snapshots}
    for reason, kept in rules.items():
        for one in kept:
            reasons[one.name].append(reason)
    for name, reason in last_good_copies(project, keys).items():
        reasons.get(name, []).append(reason)
    return [PruneDecision(one, tuple(reasons[one.name])) for one in snapshots]


def _newest_of_each(ordinary: list[Moment], rule: str, most: int | None) -> list[Moment]:
    newest: dict[str, Moment] = {}
    for one in ordinary:
        newest.setdefault(one.created.strftime(_PERIODS[rule]), one)
    return list(newest.values())[: most or 0]


def _down_to_whole(snapshots: list[Moment]) -> list[Moment]:
    """The newest and, if that is damaged, those before it down to one that is whole."""
    kept = []
    for one in snapshots:
        kept.append(one)
        try:
            if one.encrypted or not one.open().damage():
                break
        except DamagedError:
            continue
    return kept


def _apply(store: Store, plan: list[PruneDecision]) -> None:
    with store.locked():
        present = {moment.name: moment.safety for moment in store.snapshots()}
        planned = {decision.snapshot.name for decision in plan}
        if planned - present.keys() or any(present[name] for name in present.keys() - planned):
            raise FriendpackError("the snapshots changed since the plan was made", "Prune again.")
        store.delete(decision.snapshot for decision in reversed(plan) if not decision.kept_for)
