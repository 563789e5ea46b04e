"""Carry out a restore in place: stage, save what will change, then rename."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

from friendpack import atomic
from friendpack.agents import origins
from friendpack.change import Change, same_contents
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, Progress, Skip, ancestors, tree_order
from friendpack.errors import FriendpackError, explain
from friendpack.keep.restore.home import conversation_hashes
from friendpack.keep.restore.plan import RestorePlan
from friendpack.keep.restore.safety import safety_encryption, save_safety
from friendpack.keep.restore.staging import staged
from friendpack.keep.restore.write_files import NEW_FOLDER_MODE, Refusals
from friendpack.language import _
from friendpack.store.moment import Moment
from friendpack.store.record import Pending, Rewind, path_digest
from friendpack.system.disks import allow_removal

_MOST_REWINDS = 100


def apply_restore(
    plan: RestorePlan, keys: Keys | None = None, progress: Progress | None = None
) -> tuple[Moment | None, list[Skip]]:
    """Return the safety snapshot, or None if nothing had to change, and what the disk refused."""
    store = plan.project.store
    refusals = Refusals()
    with store.locked():
        _remember_agent_places(plan)
        if not plan.changes:
            _settle_folders(plan, {}, refusals)
            _clear_pending_if_done(plan)
            return None, refusals.skips
        encryption = safety_encryption(plan, keys or Keys())
        with staged(plan, refusals, progress) as places:
            safety = save_safety(plan, encryption)
            saved = {entry.path: entry for entry in safety.entries}
            for change in plan.changes:
                _check_before_replacing(plan, change, saved, has_begun=False)
            _record_pending(plan, safety.snapshot)
            try:
                _rename_into_place(plan, places, saved, refusals)
            except OSError as error:
                message = _("the restore stopped partway: {cause}")
                raise FriendpackError(
                    message.format(cause=explain(error).message),
                    _("`friendpack restore` finishes it; `friendpack undo` reverses it."),
                ) from error
        _settle_folders(plan, saved, refusals)
        store.update(pending=None, rewinds=_rewinds_after(plan, safety.snapshot))
    return safety.snapshot, refusals.skips


def _remember_agent_places(plan: RestorePlan) -> None:
    """Record the archive's other roots, and the agents' profiles that are written to."""
    home = plan.files.home
    manifest = plan.archive.manifest
    if not home or not manifest:
        return
    store = plan.project.store
    record = store.record()
    roots = dict.fromkeys([*record.agent_roots, *manifest.roots])
    store.update(
        agent_roots=tuple(root for root in roots if root != str(plan.project.root)),
        profiles=home.remembering(record.profiles, (change.path for change in plan.changes)),
    )


def _record_pending(plan: RestorePlan, safety: Moment) -> None:
    """Record what is needed to finish or undo the restore, in case it is interrupted."""
    store = plan.project.store
    brought = conversation_hashes(plan.changes)
    if plan.finishes:
        pending = plan.finishes
        brought = store.record().brought | brought
    else:
        overlay = str(plan.archive.overlay) if plan.archive.overlay else None
        pending = Pending(str(plan.archive.path), safety.name, plan.selection.digest, overlay)
    store.update(pending=pending, undo=pending.safety, brought=brought)


def _clear_pending_if_done(plan: RestorePlan) -> None:
    """Forget an interrupted restore, if this plan has finished or undone it."""
    pending = plan.project.store.record().pending
    if pending and (plan.finishes or pending.safety == plan.archive.path.name):
        plan.project.store.update(pending=None)


def _rewinds_after(plan: RestorePlan, safety: Moment) -> tuple[Rewind, ...]:
    """Add this restore to the rewinds, so that a log which it cut back is not taken for damaged."""
    rewinds = plan.project.store.record().rewinds
    paths = tuple(
        path_digest(change.path)
        for change in plan.changes
        if change.path in plan.context and not change.is_folder
    )
    if not paths or not plan.archive.manifest:
        return rewinds
    return (*rewinds[-_MOST_REWINDS:], Rewind(plan.archive.manifest.created, safety.created, paths))


def _check_before_replacing(
    plan: RestorePlan, change: Change, saved: Mapping[str, Entry], *, has_begun: bool
) -> bool:
    """Tell whether there is anything to replace. Raise if the safety snapshot does not hold it."""
    if change.before is None:
        return False  # What is new is created by calls that refuse to replace anything.
    on_disk = next(iter(plan.files.listing([change.path])), None)
    if on_disk is None:
        return False
    saved_entry = saved.get(change.path)
    if isinstance(on_disk, Entry) and saved_entry and same_contents(saved_entry, on_disk):
        return True
    if has_begun:
        hint = _(
            "Close the program that writes it. "
            "`friendpack restore` finishes it; `friendpack undo` reverses it."
        )
    else:
        hint = _("Close the program that writes it. Nothing was changed.")
    message = _("{path} changed during the restore, so the restore stopped")
    raise FriendpackError(message.format(path=change.path), hint)


def _rename_into_place(
    plan: RestorePlan, places: Mapping[str, str], saved: Mapping[str, Entry], refusals: Refusals
) -> None:
    _make_folders_writable(plan, saved)
    # What cannot be made does not cost what it would have replaced.
    changes = [change for change in plan.changes if not refusals.blocks(change.path)]
    # Removals come first: a database's stale WAL must never lie beside the restored database.
    for change in reversed(changes):
        _clear_the_way(plan, change, saved)
    for change in changes:
        if change.after is None or refusals.blocks(change.path):
            continue
        if change.after.kind is not Kind.DIR:
            _put_in_place(plan, change, places[change.path], saved, refusals)
        elif not plan.is_existing_folder(change.path):
            with refusals.making(change.path):
                os.mkdir(plan.files.disk(change.path), NEW_FOLDER_MODE)
    for parent in {os.path.dirname(plan.files.disk(change.path)) for change in changes}:
        if os.path.isdir(parent):
            atomic.sync_folder(parent)
    if any(plan.in_home(change.path) for change in changes):
        origins.forget()


def _make_folders_writable(plan: RestorePlan, saved: Mapping[str, Entry]) -> None:
    """Give the owner full access above each change. `_settle_folders` takes it away again."""
    parents = {folder for change in plan.changes for folder in ancestors(change.path)}
    for path in sorted(parents):
        folder = saved.get(path)
        if folder and folder.kind is Kind.DIR and _restricts_owner(folder):
            os.chmod(plan.files.disk(path), folder.mode | stat.S_IRWXU)


def _restricts_owner(folder: Entry) -> bool:
    return folder.mode & stat.S_IRWXU != stat.S_IRWXU


def _clear_the_way(plan: RestorePlan, change: Change, saved: Mapping[str, Entry]) -> None:
    """Remove what goes for good, and what changes between being a folder and being none."""
    if change.before is None:
        return
    is_folder = change.before.kind is Kind.DIR
    if change.after and is_folder == (change.after.kind is Kind.DIR):
        return
    if not _check_before_replacing(plan, change, saved, has_begun=True):
        return
    target = plan.files.disk(change.path)
    allow_removal(target)
    if is_folder:
        os.rmdir(target)
    else:
        os.unlink(target)


def _put_in_place(
    plan: RestorePlan,
    change: Change,
    staged_at: str,
    saved: Mapping[str, Entry],
    refusals: Refusals,
) -> None:
    """Give a staged file or link its real name."""
    target = plan.files.disk(change.path)
    if _check_before_replacing(plan, change, saved, has_begun=True):
        allow_removal(target)
        os.replace(staged_at, target)
        return
    with refusals.making(change.path):
        if plan.in_home(change.path):
            _make_parents(Path(target))
        atomic.rename_new(staged_at, target)


def _make_parents(path: Path) -> None:
    """Unlike `mkdir(parents=True)`, this gives every new folder the private mode."""
    for folder in reversed(path.parents):
        if not folder.is_dir():
            folder.mkdir(NEW_FOLDER_MODE)


def _settle_folders(plan: RestorePlan, saved: Mapping[str, Entry], refusals: Refusals) -> None:
    """Give the folders their final modes and times.

    This comes last, and goes deepest first, since a read-only folder takes no more changes.
    """
    for path in sorted(plan.folders.keys() | saved.keys(), key=tree_order, reverse=True):
        entry = plan.folders.get(path) or saved[path]
        if entry.kind is not Kind.DIR:
            continue
        folder = plan.files.disk(path)
        if not os.path.isdir(folder) or os.path.islink(folder):
            continue
        if path in plan.folders:
            refusals.set_time_and_mode(folder, entry)
        elif _restricts_owner(entry):
            os.chmod(folder, entry.mode)
