"""The frames in a pool: checking those that are there, and staging new ones."""

import os
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack import atomic
from friendpack.archive.pooled import name_of, read_frame
from friendpack.errors import DamagedError
from friendpack.streams.parallel import in_order

if TYPE_CHECKING:
    from friendpack.crypto.keys import EncryptTo

# Past this many frames, one flush of the whole disk is quicker than a flush of each.
_FEW = 50


@dataclass
class FrameChecker:
    """Needs no key, and reads each frame once, however many checkpoints name it."""

    folder: Path
    _is_damaged: dict[str, bool] = field(default_factory=dict)

    def damaged_among(self, names: list[str]) -> set[str]:
        unchecked = list(set(names) - self._is_damaged.keys())
        self._is_damaged.update(zip(unchecked, in_order(self.is_damaged, unchecked), strict=True))
        return {name for name in names if self._is_damaged[name]}

    def is_damaged(self, name: str) -> bool:
        """A damaged frame is touched, so that the next checkpoint does not take it on trust."""
        try:
            read_frame(self.folder, name)
        except (DamagedError, OSError):
            with suppress(OSError):
                os.utime(self.folder / name)
            return True
        return False


@dataclass
class Staging:
    """New frames, in a temporary folder until a checkpoint takes them into the pool."""

    folder: Path
    encryption: "EncryptTo | None" = None
    sizes: dict[str, int] = field(default_factory=dict)

    def put(self, packed: bytes) -> tuple[str, int]:
        """Store a frame, and give its name and size."""
        if self.encryption:
            from friendpack.crypto.age import encrypt_bytes

            packed = encrypt_bytes(packed, self.encryption)
        name = name_of(packed)
        self.put_as(name, packed)
        return name, len(packed)

    def put_as(self, name: str, stored: bytes) -> None:
        self.sizes[name] = len(stored)
        self._write(name, stored)

    def borrow(self, frame: Path) -> bool:
        """Stage another pool's frame, by a hard link if possible. False if it is not sound."""
        try:
            stored = read_frame(frame.parent, frame.name)
        except (DamagedError, OSError):
            return False
        try:
            os.link(frame, self.folder / frame.name)
        except OSError:
            self._write(frame.name, stored)
        self.sizes[frame.name] = len(stored)
        return True

    def _write(self, name: str, stored: bytes) -> None:
        private = partial(os.open, mode=0o600)
        with suppress(FileExistsError), open(self.folder / name, "xb", opener=private) as file:
            file.write(stored)

    def make_durable(self) -> None:
        """Done before the store's lock is taken, this leaves little for `move_into` to wait for."""
        _make_durable([self.folder / name for name in self.sizes])

    def added_size(self, names: list[str], pool: Path) -> int:
        """By how much the pool grows if it takes these frames."""
        staged = self.sizes.keys() & names
        return sum(self.sizes[name] for name in staged if not (pool / name).exists())

    def move_into(self, pool: Path, names: list[str]) -> None:
        """Make those of the frames that are staged here durable in the pool."""
        staged = [self.folder / name for name in self.sizes.keys() & names]
        pool.mkdir(mode=0o700, exist_ok=True)
        _make_durable(staged)
        for frame in staged:
            atomic.rename_over(frame, pool / frame.name)
        atomic.sync_folder(pool)


def _make_durable(files: list[Path]) -> None:
    if sys.platform == "linux" and len(files) > _FEW:
        atomic.sync_disk(files[0].parent)
        return
    for path in files:
        with path.open("r+b") as file:
            # On macOS, the sync of the folder that follows empties the drive's cache for all.
            os.fsync(file.fileno())
