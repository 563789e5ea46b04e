"""`friendpack journal`."""

from typing import Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.language import _
from friendpack.report import journal as report
from friendpack.review.journal import read_journal


def command(
    last: Annotated[
        int | None, Option("--last", metavar="N", min=1, help=_("Only the newest N decisions."))
    ] = None,
    user_wide: options.Global = False,
    as_json: options.Json = False,
) -> Exit:
    """Read past blocks, accepted warnings and exceptions.

    The journal is kept in the store, oldest first, and is only ever added to.

    \b
    Example:
      friendpack journal --last 10
    """
    decisions, damaged = read_journal(current_project(user_wide=user_wide).store)
    if last:
        decisions = decisions[-last:]
    if damaged:
        terminal.note(report.damage_line(damaged))
    if as_json:
        terminal.emit(report.journal_document(decisions, damaged))
    elif decisions:
        terminal.say(report.journal_lines(decisions))
    else:
        terminal.note(report.empty_line())
    return Exit.DONE
