"""One project's moments on the left, and the chosen one on the right."""

import asyncio
from functools import partial
from itertools import islice
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.widgets import Footer, Input, OptionList, Static

from friendpack.cli.browser.asking import AskingScreen
from friendpack.cli.browser.dialog import Dialog, hanging, styled
from friendpack.cli.browser.moment import Details, load_details
from friendpack.cli.browser.reading import read_for
from friendpack.cli.browser.rows import PAGE, Rows, matches
from friendpack.crypto.keys import Keys
from friendpack.health.ledger.captions import captions
from friendpack.history.selection import Selection
from friendpack.keep.browse import ledger_texts
from friendpack.keep.restore.verbs import restore
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.report import browser as report
from friendpack.report.browser import View
from friendpack.report.snapshots import note_of, when
from friendpack.store.moment import Moment
from friendpack.text import printable

_MOST_ROWS = 500


class Timeline(AskingScreen):
    DEFAULT_CSS = """
    Timeline #left { width: 42%; border: round $primary; }
    Timeline #right { width: 1fr; border: round $primary; padding: 0 1; }
    Timeline VerticalScroll { scrollbar-size-vertical: 1; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "move(-1)", show=False, priority=True),
        Binding("down", "move(1)", show=False, priority=True),
        Binding("pageup", "page(-1)", show=False, priority=True),
        Binding("pagedown", "page(1)", show=False, priority=True),
        Binding("tab", "view(1)", _("View"), priority=True),
        Binding("shift+tab", "view(-1)", show=False, priority=True),
        Binding("enter", "read", _("Read"), priority=True),
        Binding("ctrl+r", "restore('all')", _("Restore all"), priority=True),
        Binding("ctrl+t", "restore('context')", _("Context"), priority=True),
        Binding("ctrl+o", "restore('file')", _("One file"), priority=True),
        Binding("escape", "leave", _("Back"), priority=True),
    ]

    def __init__(self, project: Project, keys: Keys) -> None:
        super().__init__()
        self._project = project
        self._keys = keys
        self._captioned: list[tuple[Moment, str]] = []
        self._listed: list[Moment] = []
        self._ledgers: dict[str, str] = {}
        self._paths: list[str] = []
        self._details = Details([])
        self._view = View.LEDGER
        self._moment_filter = ""
        self._path_filter = ""

    def compose(self) -> ComposeResult:
        yield Input(compact=True, select_on_focus=False)
        with Horizontal():
            yield Vertical(Rows(id="snapshots"), id="left")
            with Vertical(id="right"):
                yield VerticalScroll(Static(id="ledger"), can_focus=False)
                yield Static(id="empty")
                yield Rows(id="paths")
        yield Footer(show_command_palette=False)

    def on_mount(self) -> None:
        self.query_one("#left").border_title = Text(printable(self._project.name))
        self._reload()

    @property
    def chosen(self) -> Moment | None:
        index = self.query_one("#snapshots", Rows).highlighted
        return None if index is None else self._listed[index]

    @property
    def _shows_paths(self) -> bool:
        """Tell whether the keys and the filter act on the paths, and not on the moments."""
        return self._view is not View.LEDGER

    def _reload(self) -> None:
        store = self._project.store
        moments = store.moments()
        known = captions(self._project, store.snapshots())
        self._captioned = [(moment, report.row_caption(moment, known)) for moment in moments]
        self._show_moments()
        self._load_ledgers(moments)

    @work(exclusive=True, group="ledgers")
    async def _load_ledgers(self, moments: list[Moment]) -> None:
        self._ledgers = await read_for(self, ledger_texts, self._project, moments, self._keys)
        if self._moment_filter:
            self._show_moments()

    def _show_moments(self) -> None:
        """Fill the left side with the moments that pass the filter, keeping the chosen one."""
        chosen = self.chosen
        self._listed = []
        rows = []
        for moment, caption in self._captioned:
            head = report.row_head(moment)
            if matches(self._moment_filter, self._searched_text(moment, head, caption)):
                self._listed.append(moment)
                rows.append(Text.assemble((head, _weight(moment)), "\n  ", caption))
        ordinary = (index for index, moment in enumerate(self._listed) if not moment.safety)
        index = self._listed.index(chosen) if chosen in self._listed else next(ordinary, 0)
        self.query_one("#snapshots", Rows).show(rows, index)
        self._details = Details([] if rows else [report.no_moment_matches()])
        self._show_details()

    def _searched_text(self, moment: Moment, head: str, caption: str) -> str:
        remark = moment.occasion.prompt if moment.occasion else note_of(moment)
        ledger = self._ledgers.get(moment.name, "")
        return " ".join([head, when(moment.created), remark or "", caption, ledger])

    @work(exclusive=True, group="read")
    async def action_read(self) -> None:
        index = self.query_one("#paths", Rows).highlighted
        reader = self._details.reader
        if index is None or reader is None:
            self.notify(report.nothing_to_read())
            return
        lines = await asyncio.to_thread(reader.read, self._paths[index], self._view)
        self.app.push_screen(Dialog(lines))

    @on(OptionList.OptionHighlighted, "#snapshots")
    @work(exclusive=True, group="moment")
    async def _load_chosen(self) -> None:
        if moment := self.chosen:
            self._details = Details([report.reading()])
            self._show_details()
            await asyncio.sleep(0.05)  # While a key is held down, nothing is opened.
            self._details = await read_for(self, load_details, self._project, moment, self._keys)
            self._show_details()

    def _show_details(self) -> None:
        """Fill the right side with the current view of the chosen moment."""
        tabs = [
            Text(f" {report.view_name(view)} ", "reverse" if view is self._view else "")
            for view in View
        ]
        self.query_one("#right").border_title = Text("").join(tabs)
        self.query_one(Input).placeholder = " " + report.filter_placeholder(self._view)
        self.query_one("#ledger", Static).update(hanging(self._details.ledger))
        self.query_one(VerticalScroll).display = not self._shows_paths
        self._show_paths()

    def _show_paths(self) -> None:
        lines = self._details.path_lines.get(self._view, {})
        matching = (
            path for path, line in lines.items() if matches(self._path_filter, f"{path} {line}")
        )
        self._paths = list(islice(matching, _MOST_ROWS))
        rows = self.query_one("#paths", Rows)
        rows.display = self._shows_paths
        rows.show(styled([lines[path]]) for path in self._paths)

        empty = self.query_one("#empty", Static)
        empty.display = self._shows_paths and not self._paths
        if self._details.reader:
            empty.update(styled([report.why_no_rows(self._view, is_filtered=bool(lines))]))
        else:
            # The moment is not open, and the ledger's place says why.
            empty.update(styled(self._details.ledger))

        counted = report.shown_of(len(self._paths), len(lines)) if self._shows_paths else ""
        self.query_one("#right").border_subtitle = counted

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._shows_paths:
            if self._path_filter != event.value:
                self._path_filter = event.value
                self._show_details()
        elif self._moment_filter != event.value:
            self._moment_filter = event.value
            self._show_moments()

    def action_move(self, step: int) -> None:
        self.query_one("#paths" if self._shows_paths else "#snapshots", Rows).move(step)

    def action_page(self, step: int) -> None:
        if self._shows_paths:
            self.action_move(step * PAGE)
        else:
            self.query_one(VerticalScroll).scroll_relative(y=step * PAGE, animate=False)

    def action_view(self, step: int) -> None:
        views = list(View)
        self._view = views[(views.index(self._view) + step) % len(views)]
        typed = self._path_filter if self._shows_paths else self._moment_filter
        self.query_one(Input).value = typed
        self._show_details()

    def action_leave(self) -> None:
        if self.query_one(Input).value:
            self.query_one(Input).value = ""
        elif not self.is_busy:
            self.dismiss()

    @work(group="restore")
    async def action_restore(self, what: str) -> None:
        moment = self.chosen
        if moment is None or self.is_busy:
            return
        selection = Selection(context=True if what == "context" else None)
        if what == "file":
            index = self.query_one("#paths", Rows).highlighted
            if index is None:
                self.notify(report.no_file_chosen())
                return
            selection = Selection(only=(str(self._project.root / self._paths[index]),))
        verb = partial(restore, self._project, moment, selection, keys=self._keys)
        if await self.carry_out(verb):
            self._reload()


def _weight(moment: Moment) -> str:
    """Return the style of a moment's row. A snapshot that the user took stands out."""
    if moment.safety:
        return "dim"
    return "" if moment.occasion else "bold"
