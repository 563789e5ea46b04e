"""The side files that save opening a moment."""

from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TypeVar

from friendpack import atomic, jsonio

T = TypeVar("T")

CARDS_FOLDER = "cards"


class Card(StrEnum):
    """The kinds of side file, each by its suffix."""

    FACTS = "json"
    CAPTION = "caption"
    """What `list` shows of its notes. An encrypted moment has none."""
    FIGURES = "vitals"


@dataclass(frozen=True)
class Cards:
    """With no `kind`, `name` is that of a cache which all moments share."""

    folder: Path

    def path(self, name: str, kind: Card | None) -> Path:
        return self.folder / (f"{name}.{kind}" if kind else name)

    def read(self, name: str, kind: Card | None, shape: type[T]) -> T | None:
        """None if it is lost or damaged."""
        with suppress(OSError, ValueError):
            return jsonio.loads(self.path(name, kind).read_bytes(), shape)
        return None

    def write(self, name: str, kind: Card | None, value: object) -> None:
        self.folder.mkdir(mode=0o700, exist_ok=True)
        atomic.write(self.path(name, kind), jsonio.dumps(value))

    def cache(self, name: str, kind: Card | None, value: object) -> None:
        """Write what can be worked out again, if the disk allows."""
        with suppress(OSError):
            self.write(name, kind, value)
