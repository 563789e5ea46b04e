"""The browser itself, and its list of projects for when it starts outside one."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Input

from friendpack.cli.browser.timeline import Rows, Timeline, matches
from friendpack.crypto.keys import Keys
from friendpack.project.model import Project
from friendpack.project.stored import Stored
from friendpack.report.snapshots import project_lines


class Projects(Screen[None]):
    DEFAULT_CSS = "Projects Rows { border: round $primary; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
        Binding("enter", "open", "Open", priority=True),
        Binding("escape", "app.quit", "Quit", priority=True),
    ]

    def __init__(self, stored: list[Stored], keys_for: Callable[[Project], Keys]) -> None:
        super().__init__()
        self._rows = self._listed = list(zip(stored, project_lines(stored), strict=True))
        self._keys_for = keys_for

    def compose(self) -> ComposeResult:
        yield Input(placeholder=" Type to filter projects; ↑↓ chooses", compact=True)
        yield Rows()
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.query_one(Rows).border_title = "Projects, most recent first"
        self._filter("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._filter(event.value)

    def _filter(self, typed: str) -> None:
        self._listed = [row for row in self._rows if matches(typed, row[1])]
        self.query_one(Rows).show(Text(line) for _, line in self._listed)

    def action_move(self, step: int) -> None:
        self.query_one(Rows).move(step)

    def action_open(self) -> None:
        if (index := self.query_one(Rows).highlighted) is not None:
            project = self._listed[index][0].project()
            self.app.push_screen(Timeline(project, self._keys_for(project)))


class Browser(App[None]):
    TITLE = "friendpack"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, start: Project | list[Stored], keys_for: Callable[[Project], Keys]) -> None:
        super().__init__()
        self._start, self._keys_for = start, keys_for

    def on_mount(self) -> None:
        if isinstance(self._start, list):
            self.push_screen(Projects(self._start, self._keys_for))
        else:
            timeline = Timeline(self._start, self._keys_for(self._start))
            self.push_screen(timeline, lambda _: self.exit())
