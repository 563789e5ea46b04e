"""A project: one root, one context, one level."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from friendpack.settings.read import FILE_NAME, Level, Settings, user_folder

CONTEXT_FOLDER = ".friend"


@dataclass(frozen=True)
class Project:
    root: Path
    level: Level
    level_origin: str
    """Where the level came from, in words: `friendpack.toml`, `the default`."""
    settings: Settings
    store: Path
    """This project's folder in the store. It may not exist yet."""
    parent: "Project | None" = None
    is_global: bool = False
    """The root is `~/.friend/`, and everything in it is context."""

    @property
    def name(self) -> str:
        return "friend-global" if self.is_global else self.root.name or "root"

    @property
    def prefix(self) -> str:
        """What to put before a path from the root when asking the catalogue about it."""
        return CONTEXT_FOLDER + "/" if self.is_global else ""


def has_marker(folder: Path | str) -> bool:
    """Whether a folder says that it is a root."""
    context = os.path.join(folder, CONTEXT_FOLDER)
    if os.path.isdir(context) or os.path.islink(context):
        return True
    return os.path.lexists(os.path.join(folder, FILE_NAME))


def is_user_wide(folder: Path) -> bool:
    """Whether a resolved folder is the home folder, or in `~/.friend/`."""
    return folder == Path.home().resolve() or folder.is_relative_to(user_folder().resolve())


def marked_root(start: Path, in_store: Callable[[Path], bool]) -> Path | None:
    """The nearest root at or above `start` that has a marker or is known to the store."""
    in_repository = False
    for folder in _candidates(start):
        if has_marker(folder) or (not in_repository and in_store(folder)):
            return folder
        in_repository = in_repository or _is_git_root(folder)
    return None


def find_root(start: Path, in_store: Callable[[Path], bool]) -> Path:
    """A marked root; failing that the nearest git root, then `start` itself."""
    return marked_root(start, in_store) or next(filter(_is_git_root, _candidates(start)), start)


def _candidates(start: Path) -> list[Path]:
    home = Path.home().resolve()
    return [
        folder
        for folder in (start, *start.parents)
        if not home.is_relative_to(folder) or (folder == start != home)
    ]


def _is_git_root(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")
