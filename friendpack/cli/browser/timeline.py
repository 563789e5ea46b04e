"""One project's moments on the left, and the chosen one on the right."""

import asyncio
from collections.abc import Iterable
from concurrent.futures import Future
from itertools import islice
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.screen import Screen
from textual.widgets import Footer, Input, OptionList, Static

from friendpack.cli.browser.dialog import Dialog, hanging, styled
from friendpack.cli.browser.moment import Details, failure_lines, ledger_texts, load_details
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError, RefusedError
from friendpack.health.ledger.captions import captions
from friendpack.history.selection import Selection
from friendpack.keep.restore.verbs import Restore, restore
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.changes import heading, outcome_line, plan_lines, plan_question
from friendpack.report.snapshots import caption_text, note_of, occasion_text, tags, when
from friendpack.store.moment import Moment
from friendpack.text import fold, printable

VIEWS = ("Ledger", "Files", "Changes", "Conversations")
_EMPTY = ("", "It holds no files.", "Nothing has changed since.", "It holds no conversations.")
_MOST_ROWS = 500


def matches(typed: str, words: str) -> bool:
    parts = fold(typed).split()
    folded = fold(words) if parts else ""
    return all(part in folded for part in parts)


class Rows(OptionList, can_focus=False):
    """A list that is steered from outside, so that typing always goes to the filter."""

    DEFAULT_CSS = """
    Rows { height: 1fr; max-height: 100%; border: none; padding: 0; background: $background;
           text-wrap: nowrap; text-overflow: ellipsis; scrollbar-size-vertical: 1; }
    Rows > .option-list--option-highlighted { background: $primary; color: $text; }
    """

    def show(self, rows: Iterable[Text], highlighted: int = 0) -> None:
        self.clear_options().add_options(rows)
        self.highlighted = highlighted if self.option_count else None

    def move(self, step: int) -> None:
        if self.highlighted is not None:
            self.highlighted = max(0, min(self.highlighted + step, self.option_count - 1))


class Timeline(Screen[None]):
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
        Binding("tab", "view(1)", "View", priority=True),
        Binding("shift+tab", "view(-1)", show=False, priority=True),
        Binding("enter", "read", "Read", priority=True),
        Binding("ctrl+r", "restore('all')", "Restore all", priority=True),
        Binding("ctrl+t", "restore('context')", "Context", priority=True),
        Binding("ctrl+o", "restore('file')", "One file", priority=True),
        Binding("escape", "leave", "Back", priority=True),
    ]

    def __init__(self, project: Project, keys: Keys) -> None:
        super().__init__()
        self._project, self._keys = project, keys
        self._rows: list[tuple[Moment, str]] = []
        self._listed: list[Moment] = []
        self._ledgers: dict[str, str] = {}
        self._paths: list[str] = []
        self._details = Details([])
        self._view = 0
        self._filters = ["", ""]
        self._restoring = False
        self._answer: Future[bool | None] | None = None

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

    def _reload(self) -> None:
        history = self._project.store.moments()
        known = captions(self._project, self._project.store.snapshots())
        self._rows = [
            (m, occasion_text(m.occasion) if m.occasion else caption_text(m, known[m.name]))
            for m in history
        ]
        self._show_snapshots()
        self._load_ledgers(history)

    @work(exclusive=True, group="ledgers")
    async def _load_ledgers(self, history: list[Moment]) -> None:
        self._ledgers = await asyncio.to_thread(ledger_texts, self._project, history, self._keys)
        if self._filters[0]:
            self._show_snapshots()

    def _show_snapshots(self) -> None:
        chosen, self._listed, rows = self.chosen, [], []
        for moment, caption in self._rows:
            label, words = "" if moment.safety else moment.label, note_of(moment)
            if moment.occasion:
                label, words = moment.occasion.agent, moment.occasion.prompt
            head = (
                f"{moment.shown_ref} {when(moment.created)[5:]} "
                f"{printable(label or '')} {tags(moment)}"
            )
            known_by = [
                head,
                when(moment.created),
                words or "",
                caption,
                self._ledgers.get(moment.name, ""),
            ]
            if matches(self._filters[0], " ".join(known_by)):
                self._listed.append(moment)
                weight = "dim" if moment.safety else "" if moment.occasion else "bold"
                rows.append(Text.assemble((" ".join(head.split()), weight), "\n  ", caption))
        ordinary = (index for index, moment in enumerate(self._listed) if not moment.safety)
        index = self._listed.index(chosen) if chosen in self._listed else next(ordinary, 0)
        self.query_one("#snapshots", Rows).show(rows, index)
        self._details = Details([] if rows else ["No snapshot matches."])
        self._show_moment()

    @work(exclusive=True, group="read")
    async def action_read(self) -> None:
        index, read = self.query_one("#paths", Rows).highlighted, self._details.read
        if index is None or read is None:
            self.notify("Press Tab, and choose a change or a conversation.")
        else:
            lines = await asyncio.to_thread(
                read, self._paths[index], VIEWS[self._view] == "Conversations"
            )
            self.app.push_screen(Dialog(lines))

    @on(OptionList.OptionHighlighted, "#snapshots")
    @work(exclusive=True, group="moment")
    async def _load_chosen(self) -> None:
        if snapshot := self.chosen:
            self._details = Details([style.dim("Reading…")])
            self._show_moment()
            await asyncio.sleep(0.05)  # While a key is held down, nothing is opened.
            self._details = await asyncio.to_thread(
                load_details, self._project, snapshot, self._keys
            )
            self._show_moment()

    def _show_moment(self) -> None:
        names = (Text(f" {name} ", "reverse" * (name == VIEWS[self._view])) for name in VIEWS)
        self.query_one("#right").border_title = Text("").join(names)
        what = VIEWS[self._view].lower() if self._view else "by label, prompt or ledger"
        self.query_one(Input).placeholder = f" Type to filter {what}; ↑↓ chooses"
        self.query_one("#ledger", Static).update(hanging(self._details.ledger))
        self.query_one(VerticalScroll).display = not self._view
        details = self._details
        lines = ({}, details.files, details.changes, details.conversations)[self._view]
        wanted = (
            path for path, line in lines.items() if matches(self._filters[1], f"{path} {line}")
        )
        self._paths = list(islice(wanted, _MOST_ROWS))
        paths = self.query_one("#paths", Rows)
        paths.display = bool(self._view)
        paths.show(styled([lines[path]]) for path in self._paths)
        empty = self.query_one("#empty", Static)
        empty.display = bool(self._view) and not self._paths
        why = (
            ["Nothing matches." if lines else _EMPTY[self._view]]
            if details.read
            else details.ledger
        )
        empty.update(styled(why))
        counted = f"{len(self._paths):,} of {len(lines):,}" if self._view else ""
        self.query_one("#right").border_subtitle = counted

    def on_input_changed(self, event: Input.Changed) -> None:
        if self._filters[bool(self._view)] != event.value:
            self._filters[bool(self._view)] = event.value
            self._show_moment() if self._view else self._show_snapshots()

    def action_move(self, step: int) -> None:
        self.query_one("#paths" if self._view else "#snapshots", Rows).move(step)

    def action_page(self, step: int) -> None:
        if self._view:
            self.action_move(step * 15)
        else:
            self.query_one(VerticalScroll).scroll_relative(y=step * 15, animate=False)

    def action_view(self, step: int) -> None:
        self._view = (self._view + step) % len(VIEWS)
        self.query_one(Input).value = self._filters[bool(self._view)]
        self._show_moment()

    def action_leave(self) -> None:
        if self.query_one(Input).value:
            self.query_one(Input).value = ""
        elif not self._restoring:
            self.dismiss()

    @work(group="restore")
    async def action_restore(self, what: str) -> None:
        snapshot, index = self.chosen, self.query_one("#paths", Rows).highlighted
        if snapshot is None or self._restoring:
            return
        selection = Selection(context=what == "context" or None)
        if what == "file":
            if index is None:
                self.notify("Press Tab, and choose the file under Files or Changes.")
                return
            selection = Selection(only=(str(self._project.root / self._paths[index]),))
        self._restoring = True
        try:
            await self._restore(snapshot, selection)
        except (FriendpackError, OSError) as error:
            await self.app.push_screen_wait(Dialog(failure_lines(error)))
        finally:
            self._restoring = False

    async def _restore(self, snapshot: Moment, selection: Selection) -> None:
        declined = False

        def ask(job: Restore) -> bool:
            """Runs in the verb's thread, and waits there for the dialog."""
            nonlocal declined
            answer: Future[bool | None] = Future()
            dialog = Dialog([heading(job), *plan_lines(job.plan)], plan_question(job.plan))
            self.app.call_from_thread(self._show_question, dialog, answer)
            declined = not answer.result()
            return not declined

        try:
            job = await asyncio.to_thread(
                restore, self._project, snapshot, selection, ask, keys=self._keys
            )
        except RefusedError:
            if declined:
                return
            raise
        finally:
            self.query_one(Horizontal).loading = False
        self._reload()
        unchanged = [] if job.safety else [heading(job), *plan_lines(job.plan)]
        await self.app.push_screen_wait(Dialog([*unchanged, outcome_line(job.plan, job.safety)]))

    def _show_question(self, dialog: Dialog, answer: "Future[bool | None]") -> None:
        def answered(yes: bool | None) -> None:
            self.query_one(Horizontal).loading = bool(yes)
            answer.set_result(yes)

        self._answer = answer
        self.app.push_screen(dialog, answered)

    def on_unmount(self) -> None:
        """Quitting at the question is a no, and frees the verb's thread."""
        if self._answer and not self._answer.done():
            self._answer.set_result(False)
