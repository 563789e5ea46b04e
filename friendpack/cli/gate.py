"""Show what a gate found, and put its question to the user."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from friendpack.ask import Ask
from friendpack.cli import terminal
from friendpack.errors import RefusedError, explain
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Ruling
from friendpack.report import style, wording
from friendpack.report.findings import finding_lines, lapsed_lines
from friendpack.review.gate import Admission, BlockedError, Warnings
from friendpack.text import printable

if TYPE_CHECKING:
    from friendpack.review.judge import Review


def asker(*, yes: bool, yes_hint: str = "Add --yes to answer yes.") -> Ask[Warnings]:
    def ask(warnings: Warnings) -> bool:
        _show(warnings)
        question = printable(wording.question(warnings.findings, warnings.review.verdict.audience))
        if not (yes or terminal.can_ask()):
            raise RefusedError(f"there is no terminal to ask at: {question}", yes_hint)
        return terminal.agrees(question, yes=yes)

    return ask


def announce(reviews: Sequence["Review"], *, quiet: bool) -> None:
    """What a user should know before a gate's question."""
    for project in {review.project.root: review.project for review in reviews}.values():
        terminal.mention_interruption(project)
    for why in dict.fromkeys(review.wider for review in reviews if review.wider):
        words = f"{printable(why)}, so all that the command could send was audited"
        terminal.note(f"{style.dim('note:')} {words}")
    if not quiet:
        from friendpack.report.audit import unread_lines

        terminal.note(unread_lines(reviews))


def mention(admission: Admission) -> None:
    if admission.unasked:
        _show(admission.unasked)
    _mention_journal(admission.journal_error)
    if habits := admission.habits:
        advice = wording.habit_advice(habits.findings, habits.review.verdict.audience)
        terminal.note(f"{style.dim('note:')} {printable(advice)}")


def show_block(error: BlockedError, hint: str | None = None) -> RefusedError:
    """List the findings, and give the error in full. `hint` replaces the usual advice."""
    review, verdict = error.review, error.review.verdict
    terminal.note([*lapsed_lines(review.lapsed), *finding_lines(verdict.rulings, review.base)])
    _mention_journal(error.journal_error)
    return RefusedError(
        f"{error.message}: {wording.reason(verdict.findings(Action.BLOCK))}",
        hint or " ".join(wording.next_steps(verdict)),
    )


def _show(warnings: Warnings) -> None:
    review, rulings = warnings.review, [Ruling(found, Action.WARN) for found in warnings.findings]
    terminal.note([*lapsed_lines(review.lapsed), *finding_lines(rulings, review.base)])


def _mention_journal(error: OSError | None) -> None:
    if error:
        cause = printable(explain(error).message)
        terminal.note(f"{style.warning('warning:')} this is not in the journal: {cause}")
