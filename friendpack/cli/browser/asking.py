"""Run a restore or an undo from a screen, with its plan, its question and its outcome."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future

from textual.containers import Horizontal
from textual.screen import Screen

from friendpack.ask import Ask
from friendpack.cli.browser.dialog import Dialog
from friendpack.errors import FriendpackError, RefusedError
from friendpack.keep.restore.verbs import Restore
from friendpack.report import browser as report
from friendpack.report.restore_plan import plan_question

Verb = Callable[[Ask[Restore]], Restore]


class AskingScreen(Screen[None]):
    """Its panes lie in one Horizontal, which is covered while files are written."""

    def __init__(self) -> None:
        super().__init__()
        self.is_busy = False
        self._answer: Future[bool | None] | None = None

    async def carry_out(self, verb: Verb) -> bool:
        """Tell whether any file may have changed. Call it from a worker."""
        self.is_busy = True
        try:
            job = await self._run_verb(verb)
            if job:
                self.app.push_screen(Dialog(report.outcome_lines(job)))
            return bool(job and job.safety)
        except (FriendpackError, OSError) as error:
            self.app.push_screen(Dialog(report.failure_lines(error)))
            return True
        finally:
            self.is_busy = False

    async def _run_verb(self, verb: Verb) -> Restore | None:
        """Returns None if the answer was no."""
        declined = False

        def ask(job: Restore) -> bool:
            """Runs in the verb's thread, and waits there for the dialog."""
            nonlocal declined
            answer: Future[bool | None] = Future()
            dialog = Dialog(report.question_lines(job), plan_question(job.plan))
            self.app.call_from_thread(self._show_question, dialog, answer)
            declined = not answer.result()
            return not declined

        try:
            return await asyncio.to_thread(verb, ask)
        except RefusedError:
            if declined:
                return None
            raise
        finally:
            self.query(Horizontal).set(loading=False)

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
