"""The browser itself, and its list of projects for when it starts outside one."""

from collections.abc import Callable
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import Screen
from textual.widgets import Footer, Input

from friendpack.cli.browser.rows import Rows, matches
from friendpack.cli.browser.timeline import Timeline
from friendpack.cli.browser.turns import Turns
from friendpack.crypto.keys import Keys
from friendpack.keep.browse import has_turns
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.project.stored import Stored
from friendpack.report import browser as report
from friendpack.report.listing import project_lines


def first_screen(project: Project, keys: Keys) -> Screen[None]:
    return Turns(project, keys) if has_turns(project, keys) else Timeline(project, keys)


class Projects(Screen[None]):
    DEFAULT_CSS = "Projects Rows { border: round $primary; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
        Binding("enter", "open", _("Open"), priority=True),
        Binding("escape", "app.quit", _("Quit"), priority=True),
    ]

    def __init__(self, stored: list[Stored], keys_for: Callable[[Project], Keys]) -> None:
        super().__init__()
        self._rows = list(zip(stored, project_lines(stored), strict=True))
        self._listed = stored
        self._keys_for = keys_for

    def compose(self) -> ComposeResult:
        yield Input(placeholder=" " + report.projects_placeholder(), compact=True)
        yield Rows()
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.query_one(Rows).border_title = report.projects_title()
        self._filter("")

    def on_input_changed(self, event: Input.Changed) -> None:
        self._filter(event.value)

    def _filter(self, typed: str) -> None:
        matching = [(stored, line) for stored, line in self._rows if matches(typed, line)]
        self._listed = [stored for stored, line in matching]
        self.query_one(Rows).show(Text(line) for stored, line in matching)

    def action_move(self, step: int) -> None:
        self.query_one(Rows).move(step)

    def action_open(self) -> None:
        index = self.query_one(Rows).highlighted
        if index is not None:
            project = self._listed[index].project()
            self.app.push_screen(first_screen(project, self._keys_for(project)))


class Browser(App[None]):
    TITLE = "friendpack"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, start: Project | list[Stored], keys_for: Callable[[Project], Keys]) -> None:
        super().__init__()
        self._start = start
        self._keys_for = keys_for

    def on_mount(self) -> None:
        if isinstance(self._start, list):
            self.push_screen(Projects(self._start, self._keys_for))
        else:
            screen = first_screen(self._start, self._keys_for(self._start))
            self.push_screen(screen, lambda result: self.exit())
