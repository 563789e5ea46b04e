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
    """The fields of the record by which the root is known again."""
    return {"root": str(root), "inode": root.stat().st_ino, "marks": _marks(entries)}


def _marks(entries: Iterable[Entry]) -> tuple[str, ...]:
    """A digest of the name and exact time of each thing at the top, which a move keeps.

    A time in whole seconds may come from a package or a template, and proves nothing.
    """
    marks = {
        hashlib.sha256(jsonio.dumps([entry.path, entry.mtime_ns])).hexdigest()[:10]
        for entry in entries
        if "/" not in entry.path.removeprefix(f"{CONTEXT_FOLDER}/")
        and entry.mtime_ns % 10**9
        and entry.path != AGENTS_FOLDER
    }
    return tuple(sorted(marks)[:_MOST_MARKS])


def reattach(folders: Sequence[Path], user: Table) -> Path | None:
    """If one of these folders is clearly a root that has moved, give it its moments back.

    Returns where it was.
    """
    records = {}
    for store in all_stores(user):
        with suppress(FriendpackError, OSError):
            records[store] = store.record()
    gone = [store for store, record in records.items() if _is_gone(record) and store.has_moments()]
    for folder in folders if gone else ():
        marks = _marks_on_disk(folder)
        if len(found := [store for store in gone if _is_at(store, folder, marks)]) == 1:
            former = Path(records[found[0]].root)
            if _store_of(folder, user).has_moments():
                return None
            # Those nested in it go first, so that an interrupted move is taken up again.
            for store in sorted(records, key=lambda store: store == found[0]):
                old = Path(records[store].root)
                if (
                    old.is_relative_to(former)
                    and (new := folder / old.relative_to(former)).is_dir()
                ):
                    move_store(store, _store_of(new, user), new)
            return former
    return None


def _store_of(root: Path, user: Table) -> Store:
    return store_for(root, combine(*user_tables(user, root)))


def _is_gone(record: Record) -> bool:
    return bool(record.root) and not os.path.isdir(record.root)


def _marks_on_disk(folder: Path) -> set[str]:
    paths = [""]
    for inner in ("", f"{CONTEXT_FOLDER}/"):
        with suppress(OSError):
            paths += [inner + name for name in os.listdir(folder / inner)]
    entries = (item for item in Listing(folder, paths) if isinstance(item, Entry))
    return {mark for entry in entries for mark in _marks([entry])}


def _is_at(store: Store, folder: Path, here: set[str]) -> bool:
    """An inode alone is no evidence, since a deleted folder's is soon given to another."""
    record = store.record()
    marks = _from_manifest(store) if record.marks is None else record.marks
    same = len(here.intersection(marks))
    if same and record.inode == folder.stat().st_ino:
        return True
    # Without its parent, the root may just be on a disk that is not mounted.
    return same >= max(2, len(marks) / 2) and os.path.isdir(os.path.dirname(record.root))


def _from_manifest(store: Store) -> tuple[str, ...]:
    """The first release recorded no marks."""
    marks: tuple[str, ...] = ()
    with suppress(FriendpackError, OSError):
        newest = next((moment for moment in store.moments() if not moment.safety), None)
        if newest and not newest.encrypted and (manifest := newest.open().manifest):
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
                undo=own.undo or record.undo,
                pending=own.pending or pending,
            )
            new.take_over(old)
            old.update(level=None, pending=None, undo=None)
