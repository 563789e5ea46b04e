"""Tell whether a deletion takes the home folder, the store or a folder that no checkpoint holds."""

import os
from collections.abc import Iterable, Iterator
from enum import Enum, auto
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from friendpack.entry import Kind, ancestors
from friendpack.keep.checkpoint.plan import plan_checkpoint
from friendpack.keep.hook.disposable import is_disposable
from friendpack.keep.hook.unsaved import Reach
from friendpack.project.find import find_project
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.settings.read import read_user
from friendpack.store.places import store_homes

_LITTER = (".DS_Store", "Thumbs.db", "desktop.ini", ".pyc")


class Stake(Enum):
    HOME = auto()
    STORE = auto()
    OUTSIDE = auto()
    """A folder outside the projects that are saved before the command."""
    IGNORED = auto()
    TOO_LARGE = auto()


class Irreversible(NamedTuple):
    stake: Stake
    place: Path


def irreversible_among(deleted: Iterable[Path], reach: Reach) -> Irreversible | None:
    """Find the gravest loss, if these real paths were deleted with all that is in them."""
    places = list(dict.fromkeys(deleted))
    if not places:
        return None
    home = Path.home().resolve()
    if any(map(home.is_relative_to, places)):
        return Irreversible(Stake.HOME, home)
    for store in filter(Path.exists, store_homes(read_user())):
        if any(store.is_relative_to(place) or place.is_relative_to(store) for place in places):
            return Irreversible(Stake.STORE, store)
    holders = _Holders(reach, home)
    losses = (loss for folder in filter(os.path.isdir, places) for loss in holders.losses(folder))
    return next(losses, None)


class _Holders:
    """The projects that the hook saves before the command."""

    def __init__(self, reach: Reach, home: Path) -> None:
        projects = {folder: find_project(folder) for folder in reach.looks}
        self.gaps = {project.root: _Gaps(project) for project in projects.values()}
        self.workplaces = {home, *(projects[folder].root for folder in reach.own)}
        """What is in these is not temporary, even if they lie in a temporary folder."""

    def losses(self, folder: Path) -> Iterator[Irreversible]:
        if self._lies_in_disposable(folder):
            return
        by_root = [
            gaps.of(folder) for root, gaps in self.gaps.items() if folder.is_relative_to(root)
        ]
        if not by_root:
            if self._has_work(folder):
                yield Irreversible(Stake.OUTSIDE, folder)
            for root in self.gaps:
                if root.is_relative_to(folder):
                    yield from self.losses(root)
        elif all(by_root):  # A nested project may hold what the outer one leaves out.
            for gap in min(by_root, key=len):
                is_file = not gap.place.is_dir()
                if not self._lies_in_disposable(gap.place) and (
                    is_file or self._has_work(gap.place)
                ):
                    yield gap

    def _lies_in_disposable(self, place: Path) -> bool:
        for folder in (place, *place.parents):
            if folder in self.workplaces:
                return False
            if folder.is_dir() and self._is_disposable(folder):
                return True
        return False

    def _is_disposable(self, folder: Path) -> bool:
        is_in_project = any(folder.parent.is_relative_to(root) for root in self.gaps)
        return is_disposable(folder, is_in_project=is_in_project)

    def _has_work(self, top: Path) -> bool:
        """Whether any file below it has content, and is neither disposable nor a project's."""
        for parent, folders, files in os.walk(top):
            if any(_has_content(Path(parent, name)) for name in files):
                return True
            inner = [Path(parent, name) for name in folders]
            folders[:] = [
                folder.name
                for folder in inner
                if folder not in self.gaps and not self._is_disposable(folder)
            ]
        return False


class _Gaps:
    """What one project's checkpoints leave out."""

    def __init__(self, project: Project) -> None:
        self.project = project

    def of(self, folder: Path) -> list[Irreversible]:
        """List those in a folder, or the folder itself if it lies in one."""
        return [
            gap if gap.place.is_relative_to(folder) else Irreversible(gap.stake, folder)
            for gap in self._all
            if gap.place.is_relative_to(folder) or folder.is_relative_to(gap.place)
        ]

    @cached_property
    def _all(self) -> list[Irreversible]:
        """An ignored file, such as a log among sources, counts only if its folder has no other."""
        plan, root = plan_checkpoint(self.project), self.project.root
        files = (entry for entry in plan.entries if entry.kind is Kind.FILE and entry.size)
        held_folders = {"", *(folder for entry in files for folder in ancestors(entry.path))}
        gaps = []
        for skip in plan.skipped:
            place = root / skip.path
            if skip.reason is Reason.TOO_LARGE:
                gaps.append(Irreversible(Stake.TOO_LARGE, place))
            elif skip.reason is not Reason.IGNORED or place.is_symlink():
                continue
            elif place.is_dir():
                gaps.append(Irreversible(Stake.IGNORED, place))
            elif skip.path.rpartition("/")[0] not in held_folders:
                gaps.append(Irreversible(Stake.IGNORED, place.parent))
        return list(dict.fromkeys(gaps))


def _has_content(file: Path) -> bool:
    if file.name.endswith(_LITTER) or os.path.islink(file):
        return False
    return os.path.isfile(file) and os.path.getsize(file) > 0
