"""Change the `auto_sync` tables of the user's own settings."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec
import tomlkit
from tomlkit.items import Comment, Table

from friendpack.settings.edit import add_key, editing
from friendpack.settings.read import (
    EVERY_PROJECT,
    AutoSync,
    auto_syncs,
    is_path_of,
    proper_spelling,
    read_user,
    user_file,
)

_SECTION = "auto_sync"


def set_for_project(root: Path, setting: AutoSync | None) -> None:
    """None takes the project's own table away."""
    _replace(lambda key: key != EVERY_PROJECT and is_path_of(key, root), _key_for(root), setting)


def set_for_all(setting: AutoSync | None) -> None:
    """None takes every table away. Otherwise only those stay that keep a project out."""
    kept = {key for key, table in auto_syncs(read_user()).items() if setting and table.off}
    _replace(lambda key: key == EVERY_PROJECT or key not in kept, EVERY_PROJECT, setting)


def _replace(is_replaced: Callable[[str], bool], new_key: str, setting: AutoSync | None) -> None:
    path = user_file()
    path.parent.mkdir(parents=True, exist_ok=True)
    with editing(path) as document:
        name = next((name for name in document if proper_spelling(name) == _SECTION), _SECTION)

        def section() -> Any:
            """tomlkit's view of tables that lie apart in the file is stale after a change."""
            if name not in document:
                document[name] = tomlkit.table(is_super_table=True)
            return document[name]

        for key in list(filter(is_replaced, section())):
            _remove(section(), key)
        if setting:
            values = msgspec.to_builtins(setting)
            if new_key in section():
                for key, value in values.items():
                    add_key(section()[new_key], key, value)
            else:
                section()[new_key] = values
        elif not document.unwrap().get(name):
            document.pop(name, None)


def _remove(section: Any, key: str) -> None:
    """A table with comments is only emptied: they may be about whatever follows it."""
    table = section[key]
    if isinstance(table, Table) and any(isinstance(item, Comment) for _, item in table.value.body):
        for name in list(table):
            del table[name]
    else:
        del section[key]


def _key_for(root: Path) -> str:
    """A path from `~` still holds on a machine where the user has another name."""
    home = Path.home().resolve()
    return f"~/{root.relative_to(home).as_posix()}" if root.is_relative_to(home) else str(root)
