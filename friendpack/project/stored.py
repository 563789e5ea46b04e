"""Every project in the store, and which of those that are gone may be this one."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from friendpack import text
from friendpack.errors import FriendpackError, RefusedError
from friendpack.language import _
from friendpack.project.find import project_at
from friendpack.project.model import LevelOrigin, LevelSource, Project
from friendpack.project.owner import main_tree
from friendpack.settings.read import Level, Settings, read_user
from friendpack.store.amount import amount
from friendpack.store.moment import Moment
from friendpack.store.names import slug
from friendpack.store.places import all_stores
from friendpack.store.record import Record
from friendpack.store.store import Store
from friendpack.system import shell
from friendpack.text import path_text

# The points for each likeness. Each outweighs all those below it together.
_SAME_FILES = 4
_SAME_NAME = 2
_SIMILAR_NAME = 1

_MOST_FILES_COMPARED = 200


@dataclass(frozen=True)
class Stored:
    """A project as the store knows it."""

    store: Store
    root: Path | None
    moments: list[Moment]
    """All of its moments, checkpoints too, the newest first."""

    @property
    def name(self) -> str:
        return self.root.name if self.root else self.store.folder.name.rpartition("-")[0]

    @property
    def is_gone(self) -> bool:
        return self.root is None or not self.root.is_dir()

    @property
    def main_tree(self) -> Path | None:
        """The tree that it belongs to, if it is or was a linked git work tree."""
        return _main_tree_in(self.store.record())

    @property
    def is_removed_work_tree(self) -> bool:
        """One that was only deleted, perhaps by accident, is still registered with git."""
        registration = self.store.record().registration
        if not (registration and self.is_gone):
            return False
        try:
            # Git gives the name of a removed work tree's registration to the next one.
            registered = path_text(Path(registration, "gitdir").read_bytes()).strip()
        except OSError:
            return True
        return Path(os.path.realpath(Path(registration, registered))).parent != self.root

    def project(self) -> Project:
        """Load the project with today's settings, as far as they can still be read."""
        root = self.root or self.store.folder / self.name
        with suppress(FriendpackError):
            return replace(project_at(root), store=self.store)
        level = self.moments[0].level or Level.PRIVATE
        return Project(root, level, LevelOrigin(LevelSource.LAST_SNAPSHOT), Settings(), self.store)


def stored_projects(*, gone: bool = False) -> list[Stored]:
    """List the projects that have moments, the most recently saved first.

    With `gone`, list only those that are no longer at their root.
    """
    projects = []
    for store in all_stores(read_user()):
        with suppress(FriendpackError, OSError):
            root = store.record().root
            if gone and os.path.isdir(root):
                continue
            if moments := store.moments():
                projects.append(Stored(store, Path(root) if root else None, moments))
    return sorted(projects, key=lambda stored: stored.moments[0].created, reverse=True)


def work_trees_of(main: Path) -> list[Stored]:
    """List the linked work trees of a main tree that have moments, removed ones too."""
    work_trees = []
    for store in all_stores(read_user()):
        with suppress(FriendpackError, OSError):
            record = store.record()
            if _main_tree_in(record) == main and (moments := store.moments()):
                work_trees.append(Stored(store, Path(record.root), moments))
    return sorted(work_trees, key=lambda stored: stored.moments[0].created, reverse=True)


def _main_tree_in(record: Record) -> Path | None:
    if record.main_tree:
        return Path(record.main_tree)
    return main_tree(Path(record.root)) if record.root else None


class NoMomentsError(RefusedError):
    def __init__(self, project: Project) -> None:
        former = former_self(project)
        hints = [adoption_hint(former) if former else _("`friendpack snapshot` takes the first.")]
        if project.parent and project.parent.store.has_moments():
            parent = _("The snapshots of {root} hold it too.")
            hints.append(parent.format(root=project.parent.root))
        super().__init__(_("{name} has no snapshots").format(name=project.name), " ".join(hints))


def former_self(project: Project, *, sure: bool = False) -> Stored | None:
    """Find a project that is gone from its place and may be this one.

    With `sure`, a like name is not enough: some of its files must be here.
    """
    gone = [
        stored
        for stored in stored_projects(gone=True)
        if stored.store != project.store and not stored.is_removed_work_tree
    ]
    likeness = [_likeness(project, stored) for stored in gone]
    if max(likeness, default=0) < (_SAME_FILES if sure else _SIMILAR_NAME):
        return None
    return gone[likeness.index(max(likeness))]


def adoption_hint(former: Stored) -> str:
    root = str(former.root or former.store.folder)
    hint = _(
        "{root} has {moments} and is no longer there. "
        "If it moved here: `friendpack init --adopt {argument}`"
    )
    return hint.format(root=root, moments=amount(former.moments), argument=shell.argument(root))


def _likeness(project: Project, stored: Stored) -> int:
    """Moving a folder keeps its name, renaming it keeps its parent, and both keep mtimes."""
    points = 0
    if _has_same_files(project, stored.moments[0]):
        points += _SAME_FILES
    if slug(stored.name, 60) == slug(project.root.name, 60):
        points += _SAME_NAME
    if text.nearest(stored.name, [project.name]):
        points += _SIMILAR_NAME
    return points


def _has_same_files(project: Project, moment: Moment) -> bool:
    """Tell whether any of the moment's first files is in the project, with the very same time."""
    if moment.encrypted:
        return False
    with suppress(FriendpackError, OSError):
        for entry in list(moment.open().entries.values())[:_MOST_FILES_COMPARED]:
            with suppress(OSError):
                if os.lstat(project.root / entry.path).st_mtime_ns == entry.mtime_ns:
                    return True
    return False


def is_vacant(root: Path) -> bool:
    """Tell whether a project's folder is missing or empty."""
    if not os.path.lexists(root):
        return True
    return all(name == ".DS_Store" for name in os.listdir(root))
