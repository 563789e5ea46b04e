"""The `undo` verb: take back one turn, or the last restore."""

from dataclasses import replace

from friendpack.agents.events import waiting_events
from friendpack.agents.problems import STOPPED, ProblemKind, problems_of
from friendpack.ask import Ask, Track, require_yes, untracked
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, with_ancestors
from friendpack.errors import FriendpackError, RefusedError
from friendpack.history.comparison import compare_with
from friendpack.history.refs import undo_snapshot
from friendpack.history.selection import Selection
from friendpack.history.turn_files import VersionFinder
from friendpack.history.turns import TurnChanges, TurnReader, find_turn
from friendpack.keep.restore.plan import RestorePlan, plan_restore
from friendpack.keep.restore.point import RestorePoint
from friendpack.keep.restore.undone import Undone
from friendpack.keep.restore.verbs import Restore, carry_out, with_root
from friendpack.keep.undo.reverse import reverse
from friendpack.keep.undo.target import clear_targets, stored, target_of
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.store.moment import Moment


def undo(
    project: Project,
    turn_id: str | None,
    ask: Ask[Restore],
    *,
    keys: Keys,
    dry_run: bool = False,
    track: Track = untracked,
) -> Restore:
    """With no turn, take back the last one that changed files or the last restore: the later."""
    is_interrupted = project.store.record().pending is not None
    if is_interrupted and turn_id:
        raise RefusedError(
            _("a restore was interrupted"),
            _("`friendpack restore` finishes it; `friendpack undo` reverses it."),
        )
    if not is_interrupted:
        _catch_up(project, is_needed=turn_id is None)
    reader, safety = TurnReader(project, keys), undo_snapshot(project)
    turn = None
    if turn_id:
        turn = reader.read(find_turn(project, turn_id), needs_key=True)
    elif not is_interrupted:
        turn = _last_turn(reader, later_than=safety)
    if turn:
        with with_root(project.root):
            return _undo_turn(reader, turn, ask, keys, dry_run, track)
    if safety is None:
        hint = _("`friendpack list` shows the snapshots that can be restored.")
        raise RefusedError(_("there is no turn or restore to undo"), hint)
    point = RestorePoint(safety, safety.open(keys))
    plan = plan_restore(project, point.archive, Selection())
    job = carry_out(Restore(point, plan, is_undo=True), ask, keys, dry_run, track)
    if not dry_run:
        clear_targets(project)
    return job


def _catch_up(project: Project, *, is_needed: bool) -> None:
    """Take the checkpoint that the hooks still owe, without which the last turn is not known."""
    head = project.store.turns.head()
    is_owed = bool(waiting_events(str(project.root)) or (head and head.spans))
    try:
        if is_owed and project.root.is_dir():
            _save(project)
    except FriendpackError as error:
        if is_needed:
            message = _("the last turn is not known, since it was not saved: {cause}")
            hint = _("Name a turn from `friendpack list`, or use `friendpack restore`.")
            raise RefusedError(message.format(cause=error.message), hint) from error
    kinds = [problem.kind for problem in problems_of(str(project.root))]
    if is_needed and ProblemKind.NO_TURNS in kinds:
        hint = _("Name a turn from `friendpack list`, or use `friendpack restore`.")
        raise RefusedError(_("the last turn could not be recorded"), hint)
    if is_needed and is_owed and not project.root.is_dir():
        message = _("{root} has been moved or deleted").format(root=project.root)
        raise RefusedError(message, _("`friendpack restore` brings it back."))


def _save(project: Project) -> None:
    from friendpack.keep.checkpoint.save import CheckpointRequest, save_checkpoint

    with project.store.locked():
        strict = replace(project, ignores_bad_patterns=False)
        save_checkpoint(strict, lambda warnings: False, CheckpointRequest())


def _last_turn(reader: TurnReader, later_than: Moment | None) -> TurnChanges | None:
    """Turns overlap, so the last to change files need not be the last to have begun."""
    turns, floor = reader.project.store.turns, (later_than.number if later_than else 0) or 0
    head = turns.head()
    oldest_running = min(head.recent.values(), default=0) if head else 0
    last = None
    for record in filter(None, map(turns.read, turns.numbers())):
        if record.machine:
            continue
        if record.number < oldest_running and (last or record.after < floor):
            break
        if record.steps and record.after > max(floor, last.turn.after if last else 0):
            turn = reader.read(record, needs_key=True)
            if turn.changed_files:
                last = turn
    return last


def _undo_turn(
    reader: TurnReader,
    turn: TurnChanges,
    ask: Ask[Restore],
    keys: Keys,
    dry_run: bool,
    track: Track,
) -> Restore:
    project = reader.project
    newest = next(iter(reader.whole_moments.values()), None)
    archive = newest.open(keys) if newest else None
    if not (archive and archive.manifest):
        message = _("no checkpoint of {turn} is left").format(turn=turn.turn.id)
        raise RefusedError(message, _("`friendpack list` shows what can be restored."))
    disk = compare_with(project, archive, Selection(), with_ancestors(turn.runs))
    reversal = reverse(turn, disk.now, disk.fences, VersionFinder(reader))
    target = target_of(project, turn.turn, reversal, disk.now, archive.manifest)
    plan = replace(plan_restore(project, target, Selection()), undoes=turn.turn.id)
    problems = [each for each in problems_of(str(project.root)) if each.kind in STOPPED]
    point = RestorePoint(target.path, target, problems=problems)
    job = Restore(point, plan, is_undo=True, undone=Undone(turn, reversal.conflicts))
    if dry_run or not plan.changes:
        return job
    require_yes(ask, job)
    with project.store.locked(), stored(project, target):
        _require_unchanged(plan, disk.now)
        return carry_out(job, lambda job: True, keys, dry_run, track)


def _require_unchanged(plan: RestorePlan, merged_from: dict[str, Entry]) -> None:
    """What was typed while the question stood is in no merge."""
    paths = [change.path for change in plan.changes if change.before and not change.is_folder]
    for item in plan.files.listing(paths):
        old = merged_from.get(item.path)
        if not (old and isinstance(item, Entry) and item.stamp == old.stamp):
            message = _("{path} has just changed, so nothing was undone").format(path=item.path)
            raise FriendpackError(message, _("Run the command again."))
