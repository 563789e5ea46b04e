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
from friendpack.project.home import home_root
from friendpack.project.model import Project
from friendpack.settings.read import Level, settings_file
from friendpack.store.known_copies import last_known
from friendpack.store.moment import Moment
from friendpack.store.record import Record


@dataclass(frozen=True)
class Deletion:
    """First the question, then the result."""

    project: Project
    moments: list[Moment]
    only_here: list[str]
    """The files of which a version would be in no moment that stays, and not on disk."""
    unread: list[Moment]
    """Those that could not be opened, so that this is not known of their files."""
    elsewhere: dict[str, list[Moment]]
    """By destination, those that had a whole copy there at the last sync."""
    everything: bool = False
    packs: int = 0


def prune_named(
    project: Project, refs: Sequence[str], ask: Ask[Deletion], *, keys: Keys, dry_run: bool = False
) -> Deletion:
    store, going = project.store, dict[str, Moment]()
    for ref in refs:
        if not ref.strip() or not isinstance(found := resolve(project, ref, keys), Moment):
            raise FriendpackError(
                f"`{ref}` is not in this project's store", "`friendpack list` shows what is."
            )
        going[found.name] = found
    pending = store.record().pending
    if pending and going.keys() & {Path(pending.archive).name, Path(pending.safety).name}:
        raise RefusedError(
            "an interrupted restore still needs it", "Run `friendpack restore` or `undo` first."
        )
    staying = [moment for moment in store.moments() if moment.name not in going]
    plan = _plan(project, list(going.values()), keys)
    if not dry_run:
        require_yes(ask, plan)
        with store.locked():
            if not {moment.name for moment in store.moments()}.issuperset(
                m.name for m in (*staying, *plan.moments)
            ):
                raise FriendpackError("the store changed since the plan was made", "Prune again.")
            History(project).delete(plan.moments)
    return plan


def forget(project: Project, ask: Ask[Deletion], *, keys: Keys, dry_run: bool = False) -> Deletion:
    """Delete the project's folder in the store, and what is cached of it. Never a working file."""
    store = project.store
    if not store.folder.is_dir():
        raise RefusedError(
            f"the store has nothing of {project.name}", "`friendpack list --all` shows what it has."
        )
    plan = _plan(project, store.moments(), keys)
    plan = replace(plan, everything=True, packs=len(list(store.packs.glob("*"))))
    if dry_run:
        return plan
    require_yes(ask, plan)
    # The boundary must not vanish along with the store's memory of it.
    is_strict = project.level in (Level.CONFIDENTIAL, Level.ISOLATED)
    is_only_remembered = project.root.is_dir() and not settings_file(project.root).exists()
    with store.locked():
        if {moment.name for moment in store.moments()} - {moment.name for moment in plan.moments}:
            raise FriendpackError("the store changed since the plan was made", "Prune again.")
        layouts = home_root(project).layouts.values()
        store.empty(
            Record(str(project.root), level=project.level)
            if is_strict and is_only_remembered
            else None
        )
    store.remove_if_empty()
    for layout in layouts:
        layout.forget()
    activity.forget(str(project.root))
    return plan


def _plan(project: Project, going: list[Moment], keys: Keys) -> Deletion:
    only_here, unread = last_copies(History(project, keys), {moment.name for moment in going})
    elsewhere = {}
    for copy in project.store.record().copies:
        cards = last_known(project.store, copy.destination)
        copied = [moment for moment in going if any(map(moment.is_copied_by, cards))]
        elsewhere[copy.destination] = copied
    return Deletion(project, going, only_here, unread, elsewhere)
