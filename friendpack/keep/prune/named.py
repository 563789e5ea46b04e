"""Deleting on purpose: the moments that the user names, or all that the store has of a project."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from friendpack.agents import activity
from friendpack.ask import Ask, require_yes
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, in_git_folder, open_file
from friendpack.errors import DamagedError, FriendpackError, RefusedError
from friendpack.keep.refs import resolve
from friendpack.keep.sync.copies import is_same, last_known
from friendpack.project.files import project_files
from friendpack.project.home import home_root
from friendpack.project.model import Project
from friendpack.settings.read import Level, settings_file
from friendpack.store.integrity import inspect
from friendpack.store.moment import Moment
from friendpack.store.record import Record
from friendpack.streams.compression import Slice
from friendpack.streams.hashing import hash_of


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
    plan = _plan(project, list(going.values()), staying, keys)
    if not dry_run:
        require_yes(ask, plan)
        with store.locked():
            if not {moment.name for moment in store.moments()}.issuperset(
                m.name for m in (*staying, *plan.moments)
            ):
                raise FriendpackError("the store changed since the plan was made", "Prune again.")
            store.delete(plan.moments)
    return plan


def forget(project: Project, ask: Ask[Deletion], *, keys: Keys, dry_run: bool = False) -> Deletion:
    """Delete the project's folder in the store, and what is cached of it. Never a working file."""
    store = project.store
    if not store.folder.is_dir():
        raise RefusedError(
            f"the store has nothing of {project.name}", "`friendpack list --all` shows what it has."
        )
    plan = _plan(project, store.moments(), [], keys)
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


def _plan(project: Project, going: list[Moment], staying: list[Moment], keys: Keys) -> Deletion:
    versions: dict[str | None, Entry] = {}
    unread = []
    for moment in going:
        try:
            versions |= _files(moment, keys)
        except FriendpackError:
            unread.append(moment)
    # Other versions of a growing log are the start of its longest.
    for entry in list(versions.values()):
        versions.pop(entry.extends or "", None)
    _drop_present(project, versions)
    for moment in staying:
        if not versions:
            break
        with suppress(FriendpackError):
            held = {
                d for entry in _files(moment, keys).values() for d in (entry.sha256, entry.extends)
            }
            if held & versions.keys() and inspect(project.store, moment, keys).is_whole:
                versions = {
                    digest: entry for digest, entry in versions.items() if digest not in held
                }
    elsewhere = {}
    for copy in project.store.record().copies:
        cards = last_known(project.store, copy.destination)
        elsewhere[copy.destination] = [m for m in going if any(is_same(m, card) for card in cards)]
    return Deletion(
        project, going, sorted({entry.path for entry in versions.values()}), unread, elsewhere
    )


def _files(moment: Moment, keys: Keys) -> dict[str | None, Entry]:
    entries = moment.open(keys).entries.values()
    return {
        e.sha256: e for e in entries if e.kind is Kind.FILE and e.size and not in_git_folder(e.path)
    }


def _drop_present(project: Project, versions: dict[str | None, Entry]) -> None:
    """Those that a working file still is, or starts with."""
    files = project_files(project)
    for digest, entry in list(versions.items()):
        with suppress(OSError, DamagedError), open_file(files.disk(entry.path)) as file:
            if (
                file.seek(0, os.SEEK_END) >= entry.size
                and hash_of(Slice(file, 0, entry.size)).sha256 == digest
            ):
                del versions[digest]
