"""Carry out a restore in place: stage, save what will change, then rename."""

import os
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from friendpack import atomic
from friendpack.agents import origins
from friendpack.archive.manifest import Scope
from friendpack.change import Change, same_contents
from friendpack.crypto.age import WrongKeyError
from friendpack.crypto.keys import EncryptTo, Keys, NoKeyError
from friendpack.entry import Entry, Kind, Progress, Skip, ancestors, tree_order, with_ancestors
from friendpack.errors import FriendpackError, explain
from friendpack.keep.restore.home import brought_by
from friendpack.keep.restore.plan import RestorePlan
from friendpack.keep.restore.write_files import NEW_FOLDER_MODE, Refusals, stage
from friendpack.keep.snapshot.plan import SnapshotPlan, require_may_keep
from friendpack.keep.snapshot.save import Saved, save
from friendpack.project.find import level_with_nested
from friendpack.store.moment import SAFETY_LABEL, Moment
from friendpack.store.record import Pending, Rewind, path_digest
from friendpack.system.disks import allow_removal, openable

RESUME_HINT = "`friendpack restore` finishes it; `friendpack undo` reverses it."

_MOST_REWINDS = 100


def apply_restore(
    plan: RestorePlan, keys: Keys | None = None, progress: Progress | None = None
) -> tuple[Moment | None, list[Skip]]:
    """Give the safety snapshot, or None if nothing had to change, and what the disk refused."""
    store, refusals = plan.project.store, Refusals()
    with store.locked():
        if plan.files.home and (manifest := plan.archive.manifest):
            roots = dict.fromkeys([*store.record().agent_roots, *manifest.roots])
            store.update(
                agent_roots=tuple(root for root in roots if root != str(plan.project.root)),
                profiles=plan.files.home.remembering(
                    store.record().profiles, (change.path for change in plan.changes)
                ),
            )
        if not plan.changes:
            _settle_folders(plan, {}, refusals)
            _close_if_done(plan)
            return None, refusals.skips
        lock = _safety_lock(plan, keys or Keys())
        with _staged(plan, refusals, progress) as places:
            safety = _save_safety(plan, lock)
            saved = {entry.path: entry for entry in safety.entries}
            for change in plan.changes:
                _require_saved(plan, change, saved, "Nothing was changed.")
            undo = plan.finishes.safety if plan.finishes else safety.snapshot.name
            overlay = str(plan.archive.overlay) if plan.archive.overlay else None
            pending = plan.finishes or Pending(
                str(plan.archive.path), undo, plan.selection.digest, overlay
            )
            brought = (store.record().brought if plan.finishes else {}) | brought_by(plan.changes)
            store.update(pending=pending, undo=undo, brought=brought)
            try:
                _rename_into_place(plan, places, saved, refusals)
            except OSError as error:
                message = f"the restore stopped partway: {explain(error).message}"
                raise FriendpackError(message, RESUME_HINT) from error
        _settle_folders(plan, saved, refusals)
        store.update(pending=None, rewinds=_rewinds(plan, safety.snapshot))
    return safety.snapshot, refusals.skips


def _rewinds(plan: RestorePlan, safety: Moment) -> tuple[Rewind, ...]:
    """Noted so that a log which a restore cut back is not taken for a damaged one."""
    rewinds = plan.project.store.record().rewinds
    paths = tuple(
        path_digest(one.path)
        for one in plan.changes
        if one.path in plan.context and not one.is_folder
    )
    if not paths or not plan.archive.manifest:
        return rewinds
    return (*rewinds[-_MOST_REWINDS:], Rewind(plan.archive.manifest.created, safety.created, paths))


def _close_if_done(plan: RestorePlan) -> None:
    pending = plan.project.store.record().pending
    if pending and (plan.finishes or pending.safety == plan.archive.path.name):
        plan.project.store.update(pending=None)


def _safety_lock(plan: RestorePlan, keys: Keys) -> EncryptTo | None:
    """What the user keeps encrypted does not get into the store as plaintext by this door.

    Unless the settings choose the recipients, the lock is one that these keys have just opened:
    a safety snapshot that its owner cannot open would be no safety.
    """
    project, model = plan.project, plan.archive
    if chosen := project.encryption():
        return chosen
    if not model.encrypted:
        newest = next((one for one in project.store.moments() if not one.safety), None)
        if newest is None or not newest.encrypted:
            return None
        try:
            model = newest.open(keys)
        except NoKeyError as error:
            if isinstance(error, WrongKeyError) and newest.recipients:
                return keys.lock()
            message = f"{newest.shown_ref} is encrypted, so the safety snapshot must be too"
            raise NoKeyError(message, error.hint) from error
    recipients = model.manifest.recipients if model.manifest else ()
    return EncryptTo(recipients) if recipients else keys.lock()


@contextmanager
def _staged(
    plan: RestorePlan, refusals: Refusals, progress: Progress | None
) -> Iterator[dict[str, str]]:
    """A rename cannot cross file systems, so each one in the project gets a staging folder."""
    root, disk = str(plan.project.root), plan.files.disk
    homes = {os.stat(root).st_dev: root}
    home_of: dict[str, str] = {}
    paths = [one.path for one in plan.changes if one.after and one.after.kind is not Kind.DIR]
    outside = {path.rpartition("/")[0]: Path(disk(path)) for path in paths if plan.in_home(path)}
    for parent in sorted({path.rpartition("/")[0] for path in paths}, key=tree_order):
        folder = disk(parent)
        if parent in outside:
            folder = str(next(up for up in outside[parent].parents if up.is_dir()))
        elif not _is_real_folder(plan, parent):
            above = (one for one in ancestors(parent) if _is_real_folder(plan, one))
            folder = disk(next(above, ""))
            if (other := plan.files.root_of(parent)).name and folder == root:
                folder = os.path.dirname(other.place)  # That root has to be made again.
        home_of[parent] = homes.setdefault(os.stat(folder).st_dev, folder)
    plan.project.store.update(root=root, staging=tuple(homes.values()))
    with ExitStack() as stack:
        staging = {
            home: stack.enter_context(atomic.temporary(home)) for home in set(home_of.values())
        }
        for made in staging.values():
            made.mkdir(NEW_FOLDER_MODE)
        places = {
            path: openable(f"{staging[home_of[path.rpartition('/')[0]]]}/{number}")
            for number, path in enumerate(paths)
        }
        stage(plan.archive, places, list(staging), refusals, progress)
        yield places


def _is_real_folder(plan: RestorePlan, path: str) -> bool:
    entry = plan.existing.get(path)
    return not path or bool(entry and entry.kind is Kind.DIR)


def _save_safety(plan: RestorePlan, lock: EncryptTo | None) -> Saved:
    project = plan.project
    touched = with_ancestors([*(change.path for change in plan.changes), *plan.folders])
    paths = sorted(touched, key=tree_order)
    present = {one.path for one in plan.changes if one.before} | plan.existing.keys()
    level = level_with_nested(project, plan.existing)
    require_may_keep(project, level, project.store.folder, encrypted=lock is not None)
    return save(
        SnapshotPlan(
            files=plan.files,
            items=list(plan.files.listing(path for path in paths if path in present)),
            context=plan.context,
            level=level,
            scope=Scope.PATHS,
            paths=tuple(paths),
            label=SAFETY_LABEL,
            before_restoring=plan.archive.path.name,
            lock=lock,
        )
    )


def _require_saved(plan: RestorePlan, change: Change, saved: dict[str, Entry], hint: str) -> bool:
    """Whether anything is at the path. Raises if it is not what the safety snapshot holds."""
    if change.before is None:
        return False  # What is new is created by calls that refuse to replace anything.
    now = next(iter(plan.files.listing([change.path])), None)
    if now is None:
        return False
    held = saved.get(change.path)
    if isinstance(now, Skip) or held is None or not same_contents(held, now):
        raise FriendpackError(
            f"{change.path} changed during the restore, so the restore stopped",
            f"Close the program that writes it. {hint}",
        )
    return True


def _rename_into_place(
    plan: RestorePlan, places: dict[str, str], saved: dict[str, Entry], refusals: Refusals
) -> None:
    disk = plan.files.disk
    for folder in sorted({up for one in plan.changes for up in ancestors(one.path)}):
        held = saved.get(folder)
        if held and held.kind is Kind.DIR and ~held.mode & stat.S_IRWXU:
            os.chmod(disk(folder), held.mode | stat.S_IRWXU)
    # What cannot be made does not cost what it would have replaced.
    changes = [change for change in plan.changes if not refusals.blocks(change.path)]
    # Removals come first: a database's stale WAL must never lie beside the restored database.
    for change in reversed(changes):
        old, new = change.before, change.after
        in_the_way = old and (new is None or (old.kind is Kind.DIR) != (new.kind is Kind.DIR))
        if old and in_the_way and _require_saved(plan, change, saved, RESUME_HINT):
            allow_removal(disk(change.path))
            (os.rmdir if old.kind is Kind.DIR else os.unlink)(disk(change.path))
    for change in changes:
        path = change.path
        if change.after is None or refusals.blocks(path):
            continue
        if change.after.kind is Kind.DIR:
            if not _is_real_folder(plan, path):
                with refusals.making(path):
                    os.mkdir(disk(path), NEW_FOLDER_MODE)
        elif _require_saved(plan, change, saved, RESUME_HINT):
            allow_removal(disk(path))
            os.replace(places[path], disk(path))
        else:
            with refusals.making(path):
                for above in reversed(Path(disk(path)).parents) if plan.in_home(path) else ():
                    if not above.is_dir():
                        above.mkdir(NEW_FOLDER_MODE)
                atomic.rename_new(places[path], disk(path))
    for parent in {os.path.dirname(disk(change.path)) for change in changes}:
        if os.path.isdir(parent):
            atomic.sync_folder(parent)
    if any(plan.in_home(change.path) for change in changes):
        origins.forget()


def _settle_folders(plan: RestorePlan, saved: dict[str, Entry], refusals: Refusals) -> None:
    """Last, and deepest first, since a read-only folder takes no more changes."""
    disk = plan.files.disk
    for path in sorted(plan.folders.keys() | saved.keys(), key=tree_order, reverse=True):
        entry = plan.folders.get(path) or saved[path]
        if entry.kind is Kind.DIR and os.path.isdir(disk(path)) and not os.path.islink(disk(path)):
            if path in plan.folders:
                refusals.settle(disk(path), entry)
            elif ~entry.mode & stat.S_IRWXU:
                os.chmod(disk(path), entry.mode)
