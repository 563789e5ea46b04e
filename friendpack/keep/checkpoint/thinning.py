"""One thinning: choose what goes, spare what is still needed, and retire the rest."""

from contextlib import suppress
from datetime import datetime, timedelta

from friendpack.crypto.keys import Keys
from friendpack.entry import Kind
from friendpack.errors import FriendpackError
from friendpack.health.needed import MomentChecker, still_needed
from friendpack.history.history import History
from friendpack.keep.checkpoint.retire import Retirement, clear_away
from friendpack.keep.checkpoint.staying import by_machine, staying
from friendpack.keep.checkpoint.work_trees import note_main_tree
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.project.stored import work_trees_of
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.remnant import keep_paths

# The remnants that one round leaves may be too large for the budget, and are weighed by the next.
_ROUNDS = 3
# Counted from a removed work tree's last checkpoint.
_LAST_ONLY_AFTER, _REMNANT_AFTER = timedelta(days=2), timedelta(days=14)


def thin_project(project: Project, now: datetime) -> None:
    store, budget = project.store, project.settings.checkpoint_budget_mb * 10**6
    if store.pool.has_strays:
        clear_away(store)
    checker = MomentChecker(project)
    for _ in range(_ROUNDS):
        moments = store.checkpoints_and_remnants()
        # Of one that has lost its card and is encrypted, nothing is known.
        going = {moment.name for moment in moments if moment.project_id}
        going -= staying(store.pool, moments, now, budget)
        whole = [moment for moment in moments if not moment.is_remnant]
        going -= still_needed(checker, whole, going, leaves_remnants=True).keys()
        if not going:
            return
        for series in by_machine(moments):
            Retirement(project, series).run(going)
        if store.pool.size() <= budget:
            return


def thin_removed_work_trees(project: Project, now: datetime) -> None:
    """Nothing is saved in them any more, so any other tree of their repository does it."""
    main = note_main_tree(project) or project.root
    for tree in work_trees_of(main):
        with suppress(FriendpackError, OSError):
            if tree.store != project.store and tree.is_removed_work_tree:
                _thin_removed(tree.project(), project_at(main), now)


def _thin_removed(tree: Project, main: Project, now: datetime) -> None:
    moments = tree.store.checkpoints_and_remnants()
    whole = [moment for moment in moments if not moment.is_remnant]
    if not whole or len(by_machine(moments)) > 1 or now - whole[0].created < _LAST_ONLY_AFTER:
        return
    last, *earlier = whole
    is_old = now - last.created >= _REMNANT_AFTER
    if earlier and last.check().is_whole:
        Retirement(tree, moments).run({moment.name for moment in earlier if moment.project_id})
    elif earlier:
        return
    if is_old and len(tree.store.checkpoints()) == 1:
        _keep_own_work(tree, last, main)


def _keep_own_work(tree: Project, last: Checkpoint, main: Project) -> None:
    """Reduce a work tree's last checkpoint to the files that the main tree's does not have."""
    newest = next(iter(main.store.checkpoints()), None)
    if newest is None or newest.encrypted or last.encrypted:
        return
    in_main = {(e.path, e.sha256, e.target) for e in History(main).entries_of(newest)}
    own = [
        entry.path
        for entry in History(tree).entries_of(last)
        if entry.kind is not Kind.DIR and entry.path != ".git"
        if (entry.path, entry.sha256, entry.target) not in in_main
    ]
    if not newest.check().is_whole:
        return
    if own:
        keep_paths(tree.store, last, own, Keys())
        clear_away(tree.store)
    else:
        with tree.store.locked():
            History(tree).delete([last])
