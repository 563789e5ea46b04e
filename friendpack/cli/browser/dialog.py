"""A plan and its question, a diff or a conversation, over a project's screen."""

import re
from collections.abc import Iterable
from typing import ClassVar

from rich.console import Group
from rich.table import Column, Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Static

from friendpack.report.browser import dialog_prompt

_INDENT_AND_SIGN = re.compile(r"^ *(?:[-+] )?")


def styled(lines: Iterable[str]) -> Text:
    """Convert the lines that a command would print. In Text, a user's `[id]` is not markup."""
    return Text.from_ansi("\n".join(lines))


def hanging(lines: Iterable[str]) -> Group:
    """Like `styled`, but wrap each long line under its own start rather than at the margin."""
    rows = []
    for line in map(Text.from_ansi, lines):
        lead = len(line.plain) - len(_INDENT_AND_SIGN.sub("", line.plain))
        row = Table.grid(Column(no_wrap=True), Column(overflow="fold"))
        row.add_row(line[:lead], line[lead:])
        rows.append(row if lead else line)
    return Group(*rows)


class Dialog(ModalScreen[bool]):
    """With no question it only informs, and its answer is no."""

    DEFAULT_CSS = """
    Dialog { align: center middle; }
    Dialog > Vertical { width: 90%; height: 80%; border: round $warning; background: $surface; }
    Dialog VerticalScroll { height: 1fr; padding: 0 1; }
    Dialog #question { padding: 0 1; text-style: bold; background: $boost; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y,Y,ｙ", "answer(True)"),
        Binding("n,N,ｎ,escape,enter", "answer(False)"),
    ]

    def __init__(self, lines: list[str], question: str | None = None) -> None:
        super().__init__()
        self._lines = lines
        self._question = question

    def compose(self) -> ComposeResult:
        with Vertical():
            yield VerticalScroll(Static(styled(self._lines), id="plan"))
            yield Static(Text(dialog_prompt(self._question)), id="question")

    def action_answer(self, yes: bool) -> None:
        self.dismiss(yes and self._question is not None)
