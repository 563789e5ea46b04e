"""The moments that a store has deleted on purpose.

A sync needs to know them, since a moment may also be absent because it was lost.
"""

import os
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from friendpack import atomic


class Fate(StrEnum):
    THINNED = "thinned"
    """A pull does not bring it back."""
    PRUNED = "pruned"


@dataclass(frozen=True)
class Gone:
    """A line for each: its fate, and a checkpoint's id or a snapshot's SHA-256.

    Whoever changes it holds the store's lock. If a line is lost, that copy merely stays.
    """

    path: Path

    def read(self) -> dict[str, Fate]:
        fates = {}
        with suppress(FileNotFoundError, NotADirectoryError):
            for line in self.path.read_text("ascii", "replace").splitlines():
                fate, _space, key = line.partition(" ")
                if fate in tuple(Fate):
                    fates[key] = Fate(fate)
        return fates

    def add(self, keys: Iterable[str], fate: Fate) -> None:
        lines = "".join(f"{fate} {key}\n" for key in keys)
        if lines:
            with open(self.path, "ab", opener=_open_private) as file:
                file.write(lines.encode())

    def remove(self, keys: Collection[str]) -> None:
        """These have come back."""
        fates = self.read()
        if not fates.keys().isdisjoint(keys):
            lines = (f"{fate} {key}\n" for key, fate in fates.items() if key not in keys)
            atomic.write(self.path, "".join(lines).encode())


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
