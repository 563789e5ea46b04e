"""Deleting on purpose: the moments that the user names, or all that the store has of a project."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from friendpack.agents import activity
from friendpack.ask import Ask, require_yes
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError, RefusedError
from friendpack.history.history import History
from friendpack.history.last_copies import last_copies
from friendpack.history.refs import resolve
from friendpack.language import _
from friendpack.project.home import home_root
from friendpack.project.model import Project
from friendpack.project.stored import work_trees_of
from friendpack.settings.read import Level, settings_file
from friendpack.store.known_copies import last_known
from friendpack.store.moment import Moment
from friendpack.store.record import Record


@dataclass(frozen=True)
class Deletion:
    """What is to be deleted. The same plan is asked about, and then returned as the result."""

    project: Project
    moments: list[Moment]
    only_here: list[str]
    """The files of which a version would be in no moment that stays, and not on disk."""
    unread: list[Moment]
    """The moments that could not be opened, whose files are missing from `only_here`."""
    elsewhere: dict[str, list[Moment]]
    """By destination, the moments that had a whole copy there at the last sync."""
    everything: bool = False
    packs: int = 0
    work_trees: Sequence["Deletion"] = ()
    """With `everything`, the project's work trees that are gone, which are forgotten with it."""
    staying_work_trees: Sequence[Path] = ()


def prune_named(
    project: Project, refs: Sequence[str], ask: Ask[Deletion], *, keys: Keys, dry_run: bool = False
) -> Deletion:
    """Delete the moments that the REFs name, whether or not they are labelled."""
    store = project.store
    going = _named_moments(project, refs, keys)
    pending = store.record().pending
    if pending and going.keys() & {Path(pending.archive).name, Path(pending.safety).name}:
        raise RefusedError(
            _("an interrupted restore still needs it"),
            _("Run `friendpack restore` or `undo` first."),
        )
    # The plan counts on the moments that stay, as well as on those that go.
    planned_with = _names(store.moments()) | going.keys()
    plan = _plan(project, list(going.values()), keys)
    if dry_run:
        return plan
    require_yes(ask, plan)
    with store.locked():
        if not planned_with.issubset(_names(store.moments())):
            raise _store_changed()
        History(project).delete(plan.moments)
    return plan


def forget(project: Project, ask: Ask[Deletion], *, keys: Keys, dry_run: bool = False) -> Deletion:
    """Delete the project's folder in the store, and what is cached of it. Never a working file."""
    work_trees = work_trees_of(project.root)
    if not (project.store.folder.is_dir() or any(tree.is_gone for tree in work_trees)):
        raise RefusedError(
            _("the store has nothing of {name}").format(name=project.name),
            _("`friendpack list --all` shows what it has."),
        )
    plan = replace(
        _plan_everything(project, keys),
        work_trees=[_plan_everything(tree.project(), keys) for tree in work_trees if tree.is_gone],
        staying_work_trees=[tree.root for tree in work_trees if tree.root and not tree.is_gone],
    )
    if dry_run:
        return plan
    require_yes(ask, plan)
    # The project goes last, so that running this again finishes it.
    for deletion in (*plan.work_trees, plan):
        _empty_store(deletion)
    return plan


def _plan_everything(project: Project, keys: Keys) -> Deletion:
    plan = _plan(project, project.store.moments(), keys)
    return replace(plan, everything=True, packs=len(list(project.store.packs.glob("*"))))


def _empty_store(plan: Deletion) -> None:
    project, store = plan.project, plan.project.store
    record_to_keep = _record_of_level(project)
    with store.locked():
        if not _names(store.moments()).issubset(_names(plan.moments)):
            raise _store_changed()
        layouts = home_root(project).layouts.values()
        store.empty(record_to_keep)
    store.remove_if_empty()
    for layout in layouts:
        layout.forget()
    activity.forget(str(project.root))


def _named_moments(project: Project, refs: Sequence[str], keys: Keys) -> dict[str, Moment]:
    """Resolve each REF to a moment of this store. Two REFs of one moment give it once."""
    moments = {}
    for ref in refs:
        moment = resolve(project, ref, keys) if ref.strip() else None
        if not isinstance(moment, Moment):
            raise FriendpackError(
                _("`{ref}` is not in this project's store").format(ref=ref),
                _("`friendpack list` shows what is."),
            )
        moments[moment.name] = moment
    return moments


def _record_of_level(project: Project) -> Record | None:
    """Return a record of the level alone, if it is strict and only the store remembers it.

    The boundary must not vanish along with the store's memory of it.
    """
    is_strict = project.level in (Level.CONFIDENTIAL, Level.ISOLATED)
    is_only_remembered = project.root.is_dir() and not settings_file(project.root).exists()
    if is_strict and is_only_remembered:
        return Record(str(project.root), level=project.level)
    return None


def _plan(project: Project, going: list[Moment], keys: Keys) -> Deletion:
    only_here, unread = last_copies(History(project, keys), _names(going))
    elsewhere = {}
    for copy in project.store.record().copies:
        cards = last_known(project.store, copy.destination)
        copied = [moment for moment in going if any(map(moment.is_copied_by, cards))]
        elsewhere[copy.destination] = copied
    return Deletion(project, going, only_here, unread, elsewhere)


def _names(moments: Sequence[Moment]) -> set[str]:
    return {moment.name for moment in moments}


def _store_changed() -> FriendpackError:
    return FriendpackError(_("the store changed since the plan was made"), _("Prune again."))
