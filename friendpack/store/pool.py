"""A project's checkpoints on disk: their lists, the frames that they share, and their cards."""

import os
import re
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from itertools import compress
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
    name_of,
    read_frame,
    read_list,
)
from friendpack.errors import DamagedError, FriendpackError
from friendpack.store.cards import Cards
from friendpack.store.contexts import ContextLog
from friendpack.store.moment import Checkpoint, Moment, checkpoint_from_header
from friendpack.streams.parallel import in_order
from friendpack.text import count

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys

_LIST_NAME = re.compile(r"(\d+)-(\d{8}-\d{6})(?:\.age)?\.txt")
_CARDS = "cards.json"
# Past this many frames, one flush of the whole disk is quicker than a flush of each.
_FEW = 50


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

    @property
    def contexts(self) -> ContextLog:
        return ContextLog(self.folder / "contexts.jsonl")

    def list_names(self) -> list[str]:
        try:
            return [name for name in os.listdir(self.folder) if _LIST_NAME.fullmatch(name)]
        except (FileNotFoundError, NotADirectoryError):
            return []

    def checkpoints(self) -> list[Checkpoint]:
        """In no order. One that has lost its card is read from its own manifest."""
        names = self.list_names()
        cards = self._cards() if names else {}
        return [cards.get(name) or self._without_card(name) for name in names]

    def add(
        self,
        checkpoint: Checkpoint,
        names: list[str],
        staged: list[Path],
        before: Checkpoint | None,
    ) -> None:
        """The card comes first, so that one without a list tells of frames to clear away."""
        cards = self._cards() | {known.name: known for known in self.checkpoints()}
        if before and checkpoint.occasion.loss:
            cards[before.name] = replace(before, kept_for=checkpoint.occasion.loss)
        self._save_cards([*cards.values(), checkpoint])
        self.frames.mkdir(mode=0o700, exist_ok=True)
        _make_durable(staged)
        for frame in staged:
            atomic.rename_over(frame, self.frames / frame.name)
        atomic.sync_folder(self.frames)
        with atomic.writing(checkpoint.path) as file:
            file.write(encode_list(names))

    @property
    def has_strays(self) -> bool:
        """Whether a checkpoint or a deletion was interrupted."""
        return bool(self._cards().keys() - set(self.list_names()))

    def delete(self, going: Iterable[Moment]) -> None:
        """The lists are gone for good before any frame that only they name."""
        for checkpoint in going:
            checkpoint.path.unlink()
        atomic.sync_folder(self.folder)
        left = self.checkpoints()
        named: set[str] = set()
        for checkpoint in left:
            named.update(read_list(checkpoint.path))
        for name in self.frame_sizes().keys() - named:
            (self.frames / name).unlink()
        self.contexts.keep_only({checkpoint.name for checkpoint in left})
        self._save_cards(left)

    def frame_sizes(self) -> dict[str, int]:
        with suppress(FileNotFoundError), os.scandir(self.frames) as listing:
            return {f.name: f.stat().st_size for f in listing if FRAME_NAME.fullmatch(f.name)}
        return {}

    def size(self) -> int:
        with suppress(FileNotFoundError), os.scandir(self.folder) as listing:
            others = sum(found.stat().st_size for found in listing if found.is_file())
            return others + sum(self.frame_sizes().values())
        return 0

    def damage(self, checkpoints: Iterable[Checkpoint]) -> dict[str, str]:
        """Why each damaged one is, by name. It needs no key, and reads each frame once."""
        found, checked, bad = {}, set[str](), set[str]()
        for checkpoint in checkpoints:
            try:
                names = read_list(checkpoint.path)
            except FileNotFoundError:
                continue
            fresh = list(set(names) - checked)
            bad.update(compress(fresh, in_order(self.is_damaged, fresh)))
            checked.update(fresh)
            if not checkpoint.path.exists():
                continue  # It was thinned out meanwhile.
            if hit := bad.intersection(names):
                found[checkpoint.name] = f"{count(len(hit), 'frame')} damaged or missing"
            elif checkpoint.unreadable or checkpoint.listed not in (
                "",
                name_of(checkpoint.path.read_bytes()),
            ):
                found[checkpoint.name] = "its list of frames is cut short or corrupt"
        return found

    def is_damaged(self, name: str) -> bool:
        """A damaged frame is touched, so that the next checkpoint does not take it on trust."""
        try:
            read_frame(self.frames, name)
        except (DamagedError, OSError):
            with suppress(OSError):
                os.utime(self.frames / name)
            return True
        return False

    def take_over(self, other: "Pool") -> None:
        """Frames are copied before any list moves, so that every list stays whole throughout."""
        if not (arriving := other.checkpoints()):
            return
        self.folder.mkdir(mode=0o700, exist_ok=True)
        for checkpoint in arriving:
            names = read_list(checkpoint.path)
            with atomic.temporary(self.folder) as staging:
                staging.mkdir()
                new = {
                    n
                    for n in names
                    if (other.frames / n).exists() and not (self.frames / n).exists()
                }
                staged = [shutil.copy(other.frames / name, staging / name) for name in new]
                here = replace(checkpoint, archive=str(self.folder / checkpoint.name))
                if not here.path.exists():
                    self.add(here, names, list(map(Path, staged)), None)
            if read_list(here.path) == names:
                checkpoint.path.unlink()
        other.delete([])

    def _cards(self) -> dict[str, Checkpoint]:
        try:
            return _decode_cards(self.folder, (self.folder / _CARDS).read_bytes())
        except (OSError, ValueError):
            return {}

    def _save_cards(self, cards: Iterable[Checkpoint]) -> None:
        known = [replace(card, archive=card.name) for card in cards if card.project_id]
        self.cards.write(_CARDS, None, known)

    def _without_card(self, name: str) -> Checkpoint:
        path, (number, day, time, *_) = self.folder / name, re.split(r"[-.]", name)
        unreadable, created = False, datetime.now()
        try:
            if not name.endswith(ENCRYPTED_LIST_SUFFIX):
                listed = FrameList(path, None)
                return checkpoint_from_header(path, listed.names, listed.header())
        except (FriendpackError, OSError):
            unreadable = True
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


def _make_durable(files: list[Path]) -> None:
    if sys.platform == "linux" and len(files) > _FEW:
        atomic.sync_disk(files[0].parent)
        return
    for path in files:
        with path.open("r+b") as file:
            # On macOS, the sync of the folder that follows empties the drive's cache for all.
            os.fsync(file.fileno())


def unlocked(checkpoint: Checkpoint, keys: "Keys") -> Checkpoint:
    """With the prompt and the paths that an encrypted one's card lacks."""
    with suppress(DamagedError):
        if checkpoint.encrypted and (
            occasion := FrameList(checkpoint.path, keys).header().occasion
        ):
            return replace(checkpoint, occasion=occasion)
    return checkpoint
