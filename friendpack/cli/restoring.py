"""Show a restore's plan, its question and its result: the same for `restore` and `undo`."""

from dataclasses import dataclass

from friendpack.cli import terminal
from friendpack.cli.terminal import Exit
from friendpack.keep.restore.verbs import Restore
from friendpack.report.restore import (
    afterword_lines,
    refusal_warnings,
    restore_document,
    restore_point_notes,
)
from friendpack.report.restore_plan import (
    outcome_line,
    plan_question,
    unmet_lines,
)
from friendpack.report.undo import job_lines, undo_notes, undo_outcome


@dataclass(frozen=True, kw_only=True)
class RestoreDialogue:
    """Hand `ask` to the verb, and what the verb returns to `show_result`."""

    dry_run: bool
    yes: bool
    quiet: bool
    as_json: bool
    is_one_of_many: bool = False
    """A work tree's repository may be yet to come, so the caller warns of those at the end."""

    def ask(self, job: Restore) -> bool:
        self._show_plan(job, before_question=not self.yes)
        return terminal.agrees(plan_question(job.plan), yes=self.yes)

    def show_result(self, job: Restore) -> Exit:
        plan = job.plan
        if not job.safety:  # Nothing was changed, so nothing was asked or shown.
            self._show_plan(job, before_question=False)
        terminal.note(refusal_warnings(job.refused))
        if job.safety:
            terminal.note(afterword_lines(plan, with_work_trees=not self.is_one_of_many))
        is_only_planned = self.dry_run and bool(plan.changes)
        if self.as_json:
            terminal.emit(restore_document(job, dry_run=self.dry_run))
        elif not self.quiet and not is_only_planned:
            undone = job.undone
            terminal.say(undo_outcome(job, undone) if undone else outcome_line(plan, job.safety))
        has_conflicts = bool(job.undone and job.undone.conflicts)
        return Exit.WARNINGS if plan.unmet or job.refused or has_conflicts else Exit.DONE

    def _show_plan(self, job: Restore, *, before_question: bool) -> None:
        plan = job.plan
        if not job.is_undo and not plan.finishes:
            terminal.mention_interruption(plan.project)
            terminal.note(restore_point_notes(job.point, plan.project.store))
        if (self.quiet or self.as_json) and not before_question:
            terminal.note(unmet_lines(plan))
            terminal.note(undo_notes(job, job.undone) if job.undone else [])
            return
        lines = list(job_lines(job, whole=self.dry_run))
        if self.as_json:
            terminal.note(lines)
        else:
            terminal.say(lines)
