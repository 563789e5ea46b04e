"""Find the user-wide context, if the user has any."""

import os

from friendpack.agents.layout import names_in
from friendpack.entry import Entry
from friendpack.project.files import project_files
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.settings.read import FILE_NAME, user_folder


def user_wide_project() -> Project:
    return project_at(user_folder())


def has_user_wide_files(project: Project) -> bool:
    """friendpack's own settings are no reason to save it."""
    if set(names_in(os.fspath(project.root))) - {FILE_NAME, ".DS_Store"}:
        return True
    files = project_files(project)
    items = files.home.walk(files.excluded) if files.home else ()
    return any(isinstance(item, Entry) for item in items)
