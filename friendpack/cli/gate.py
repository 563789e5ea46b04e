"""Show what a gate found, and put its question to the user."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from friendpack.ask import Ask
from friendpack.cli import terminal
from friendpack.errors import RefusedError
from friendpack.report import admission as report
from friendpack.review.gate import Admission, BlockedError, Warnings

if TYPE_CHECKING:
    from friendpack.review.judge import Review


def asker(*, yes: bool, yes_hint: str | None = None) -> Ask[Warnings]:
    """`yes_hint` replaces the advice to add --yes, which is given where there is no terminal."""

    def ask(warnings: Warnings) -> bool:
        terminal.note(report.warning_lines(warnings))
        if not (yes or terminal.can_ask()):
            raise report.unanswerable(warnings, yes_hint)
        return terminal.agrees(report.question(warnings), yes=yes)

    return ask


def announce(reviews: Sequence["Review"], *, quiet: bool) -> None:
    """Print what a user should know before a gate's question."""
    projects = {review.project.root: review.project for review in reviews}
    for project in projects.values():
        terminal.mention_interruption(project)
    terminal.note(report.widened_lines(reviews))
    if not quiet:
        from friendpack.report.audit import unread_lines

        terminal.note(unread_lines(reviews))


def mention(admission: Admission) -> None:
    terminal.note(report.admission_lines(admission))


def show_block(error: BlockedError, hint: str | None = None) -> RefusedError:
    """List the findings, and give the error in full. `hint` replaces the usual advice."""
    terminal.note(report.block_lines(error))
    return report.block_in_full(error, hint)
