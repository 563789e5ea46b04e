"""Which folder is the root of the project that owns a path."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from friendpack.context import AGENTS_FOLDER, CONTEXT_FOLDER
from friendpack.entry import Entry, Kind, Skip, ancestors, open_file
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
        """Find the nearest root at or above `start`.

        Above a git repository, only a folder with a marker counts.
        """
        in_repository = False
        for folder in upwards(start):
            if has_marker(folder) or (not in_repository and self._in_store(folder)):
                return folder
            in_repository = in_repository or is_git_root(folder)
        return None

    def root_of(self, start: Path) -> Path:
        """Find the nearest root. Failing that, take the nearest git root, or `start` itself."""
        return self.above(start) or next(filter(is_git_root, upwards(start)), start)

    def below(self, base: Path, paths: Iterable[str]) -> list[str]:
        """Find the roots below `base` that hold any of these paths, each before those inside it.

        The disk is asked, since a route may carry a project's files and leave its settings behind.
        """
        parents = {path.rpartition("/")[0] for path in paths} - {""}
        return sorted(
            folder
            for folder in parents.union(*map(ancestors, parents))
            if _NEVER_ROOTS.isdisjoint(folder.split("/"))
            and self.is_root(os.path.join(base, *folder.split("/")))
        )

    def below_listed(self, base: Path, items: Sequence[Entry | Skip]) -> list[str]:
        """Do as `below` does for a whole listing, whose own names show where a marker may be."""
        folders = {item.path for item in items if isinstance(item, Entry) and item.kind is Kind.DIR}
        split = (item.path.rpartition("/") for item in items)
        maybe_marked = {
            folder for folder, _, name in split if name[:1] in ".fF" and _may_mark(name)
        }
        roots = []
        for folder in sorted(folders):
            disk = os.path.join(base, folder.replace("/", os.sep))
            is_root = (folder in maybe_marked and has_marker(disk)) or self._in_store(disk)
            if is_root and _NEVER_ROOTS.isdisjoint(folder.split("/")):
                roots.append(folder)
        return roots

    @cached_property
    def _digests(self) -> set[str]:
        return {store.folder.name[-DIGEST_LENGTH:] for store in all_stores(self.user)}

    def _in_store(self, folder: Path | str) -> bool:
        if root_digest(folder) not in self._digests:
            return False
        store = store_for(Path(folder), combine(*user_tables(self.user, Path(folder))))
        return store.has_moments() or store.record().level is not None


def _may_mark(name: str) -> bool:
    return name.lower() in (CONTEXT_FOLDER, ".git") or is_settings_name(name)


def has_marker(folder: Path | str) -> bool:
    """Tell whether a folder has a context or settings of its own, or is a linked work tree."""
    try:
        names = os.listdir(folder)
    except OSError:
        usual = (CONTEXT_FOLDER, FILE_NAME)
        names = [name for name in usual if os.path.lexists(os.path.join(folder, name))]
    for name in names:
        if name[0] not in ".fF":  # No marker starts otherwise, and a folder may be large.
            continue
        if name.lower() == CONTEXT_FOLDER:
            context = os.path.join(folder, CONTEXT_FOLDER)
            if os.path.isdir(context) or os.path.islink(context):
                return True
        elif is_settings_name(name) or (name == ".git" and main_tree(Path(folder))):
            return True
    return False


def registration(folder: Path) -> Path | None:
    """Find a linked git work tree's folder in the main repository, which may be gone."""
    with suppress(OSError), open_file(folder / ".git") as file:
        lead, _, place = path_text(file.readline(4096)).strip().partition(" ")
        git_folder = Path(os.path.normpath(folder / place))
        if lead == "gitdir:" and git_folder.parent.name == "worktrees":
            return git_folder
    return None


def main_tree(folder: Path) -> Path | None:
    """Find the tree, or the bare repository, that a linked git work tree belongs to."""
    git_folder = registration(folder)
    if not git_folder:
        return None
    repository = git_folder.parent.parent
    return Path(os.path.realpath(repository.parent if repository.name == ".git" else repository))


def is_git_root(folder: Path) -> bool:
    return os.path.lexists(folder / ".git")


def upwards(start: Path) -> list[Path]:
    """The home folder is never a root, and a folder above it only if the search starts there."""
    home = Path.home().resolve()
    return [
        folder
        for folder in (start, *start.parents)
        if not home.is_relative_to(folder) or (folder == start and start != home)
    ]
