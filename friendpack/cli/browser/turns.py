"""One project's turns on the left, and what the chosen one changed on the right."""

import asyncio
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Footer, Input, OptionList, Static

from friendpack.cli.browser.asking import AskingScreen
from friendpack.cli.browser.dialog import styled
from friendpack.cli.browser.reading import read_for
from friendpack.cli.browser.rows import PAGE, Rows, matches
from friendpack.cli.browser.timeline import Timeline
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.history.turns import TurnChanges
from friendpack.keep.browse import changing_turns, turn_with_patches
from friendpack.keep.undo.verbs import undo
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.report import browser as report
from friendpack.report.turns import changes_text
from friendpack.text import printable


class Turns(AskingScreen):
    DEFAULT_CSS = """
    Turns #left { width: 42%; border: round $primary; }
    Turns #right { width: 1fr; border: round $primary; padding: 0 1; scrollbar-size-vertical: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        Binding("ctrl+z", "undo", _("Undo this turn"), priority=True),
        Binding("tab", "moments", _("Snapshots and checkpoints"), priority=True),
        Binding("escape", "leave", _("Back"), priority=True),
    ]

    def __init__(self, project: Project, keys: Keys) -> None:
        super().__init__()
        self._project = project
        self._keys = keys
        self._turns: list[TurnChanges] = []
        self._listed: list[TurnChanges] = []

    def compose(self) -> ComposeResult:
        yield Input(placeholder=" " + report.turns_placeholder(), compact=True)
        with Horizontal():
            yield Vertical(Rows(), id="left")
            yield VerticalScroll(Static(id="details"), id="right", can_focus=False)
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.query_one("#left").border_title = Text(printable(self._project.name))
        self._load_turns()

    @property
    def chosen(self) -> TurnChanges | None:
        index = self.query_one(Rows).highlighted
        return None if index is None else self._listed[index]

    @work(group="turns")
    async def _load_turns(self) -> None:
        self._show_details([report.reading()])
        try:
            self._turns = await read_for(self, changing_turns, self._project, self._keys)
        except (FriendpackError, OSError) as error:
            self._show_details(report.failure_lines(error))
        else:
            self._show_turns()

    @on(Input.Changed)
    def _show_turns(self) -> None:
        """Fill the left side with the turns that pass the filter, keeping the chosen one."""
        chosen, typed = self.chosen, self.query_one(Input).value
        self._listed = [turn for turn in self._turns if matches(typed, _searched_text(turn))]
        index = next((index for index, turn in enumerate(self._listed) if turn is chosen), 0)
        self.query_one(Rows).show(map(_row, self._listed), index)
        if not self._listed:
            self._load_chosen()

    @on(OptionList.OptionHighlighted)
    @work(exclusive=True, group="turn")
    async def _load_chosen(self) -> None:
        turn = self.chosen
        if turn is None:
            self._show_details([report.no_turn_matches()])
            return
        self._show_details([report.reading()])
        await asyncio.sleep(0.05)  # While a key is held down, nothing is opened.
        self._show_details(await read_for(self, self._read_details, turn))

    def _read_details(self, turn: TurnChanges) -> list[str]:
        try:
            return report.turn_details(turn_with_patches(self._project, turn, self._keys))
        except (FriendpackError, OSError) as error:
            return report.failure_lines(error)

    def _show_details(self, lines: list[str]) -> None:
        self.query_one("#details", Static).update(styled(lines))
        self.query_one(VerticalScroll).scroll_home(animate=False)

    def action_move(self, step: int) -> None:
        self.query_one(Rows).move(step)

    def action_page(self, step: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=step * PAGE, animate=False)

    def action_moments(self) -> None:
        if not self.is_busy:
            self.app.push_screen(Timeline(self._project, self._keys))

    def action_leave(self) -> None:
        if self.query_one(Input).value:
            self.query_one(Input).value = ""
        elif not self.is_busy:
            self.dismiss()

    @work(group="undo")
    async def action_undo(self) -> None:
        turn = self.chosen
        if turn and not self.is_busy:
            await self.carry_out(partial(undo, self._project, turn.turn.id, keys=self._keys))


def _row(turn: TurnChanges) -> Text:
    prompt = f"\n  {printable(turn.prompt)}" if turn.prompt else ""
    changes = f"\n  {changes_text(turn)}"
    return Text.assemble((report.turn_row_head(turn), "bold"), prompt, (changes, "dim"))


def _searched_text(turn: TurnChanges) -> str:
    return " ".join([report.turn_row_head(turn), turn.prompt or "", *turn.runs])
