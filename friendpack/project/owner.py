"""Which folder is the root of the project that owns a path."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from friendpack.context import AGENTS_FOLDER, CONTEXT_FOLDER
from friendpack.entry import ancestors, open_file
from friendpack.settings.read import FILE_NAME, combine, is_settings_name, read_user, user_tables
from friendpack.store.places import DIGEST_LENGTH, all_stores, root_digest, store_for
from friendpack.text import path_text

_NEVER_ROOTS = {CONTEXT_FOLDER, AGENTS_FOLDER, ".git", ".."}


class Owners:
    """A root has a marker, or the store has its moments or its level."""

    def __init__(self) -> None:
        self.user = read_user()

    def is_root(self, folder: Path | str) -> bool:
        return has_marker(folder) or self._in_store(folder)

    def above(self, start: Path) -> Path | None:
        """The nearest root at or above `start`. Only a marked one captures a git root below it."""
        in_repository = False
        for folder in upwards(start):
            if has_marker(folder) or (not in_repository and self._in_store(folder)):
                return folder
            in_repository = in_repository or is_git_root(folder)
        return None

    def root_of(self, start: Path) -> Path:
        """The nearest root; failing that the nearest git root, then `start` itself."""
        return self.above(start) or next(filter(is_git_root, upwards(start)), start)

    def below(self, base: Path, paths: Iterable[str]) -> list[str]:
        """The roots below `base` that hold any of these paths, each before those inside it.

        The disk is asked, since a route may carry a project's files and leave its settings behind.
        """
        parents = {path.rpartition("/")[0] for path in paths} - {""}
        return sorted(
            folder
            for folder in parents.union(*map(ancestors, parents))
            if _NEVER_ROOTS.isdisjoint(folder.split("/"))
            and self.is_root(os.path.join(base, *folder.split("/")))
        )

    @cached_property
    def _digests(self) -> set[str]:
        return {store.folder.name[-DIGEST_LENGTH:] for store in all_stores(self.user)}

    def _in_store(self, folder: Path | str) -> bool:
        if root_digest(folder) not in self._digests:
            return False
        store = store_for(Path(folder), combine(*user_tables(self.user, Path(folder))))
        return store.has_moments() or store.record().level is not None


def has_marker(folder: Path | str) -> bool:
    """Whether a folder says that it is a root: by its context, its settings, or as a work tree."""
    try:
        names = os.listdir(folder)
    except OSError:
        usual = (CONTEXT_FOLDER, FILE_NAME)
        names = [name for name in usual if os.path.lexists(os.path.join(folder, name))]
    for name in names:
        if name[0] in ".fF":
            path = os.path.join(folder, name)
            if name.lower() == CONTEXT_FOLDER:
                context = os.path.join(folder, CONTEXT_FOLDER)
                if os.path.isdir(context) or os.path.islink(context):
                    return True
            elif is_settings_name(name) or (name == ".git" and main_tree(Path(path).parent)):
                return True
    return False


def registration(folder: Path) -> Path | None:
    """For a linked git work tree, its folder in the main repository, which may be gone."""
    with suppress(OSError), open_file(folder / ".git") as file:
        lead, _, place = path_text(file.readline(4096)).strip().partition(" ")
        found = Path(os.path.normpath(folder / place))
        if lead == "gitdir:" and found.parent.name == "worktrees":
            return found
    return None


def main_tree(folder: Path) -> Path | None:
    """For a linked git work tree, the tree that it belongs to, or the bare repository."""
    if not (found := registration(folder)):
        return None
    repository = found.parent.parent
    return Path(os.path.realpath(repository.parent if repository.name == ".git" else repository))


def is_git_root(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def upwards(start: Path) -> list[Path]:
    """The home folder is never a root, and a folder above it only if the search starts there."""
    home = Path.home().resolve()
    return [
        folder
        for folder in (start, *start.parents)
        if not home.is_relative_to(folder) or (folder == start != home)
    ]
