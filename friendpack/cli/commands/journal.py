"""`friendpack journal`."""

from collections import Counter
from typing import Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.report import style
from friendpack.report.wording import describe
from friendpack.review.journal import Decision, read_journal
from friendpack.text import count, printable, series

_PATHS_SHOWN = 2


def command(
    last: Annotated[
        int | None, Option("--last", metavar="N", min=1, help="Only the newest N decisions.")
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
        lines = count(damaged, "damaged line")
        terminal.note(f"{style.warning('warning:')} passed over {lines} of the journal")
    if as_json:
        terminal.emit({"decisions": decisions, "damaged": damaged})
    elif decisions:
        terminal.say(style.table([_row(decision) for decision in decisions]))
    else:
        terminal.note("The journal is empty.")
    return Exit.DONE


def _row(decision: Decision) -> list[str]:
    if decision.exception:
        what = describe(decision.exception)
    else:
        what = f"for {decision.audience}: {_findings(decision)}"
    if decision.destination:
        what += f", to {style.place(decision.destination)}"
    time = decision.time.astimezone().strftime("%Y-%m-%d %H:%M")
    return [time, decision.event, printable(decision.command), printable(what)]


def _findings(decision: Decision) -> str:
    categories = Counter(mention.category for mention in decision.findings)
    kinds = ", ".join(name if n == 1 else f"{name} ×{n}" for name, n in categories.items())
    paths = list(dict.fromkeys(one.path for one in decision.findings if one.path != "."))
    if len(paths) > _PATHS_SHOWN:
        paths[_PATHS_SHOWN:] = [f"{len(paths) - _PATHS_SHOWN:,} more"]
    return f"{kinds} in {series(paths)}" if paths else kinds
