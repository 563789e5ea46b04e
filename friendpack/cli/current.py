"""The project that a command works on."""

from pathlib import Path

from friendpack.cli import terminal
from friendpack.keep.locate import find_project
from friendpack.keep.store import read_record
from friendpack.project import Project
from friendpack.report import style
from friendpack.text import printable


def current_project(user_wide: bool = False) -> Project:
    project = find_project(user_wide=user_wide)
    mention_interruption(project)
    return project


def mention_interruption(project: Project) -> None:
    if pending := read_record(project.store).pending:
        terminal.note(
            f"{style.warning('warning:')} the restore of {printable(Path(pending.archive).name)} "
            "was interrupted. `friendpack restore` finishes it; `friendpack undo` reverses it."
        )
