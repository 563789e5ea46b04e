"""Read and check friendpack.toml: the root's, which travels, and the user's own."""

import os
import re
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
from friendpack.language import _, all_of, one_of

FILE_NAME = "friendpack.toml"
MAX_BYTES = 1 << 20
EVERY_PROJECT = "all"
"""The key in `auto_sync` that is no project's path."""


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
            raise ValueError(_("an exception needs a `fingerprint` or a `path`"))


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


class AutoSync(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where the hooks copy a project after each turn, and on what terms."""

    to: str = ""
    recipients: tuple[str, ...] = ()
    plain_copies_to: str | None = None
    """The destination for which the user said yes to plain copies. It holds for no other."""
    off: bool = False

    def __post_init__(self) -> None:
        if (self.recipients or self.plain_copies_to) and not self.to.strip():
            raise ValueError(_("automatic copying needs a destination in `to`"))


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
    """All settings: those of the root's file, and those that only the user's own may have."""

    store: str | None = None
    recipients: tuple[str, ...] = ()
    identity: str | None = None
    sync_to: str | None = None
    approved_destinations: tuple[str, ...] = ()
    approved_agents: tuple[str, ...] = ()
    """No key of a file: `combine` moves each `agent:NAME` here, so that it approves no place."""
    private_terms: tuple[str, ...] = ()
    agent_context: bool = True
    checkpoint_budget_mb: int = 5000
    checkpoint_limit_mb: int = 2000


class _UserFile(Settings, frozen=True, kw_only=True):
    projects: dict[str, Settings] = {}
    auto_sync: dict[str, AutoSync] = {}


Table = dict[str, Any]

_DERIVED = {"approved_agents"}
_USER_ONLY = set(_UserFile.__struct_fields__) - set(RootSettings.__struct_fields__) - _DERIVED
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
    toml_names = [name for name in names if name.lower() == FILE_NAME]
    if len(toml_names) > 1:
        message = _("{folder} has {names}").format(folder=folder, names=all_of(sorted(toml_names)))
        raise FriendpackError(message, _("Keep one of them."))
    if toml_names:
        return folder / toml_names[0]
    if names:
        message = _("{path} is not read as settings, so its level would not hold")
        hint = _("Rename it to {name}.").format(name=FILE_NAME)
        raise FriendpackError(message.format(path=folder / names[0]), hint)
    return folder / FILE_NAME


def is_settings_name(name: str) -> bool:
    """Whether it is meant as settings, even with the suffix that Notepad and TextEdit add."""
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
    general = {key: value for key, value in user.items() if key not in ("projects", "auto_sync")}
    for path, table in user.get("projects", {}).items():
        if is_path_of(path, root):
            return general, table
    return general, {}


def is_path_of(written: str, root: Path) -> bool:
    return text.nfc(str(expand(written))) == text.nfc(str(root))


def auto_syncs(user: Table) -> dict[str, AutoSync]:
    """An empty table says nothing."""
    tables = user.get("auto_sync", {}).items()
    return {key: msgspec.convert(table, AutoSync) for key, table in tables if table}


def auto_sync_for(user: Table, roots: Iterable[Path]) -> AutoSync | None:
    """The table of the first of a project's paths that has one, or else that for every project.

    These are no part of `projects`, where a new table would hide the one that a project inherits.
    """
    tables = auto_syncs(user)
    chosen = tables.pop(EVERY_PROJECT, None)
    own = (table for root in roots for path, table in tables.items() if is_path_of(path, root))
    chosen = next(own, chosen)
    return chosen if chosen and chosen.to.strip() and not chosen.off else None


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
    written = merged.get("approved_destinations", ())
    merged["approved_agents"] = list(filter(None, map(_agent_named, written)))
    merged["approved_destinations"] = [place for place in written if not _agent_named(place)]
    return msgspec.convert(merged, Settings)


def _agent_named(destination: str) -> str | None:
    match = re.fullmatch(r"agent:\s*([a-z][a-z0-9-]*)", text.fold(destination).strip())
    return match[1] if match else None


def read_text(path: Path, *, pipe: bool = False) -> str | None:
    """A small file that people edit by hand, or None if there is none.

    `pipe` is for a path given on the command line, which may be `<(pass show key)`.
    """
    try:
        is_readable = path.is_file() or (pipe and path.exists())
        if not is_readable and os.path.lexists(path):
            message = _("{path} is not a readable file").format(path=path)
            raise FriendpackError(message, _("Replace or remove it."))
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except (FileNotFoundError, NotADirectoryError):
        return None
    if len(data) > MAX_BYTES:
        message = _("{path} is larger than 1 MiB").format(path=path)
        raise FriendpackError(message, _("Check that it is the right file."))
    content = text.decode(data)
    if content is None or "\0" in content:
        message = _("{path} is not text in UTF-8, UTF-16 with a BOM, or Shift_JIS")
        raise FriendpackError(message.format(path=path), _("Save it as UTF-8."))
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
        message = _("{path} is not valid TOML: {cause}").format(path=path, cause=error)
        hint = _("Write `key = \"value\"` with ASCII quotes and spaces, and a Windows path in '…'.")
        raise FriendpackError(message, hint) from error
    except msgspec.ValidationError as error:
        # msgspec writes the key `level` as `$.level`.
        cause = str(error).replace("$.", "")
        hint = _("docs/settings.md shows each key's form.")
        raise FriendpackError(f"{path}: {cause}", hint) from error
    except FriendpackError as error:
        raise FriendpackError(f"{path}: {error.message}", error.hint) from error
    return table


def _tidy(value: Any, shape: Any, key: str) -> Any:
    """Bring keys and choices to their proper spelling. `shape` is the type that `key` has.

    A value of the wrong type is given back as it is, for msgspec to refuse.
    """
    if isinstance(shape, UnionType):  # Every union here is `X | None`.
        shape = get_args(shape)[0]
    if get_origin(shape) is tuple:
        item_shape = get_args(shape)[0]
        items = [value] if isinstance(value, str) else value
        if isinstance(items, list):
            return [_tidy(item, item_shape, key) for item in items]
    elif get_origin(shape) is dict:
        item_shape = get_args(shape)[1]
        if isinstance(value, dict):
            return {name: _tidy(item, item_shape, name) for name, item in value.items()}
    elif issubclass(shape, Struct) and isinstance(value, dict):
        return _tidy_table(value, shape)
    elif issubclass(shape, StrEnum) and isinstance(value, str):
        return _tidy_choice(value, shape, key)
    return value


def _tidy_table(table: Table, shape: type[Struct]) -> Table:
    fields = msgspec.structs.fields(shape)
    field_types = {field.name: field.type for field in fields if field.name not in _DERIVED}
    tidy: Table = {}
    for written_key, value in table.items():
        key = proper_spelling(written_key)
        if shape is RootSettings and key in _USER_ONLY:
            message = _("`{key}` is not accepted in a file that travels with the project")
            hint = _("Move it to ~/.friend/friendpack.toml.")
            raise FriendpackError(message.format(key=written_key), hint)
        if key not in field_types:
            message = _("unknown key `{key}`").format(key=written_key)
            raise FriendpackError(message, _spelling_hint(key, list(field_types)))
        if key in tidy:
            message = _("`{key}` is set twice").format(key=key)
            raise FriendpackError(message, _("Remove one of the two."))
        tidy[key] = _tidy(value, field_types[key], key)
    return tidy


def _tidy_choice(written: str, shape: type[StrEnum], key: str) -> str:
    choices = [choice.value for choice in shape]
    choice = proper_spelling(written)
    if choice not in choices:
        message = _("unknown value {value} for `{key}`").format(value=repr(written), key=key)
        raise FriendpackError(message, _spelling_hint(choice, choices))
    return choice


def proper_spelling(word: str) -> str:
    return text.fold(word).strip().replace("-", "_")


def _spelling_hint(word: str, choices: list[str]) -> str:
    if nearest := text.nearest(word, choices):
        hint = _("Did you mean `{nearest}`? It can be {choices}.")
        return hint.format(nearest=nearest[0], choices=one_of(choices))
    return _("It can be {choices}.").format(choices=one_of(choices))
