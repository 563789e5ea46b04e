"""Declare a project: write its friendpack.toml and make its `.friend/`."""

import os
from pathlib import Path

from friendpack import atomic
from friendpack.context import CONTEXT_FOLDER
from friendpack.project.model import Project
from friendpack.settings.edit import editing
from friendpack.settings.read import Level, read_root, settings_file

_TEMPLATE = """\
# How confidential this project is. Its context and its snapshots inherit the level.
#   public        may be published; context still needs your consent, and secrets never go
#   private       may be synced and shared; publishing asks first
#   confidential  leaves only encrypted, or for a destination that you have approved
#   isolated      stays on this machine and its own disks
{level}

# The routes by which it usually leaves. `audit` then judges those, not the whole folder.
# routes = ["git"]
"""


def to_write(project: Project, level: Level | None) -> list[Path]:
    """List what `declare` would create or change."""
    file = settings_file(project.root)
    context = project.root / CONTEXT_FOLDER
    paths = []
    if not file.exists() or (level and read_root(file).get("level") != level):
        paths.append(file)
    if not os.path.lexists(context):
        paths.append(context)
    return paths


def declare(project: Project, level: Level | None) -> None:
    file = settings_file(project.root)
    for path in to_write(project, level):
        if path != file:
            path.mkdir()
        elif file.exists():
            _set_level(file, level)
        else:
            _create_settings(file, project, level)


def _set_level(file: Path, level: Level | None) -> None:
    """Keep the key as the user spelled it."""
    with editing(file) as document:
        key = next((key for key in document if key.lower() == "level"), "level")
        document[key] = str(level)


def _create_settings(file: Path, project: Project, level: Level | None) -> None:
    line = f'level = "{level or project.level}"'
    if project.parent and not level:
        line = f"# {line}  # Unless set, the parent project's."
    atomic.write(file, _TEMPLATE.format(level=line).encode(), mode=0o666)
