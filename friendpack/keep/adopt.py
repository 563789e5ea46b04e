"""Every project in the store, and reattaching the snapshots of one that has moved."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from friendpack import atomic, text
from friendpack.errors import FriendpackError, RefusedError
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.settings import read
from friendpack.store import snapshots as history
from friendpack.store.record import (
    CARDS,
    RECORD_NAME,
    locked,
    read_record,
    slug,
    store_folder,
    store_home,
    update_record,
)
from friendpack.store.snapshots import Snapshot

_SAME_FILES = 4


@dataclass(frozen=True)
class Stored:
    """A project as the store knows it."""

    store: Path
    root: Path | None
    snapshots: list[Snapshot]

    @property
    def name(self) -> str:
        return self.root.name if self.root else self.store.name.rpartition("-")[0]

    @property
    def is_gone(self) -> bool:
        return self.root is None or not self.root.is_dir()

    def project(self) -> Project:
        """Its settings are today's, as far as they can still be read."""
        root = self.root or self.store / self.name
        with suppress(FriendpackError):
            return replace(project_at(root), store=self.store)
        level = self.snapshots[0].level or read.Level.PRIVATE
        return Project(root, level, "its last snapshot", read.Settings(), self.store)


def stored_projects(*, gone: bool = False) -> list[Stored]:
    """Those with snapshots, the most recently saved first. `gone` asks for the moved ones alone."""
    user = read.read_user()
    general = read.user_tables(user, Path())[0]
    tables: list[read.Table] = [{}, *user.get("projects", {}).values()]
    found = []
    for home in {store_home(read.combine(general, own)) for own in tables}:
        for store in home.iterdir() if home.is_dir() else ():
            with suppress(FriendpackError, OSError):
                root = read_record(store).root
                if not (gone and os.path.isdir(root)) and (snapshots := history.snapshots(store)):
                    found.append(Stored(store, Path(root) if root else None, snapshots))
    return sorted(found, key=lambda one: one.snapshots[0].created, reverse=True)


def adoption_hint(project: Project, *, sure: bool = False) -> str | None:
    """Point to a project that is gone from its place and may be this one.

    With `sure`, a like name is not enough: some of its files must be here.
    """
    gone = [one for one in stored_projects(gone=True) if one.store != project.store]
    likeness = [_likeness(project, one) for one in gone]
    if max(likeness, default=0) < (_SAME_FILES if sure else 1):
        return None
    likely = gone[likeness.index(max(likeness))]
    import shlex

    old = str(likely.root or likely.store)
    return (
        f"{old} has {text.count(len(likely.snapshots), 'snapshot')} and is no longer there. "
        f"If it moved here: `friendpack init --adopt {shlex.quote(old)}`"
    )


def _likeness(project: Project, stored: Stored) -> int:
    """Moving a folder keeps its name, renaming it keeps its parent, and both keep mtimes."""
    same_files = 0
    with suppress(FriendpackError, OSError):
        if not stored.snapshots[0].encrypted:
            for entry in list(stored.snapshots[0].open().entries.values())[:200]:
                with suppress(OSError):
                    same_files += os.lstat(project.root / entry.path).st_mtime_ns == entry.mtime_ns
    same_name = slug(stored.name, 60) == slug(project.root.name, 60)
    return (
        _SAME_FILES * bool(same_files)
        + 2 * same_name
        + bool(text.nearest(stored.name, [project.name]))
    )


def find_stored(project: Project, old: Path) -> Stored:
    """By its former root, or by its folder in the store."""
    place = Path(os.path.realpath(old.expanduser()))
    stores = (place, store_folder(place, project.settings))
    for stored in stored_projects():
        if (stored.root == place or stored.store in stores) and stored.store != project.store:
            return stored
    hint = "`friendpack list --all` shows every project in the store."
    raise RefusedError(f"the store has no snapshots of another project at {place}", hint)


def adopt(project: Project, stored: Stored) -> None:
    """Move the snapshots one by one, so that running it again finishes an interrupted move."""
    with locked(project.store), locked(stored.store):
        old, own = read_record(stored.store), read_record(project.store)
        levels = [level for level in (old.level, own.level) if level]
        update_record(
            project.store,
            root=str(project.root),
            id=old.id or own.id,
            level=read.strictest(*levels) if levels else None,
            last_number=max(old.last_number, own.last_number),
            outputs=tuple({*old.outputs, *own.outputs}),
            rewinds=old.rewinds + own.rewinds,
            copies=own.copies + old.copies,
            undo=own.undo or old.undo,
            pending=own.pending or old.pending,
        )
        reserve_numbers(project.store, stored.snapshots)
        (project.store / CARDS).mkdir(mode=0o700, exist_ok=True)
        for snapshot in stored.snapshots:
            home = _free_name(project.store, snapshot.path)
            for companion, new in zip(*map(history.companions, (snapshot.path, home)), strict=True):
                _move(companion, new)
            _move(snapshot.path, home)
        # The journal and the like come too, unless the project already has its own.
        for other in stored.store.iterdir():
            if other.is_file() and other.name != RECORD_NAME and other.name[0] != ".":
                _move(other, project.store / other.name)
        update_record(stored.store, level=None, pending=None, undo=None)


def reserve_numbers(store: Path, arriving: Iterable[Snapshot]) -> None:
    """Give a new number to each arriving snapshot whose own is taken. The caller holds the lock."""
    arriving = sorted(arriving, key=lambda one: one.created)
    present = history.snapshots(store)
    taken = {one.number: one.name for one in present}
    numbers = dict(read_record(store).numbers)
    free = history.next_number(store, [*present, *arriving])
    for one in arriving:
        number = one.number
        if number is None or taken.get(number, one.name) != one.name:
            number, free = free, free + 1
        if one.name not in taken.values():
            numbers[one.name], taken[number] = number, one.name
    update_record(store, numbers=numbers, last_number=free - 1)


def _free_name(store: Path, archive: Path) -> Path:
    path = store / archive.name
    while path.exists() and not path.samefile(archive):
        path = store / f"adopted-{path.name}"
    return path


def _move(source: Path, path: Path) -> None:
    if not source.exists() or (path.exists() and not path.samefile(source)):
        return
    if source.stat().st_dev != path.parent.stat().st_dev:
        import shutil

        with source.open("rb") as old, atomic.writing(path) as new:
            shutil.copyfileobj(old, new)
    elif not path.exists():
        os.rename(source, path)
    source.unlink(missing_ok=True)
