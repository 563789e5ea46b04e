"""Find the moments of a project that was renamed or moved, and bring them to its new root."""

import hashlib
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from friendpack import jsonio
from friendpack.context import AGENTS_FOLDER, CONTEXT_FOLDER
from friendpack.entry import Entry
from friendpack.errors import FriendpackError
from friendpack.settings.read import Table, combine, strictest, user_tables
from friendpack.sources.tree import Listing
from friendpack.store.places import all_stores, store_for
from friendpack.store.record import Record, RecordChanges
from friendpack.store.store import Store

_MOST_MARKS = 40


def signs_of(root: Path, entries: Iterable[Entry]) -> RecordChanges:
    """Return the fields of the record by which the root is known again."""
    return {"root": str(root), "inode": root.stat().st_ino, "marks": _marks(entries)}


def _marks(entries: Iterable[Entry]) -> tuple[str, ...]:
    """Hash the name and exact time of each thing at the top, which a move keeps.

    A time in whole seconds may come from a package or a template, and proves nothing.
    """
    marks = set()
    near_top = [entry for entry in entries if entry.path.count("/") < 2]
    for entry in near_top:
        is_at_top = "/" not in entry.path.removeprefix(f"{CONTEXT_FOLDER}/")
        if is_at_top and entry.mtime_ns % 10**9 != 0 and entry.path != AGENTS_FOLDER:
            marks.add(hashlib.sha256(jsonio.dumps([entry.path, entry.mtime_ns])).hexdigest()[:10])
    return tuple(sorted(marks)[:_MOST_MARKS])


def reattach(folders: Sequence[Path], user: Table) -> Path | None:
    """If one of these folders is clearly a root that has moved, give it its moments back.

    Returns where it was.
    """
    records = {}
    for store in all_stores(user):
        with suppress(FriendpackError, OSError):
            records[store] = store.record()
    gone = [
        store for store, record in records.items() if is_gone(record.root) and store.has_moments()
    ]
    if not gone:
        return None
    for folder in folders:
        marks = _marks_on_disk(folder)
        matches = [store for store in gone if _is_at(store, folder, marks)]
        if len(matches) != 1:
            continue
        if _store_of(folder, user).has_moments():
            return None
        _move_with_nested(matches[0], folder, records, user)
        return Path(records[matches[0]].root)
    return None


def _move_with_nested(
    moved: Store, folder: Path, records: dict[Store, Record], user: Table
) -> None:
    """Those nested in it go first, so that an interrupted move is taken up again."""
    former = Path(records[moved].root)
    others = [store for store in records if store != moved]
    for store in [*others, moved]:
        old_root = Path(records[store].root)
        if old_root.is_relative_to(former):
            new_root = folder / old_root.relative_to(former)
            if new_root.is_dir():
                move_store(store, _store_of(new_root, user), new_root)


def _store_of(root: Path, user: Table) -> Store:
    return store_for(root, combine(*user_tables(user, root)))


def is_gone(root: str) -> bool:
    """A root is recorded as a real path, so a link there now was left behind by a move."""
    return bool(root) and (not os.path.isdir(root) or os.path.realpath(root) != root)


def _marks_on_disk(folder: Path) -> set[str]:
    paths = [""]
    for inner in ("", f"{CONTEXT_FOLDER}/"):
        with suppress(OSError):
            paths += [inner + name for name in os.listdir(folder / inner)]
    entries = (item for item in Listing(folder, paths) if isinstance(item, Entry))
    return {mark for entry in entries for mark in _marks([entry])}


def _is_at(store: Store, folder: Path, marks_here: set[str]) -> bool:
    """An inode alone is no evidence, since a deleted folder's is soon given to another."""
    record = store.record()
    marks = _from_manifest(store) if record.marks is None else record.marks
    matching = len(marks_here.intersection(marks))
    has_same_inode = record.inode == folder.stat().st_ino
    if os.path.isdir(record.root):
        return os.path.samefile(record.root, folder) and (matching > 0 or has_same_inode)
    if matching and has_same_inode:
        return True
    # Without its parent, the root may just be on a disk that is not mounted.
    return matching >= max(2, len(marks) / 2) and os.path.isdir(os.path.dirname(record.root))


def _from_manifest(store: Store) -> tuple[str, ...]:
    """The first release recorded no marks."""
    marks: tuple[str, ...] = ()
    with suppress(FriendpackError, OSError):
        newest = next((moment for moment in store.moments() if not moment.safety), None)
        manifest = newest.open().manifest if newest and not newest.encrypted else None
        if manifest:
            marks = _marks([manifest.root, *manifest.entries])
        with store.locked(wait=1):
            store.update(marks=marks)
    return marks


def move_store(old: Store, new: Store, root: Path, *, wait: float = 5) -> None:
    """Give one store's moments and record to the project at `root`, whose store is `new`."""
    with old.locked(wait=wait):
        record = old.record()
    former = tuple(dict.fromkeys(filter(None, (record.root, *record.former_roots))))
    pending = record.pending
    if pending and old.folder in Path(pending.archive).parents:
        moved = new.folder / Path(pending.archive).relative_to(old.folder)
        pending = replace(pending, archive=str(moved), overlay=None)
    with suppress(OSError):
        if not new.folder.exists():
            os.rename(old.folder, new.folder)
    with new.locked(wait=wait):
        if not old.folder.exists():
            new.update(root=str(root), former_roots=former, pending=pending)
            return
        with old.locked(wait=wait):
            own = new.record()
            levels = [level for level in (record.level, own.level) if level]
            new.update(
                root=str(root),
                former_roots=former + own.former_roots,
                id=record.id or own.id,
                level=strictest(*levels) if levels else None,
                last_number=max(record.last_number, own.last_number),
                outputs=tuple({*record.outputs, *own.outputs}),
                rewinds=record.rewinds + own.rewinds,
                copies=own.copies + record.copies,
                agent_roots=own.agent_roots + record.agent_roots,
                profiles=record.profiles | own.profiles,
                agreed=own.agreed or record.agreed,
                undo=own.undo or record.undo,
                pending=own.pending or pending,
            )
            new.take_over(old)
            old.update(level=None, pending=None, undo=None)
