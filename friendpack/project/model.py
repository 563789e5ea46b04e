"""A project: one root, one context, one level."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.context import CONTEXT_FOLDER
from friendpack.settings.read import Level, Settings
from friendpack.store.store import Store

if TYPE_CHECKING:
    from friendpack.crypto.keys import EncryptTo


@dataclass(frozen=True)
class Project:
    root: Path
    level: Level
    level_origin: str
    """Where the level came from, in words: `friendpack.toml`, `the default`."""
    settings: Settings
    store: Store
    parent: "Project | None" = None
    is_global: bool = False
    """The root is `~/.friend/`, and everything in it is context."""
    start: Path | None = None
    """The folder that the user is in, from which a typed path is tried first."""
    moved_from: Path | None = None
    """Its former root, if its moments have only just been found there."""

    @property
    def name(self) -> str:
        return "friend-global" if self.is_global else self.root.name or "root"

    @property
    def prefix(self) -> str:
        """What to put before a path from the root when asking the catalogue about it."""
        return CONTEXT_FOLDER + "/" if self.is_global else ""

    def encryption(self, chosen: "EncryptTo | None" = None) -> "EncryptTo | None":
        """What an archive is encrypted to: `chosen`, else the `recipients` setting, if any."""
        if chosen or not self.settings.recipients:
            return chosen
        from friendpack.crypto.keys import read_recipients

        return read_recipients(self.settings.recipients, Path.home())
