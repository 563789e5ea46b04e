"""Open a project whose own settings have stopped its checkpoints, to show or to restore it."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from friendpack.agents.problems import ProblemKind, problems_of
from friendpack.errors import FriendpackError
from friendpack.project.files import read_exclusions
from friendpack.project.find import find_project_to_mend
from friendpack.project.model import Project


def despite_broken_settings(find: Callable[[], Project]) -> Project:
    """An error is passed over only while it is among the project's problems, which are shown."""
    try:
        project = find()
        read_exclusions(project)
    except FriendpackError:
        project = find_project_to_mend(Path.cwd())
        if not any(each.kind is ProblemKind.FAILED for each in problems_of(str(project.root))):
            raise
        return replace(project, ignores_bad_patterns=True)
    return project
