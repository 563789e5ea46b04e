"""Show a restore's plan, ask, and carry it out: the same for `restore` and `undo`."""

from functools import partial

from friendpack.ask import require_yes
from friendpack.cli import terminal
from friendpack.cli.terminal import Exit
from friendpack.crypto.keys import Keys
from friendpack.keep.restore.apply import apply_restore
from friendpack.keep.restore.plan import RestorePlan
from friendpack.report import style
from friendpack.report.changes import outcome_line, plan_document, plan_lines, plan_question
from friendpack.report.snapshots import skip_lines


def carry_out(
    plan: RestorePlan,
    keys: Keys,
    heading: str,
    *,
    dry_run: bool,
    yes: bool,
    quiet: bool,
    as_json: bool,
) -> Exit:
    asks = bool(plan.changes) and not (yes or dry_run)
    if asks or not (quiet or as_json):
        show = terminal.note if as_json else terminal.say
        show([style.bold(heading)] * bool(plan.changes) + [*plan_lines(plan, whole=dry_run)])
    else:
        terminal.note(skip_lines(plan.unmet, style.warning("Cannot restore:")))
    safety = None
    if not dry_run:
        require_yes(partial(terminal.agrees, yes=not asks), plan_question(plan))
        total = sum(change.after.size for change in plan.changes if change.after)
        with terminal.progress("Restoring", total, quiet=quiet) as progress:
            safety = apply_restore(plan, keys, progress)
    if as_json:
        terminal.emit(
            {**plan_document(plan), "dry_run": dry_run, "safety": safety and safety.archive}
        )
    elif not (quiet or (dry_run and plan.changes)):
        terminal.say(outcome_line(plan, safety))
    return Exit.WARNINGS if plan.unmet else Exit.DONE
