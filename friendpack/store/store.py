"""One project's folder in the store: its record, its lock, its moments and their side files."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from friendpack import atomic, jsonio
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.errors import FriendpackError
from friendpack.store.cards import Card, Cards
from friendpack.store.moment import (
    Checkpoint,
    Moment,
    Snapshot,
    snapshot_from_manifest,
    snapshot_from_name,
)
from friendpack.store.names import ARCHIVE_NAME, damaged_names
from friendpack.store.order import newest_first
from friendpack.store.pool import Pool
from friendpack.store.record import Record
from friendpack.system.disks import make_private

RECORD_NAME = "project.json"
LOCK_WAIT_SECONDS = 600


@dataclass(frozen=True)
class Store:
    """The folder need not exist. Whoever changes anything but a cache holds `locked`."""

    folder: Path

    @property
    def cards(self) -> Cards:
        return Cards(self.folder / "cards")

    @property
    def journal(self) -> Path:
        return self.folder / "journal.jsonl"

    @property
    def packs(self) -> Path:
        return self.folder / "packs"

    @property
    def pool(self) -> Pool:
        return Pool(self.folder / "checkpoints")

    def make(self) -> None:
        """Create the folder, and the store around it, for the owner's eyes only."""
        self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        make_private(self.folder)

    @contextmanager
    def locked(self, *, wait: float = LOCK_WAIT_SECONDS) -> Iterator[None]:
        """One writer per project. The system drops the lock when its process dies."""
        from filelock import FileLock, Timeout

        self.make()
        lock = FileLock(self.folder / ".lock", mode=0o600, is_singleton=True)
        try:
            lock.acquire(timeout=wait)
        except Timeout as error:
            message = "another friendpack is still working on this project"
            raise FriendpackError(message, "Wait for it to finish, then try again.") from error
        try:
            own = (self.folder, self.cards.folder, self.pool.folder)
            for folder in (*own, *map(Path, self.record().staging)):
                atomic.sweep(folder)
            yield
        finally:
            lock.release()

    @contextmanager
    def syncing(self) -> Iterator[None]:
        """One sync at a time, however long it takes. Saving goes on meanwhile."""
        from filelock import FileLock

        self.make()
        with FileLock(self.folder / ".sync-lock", mode=0o600):
            yield

    def record(self) -> Record:
        path = self.folder / RECORD_NAME
        try:
            return jsonio.loads(path.read_bytes(), Record)
        except (FileNotFoundError, NotADirectoryError):
            return Record()
        except ValueError as error:
            if self.has_moments():
                return Record()  # The id, the numbers and the level are in the moments too.
            hint = "It may have held the project's level. Delete it, and run `friendpack init`."
            raise FriendpackError(f"{path} is damaged", hint) from error

    def update(self, **changes: object) -> None:
        """Change these fields of the record."""
        before = self.record()
        if (record := replace(before, **changes)) != before:
            atomic.write(self.folder / RECORD_NAME, jsonio.dumps(record, indent=2))

    def project_id(self) -> str:
        """Empty until the first moment is saved."""
        return self.record().id or next(filter(None, (m.project_id for m in self.moments())), "")

    def has_moments(self) -> bool:
        return bool(self._archive_names() or self.pool.list_names())

    def moments(self) -> list[Moment]:
        """Snapshots and checkpoints alike, newest first."""
        return newest_first([*self._snapshots(), *self.pool.checkpoints()], self.record().numbers)

    def checkpoints(self) -> list[Checkpoint]:
        """Newest first."""
        return newest_first(self.pool.checkpoints(), self.record().numbers)

    def snapshots(self) -> list[Snapshot]:
        """Newest first."""
        return newest_first(self._snapshots(), self.record().numbers)

    def size(self) -> int:
        return sum(snapshot.size for snapshot in self._snapshots()) + self.pool.size()

    def holds(self, path: Path) -> bool:
        """Whether this is the path of one of the project's own moments."""
        return path.parent in (self.folder, self.pool.folder)

    def ref_to_type(self, moment: Moment) -> str:
        """The REF for a suggested command: the bare number, unless that means something else."""
        digits = str(moment.number)
        if moment.number is None or any(other.is_spelt(digits) for other in self.moments()):
            return moment.ref
        return digits

    def next_number(self, known: Iterable[Moment]) -> int:
        return max([self.record().last_number, *(moment.number or 0 for moment in known)]) + 1

    def save_facts(self, snapshot: Snapshot) -> None:
        self.cards.write(snapshot.name, Card.FACTS, replace(snapshot, archive=snapshot.name))

    def add_facts(self, snapshot: Snapshot, **facts: object) -> None:
        """Note on its card what has been learned of a snapshot, if the disk allows."""
        card = self.cards.read(snapshot.name, Card.FACTS, Snapshot) or snapshot
        with suppress(OSError):
            self.save_facts(replace(card, **facts))

    def delete(self, moments: Iterable[Moment]) -> None:
        # A number is never given out twice, even once its moment is gone.
        self.update(last_number=self.next_number(self.moments()) - 1)
        pooled = []
        for moment in moments:
            if isinstance(moment, Checkpoint):
                pooled.append(moment)
                continue
            os.unlink(moment.path)
            for path in self._side_files(moment.name):
                path.unlink(missing_ok=True)
        atomic.sync_folder(self.folder)
        if pooled or self.pool.has_strays:
            self.pool.delete(pooled)

    def set_aside(self, damaged: Moment, successor: str) -> None:
        """Rename a damaged snapshot, so that the whole one named `successor` takes its number."""
        numbers = self.record().numbers
        if damaged.name in numbers:
            self.update(numbers={**numbers, successor: numbers[damaged.name]})
        free = (name for name in damaged_names(damaged.name) if not (self.folder / name).exists())
        atomic.rename_new(damaged.path, self.folder / next(free))

    def reserve_numbers(self, arriving: Iterable[Moment]) -> None:
        """Give a new number to each snapshot from elsewhere whose own is taken."""
        arriving = sorted(arriving, key=lambda snapshot: snapshot.created)
        present = self.moments()
        taken = {moment.number: moment.name for moment in present}
        numbers = dict(self.record().numbers)
        free = self.next_number([*present, *arriving])
        for snapshot in arriving:
            number = snapshot.number
            if number is None or taken.get(number, snapshot.name) != snapshot.name:
                number, free = free, free + 1
            if snapshot.name not in taken.values():
                numbers[snapshot.name], taken[number] = number, snapshot.name
        self.update(numbers=numbers, last_number=free - 1)

    def take_over(self, other: "Store") -> None:
        """Move its files here one by one, so that running it again finishes an interrupted move."""
        arriving = other.snapshots()
        self.reserve_numbers(other.moments())
        self.pool.take_over(other.pool)
        self.cards.folder.mkdir(mode=0o700, exist_ok=True)
        for snapshot in arriving:
            path = self.folder / snapshot.name
            while path.exists() and not path.samefile(snapshot.path):
                path = self.folder / f"adopted-{path.name}"
            olds, news = other._side_files(snapshot.name), self._side_files(path.name)
            for old, new in zip([*olds, snapshot.path], [*news, path], strict=True):
                _move(old, new)
        # The journal and the like come too, unless the project already has its own.
        for old in other.folder.iterdir():
            if old.is_file() and old.name != RECORD_NAME and old.name[0] != ".":
                _move(old, self.folder / old.name)

    def _side_files(self, name: str) -> list[Path]:
        signature = self.folder / (name + SIGNATURE_SUFFIX)
        return [signature, *(self.cards.path(name, kind) for kind in Card)]

    def _snapshots(self) -> list[Snapshot]:
        found = []
        for name in self._archive_names():
            with suppress(FileNotFoundError):
                found.append(self._load(name))
        return found

    def _archive_names(self) -> list[str]:
        try:
            return sorted(filter(ARCHIVE_NAME.fullmatch, os.listdir(self.folder)))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def _load(self, name: str) -> Snapshot:
        """From its card or, if that is lost or stale, from the archive."""
        path = self.folder / name
        status = path.stat()
        card = self.cards.read(name, Card.FACTS, Snapshot)
        known = card or snapshot_from_name(path, status.st_size, status.st_mtime)
        known = replace(known, archive=str(path), size=status.st_size)
        if card and card.size == status.st_size:
            return known
        if known.encrypted:
            return replace(known, unreadable=card is not None)
        try:
            archive = known.open()
        except (FriendpackError, OSError):
            return replace(known, unreadable=True)
        if not archive.manifest:
            return replace(known, unreadable=archive.damage() is not None)
        rebuilt = snapshot_from_manifest(path, known.size, archive.manifest)
        with suppress(OSError):
            self.save_facts(rebuilt)
        return rebuilt

    def empty(self, but: Record | None) -> None:
        """Delete all that it holds. The record goes last, so that it can be done again."""
        self.delete(self.moments())
        for path in sorted(self.folder.iterdir(), key=lambda path: path.name == RECORD_NAME):
            if path.name != ".lock":
                atomic.discard(path)
        if left := [path.name for path in self.folder.iterdir() if path.name != ".lock"]:
            raise FriendpackError(
                f"cannot delete {self.folder / left[0]}", "Check its permissions."
            )
        if but:
            self.update(root=but.root, level=but.level)

    def remove_if_empty(self) -> None:
        """Windows cannot delete the lock while it is held, so this comes afterwards."""
        with suppress(OSError):
            if os.listdir(self.folder) == [".lock"]:
                (self.folder / ".lock").unlink()
            self.folder.rmdir()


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
