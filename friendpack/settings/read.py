"""Read and check friendpack.toml: the root's, which travels, and the user's own."""

import os
from collections.abc import Iterable
from datetime import date
from enum import StrEnum
from pathlib import Path
from types import UnionType
from typing import Any, get_args, get_origin

import msgspec
from msgspec import Struct

from friendpack import text
from friendpack.errors import FriendpackError

FILE_NAME = "friendpack.toml"
MAX_BYTES = 1 << 20


class Level(StrEnum):
    """From the laxest to the strictest."""

    PUBLIC = "public"
    PRIVATE = "private"
    CONFIDENTIAL = "confidential"
    ISOLATED = "isolated"


class Audience(StrEnum):
    SYNC = "sync"
    SHARE = "share"
    PUBLISH = "publish"


class Route(StrEnum):
    FOLDER = "folder"
    GIT = "git"
    STAGED = "staged"
    PUSH = "push"
    HISTORY = "history"
    NPM = "npm"
    PYTHON = "python"
    CARGO = "cargo"
    DOCKER = "docker"


class Personal(StrEnum):
    """Where personal data is looked for."""

    CONTEXT = "context"
    EVERYWHERE = "everywhere"


def strictest(*levels: Level) -> Level:
    return max(levels, key=list(Level).index)


class Allow(Struct, frozen=True, kw_only=True):
    """An exception, for one fingerprint or one path."""

    fingerprint: str | None = None
    path: str | None = None
    rule: str | None = None
    reason: str
    until: date | None = None
    audience: Audience | None = None

    def __post_init__(self) -> None:
        if not (self.fingerprint or self.path):
            raise ValueError("an exception needs a `fingerprint` or a `path`")


class UserRule(Struct, frozen=True, kw_only=True):
    id: str
    pattern: str
    title: str | None = None
    remedy: str | None = None
    examples: tuple[str, ...] = ()
    counter_examples: tuple[str, ...] = ()


class Doctor(Struct, frozen=True, kw_only=True):
    disable: tuple[str, ...] = ()
    memory_budget_kb: int = 10


class RootSettings(Struct, frozen=True, kw_only=True):
    """What the root's file may say."""

    level: Level | None = None
    routes: tuple[Route, ...] = ()
    personal: Personal = Personal.CONTEXT
    remotes: dict[str, Audience] = {}
    allow: tuple[Allow, ...] = ()
    rules: tuple[UserRule, ...] = ()
    doctor: Doctor = Doctor()


class Settings(RootSettings, frozen=True, kw_only=True):
    """Those, and what only the user's own file may say."""

    store: str | None = None
    recipients: tuple[str, ...] = ()
    identity: str | None = None
    sync_to: str | None = None
    approved_destinations: tuple[str, ...] = ()
    private_terms: tuple[str, ...] = ()
    agent_context: bool = True
    checkpoint_budget_mb: int = 5000
    checkpoint_limit_mb: int = 2000


class _UserFile(Settings, frozen=True, kw_only=True):
    projects: dict[str, Settings] = {}


Table = dict[str, Any]

_USER_ONLY = set(_UserFile.__struct_fields__) - set(RootSettings.__struct_fields__)
_ADDED_UP = {"allow", "rules", "private_terms", "approved_destinations"}


def user_folder() -> Path:
    return Path.home() / ".friend"


def user_file() -> Path:
    return settings_file(user_folder())


def settings_file(folder: Path) -> Path:
    """The folder's settings, in whichever letter case they were saved. They need not exist."""
    try:
        names = [name for name in os.listdir(folder) if is_settings_name(name)]
    except OSError:
        names = []
    proper = [name for name in names if name.lower() == FILE_NAME]
    if len(proper) > 1:
        raise FriendpackError(f"{folder} has {text.series(sorted(proper))}", "Keep one of them.")
    if names and not proper:
        message = f"{folder / names[0]} is not read as settings, so its level would not hold"
        raise FriendpackError(message, f"Rename it to {FILE_NAME}.")
    return folder / (proper[0] if proper else FILE_NAME)


def is_settings_name(name: str) -> bool:
    """Also with the suffix that Notepad and TextEdit add."""
    return name.lower() in (FILE_NAME, f"{FILE_NAME}.txt")


def expand(path: str) -> Path:
    """A path from the user's file: `~` is the home folder, and so is the base of a relative one."""
    return Path(os.path.realpath(Path.home() / os.path.expanduser(path)))


def read_root(path: Path) -> Table:
    """The checked keys that a root's file sets."""
    return _read(path, RootSettings)


def read_user() -> Table:
    """The checked keys that the user's file sets."""
    return _read(user_file(), _UserFile)


def user_tables(user: Table, root: Path) -> tuple[Table, Table]:
    """What the user's file says of all projects, and of this one."""
    general = {key: value for key, value in user.items() if key != "projects"}
    own = (
        table
        for path, table in user.get("projects", {}).items()
        if text.nfc(str(expand(path))) == text.nfc(str(root))
    )
    return general, next(own, {})


def combine(*tables: Table) -> Settings:
    """Later tables win, except that exceptions, rules, terms and destinations add up."""
    merged: Table = {}
    for table in tables:
        for key, value in table.items():
            if key in _ADDED_UP:
                value = [*merged.get(key, ()), *value]
            elif isinstance(value, dict):
                value = {**merged.get(key, {}), **value}
            merged[key] = value
    return msgspec.convert(merged, Settings)


def read_text(path: Path, *, pipe: bool = False) -> str | None:
    """A small file that people edit by hand, or None if there is none.

    `pipe` is for a path given on the command line, which may be `<(pass show key)`.
    """
    try:
        if not (path.is_file() or (pipe and path.exists())) and os.path.lexists(path):
            raise FriendpackError(f"{path} is not a readable file", "Replace or remove it.")
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if len(data) > MAX_BYTES:
        raise FriendpackError(f"{path} is larger than 1 MiB", "Check that it is the right file.")
    content = text.decode(data)
    if content is None or "\0" in content:
        message = f"{path} is not text in UTF-8, UTF-16 with a BOM, or Shift_JIS"
        raise FriendpackError(message, "Save it as UTF-8.")
    return content


def _read(path: Path, shape: type[Struct]) -> Table:
    content = read_text(path)
    if content is None:
        return {}
    import tomllib

    try:
        table: Table = _tidy(tomllib.loads(content), shape, "")
        msgspec.convert(table, shape)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        hint = "Write `key = \"value\"` with ASCII quotes and spaces, and a Windows path in '…'."
        raise FriendpackError(f"{path} is not valid TOML: {error}", hint) from error
    except msgspec.ValidationError as error:
        message = f"{path}: {str(error).replace('$.', '')}"
        raise FriendpackError(message, "docs/settings.md shows each key's form.") from error
    except FriendpackError as error:
        raise FriendpackError(f"{path}: {error.message}", error.hint) from error
    return table


def _tidy(value: Any, shape: Any, key: str) -> Any:
    """Bring keys and choices to their proper spelling, or name the nearest one."""
    if isinstance(shape, UnionType):
        shape = get_args(shape)[0]
    if get_origin(shape) is tuple:
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list):
            return [_tidy(item, get_args(shape)[0], key) for item in items]
    elif get_origin(shape) is dict:
        if isinstance(value, dict):
            return {name: _tidy(item, get_args(shape)[1], name) for name, item in value.items()}
    elif issubclass(shape, Struct) and isinstance(value, dict):
        return _tidy_table(value, shape)
    elif issubclass(shape, StrEnum) and isinstance(value, str):
        return _choose(value, [choice.value for choice in shape], f"value {value!r} for `{key}`")
    return value


def _tidy_table(table: Table, shape: type[Struct]) -> Table:
    fields = {field.name: field.type for field in msgspec.structs.fields(shape)}
    tidy: Table = {}
    for written, value in table.items():
        if shape is RootSettings and _spelling(written) in _USER_ONLY:
            raise FriendpackError(
                f"`{written}` is not accepted in a file that travels with the project",
                "Move it to ~/.friend/friendpack.toml.",
            )
        key = _choose(written, fields, f"key `{written}`")
        if key in tidy:
            raise FriendpackError(f"`{key}` is set twice", "Remove one of the two.")
        tidy[key] = _tidy(value, fields[key], key)
    return tidy


def _spelling(word: str) -> str:
    return text.fold(word).strip().replace("-", "_")


def _choose(word: str, choices: Iterable[str], what: str) -> str:
    if _spelling(word) in choices:
        return _spelling(word)
    near = text.nearest(_spelling(word), choices)
    guess = f"Did you mean `{near[0]}`? " if near else ""
    raise FriendpackError(f"unknown {what}", f"{guess}It can be {text.series(choices, 'or')}.")
