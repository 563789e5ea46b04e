"""What a gate says: before its question, after it lets an action through, and when it blocks."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from friendpack.errors import RefusedError, explain
from friendpack.language import _, paragraph
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Ruling
from friendpack.report import wording
from friendpack.report.findings import finding_lines, lapsed_lines
from friendpack.report.routes import doubt_text
from friendpack.review.gate import Admission, BlockedError, Warnings
from friendpack.text import printable

if TYPE_CHECKING:
    from friendpack.review.judge import Review


def widened_lines(reviews: Sequence["Review"]) -> list[str]:
    """Say why more was audited than the command seems to send."""
    causes = dict.fromkeys(doubt_text(review.wider) for review in reviews if review.wider)
    template = _("{cause}, so all that the command could send was audited")
    return [wording.note_line(template.format(cause=cause)) for cause in causes]


def warning_lines(warnings: Warnings) -> list[str]:
    review = warnings.review
    rulings = [Ruling(finding, Action.WARN) for finding in warnings.findings]
    return lapsed_lines(review.lapsed) + finding_lines(rulings, review.base)


def question(warnings: Warnings) -> str:
    return printable(wording.question(warnings.findings, warnings.review.verdict.audience))


def unanswerable(warnings: Warnings, hint: str | None) -> RefusedError:
    """Give the error for a question that nobody is there to answer."""
    message = _("there is no terminal to ask at: {question}").format(question=question(warnings))
    return RefusedError(message, _("Add --yes to answer yes.") if hint is None else hint)


def admission_lines(admission: Admission) -> list[str]:
    lines = warning_lines(admission.unasked) if admission.unasked else []
    lines += _journal_lines(admission.journal_error)
    if habits := admission.habits:
        advice = wording.habit_advice(habits.findings, habits.review.verdict.audience)
        lines.append(wording.note_line(advice))
    return lines


def block_lines(error: BlockedError) -> list[str]:
    review = error.review
    return [
        *lapsed_lines(review.lapsed),
        *finding_lines(review.verdict.rulings, review.base),
        *_journal_lines(error.journal_error),
    ]


def block_in_full(error: BlockedError, hint: str | None) -> RefusedError:
    """Give the error with its reason. `hint` replaces the usual advice."""
    verdict = error.review.verdict
    message = _("blocked for {audience}: {reason}").format(
        audience=verdict.audience, reason=wording.reason(verdict.findings(Action.BLOCK))
    )
    return RefusedError(message, hint or paragraph(wording.next_steps(verdict)))


def _journal_lines(error: OSError | None) -> list[str]:
    if error is None:
        return []
    words = _("this is not in the journal: {cause}").format(cause=explain(error).message)
    return [wording.warning_line(words)]
