"""Where a project's level came from, in words."""

from friendpack.language import N_, _
from friendpack.project.model import LevelSource, Project

_TEMPLATES = {
    LevelSource.PROJECT_FILE: N_("friendpack.toml"),
    LevelSource.USER_FILE: N_("~/.friend/friendpack.toml"),
    LevelSource.STORE: N_("remembered by the store; no friendpack.toml declares it"),
    LevelSource.PARENT: N_("inherited from {project}"),
    LevelSource.MAIN_TREE: N_("that of its main tree, {project}"),
    LevelSource.LAST_SNAPSHOT: N_("its last snapshot"),
    LevelSource.DEFAULT: N_("the default"),
}


def level_origin(project: Project) -> str:
    origin = project.level_from
    return _(_TEMPLATES[origin.source]).format(project=origin.project_name)
