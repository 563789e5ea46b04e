"""Show a restore's plan, its question and its result: the same for `restore` and `undo`."""

from collections.abc import Callable

from friendpack.ask import Ask
from friendpack.cli import terminal
from friendpack.cli.terminal import Exit
from friendpack.keep.restore.verbs import Restore
from friendpack.report import style
from friendpack.report.changes import (
    afterword_lines,
    heading,
    origin_lines,
    outcome_line,
    plan_document,
    plan_lines,
    plan_question,
)
from friendpack.report.snapshots import skip_lines


def converse(
    verb: Callable[[Ask[Restore]], Restore], *, dry_run: bool, yes: bool, quiet: bool, as_json: bool
) -> Exit:
    def show(job: Restore, *, asks: bool) -> None:
        if not (job.is_undo or job.plan.finishes):
            terminal.mention_interruption(job.plan.project)
            terminal.note(origin_lines(job.origin, job.plan.project.store))
        if asks or not (quiet or as_json):
            lines = [heading(job)] * bool(job.plan.changes) + [*plan_lines(job.plan, whole=dry_run)]
            (terminal.note if as_json else terminal.say)(lines)
        else:
            terminal.note(skip_lines(job.plan.unmet, style.warning("Cannot restore:")))

    def ask(job: Restore) -> bool:
        show(job, asks=not yes)
        return terminal.agrees(plan_question(job.plan), yes=yes)

    job = verb(ask)
    plan, safety = job.plan, job.safety
    if not safety:
        show(job, asks=False)
    terminal.note(skip_lines(job.refused, style.warning("warning:")))
    terminal.note(afterword_lines(plan) if safety else ())
    if as_json:
        document = plan_document(plan, job.refused)
        terminal.emit({**document, "dry_run": dry_run, "safety": safety and safety.archive})
    elif not (quiet or (dry_run and plan.changes)):
        terminal.say(outcome_line(plan, safety))
    return Exit.WARNINGS if plan.unmet or job.refused else Exit.DONE
