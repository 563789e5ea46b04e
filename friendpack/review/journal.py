"""The append-only record of a project's blocks, accepted warnings and exceptions."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct

from friendpack import jsonio
from friendpack.finding import Category, Finding
from friendpack.policy.verdict import Verdict
from friendpack.settings.read import Allow, Audience, Level
from friendpack.store.store import Store

HABIT = 3
"""How often one warning is accepted before the policy seems to be what is wrong."""


class Event(StrEnum):
    BLOCKED = "blocked"
    ACCEPTED = "accepted"
    EXCEPTION = "exception"


class Mention(Struct, frozen=True):
    """A finding, without even its masked value."""

    path: str
    category: Category
    rule: str
    fingerprint: str


class Decision(Struct, frozen=True, kw_only=True):
    """One line of the journal."""

    time: datetime
    event: Event
    command: str
    """Its name alone: arguments can hold passwords."""
    level: Level
    audience: Audience | None = None
    destination: str | None = None
    findings: tuple[Mention, ...] = ()
    exception: Allow | None = None


def record_verdict(store: Store, event: Event, command: str, verdict: Verdict) -> None:
    """Record the findings that made the verdict what it is."""
    mentions = (
        Mention(finding.path, finding.category, finding.rule, finding.fingerprint)
        for finding in verdict.findings(verdict.action)
    )
    decision = Decision(
        time=_now(),
        event=event,
        command=command,
        level=verdict.level,
        audience=verdict.audience,
        destination=verdict.destination.name or None,
        findings=tuple(dict.fromkeys(mentions)),
    )
    _append(store, decision)


def record_exception(store: Store, level: Level, exception: Allow) -> None:
    decision = Decision(
        time=_now(),
        event=Event.EXCEPTION,
        command="allow",
        level=level,
        audience=exception.audience,
        exception=exception,
    )
    _append(store, decision)


def read_journal(store: Store) -> tuple[list[Decision], int]:
    """Give the decisions, oldest first, and the number of lines that are damaged."""
    decisions, damaged = [], 0
    with suppress(FileNotFoundError, NotADirectoryError), open(store.journal, "rb") as file:
        for line in filter(bytes.strip, file):
            try:
                decisions.append(jsonio.loads(line, Decision))
            except ValueError:
                damaged += 1
    return decisions, damaged


def unaccepted(store: Store, verdict: Verdict) -> list[Finding]:
    """Give the verdict's warnings, less those already accepted for the same sync destination."""
    accepted: set[str] = set()
    if verdict.audience is Audience.SYNC and verdict.destination.name:
        for decision in _acceptances(store, Audience.SYNC):
            if decision.destination == verdict.destination.name:
                accepted |= _fingerprints(decision)
    warnings = verdict.findings(verdict.action)
    return [finding for finding in warnings if finding.fingerprint not in accepted]


def new_habits(store: Store, audience: Audience, accepted: Iterable[Finding]) -> list[Finding]:
    """Pick, of the warnings just accepted, those that have now been accepted HABIT times."""
    times: Counter[str] = Counter()
    for decision in _acceptances(store, audience):
        times.update(_fingerprints(decision))
    return [finding for finding in accepted if times[finding.fingerprint] == HABIT]


def _acceptances(store: Store, audience: Audience) -> list[Decision]:
    decisions, _damaged = read_journal(store)
    return [
        decision
        for decision in decisions
        if decision.event is Event.ACCEPTED and decision.audience is audience
    ]


def _fingerprints(decision: Decision) -> set[str]:
    return {mention.fingerprint for mention in decision.findings}


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


def _append(store: Store, decision: Decision) -> None:
    # One appending write needs no lock, so a hook never waits for a snapshot to finish.
    store.make()
    line = jsonio.dumps(decision) + b"\n"
    with open(store.journal, "a+b", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        size = file.seek(0, os.SEEK_END)
        if size:
            # A line that was cut short must not swallow this one.
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                line = b"\n" + line
        file.write(line)
        file.flush()
        os.fsync(file.fileno())
