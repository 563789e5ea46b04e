"""The rule of the hook: when a tool starts, whatever it could overwrite is in a checkpoint.

Usually one look at the files' metadata shows that it is, so this imports little until it is not.
"""

import os

from friendpack.agents import activity
from friendpack.agents.calls import ToolCall
from friendpack.agents.registry import AGENTS
from friendpack.keep.checkpoint.look import Look, is_within, read_look
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.reach import (
    paths_named,
    project_around,
    project_reached,
    real_path,
)
from friendpack.system.left_alone import is_left_alone


class Reach:
    """The projects that a tool may write to."""

    def __init__(self, job: Job, call: ToolCall) -> None:
        self.files = list(filter(None, (real_path(name, job.folder) for name in call.files)))
        named = self.files or paths_named(call.mentions, job.folder)
        self.named = named
        """Those, or else all that its arguments may name."""
        self.looks: dict[str, Look | None] = {}
        """By a folder of each project. None if no checkpoint is known to hold it."""
        for folder in map(os.path.realpath, (*job.starts, job.folder)):
            is_plain = project_around(folder) is None
            if os.path.isdir(folder) and not (is_plain and is_left_alone(folder)):
                self._add(folder)
        self.own = list(self.looks)
        """Those that the agent works in."""
        for path in named:
            if not self._holder(path) and (folder_of_other := project_reached(path)):
                self._add(folder_of_other)
        data_place = os.path.realpath(AGENTS[job.agent].data_place(os.environ))
        self.in_agents_home = [
            path for path in named if is_within(path, data_place) and not self._holder(path)
        ]

    def _add(self, folder: str) -> None:
        look = read_look(folder)
        roots = [other.root for other in self.looks.values() if other]
        if not (look and look.root in roots):
            self.looks.setdefault(folder, look)

    def _holder(self, path: str) -> str | None:
        """Find the innermost of the projects that a path lies in."""
        holders = [
            folder
            for folder, look in self.looks.items()
            if is_within(path, folder) or (look and look.path_of(path) is not None)
        ]
        return max(holders, key=len, default=None)

    @property
    def touched(self) -> list[str]:
        """A folder of each project that the tool may change."""
        if not self.files:
            return list(self.looks)
        return list(dict.fromkeys(filter(None, map(self._owner, self.files))))

    def _owner(self, file: str) -> str | None:
        """An agent's memory belongs to the project that it works in."""
        return self.own[0] if file in self.in_agents_home and self.own else self._holder(file)

    def unsaved(self, *, destroys: bool) -> list[str]:
        """List the folders that need a checkpoint before the tool starts."""
        if self.files:
            return list(dict.fromkeys(filter(None, map(self._unsaved_holder, self.files))))
        return [folder for folder in self.looks if not self._is_saved(folder, destroys=destroys)]

    def needs_all(self, *, destroys: bool) -> bool:
        """Whether the worker must read the files, because no look could show what is at risk."""
        lacks_stamps = any(look and not look.has_stamps for look in self.looks.values())
        return bool(self.in_agents_home) or (destroys and lacks_stamps)

    def _unsaved_holder(self, file: str) -> str | None:
        folder = self._owner(file)
        if folder is None:
            return None
        look = self.looks[folder]
        return None if look and (look.holds(file) or _has_waited(look)) else folder

    def _is_saved(self, folder: str, *, destroys: bool) -> bool:
        look = self.looks[folder]
        if look is None or (self.in_agents_home and folder in self.own):
            return False
        if destroys:
            return look.has_stamps and look.holds_all()
        return _has_waited(look) or look.holds_all()


def _has_waited(look: Look) -> bool:
    """In a very large project, only a turn's first write waits. This call counts as that one."""
    if not look.is_large:
        return False
    if activity.read_note(activity.HAS_WAITED, look.root):
        return True
    activity.write_note(activity.HAS_WAITED, look.root, "yes")
    return False
