"""What a restore will change, the question before it, and the line after it."""

from collections.abc import Iterator
from pathlib import Path

from friendpack.change import How
from friendpack.entry import Why
from friendpack.keep.restore.plan import RestorePlan
from friendpack.keep.restore.verbs import Restore
from friendpack.language import N_, _, ngettext
from friendpack.project.files import logs_among
from friendpack.report import style
from friendpack.report.changes import change_line, change_lines, tally, worth_showing
from friendpack.report.skips import skip_lines
from friendpack.report.snapshots import title, when
from friendpack.report.stored_names import is_turn_id, turn_undone_by
from friendpack.store.moment import Moment
from friendpack.text import printable, size

_PLAN_LABELS = {
    How.ADDED: N_("bring back"),
    How.REMOVED: N_("remove"),
    How.MODIFIED: N_("replace"),
    How.MODE: N_("reset mode"),
    How.TIME: N_("reset time"),
}
_PLAN_COUNTS = {
    How.ADDED: N_("bring back {count:,}"),
    How.REMOVED: N_("remove {count:,}"),
    How.MODIFIED: N_("replace {count:,}"),
    How.MODE: N_("reset mode {count:,}"),
    How.TIME: N_("reset time {count:,}"),
}


def heading(job: Restore) -> str:
    moment = job.point.moment
    if job.is_undo and isinstance(moment, Moment):
        if is_turn_id(moment.before_restoring or ""):
            words = _("Take back the undo of {turn}").format(turn=moment.before_restoring)
        else:
            words = _("Undo the restore of {time}").format(time=when(moment.created))
    elif job.plan.finishes and (turn := turn_undone_by(Path(job.plan.finishes.archive))):
        words = _("Finish the interrupted undo of {turn}").format(turn=turn)
    elif job.plan.finishes:
        words = _("Finish the interrupted restore of {moment}").format(moment=title(moment))
    else:
        words = _("Restore {moment}").format(moment=title(moment))
    return style.bold(words)


def plan_lines(plan: RestorePlan, *, whole: bool = False) -> Iterator[str]:
    """Say what a restore will change, what it leaves alone, and what to beware of."""
    in_project = [change for change in plan.changes if not plan.in_home(change.path)]
    in_home = [change for change in plan.changes if plan.in_home(change.path)]
    yield from change_lines(in_project, plan.context, _PLAN_LABELS, whole=whole)
    if in_home:
        yield style.bold(_("In the home folder:"))
    for change in in_home:
        place = style.place(plan.files.disk(change.path))
        yield change_line(change._replace(path=place), _PLAN_LABELS)
    yield from skip_lines(
        [skip for skip in plan.left_alone if skip.why is not Why.UNREAD],
        one=_("Left alone: {path}: {reason}"),
        more=_("Left alone: {count:,} more; --json lists them all"),
    )
    yield from unmet_lines(plan)
    if plan.is_of_safety_snapshot and plan.empties_project:
        template = _(
            "*This empties {root},* which the restore had filled. "
            "`friendpack undo TURN` takes back a turn instead."
        )
        yield style.highlight(template, style.warning).format(root=style.place(plan.project.root))
    yield from _removed_context_warnings(plan)
    yield from _shortened_log_warnings(plan)
    for database in plan.databases_in_use:
        template = _("*A program has {path} open.* Stop it first, or its next writes are lost.")
        yield style.highlight(template, style.warning).format(path=printable(database))
    if plan.foreign and plan.changes:
        yield style.warning(_("This archive is not one of this project's snapshots."))


def unmet_lines(plan: RestorePlan) -> Iterator[str]:
    one = _("*Cannot restore:* {path}: {reason}")
    more = _("*Cannot restore:* {count:,} more; --json lists them all")
    return skip_lines(
        plan.unmet,
        one=style.highlight(one, style.warning),
        more=style.highlight(more, style.warning),
    )


def _removed_context_warnings(plan: RestorePlan) -> Iterator[str]:
    removed = [
        change
        for change in plan.changes
        if change.how is How.REMOVED and not change.is_folder and change.path in plan.context
    ]
    if not removed:
        return
    if plan.is_of_safety_snapshot:
        template = ngettext(
            "*This removes context: {count:,} file added since.*",
            "*This removes context: {count:,} files added since.*",
            len(removed),
        )
    else:
        template = ngettext(
            "*This removes context: {count:,} file added since.* --keep-new keeps it.",
            "*This removes context: {count:,} files added since.* --keep-new keeps it.",
            len(removed),
        )
    yield style.highlight(template, style.warning).format(count=len(removed))


def _shortened_log_warnings(plan: RestorePlan) -> Iterator[str]:
    sizes = {
        change.path: (change.before.size, change.after.size)
        for change in plan.changes
        if change.before and change.after and change.after.size < change.before.size
    }
    template = style.highlight(
        _("*This shortens the log {path}* from {former_size} to {size}."), style.warning
    )
    for path in sorted(logs_among(plan.project, sizes)):
        former_size, new_size = sizes[path]
        shown = style.place(plan.files.disk(path)) if plan.in_home(path) else printable(path)
        yield template.format(path=shown, former_size=size(former_size), size=size(new_size))


def plan_question(plan: RestorePlan) -> str:
    count = len(worth_showing(plan.changes))
    template = ngettext(
        "Change {count:,} path in {root} ({tally})? It can be undone.",
        "Change {count:,} paths in {root} ({tally})? It can be undone.",
        count,
    )
    root = style.place(plan.project.root)
    return template.format(count=count, root=root, tally=tally(plan.changes, _PLAN_COUNTS))


def outcome_line(plan: RestorePlan, safety: Moment | None) -> str:
    if safety is None:
        if plan.left_alone:
            return _("Nothing to change.")
        return _("Nothing to change: it already matches.")
    if plan.is_of_safety_snapshot:
        template = _("*Undone.* Another `friendpack undo` redoes it.")
    elif safety.encrypted:
        template = _("*Restored.* `friendpack undo` takes it back, and needs your key for that.")
    else:
        template = _("*Restored.* `friendpack undo` takes it back.")
    return style.highlight(template, style.good)
