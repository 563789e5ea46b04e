"""How a restore bears on turns: the one that it undoes, or those that it would discard."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from friendpack.agents import activity
from friendpack.change import Change, How
from friendpack.context.agent_paths import is_conversation
from friendpack.crypto.keys import Keys
from friendpack.entry import in_git_folder
from friendpack.history.sorts import Sort, sort_of
from friendpack.history.turns import Run, TurnChanges, TurnReader, is_same
from friendpack.keep.restore.plan import RestorePlan
from friendpack.project.files import logs_among
from friendpack.store.moment import Moment

_MOST_CONVERSATIONS = 20
_MOST_NOTED = 1000


class Trouble(StrEnum):
    """Why a turn's change cannot be taken back."""

    COLLIDES = "collides"
    CHANGED_SINCE = "changed-since"
    THINNED = "thinned"
    UNREADABLE = "unreadable"


class Conflict(NamedTuple):
    path: str
    trouble: Trouble
    older: Moment | None
    """The moment that holds the file as it was before the turn, if any does."""


@dataclass(frozen=True)
class Undone:
    turn: TurnChanges
    conflicts: Sequence[Conflict]


@dataclass(frozen=True)
class Discarded:
    """The work since a moment that going back to it would take away."""

    turns: Sequence[TurnChanges] = ()
    hand_edits: Sequence[str] = ()
    hand_edits_since: TurnChanges | None = None
    """The turn that was the newest when the first of those was saved."""
    work_here: Sequence[str] = ()
    """If the moment is another machine's: the files changed here since the two last agreed."""
    agreed: datetime | None = None
    """When that was, if they ever did."""


def discarded_by(plan: RestorePlan, moment: Moment, keys: Keys) -> Discarded:
    """Without any turn on record, nothing tells whose the changes are."""
    store, number = plan.project.store, moment.number or 0
    agreed = store.record().agreed
    if moment.machine and not (agreed and moment.created <= agreed):
        return _work_since_agreement(plan, agreed)
    paths = set(_work_among(plan))
    if not (paths and store.turns.numbers()):
        return Discarded()
    reader = TurnReader(plan.project, keys.silent())
    turns: list[TurnChanges] = []
    by_hand: set[str] = set()
    last_runs: dict[str, Run] = {}
    since = None
    for record in store.turns.all():
        if record.machine and not (agreed and record.started <= agreed):
            continue  # Its work has not come here.
        for edits in record.hand_edits:
            if edits.number > number and not paths.isdisjoint(edits.paths):
                by_hand.update(edits.paths)
                since = record if record.at >= number else since
        if record.steps and record.after > number:
            turn = reader.read(record)
            later = {path for path, runs in turn.runs.items() if runs[-1].last > number}
            for path in later:
                run = turn.runs[path][-1]
                if path not in last_runs or last_runs[path].last < run.last:
                    last_runs[path] = run
            if turn.is_locked or not paths.isdisjoint(later):
                turns.append(turn)
    if any(turn.is_locked for turn in turns):
        return Discarded(turns)
    as_turns_left = {
        change.path
        for change in plan.changes
        if change.path in last_runs and is_same(change.before, last_runs[change.path].after)
    }
    hand_edits = sorted((paths - as_turns_left) | (paths & by_hand))
    return Discarded(turns, hand_edits, reader.read(since) if since else None)


def _work_since_agreement(plan: RestorePlan, agreed_here: datetime | None) -> Discarded:
    """They agreed whenever one restored the other's moment, which gave the files its times."""
    agreed_there = plan.archive.manifest.agreed if plan.archive.manifest else None
    agreed = max(filter(None, (agreed_here, agreed_there)), default=None)
    since_ns = agreed.timestamp() * 1e9 if agreed else 0
    paths = [
        change.path
        for change in plan.changes
        if change.how in (How.MODIFIED, How.REMOVED) and not change.is_folder
        if change.before and change.before.mtime_ns > since_ns
        if not (is_conversation(change.path) or in_git_folder(change.path))
    ]
    return Discarded(work_here=paths, agreed=agreed)


def tell_agents(plan: RestorePlan) -> None:
    """Leave the changed paths for each recent conversation, whose next prompt takes them along."""
    head = plan.project.store.turns.head()
    paths = _work_among(plan)[:_MOST_NOTED]
    if not (head and paths):
        return
    conversations = dict.fromkeys(key.partition(" ")[0] for key in reversed(head.recent))
    for conversation in list(conversations)[:_MOST_CONVERSATIONS]:
        kind, root = activity.PUT_BACK + conversation, str(plan.project.root)
        earlier = activity.read_note(kind, root).split("\0")
        noted = [path for path in dict.fromkeys([*earlier, *paths]) if path]
        activity.write_note(kind, root, "\0".join(noted[-_MOST_NOTED:]))


def _work_among(plan: RestorePlan) -> list[str]:
    changes = [change for change in plan.changes if change.how is not How.TIME]
    logs = logs_among(plan.project, (change.path for change in changes))
    return [change.path for change in changes if _is_work(change, logs)]


def _is_work(change: Change, logs: set[str]) -> bool:
    entries = filter(None, (change.before, change.after))
    return any(sort_of(entry, logs) is Sort.WORK for entry in entries)
