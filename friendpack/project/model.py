"""A project: one root, one context, one level."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from friendpack.context import CONTEXT_FOLDER
from friendpack.settings.read import AutoSync, Level, Settings
from friendpack.store.store import Store

if TYPE_CHECKING:
    from friendpack.crypto.keys import EncryptTo


class LevelSource(StrEnum):
    PROJECT_FILE = "project-file"
    USER_FILE = "user-file"
    STORE = "store"
    PARENT = "parent"
    MAIN_TREE = "main-tree"
    LAST_SNAPSHOT = "last-snapshot"
    DEFAULT = "default"


class LevelOrigin(NamedTuple):
    """Where a project's level came from. report/level.py has the words."""

    source: LevelSource
    project_name: str = ""
    """The name of the parent or the main tree, if the level is theirs."""


@dataclass(frozen=True)
class Project:
    root: Path
    level: Level
    level_from: LevelOrigin
    settings: Settings
    store: Store
    parent: "Project | None" = None
    is_global: bool = False
    """The root is `~/.friend/`, and everything in it is context."""
    start: Path | None = None
    """The folder that the user is in, from which a typed path is tried first."""
    moved_from: Path | None = None
    """Its former root, if its moments have only just been found there."""
    ignores_bad_patterns: bool = False
    """Pass over the lines of .friendpackignore that are not valid."""
    auto_sync: AutoSync | None = None
    """None unless the hooks copy it after each turn."""

    @property
    def name(self) -> str:
        if self.is_global:
            return "friend-global"
        return self.root.name or "root"

    @property
    def prefix(self) -> str:
        """What to put before a path from the root when asking the catalogue about it."""
        return CONTEXT_FOLDER + "/" if self.is_global else ""

    def encryption(self, chosen: "EncryptTo | None" = None) -> "EncryptTo | None":
        """Say what an archive is encrypted to: `chosen`, or else the `recipients` setting."""
        if chosen or not self.settings.recipients:
            return chosen
        from friendpack.crypto.keys import read_recipients

        return read_recipients(self.settings.recipients, Path.home())
