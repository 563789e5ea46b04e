"""Tell at once whether a folder may be in an isolated project.

Every prompt waits for this, so it loads no library, and it reads settings line by line, which also
works when they are broken. It looks wherever `project/find.py` takes a level from.
"""

import json
import os
import sys
import unicodedata
from collections.abc import Iterator

from friendpack.keep.checkpoint.look import has_look, root_of

_SETTINGS_NAMES = ("friendpack.toml", "friendpack.toml.txt")
_RECORD_NAME = "project.json"
_MOST_BYTES = 1 << 24


def may_be_isolated(folder: str) -> bool:
    home = os.path.realpath(os.path.expanduser("~"))
    folders = _folders_above(os.path.realpath(folder))
    for main_tree in list(filter(None, map(_main_tree, folders))):
        folders += _folders_above(main_tree)
    if any(_sets_isolated(line) for above in folders for line in _settings_lines(above)):
        return True

    user_lines = _settings_lines(os.path.join(home, ".friend"))
    roots = set(map(_comparable, folders))
    for record in _records(user_lines, home):
        root, is_isolated = str(record.get("root") or ""), record.get("level") == "isolated"
        if _comparable(root) in roots:
            if is_isolated:
                return True
            former_roots = record.get("former_roots")
            if isinstance(former_roots, list):
                roots.update(map(_comparable, former_roots))
        elif is_isolated and _may_have_moved(root, folder):
            return True
    return any(
        path is None or _comparable(_expand(path, home)) in roots
        for path in _isolated_by_user(user_lines)
    )


def _folders_above(folder: str) -> list[str]:
    parent = os.path.dirname(folder)
    return [folder] if parent == folder else [folder, *_folders_above(parent)]


def _main_tree(folder: str) -> str | None:
    """Find a folder of the repository that a linked work tree belongs to."""
    first_line = _read(os.path.join(folder, ".git")).partition(b"\n")[0]
    lead, _, place = os.fsdecode(first_line).strip().partition(" ")
    return os.path.realpath(os.path.join(folder, place)) if lead == "gitdir:" else None


def _may_have_moved(root: str, folder: str) -> bool:
    """A folder that was never saved may be a project that is gone from its old path."""
    return bool(root) and not os.path.isdir(root) and not has_look(root_of(folder))


def _sets_isolated(line: str) -> bool:
    value = _fold(line).partition("level")[2].partition("#")[0]
    return "isolated" in value


def _isolated_by_user(lines: list[str]) -> Iterator[str | None]:
    """Give the path of each project's table that sets the level, or None where it has no path."""
    path = None
    for line in lines:
        if line.startswith("["):
            path = _first_string(line)
        elif _sets_isolated(line):
            yield path


def _records(user_lines: list[str], home: str) -> Iterator[dict[str, object]]:
    for store in _stores(user_lines, home):
        for name in _names_in(store):
            try:
                record = json.loads(_read(os.path.join(store, name, _RECORD_NAME)))
            except ValueError:
                continue
            if isinstance(record, dict):
                yield record


def _stores(user_lines: list[str], home: str) -> set[str]:
    if chosen := os.environ.get("FRIENDPACK_STORE"):
        return {os.path.expanduser(chosen)}
    values = (line.partition("=") for line in user_lines)
    paths = (_first_string(value) for key, _, value in values if "store" in _fold(key))
    return {_expand(path, home) for path in paths if path} | _usual_stores(home)


def _usual_stores(home: str) -> set[str]:
    """Where platformdirs may put the store."""
    if sys.platform == "win32":
        usual = os.environ.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local")
    elif sys.platform == "darwin":
        usual = os.path.join(home, "Library", "Application Support")
    else:
        usual = os.path.join(home, ".local", "share")
    bases = (usual, os.environ.get("XDG_DATA_HOME"))
    return {os.path.join(base, "friendpack") for base in bases if base}


def _settings_lines(folder: str) -> list[str]:
    """Give the lines of a folder's settings, without those that are comments."""
    names = [name for name in _names_in(folder) if name.lower() in _SETTINGS_NAMES]
    lines: list[str] = []
    for name in names or _SETTINGS_NAMES[:1]:  # A folder that cannot be listed may have them too.
        lines += map(str.strip, _decode(_read(os.path.join(folder, name))).splitlines())
    return [line for line in lines if not line.startswith("#")]


def _first_string(line: str) -> str | None:
    for index, character in enumerate(line):
        if character == "'":
            return line[index + 1 :].partition("'")[0]
        if character == '"':
            try:
                return str(json.JSONDecoder().raw_decode(line, index)[0])
            except ValueError:
                return None
    return None


def _decode(data: bytes) -> str:
    if data.startswith((b"\xff\xfe", b"\xfe\xff")):
        return data.decode("utf-16", "replace")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("cp932", "replace")


def _read(path: str) -> bytes:
    if not os.path.isfile(path):  # To open a pipe would hang.
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(_MOST_BYTES)
    except OSError:
        return b""


def _names_in(folder: str) -> list[str]:
    try:
        return os.listdir(folder)
    except OSError:
        return []


def _expand(path: str, home: str) -> str:
    return os.path.realpath(os.path.join(home, os.path.expanduser(path)))


def _comparable(path: object) -> str:
    return unicodedata.normalize("NFC", os.path.normcase(str(path)))


def _fold(words: str) -> str:
    return unicodedata.normalize("NFKC", words).casefold()
