"""The single place where a verdict stops an action, or asks whether it may go on."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from friendpack.ask import Ask, require_yes
from friendpack.errors import RefusedError
from friendpack.finding import Finding
from friendpack.language import _
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Verdict
from friendpack.review import journal

if TYPE_CHECKING:
    from friendpack.review.judge import Review

_PASSED = "FRIENDPACK_ACCEPTED"


class BlockedError(RefusedError):
    """`review` holds the findings, from which a report words the message in full."""

    def __init__(self, review: "Review", journal_error: OSError | None = None) -> None:
        message = _("blocked for {audience}").format(audience=review.verdict.audience)
        super().__init__(message, _("`friendpack audit` says why."))
        self.review, self.journal_error = review, journal_error


@dataclass(frozen=True)
class Warnings:
    """The question that a gate asks: may these findings leave?"""

    review: "Review"
    findings: list[Finding]


@dataclass(frozen=True)
class Admission:
    """What is left to say once a gate has let an action through."""

    unasked: Warnings | None = None
    """What a real run would ask, if this is a dry run."""
    habits: Warnings | None = None
    """Those that have been accepted so often that the policy may be what is wrong."""
    journal_error: OSError | None = None


def admit(
    review: "Review", command: str, ask: Ask[Warnings], *, dry_run: bool = False
) -> Admission:
    """Return if the action may go on. A block raises BlockedError, and a no RefusedError.

    `command` is the journal's name for the action. A dry run is blocked alike, but asks and
    records nothing.
    """
    verdict, store = review.verdict, review.project.store
    if verdict.action is Action.BLOCK:
        error = None if dry_run else _record(review, journal.Event.BLOCKED, command)
        raise BlockedError(review, error)
    if verdict.action is Action.ALLOW:
        return Admission()
    findings = journal.unaccepted(store, verdict)
    if not findings:
        return Admission()
    if dry_run:
        return Admission(unasked=Warnings(review, findings))
    require_yes(ask, Warnings(review, findings))
    if error := _record(review, journal.Event.ACCEPTED, command):
        return Admission(journal_error=error)
    habits = journal.new_habits(store, verdict.audience, findings)
    return Admission(habits=Warnings(review, habits) if habits else None)


def admit_all(
    reviews: Sequence["Review"], command: str, ask: Ask[Warnings], *, dry_run: bool = False
) -> list[Admission]:
    """Admit each review. Blocks come first, so that nobody answers a question in vain."""
    ordered = sorted(reviews, key=lambda review: -review.verdict.action.severity)
    return [admit(review, command, ask, dry_run=dry_run) for review in ordered]


def passed(reviews: Sequence["Review"]) -> dict[str, str]:
    """Give the variables that keep a guarded `git push`'s hook from asking the same again."""
    verdicts = (review.verdict for review in reviews)
    digests = [_digest(verdict) for verdict in verdicts if verdict.action is Action.WARN]
    return {_PASSED: ",".join(digests)} if digests else {}


def has_passed(review: "Review") -> bool:
    """Whether the guard that started this process has had these very warnings accepted."""
    verdict = review.verdict
    return verdict.action is Action.WARN and _digest(verdict) in os.getenv(_PASSED, "").split(",")


def _digest(verdict: Verdict) -> str:
    fingerprints = sorted({finding.fingerprint for finding in verdict.findings(Action.WARN)})
    return hashlib.sha256(" ".join(fingerprints).encode()).hexdigest()[:16]


def _record(review: "Review", event: journal.Event, command: str) -> OSError | None:
    """Write to the journal, and give any error: a store that refuses changes no decision."""
    try:
        journal.record_verdict(review.project.store, event, command, review.verdict)
    except OSError as error:
        return error
    return None
