"""Thin out a project's snapshots. Nothing else ever deletes one."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from friendpack import atomic
from friendpack.archive.manifest import Scope
from friendpack.errors import DamagedError, FriendpackError
from friendpack.keep.restore.undo import undo_snapshot
from friendpack.project.model import Project
from friendpack.store import snapshots as history
from friendpack.store.record import locked, read_record, update_record
from friendpack.store.snapshots import Snapshot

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


class Fate(NamedTuple):
    snapshot: Snapshot
    kept_for: tuple[str, ...]
    """Empty for a snapshot that goes."""


def plan_prune(
    project: Project, retention: Retention, precious: Mapping[str, str] | None = None
) -> list[Fate]:
    """Newest first. `precious` gives further snapshots to keep, by name, with the reason."""
    if all(getattr(retention, rule) is None for rule in ("last", *_PERIODS)):
        hint = "Give --keep-last, --keep-daily, --keep-weekly or --keep-monthly."
        raise FriendpackError("prune needs to be told what to keep", hint)
    snapshots = history.snapshots(project.store)
    ordinary = [one for one in snapshots if not (one.safety or one.unreadable)]
    full = [one for one in ordinary if one.scope is Scope.PROJECT]
    recently = datetime.now(UTC) - timedelta(days=SAFETY_DAYS)
    pending = read_record(project.store).pending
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
    for name, reason in (precious or {}).items():
        reasons.get(name, []).append(reason)
    return [Fate(one, tuple(reasons[one.name])) for one in snapshots]


def _newest_of_each(ordinary: list[Snapshot], rule: str, most: int | None) -> list[Snapshot]:
    newest: dict[str, Snapshot] = {}
    for one in ordinary:
        newest.setdefault(one.created.strftime(_PERIODS[rule]), one)
    return list(newest.values())[: most or 0]


def _down_to_whole(snapshots: list[Snapshot]) -> list[Snapshot]:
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


def apply_prune(project: Project, fates: list[Fate]) -> None:
    store = project.store
    with locked(store):
        snapshots = history.snapshots(store)
        if [one.name for one in snapshots if one.safety] != [
            fate.snapshot.name for fate in fates if fate.snapshot.safety
        ] or not all(fate.snapshot.path.exists() for fate in fates):
            raise FriendpackError("the snapshots changed since the plan was made", "Prune again.")
        # A number is never given out twice, even once its snapshot is gone.
        update_record(store, last_number=history.next_number(store, snapshots) - 1)
        for fate in reversed(fates):
            if not fate.kept_for:
                os.unlink(fate.snapshot.path)
                for companion in history.companions(fate.snapshot.path):
                    companion.unlink(missing_ok=True)
        atomic.sync_folder(store)
