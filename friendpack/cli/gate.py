"""The one place where a verdict stops an action, or asks whether it may go on."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

from friendpack.cli import terminal
from friendpack.errors import RefusedError, explain
from friendpack.finding import Category, Finding
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Ruling, Verdict
from friendpack.report import style, wording
from friendpack.report.findings import finding_lines, lapsed_lines
from friendpack.review import journal
from friendpack.review.judge import Review
from friendpack.text import printable

_PASSED = "FRIENDPACK_ACCEPTED"


def admit(
    review: Review,
    command: str,
    *,
    yes: bool,
    dry_run: bool = False,
    hint: str | None = None,
    yes_hint: str = "Add --yes to answer yes.",
) -> None:
    """Return if the action may go on, in silence when there is nothing to say.

    A block, a no, and a warning with nobody to ask all raise RefusedError. `command` is the
    journal's name for the action. `hint` replaces the usual advice on a block. A dry run shows
    the same findings and is blocked alike, but asks and records nothing.
    """
    verdict, store = review.verdict, review.project.store
    if verdict.action is Action.ALLOW:
        return
    terminal.note(lapsed_lines(review.lapsed))
    if verdict.action is Action.BLOCK:
        terminal.note(finding_lines(verdict.rulings, review.base))
        if not dry_run:
            _record(store, journal.Event.BLOCKED, command, verdict)
        raise RefusedError(
            f"blocked for {verdict.audience}: {wording.reason(verdict.findings(Action.BLOCK))}",
            hint or " ".join(wording.next_steps(verdict)),
        )
    warnings = journal.unaccepted(store, verdict)
    terminal.note(finding_lines([Ruling(one, Action.WARN) for one in warnings], review.base))
    if dry_run or not warnings:
        return
    question = printable(wording.question(warnings, verdict.audience))
    if not (yes or terminal.can_ask()):
        raise RefusedError(f"there is no terminal to ask at: {question}", yes_hint)
    terminal.confirm(question, yes=yes)
    if _record(store, journal.Event.ACCEPTED, command, verdict):
        _mention_habits(journal.new_habits(store, verdict.audience, warnings), verdict)


def blocks_first(reviews: Sequence[Review]) -> list[Review]:
    """The order in which to admit several, so that nobody answers a question in vain."""
    return sorted(reviews, key=lambda review: -review.verdict.action.severity)


def passed(reviews: Sequence[Review]) -> dict[str, str]:
    """Variables by which a guarded `git push` keeps its hook from asking the same again."""
    digests = [_digest(one.verdict) for one in reviews if one.verdict.action is Action.WARN]
    return {_PASSED: ",".join(digests)} if digests else {}


def has_passed(review: Review) -> bool:
    verdict = review.verdict
    return verdict.action is Action.WARN and _digest(verdict) in os.getenv(_PASSED, "").split(",")


def _digest(verdict: Verdict) -> str:
    fingerprints = sorted({one.fingerprint for one in verdict.findings(Action.WARN)})
    return hashlib.sha256(" ".join(fingerprints).encode()).hexdigest()[:16]


def _record(store: Path, event: journal.Event, command: str, verdict: Verdict) -> bool:
    """A store that cannot be written to changes no decision."""
    try:
        journal.record_verdict(store, event, command, verdict)
    except OSError as error:
        cause = printable(explain(error).message)
        terminal.note(f"{style.warning('warning:')} this is not in the journal: {cause}")
        return False
    return True


def _mention_habits(habits: Sequence[Finding], verdict: Verdict) -> None:
    if not habits:
        return
    ways = [one.remedy for one in habits if one.category is Category.BOUNDARY][:1]
    if others := [one for one in habits if one.category is not Category.BOUNDARY]:
        command = f"friendpack allow {others[0].fingerprint} --for {verdict.audience} --reason TEXT"
        ways.append(f"`{command}` stops the question about {others[0].path}.")
    terminal.note(
        f"{style.dim('note:')} You have accepted this warning three times, so the policy may want "
        f"changing. {printable(' '.join(ways))}"
    )
