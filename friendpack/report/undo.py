"""What an undo of a turn leaves alone, and what a restore would discard of later turns."""

from collections.abc import Iterator

from friendpack.errors import FriendpackError
from friendpack.keep.restore.undone import Conflict, Discarded, Trouble, Undone
from friendpack.keep.restore.verbs import Restore
from friendpack.language import N_, _, ngettext
from friendpack.report import style
from friendpack.report.problems import stale_text
from friendpack.report.restore_plan import heading, outcome_line, plan_lines
from friendpack.report.snapshots import when
from friendpack.report.turns import turn_title
from friendpack.report.wording import first_paths
from friendpack.store.store import Store
from friendpack.system import shell
from friendpack.text import printable

_MOST_PATHS, _MOST_TURNS = 10, 8
_TROUBLES = {
    Trouble.COLLIDES: N_(
        "*Not undone:* {path}: later changes cannot be kept apart from the turn's"
    ),
    Trouble.CHANGED_SINCE: N_(
        "*Not undone:* {path}: it stays, since it has changed after the turn"
    ),
    Trouble.THINNED: N_("*Not undone:* {path}: the version that is needed has been thinned out"),
    Trouble.UNREADABLE: N_("*Not undone:* {path}: it cannot be read"),
}


def job_lines(job: Restore, *, whole: bool = False) -> Iterator[str]:
    """Give the whole plan of a restore or an undo."""
    if job.undone:
        yield style.bold(_("Undo {turn}").format(turn=turn_title(job.undone.turn)))
    elif job.plan.changes:
        yield heading(job)
    yield from plan_lines(job.plan, whole=whole)
    yield from undo_notes(job, job.undone) if job.undone else _discarded_lines(job.discarded)


def undo_notes(job: Restore, undone: Undone) -> Iterator[str]:
    """Say what the undo cannot take back, or cannot be sure of."""
    for problem in job.point.problems:
        yield style.as_warning(printable(stale_text(problem, undone.turn.turn.id)))
    changing = {change.path for change in job.plan.changes}
    if unsure := [printable(path) for path in undone.turn.unsure if path in changing]:
        template = _("*Unsure:* {paths} may hold someone else's work, which would be undone too.")
        yield style.highlight(template, style.warning).format(
            paths=first_paths(unsure, _MOST_PATHS)
        )
    for conflict in undone.conflicts:
        yield from _conflict_lines(conflict, job.plan.project.store)
    if undone.turn.turn.moved_git:
        yield _("The turn made commits or changed the branch. They stay; only the files go back.")


def _conflict_lines(conflict: Conflict, store: Store) -> Iterator[str]:
    template = style.highlight(_(_TROUBLES[conflict.trouble]), style.warning)
    yield template.format(path=printable(conflict.path))
    if conflict.older:
        path = f"./{conflict.path}" if conflict.path.startswith("-") else conflict.path
        command = shell.command_line(
            ["friendpack", "show", store.ref_to_type(conflict.older), path]
        )
        yield "  " + _("As it was before the turn: {command}").format(command=command)


def undo_outcome(job: Restore, undone: Undone) -> str:
    if job.safety and undone.conflicts:
        template = _("*Partly undone.* Another `friendpack undo` redoes it.")
        return style.highlight(template, style.warning)
    if job.safety:
        return style.highlight(_("*Undone.* Another `friendpack undo` redoes it."), style.good)
    if undone.conflicts and not undone.turn.is_undone:
        return _("Nothing was undone.")
    if undone.turn.turn.machine and undone.turn.changed_files and not undone.turn.is_undone:
        template = _(
            "Nothing to change: {turn} is another machine's, and its work is undone or not here."
        )
        return template.format(turn=undone.turn.turn.id)
    if undone.turn.changed_files:
        return _("Nothing to change: {turn} has been undone already.").format(
            turn=undone.turn.turn.id
        )
    return _("Nothing to change: {turn} changed no file.").format(turn=undone.turn.turn.id)


def _discarded_lines(discarded: Discarded) -> Iterator[str]:
    if discarded.work_here:
        if discarded.agreed:
            template = _(
                "*This discards work done here* since the two machines last agreed, "
                "at {time}: {paths}"
            )
        else:
            template = _("*This discards work done here,* which the other machine lacks: {paths}")
        yield style.highlight(template, style.warning).format(
            time=when(discarded.agreed) if discarded.agreed else "",
            paths=first_paths([printable(path) for path in discarded.work_here], _MOST_PATHS),
        )
    if count := len(discarded.turns):
        template = ngettext(
            "*This discards {count:,} later turn.* `friendpack undo TURN` takes back just one.",
            "*This discards {count:,} later turns.* `friendpack undo TURN` takes back just one.",
            count,
        )
        yield style.highlight(template, style.warning).format(count=count)
        yield from (f"  {turn_title(turn)}" for turn in discarded.turns[:_MOST_TURNS])
        if count > _MOST_TURNS:
            yield "  " + _("and {count:,} more").format(count=count - _MOST_TURNS)
    if discarded.hand_edits:
        paths = first_paths([printable(path) for path in discarded.hand_edits], _MOST_PATHS)
        template = _("*This discards hand edits,* or other changes that no turn made: {paths}")
        yield style.highlight(template, style.warning).format(paths=paths)
    if since := discarded.hand_edits_since:
        yield "  " + _("The first came once a later turn had begun: {turn}").format(
            turn=turn_title(since)
        )


def typed_undo_lines(job: Restore) -> Iterator[str]:
    """Say all that an undo did, for an agent to show its user."""
    yield from job_lines(job)
    yield undo_outcome(job, job.undone) if job.undone else outcome_line(job.plan, job.safety)


def typed_undo_failure(error: FriendpackError) -> list[str]:
    return [printable(f"friendpack: {error.message}"), printable(error.hint)]
