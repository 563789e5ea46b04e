"""One project's folder in the store: its record, its lock, its moments and their side files."""

import hashlib
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.manifest import Loss, Scope
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.entry import Progress
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.store.cards import CARDS_FOLDER, Card, Cards
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.gone import Fate, Gone
from friendpack.store.moment import Moment
from friendpack.store.names import ARCHIVE_NAME, damaged_names
from friendpack.store.order import newest_first
from friendpack.store.pool import Pool, unless_disk_is_full
from friendpack.store.record import Record, RecordChanges, decode_record, encode_record
from friendpack.store.snapshot import Snapshot, load_snapshot
from friendpack.store.turns import Turns
from friendpack.system.disks import make_private
from friendpack.system.state import digest_secret

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys
    from friendpack.store.patching import PatchesFor
    from friendpack.store.rewrite import Change, NewSnapshot, Retell, Rewritten
    from friendpack.store.sections import SectionReader

RECORD_NAME = "project.json"
LOCK_WAIT_SECONDS = 600


@dataclass(frozen=True)
class Store:
    """The folder need not exist. Whoever changes anything but a cache holds `locked`."""

    folder: Path

    @property
    def cards(self) -> Cards:
        return Cards(self.folder / CARDS_FOLDER)

    @property
    def journal(self) -> Path:
        return self.folder / "journal.jsonl"

    @property
    def index(self) -> Path:
        """The cache that history/ keeps."""
        return self.folder / ".history"

    @property
    def packs(self) -> Path:
        return self.folder / "packs"

    @property
    def pool(self) -> Pool:
        return Pool(self.folder / "checkpoints")

    @property
    def turns(self) -> Turns:
        return Turns(self.pool.folder / "turns")

    @property
    def gone(self) -> Gone:
        return Gone(self.folder / "gone.txt")

    def machine(self) -> str:
        """Tells this store from those of the same project on other machines."""
        return self._machine_at(self.record().root)

    def machines(self) -> set[str]:
        """With what `machine` was before each move of the project."""
        record = self.record()
        return set(map(self._machine_at, (record.root, *record.former_roots)))

    def _machine_at(self, root: str) -> str:
        """The host's name will not do: on macOS it changes with the network."""
        place = os.fsencode(f"{self.folder.parent}\0{root}")
        return hashlib.sha256(digest_secret() + place).hexdigest()[:12]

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
            lock.acquire(timeout=wait, poll_interval=0.01)
        except Timeout as error:
            message = _("another friendpack is still working on this project")
            raise FriendpackError(message, _("Wait for it to finish, then try again.")) from error
        try:
            own = (self.folder, self.cards.folder, self.pool.folder, self.turns.folder)
            for folder in (*own, *map(Path, self.record().staging)):
                atomic.sweep(folder)
            yield
        finally:
            lock.release()

    @contextmanager
    def syncing(self) -> Iterator[None]:
        """One sync at a time, however long it takes. Saving goes on meanwhile, but no thinning."""
        from filelock import FileLock

        self.make()
        with FileLock(self.folder / ".sync-lock", mode=0o600), self.pool.thinning_lock(wait=True):
            yield

    def record(self) -> Record:
        path = self.folder / RECORD_NAME
        try:
            return decode_record(path.read_bytes())
        except (FileNotFoundError, NotADirectoryError):
            return Record()
        except ValueError as error:
            if self.has_moments():
                return Record()  # The id, the numbers and the level are in the moments too.
            hint = _("It may have held the project's level. Delete it, and run `friendpack init`.")
            raise FriendpackError(_("{path} is damaged").format(path=path), hint) from error

    def update(self, **changes: Unpack[RecordChanges]) -> None:
        """Change these fields of the record."""
        path, data = self.folder / RECORD_NAME, encode_record(replace(self.record(), **changes))
        with suppress(FileNotFoundError):
            if path.read_bytes() == data:
                return
        atomic.write(path, data)

    def project_id(self) -> str:
        """Empty until the first moment is saved."""
        return self.record().id or next(filter(None, (m.project_id for m in self.moments())), "")

    def has_moments(self) -> bool:
        return bool(self._archive_names() or self.pool.list_names())

    def moments(self) -> list[Moment]:
        """Snapshots, checkpoints and remnants alike, newest first."""
        return newest_first([*self._snapshots(), *self.pool.checkpoints()], self.record().numbers)

    def checkpoints(self) -> list[Checkpoint]:
        """The whole ones, newest first."""
        return [moment for moment in self.checkpoints_and_remnants() if not moment.is_remnant]

    def own_checkpoints(self) -> list[Checkpoint]:
        """The whole ones that were taken here, newest first."""
        return [checkpoint for checkpoint in self.checkpoints() if not checkpoint.machine]

    def checkpoints_and_remnants(self) -> list[Checkpoint]:
        """Newest first."""
        return newest_first(self.pool.checkpoints(), self.record().numbers)

    def snapshots(self) -> list[Snapshot]:
        """Newest first."""
        return newest_first(self._snapshots(), self.record().numbers)

    def checkpoints_since_snapshot(self) -> list[Checkpoint]:
        """Those that are newer than every full snapshot, newest first."""
        full = (moment for moment in self.moments() if moment.scope is Scope.PROJECT)
        newest = takewhile(lambda moment: isinstance(moment, Checkpoint), full)
        return [moment for moment in newest if isinstance(moment, Checkpoint)]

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

    def rewrite(
        self,
        moment: Moment,
        change: "Change" = lambda source: source,
        *,
        keys: "Keys | None" = None,
        into: "NewSnapshot | None" = None,
        progress: Progress | None = None,
        retell: "Retell | None" = None,
    ) -> "Rewritten":
        """Make a moment from this one's stored bytes, as `change` alters them.

        The result is written and checked, and then becomes the snapshot `into`. With none, it takes
        the moment's own place, with its number, label, time, format and encryption. The caller
        holds the lock if the result is in the store. `retell` marks a snapshot as scrubbed.
        """
        from friendpack.crypto.keys import Keys
        from friendpack.store import rewrite

        keys = keys or Keys()
        if into:
            return rewrite.copy_moment(moment, change, into, keys, progress)
        self.index.unlink(missing_ok=True)
        if isinstance(moment, Checkpoint):
            return rewrite.replace_checkpoint(self.pool, moment, change, keys, progress)
        assert isinstance(moment, Snapshot)
        return rewrite.replace_snapshot(moment, change, keys, progress, retell)

    def rewrite_checkpoints(
        self,
        reader: "SectionReader",
        checkpoints: Sequence[Checkpoint],
        patches_for: "PatchesFor",
        retell: "Retell",
        before_swap: Callable[[dict[str, str]], None],
    ) -> None:
        """Do as `rewrite` does for many checkpoints, in the time of their distinct frames.

        `clear_after_rewriting` must follow.
        """
        from friendpack.store.patching import patch_checkpoints

        self.index.unlink(missing_ok=True)
        by_name = {card.name: card for card in self.pool.checkpoints()}
        cards = [by_name[checkpoint.name] for checkpoint in checkpoints]
        patch_checkpoints(reader, cards, patches_for, retell, before_swap)

    def clear_after_rewriting(self) -> None:
        """Delete the frames that no list names any more, and the caches that were made of them."""
        self.index.unlink(missing_ok=True)
        self._drop_old_caches()
        for kind in (Card.CAPTION, Card.FIGURES):
            for folder in (self.cards.folder, self.pool.folder):
                for path in folder.glob(f"*.{kind}"):
                    path.unlink()
        if self.pool.list_names():
            self.pool.renew_cards()
            self.pool.delete([])

    def delete(self, moments: Iterable[Moment]) -> None:
        """Verbs call `History.delete`, which also clears the index of them."""
        # A number is never given out twice, even once its moment is gone.
        last_number = self.next_number(self.moments()) - 1
        with unless_disk_is_full():
            self.update(last_number=last_number)
        moments = list(moments)
        heirs = self._heirs({moment.name for moment in moments})
        self._note_heirs(heirs)
        self.note_gone(moments, Fate.PRUNED)
        checkpoints = []
        for moment in moments:
            if isinstance(moment, Checkpoint):
                checkpoints.append(moment)
                continue
            os.unlink(moment.path)
            for path in self._side_files(moment.name):
                path.unlink(missing_ok=True)
        self._drop_old_caches()
        atomic.sync_folder(self.folder)
        if checkpoints or self.pool.has_strays:
            self.pool.delete(checkpoints)
            numbers = (checkpoint.number or 0 for checkpoint in self.checkpoints_and_remnants())
            self.turns.forget_before(min(numbers, default=None))
        with unless_disk_is_full():
            self.update(last_number=last_number)  # If there was no room before, there may be now.
        self._note_heirs(heirs)

    def note_gone(self, moments: Iterable[Moment], fate: Fate) -> None:
        """Let a later sync know that these were deleted on purpose."""
        keys = []
        for moment in moments:
            if isinstance(moment, Checkpoint):
                keys.append(moment.identity)
            elif isinstance(moment, Snapshot) and moment.sha256 and not moment.machine:
                keys.append(moment.sha256)
        if self.record().copies:
            with unless_disk_is_full():
                self.gone.add(keys, fate)

    def _heirs(self, going: set[str]) -> list[Checkpoint]:
        """New cards for the encrypted checkpoints that become the last to hold something."""
        heirs = []
        losses: set[Loss | None] = set()
        for checkpoint in self.checkpoints_and_remnants():
            if checkpoint.machine:
                continue
            if checkpoint.name in going:
                losses.add(checkpoint.last_copies)
            elif not checkpoint.is_remnant:
                if checkpoint.encrypted and any(losses):
                    has_conversation = Loss.CONVERSATION in {*losses, checkpoint.last_copies}
                    loss = Loss.CONVERSATION if has_conversation else Loss.FILES
                    heirs.append(replace(checkpoint, remains=None, kept_for=loss))
                losses = set()
        return heirs

    def _note_heirs(self, heirs: list[Checkpoint]) -> None:
        if heirs:
            with unless_disk_is_full():
                self.pool.update_cards(heirs)

    def _drop_old_caches(self) -> None:
        """Those that release 1.0 stored would go on naming the files of deleted moments."""
        old = [self.pool.folder / "contexts.jsonl", self.cards.folder / "captions"]
        for path in (*old, *self.cards.folder.glob("*.context")):
            path.unlink(missing_ok=True)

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
        # A turn goes on naming its checkpoints by number when they have been thinned out.
        last_in_turns = self.next_number(present) - 1 if self.turns.numbers() else 0
        own = {"", *self.machines()}
        for snapshot in arriving:
            number = snapshot.number
            if (
                number is None
                or taken.get(number, snapshot.name) != snapshot.name
                or (number <= last_in_turns and snapshot.machine not in own)
            ):
                number, free = free, free + 1
            if snapshot.name not in taken.values():
                numbers[snapshot.name], taken[number] = number, snapshot.name
        self.update(numbers=numbers, last_number=free - 1)

    def take_over(self, other: "Store") -> None:
        """Move its files here one by one, so that running it again finishes an interrupted move."""
        arriving = other.snapshots()
        self.reserve_numbers(other.moments())
        new_numbers = self.record().numbers
        renumbered = {
            checkpoint.number or 0: new_numbers[checkpoint.name]
            for checkpoint in other.checkpoints_and_remnants()
            if checkpoint.name in new_numbers
        }
        if other.turns.numbers():
            self.pool.folder.mkdir(mode=0o700, exist_ok=True)
            self.turns.take_over(other.turns, renumbered)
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
                found.append(load_snapshot(self.folder / name))
        return found

    def _archive_names(self) -> list[str]:
        try:
            return sorted(filter(ARCHIVE_NAME.fullmatch, os.listdir(self.folder)))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def empty(self, remembering: Record | None) -> None:
        """Delete all that it holds. The record goes last, so that it can be done again."""
        self.delete(self.moments())
        for path in sorted(self.folder.iterdir(), key=lambda path: path.name == RECORD_NAME):
            if path.name != ".lock":
                atomic.discard(path)
        if left := [path.name for path in self.folder.iterdir() if path.name != ".lock"]:
            raise FriendpackError(
                _("cannot delete {path}").format(path=self.folder / left[0]),
                _("Check its permissions."),
            )
        if remembering:
            self.update(root=remembering.root, level=remembering.level)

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
