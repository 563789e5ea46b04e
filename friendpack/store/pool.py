"""A project's checkpoints on disk: their lists, the frames that they share, and their cards."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from friendpack import atomic, jsonio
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
from friendpack.store.checkpoint import Checkpoint, FrameDamage, checkpoint_from_header
from friendpack.store.frames import FrameChecker, Staging
from friendpack.store.moment import Moment

if TYPE_CHECKING:
    from friendpack.crypto.keys import EncryptTo

REUSABLE = "basis.json"
"""The cache that tells the next checkpoint which frames it can share with the last."""

_LIST_NAME = re.compile(r"(\d+)-(\d{8}-\d{6})(?:\.age)?\.txt")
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
        try:
            return list(filter(_LIST_NAME.fullmatch, os.listdir(self.folder)))
        except (FileNotFoundError, NotADirectoryError):
            return []

    def checkpoints(self) -> list[Checkpoint]:
        """In no order. One that has lost its card is read from its own manifest."""
        names = self.list_names()
        cards = self._cards() if names else {}
        return [cards.get(name) or self._without_card(name) for name in names]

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
        if previous and checkpoint.occasion.loss:
            changed.append(replace(previous, kept_for=checkpoint.occasion.loss))
        self.update_cards(changed)
        staging.move_into(self.frames, names)
        with atomic.writing(checkpoint.path) as file:
            file.write(encode_list(names))

    def swap(self, checkpoint: Checkpoint, names: list[str], staging: Staging) -> None:
        """Give an existing checkpoint a new list. At every step, it is the old one or the new."""
        (self.folder / REUSABLE).unlink(missing_ok=True)
        self.update_cards([replace(checkpoint, listed="")])
        staging.move_into(self.frames, names)
        atomic.write(checkpoint.path, encode_list(names))
        self.update_cards([checkpoint])
        self.delete([])

    @property
    def has_strays(self) -> bool:
        """Whether a checkpoint or a deletion was interrupted."""
        return bool(self._cards().keys() - set(self.list_names()))

    def delete(self, going: Iterable[Moment]) -> None:
        """The lists are gone for good before any frame that only they name."""
        for checkpoint in going:
            checkpoint.path.unlink()
        atomic.sync_folder(self.folder)
        staying = self.checkpoints()
        named: set[str] = set()
        for checkpoint in staying:
            named.update(read_list(checkpoint.path))
        for name in self.frame_sizes().keys() - named:
            (self.frames / name).unlink()
        self._save_cards(staying)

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
                return checkpoint_from_header(path, frames.names, frames.header())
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
            unreadable=unreadable,
        )


@lru_cache(maxsize=1)
def _decode_cards(folder: Path, data: bytes) -> dict[str, Checkpoint]:
    lead = os.path.join(folder, "")
    cards = jsonio.loads(data, list[Checkpoint])
    return {card.archive: replace(card, archive=lead + card.archive) for card in cards}
