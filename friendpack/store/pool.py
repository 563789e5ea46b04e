"""A project's checkpoints on disk: their lists, the frames that they share, and their cards."""

import errno
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from friendpack import atomic, jsonio
from friendpack.archive.manifest import Scope
from friendpack.archive.pooled import (
    ENCRYPTED_LIST_SUFFIX,
    FRAME_NAME,
    POOL,
    FrameList,
    encode_list,
    read_list,
)
from friendpack.errors import FriendpackError
from friendpack.store.cards import Cards
from friendpack.store.checkpoint import (
    Checkpoint,
    FrameDamage,
    checkpoint_from_header,
    with_contents_noted,
)
from friendpack.store.frames import FrameChecker, Staging
from friendpack.store.list_names import LIST_NAME, REMNANT_MARK, machine_in_name

if TYPE_CHECKING:
    from friendpack.crypto.keys import EncryptTo

REUSABLE = "basis.json"
"""The cache that tells the next checkpoint which frames it can share with the last."""

_CARDS = "cards.json"


@dataclass(frozen=True)
class Pool:
    """Whoever changes anything but a cache holds the store's lock."""

    folder: Path

    @property
    def frames(self) -> Path:
        return self.folder / POOL

    @property
    def cards(self) -> Cards:
        return Cards(self.folder)

    def list_names(self) -> list[str]:
        """A remnant counts once its checkpoint's list is gone, so no number is there twice."""
        try:
            names = set(filter(LIST_NAME.fullmatch, os.listdir(self.folder)))
        except (FileNotFoundError, NotADirectoryError):
            return []
        return [
            name
            for name in names
            if REMNANT_MARK not in name or name.replace(REMNANT_MARK, "") not in names
        ]

    def checkpoints(self) -> list[Checkpoint]:
        """Remnants too, in no order. One that has lost its card is read from its own manifest."""
        names = self.list_names()
        cards = self._cards() if names else {}
        return [cards.get(name) or self._without_card(name) for name in names]

    @contextmanager
    def thinning_lock(self, *, wait: bool) -> Iterator[None]:
        """Held while thinning, and by whoever needs the lists to stay. Raises filelock.Timeout."""
        from filelock import FileLock

        self.folder.mkdir(mode=0o700, exist_ok=True)
        with FileLock(self.folder / ".thin-lock", mode=0o600, timeout=-1 if wait else 0):
            yield

    @contextmanager
    def staging(self, encryption: "EncryptTo | None" = None) -> Iterator[Staging]:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        with atomic.temporary(self.folder) as folder:
            folder.mkdir(mode=0o700)
            yield Staging(folder, encryption)

    def add(
        self,
        checkpoint: Checkpoint,
        names: list[str],
        staging: Staging,
        previous: Checkpoint | None = None,
    ) -> None:
        """The card comes first, so that one without a list tells of frames to clear away."""
        changed = [checkpoint]
        if previous:
            loss = previous.kept_for or checkpoint.occasion.loss
            changed.append(replace(previous, kept_for=loss))
        self.update_cards(changed)
        staging.move_into(self.frames, names)
        with atomic.writing(checkpoint.path) as file:
            file.write(encode_list(names))

    def swap(self, checkpoint: Checkpoint, names: list[str], staging: Staging) -> None:
        """Give an existing checkpoint a new list. At every step, it is the old one or the new."""
        (self.folder / REUSABLE).unlink(missing_ok=True)
        self._write_list(checkpoint, names, staging)
        self.delete([])

    def swap_all(
        self, swaps: Sequence[tuple[Checkpoint, list[str]]], stagings: Sequence[Staging]
    ) -> None:
        """Give checkpoints new lists, in this order, and wait for the disk only a few times."""
        if not swaps:
            return
        (self.folder / REUSABLE).unlink(missing_ok=True)
        self.update_cards(_between_lists(card) for card, _names in swaps)
        for staging in stagings:
            staging.move_into(self.frames, list(staging.sizes))
        with self.staging() as lists:
            for card, names in swaps:
                lists.put_as(card.name, encode_list(names))
            lists.make_durable()
            for card, _names in swaps:
                atomic.rename_over(lists.folder / card.name, card.path)
        atomic.sync_folder(self.folder)
        self.update_cards(card for card, _names in swaps)

    def renew_cards(self) -> None:
        """Note the digests of the lists again, after an interrupted swap."""
        unlisted = [card for card in self.checkpoints() if card.project_id and not card.listed]
        if unlisted:
            self.update_cards(replace(card, listed=card.list_digest()) for card in unlisted)

    def leave_remnant(
        self, old: Checkpoint, remnant: Checkpoint, names: list[str], staging: Staging
    ) -> None:
        """Put a remnant in the place of a checkpoint or of a larger remnant. The frames stay."""
        if old.is_remnant:
            self._write_list(remnant, names, staging, old)
            return
        self.update_cards([remnant])
        staging.move_into(self.frames, names)
        atomic.write(remnant.path, encode_list(names))
        old.path.unlink()

    def _write_list(
        self, card: Checkpoint, names: list[str], staging: Staging, old: Checkpoint | None = None
    ) -> None:
        self.update_cards([replace(old or card, listed="")])
        staging.move_into(self.frames, names)
        atomic.write(card.path, encode_list(names))
        self.update_cards([card])

    @property
    def has_strays(self) -> bool:
        """Whether a checkpoint or a deletion was interrupted."""
        return bool(self._cards().keys() - set(self.list_names()))

    def delete(self, going: Iterable[Checkpoint]) -> None:
        """The lists are gone for good before any frame that only they name."""
        self.delete_lists(going)
        sweep = Sweep(self)
        sweep.delete(sweep.unnamed)
        self.drop_stray_cards()

    def delete_lists(self, going: Iterable[Checkpoint]) -> None:
        """Their cards stay, and tell of frames to clear away."""
        for checkpoint in going:
            if not checkpoint.is_remnant:
                checkpoint.remnant_path.unlink(missing_ok=True)  # A crash may have left one.
            checkpoint.path.unlink()

    def drop_stray_cards(self) -> None:
        with unless_disk_is_full():
            self._save_cards(self.checkpoints())

    def frame_names(self) -> set[str]:
        with suppress(FileNotFoundError):
            return set(filter(FRAME_NAME.fullmatch, os.listdir(self.frames)))
        return set()

    def frame_sizes(self) -> dict[str, int]:
        with suppress(FileNotFoundError), os.scandir(self.frames) as listing:
            frames = (file for file in listing if FRAME_NAME.fullmatch(file.name))
            return {frame.name: frame.stat().st_size for frame in frames}
        return {}

    def size(self) -> int:
        with suppress(FileNotFoundError), os.scandir(self.folder) as listing:
            others = sum(file.stat().st_size for file in listing if file.is_file())
            return others + sum(self.frame_sizes().values())
        return 0

    def damage(self, checkpoints: Iterable[Checkpoint]) -> dict[str, FrameDamage]:
        """What is wrong with each damaged one, by name."""
        checker, found = FrameChecker(self.frames), {}
        for checkpoint in checkpoints:
            with suppress(FileNotFoundError):
                if damage := checkpoint.damage(checker):
                    found[checkpoint.name] = damage
        return found

    def take_over(self, other: "Pool") -> None:
        """Frames are copied before any list moves, so that every list stays whole throughout."""
        arriving = other.checkpoints()
        for checkpoint in arriving:
            names = read_list(checkpoint.path)
            moved = replace(checkpoint, archive=str(self.folder / checkpoint.name))
            if not moved.path.exists():
                self._copy_in(moved, names, other)
            if read_list(moved.path) == names:
                checkpoint.path.unlink()
        if arriving:
            other.delete([])

    def _copy_in(self, checkpoint: Checkpoint, names: list[str], other: "Pool") -> None:
        with self.staging() as staging:
            for name in set(names):
                if (other.frames / name).exists() and not (self.frames / name).exists():
                    staging.put((other.frames / name).read_bytes())
            self.add(checkpoint, names, staging)

    def _cards(self) -> dict[str, Checkpoint]:
        try:
            return _decode_cards(self.folder, (self.folder / _CARDS).read_bytes())
        except (OSError, ValueError):
            return {}

    def update_cards(self, changed: Iterable[Checkpoint]) -> None:
        cards = self._cards() | {card.name: card for card in (*self.checkpoints(), *changed)}
        self._save_cards(cards.values())

    def _save_cards(self, cards: Iterable[Checkpoint]) -> None:
        known = [replace(card, archive=card.name) for card in cards if card.project_id]
        self.cards.write(_CARDS, None, known)

    def _without_card(self, name: str) -> Checkpoint:
        path, unreadable = self.folder / name, False
        try:
            if not name.endswith(ENCRYPTED_LIST_SUFFIX):
                frames = FrameList(path, None)
                card = checkpoint_from_header(path, frames.names, frames.header())
                if card.is_remnant:
                    pieces = map(frames.entries_in, frames.entry_frames())
                    card = with_contents_noted(card, chain.from_iterable(pieces))
                return card
        except (FriendpackError, OSError):
            unreadable = True
        number, day, time = re.split(r"[-.]", name)[:3]
        created = datetime.now()
        with suppress(ValueError):
            created = datetime.strptime(day + time, "%Y%m%d%H%M%S")
        return Checkpoint(
            archive=str(path),
            size=0,
            created=created.astimezone(),
            number=int(number),
            machine=machine_in_name(name),
            scope=Scope.REMNANT if REMNANT_MARK in name else Scope.PROJECT,
            unreadable=unreadable,
        )


class Sweep:
    """Finds the frames that no list names. That is slow, and needs no lock."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._read: set[tuple[str, int, int]] = set()
        self.unnamed = pool.frame_names()
        self._read_new_lists()

    def delete(self, names: Iterable[str]) -> None:
        """The caller holds the lock. A frame that a list has named meanwhile stays."""
        atomic.sync_folder(self._pool.folder)
        self._read_new_lists()
        for name in self.unnamed.intersection(names):
            (self._pool.frames / name).unlink(missing_ok=True)

    def _read_new_lists(self) -> None:
        lead = os.path.join(self._pool.folder, "")
        for name in self._pool.list_names():
            with suppress(FileNotFoundError):
                status = os.stat(lead + name)
                version = (name, status.st_ino, status.st_mtime_ns)
                if version not in self._read:
                    self.unnamed.difference_update(read_list(Path(lead + name)))
                    self._read.add(version)


def _between_lists(card: Checkpoint) -> Checkpoint:
    """Give a card that is true of the old list and of the new."""
    if card.remains:
        card = replace(card, remains=None, kept_for=card.last_copies)
    return replace(card, listed="")


@contextmanager
def unless_disk_is_full() -> Iterator[None]:
    """For the bookkeeping around a deletion, which must work when there is no room to write."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise


@lru_cache(maxsize=1)
def _decode_cards(folder: Path, data: bytes) -> dict[str, Checkpoint]:
    lead = os.path.join(folder, "")
    cards = jsonio.loads(data, list[Checkpoint])
    return {card.archive: replace(card, archive=lead + card.archive) for card in cards}
