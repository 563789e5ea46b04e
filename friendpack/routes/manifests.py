"""Read a packager's settings, and ask the packager itself."""

import json
import subprocess
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from friendpack.errors import FriendpackError
from friendpack.patterns import Patterns
from friendpack.routes.route import CannotCheckError
from friendpack.settings.read import read_text
from friendpack.system.programs import find_program, message_text, run
from friendpack.text import path_text

Table = dict[str, Any]

_SECONDS = 600


def read_table(path: Path) -> Table:
    """A TOML or JSON file's contents, which are empty if there is no such file."""
    try:
        content = read_text(path)
        if content is None:
            return {}
        table = json.loads(content) if path.suffix == ".json" else tomllib.loads(content)
    except FriendpackError as error:
        raise CannotCheckError(error.message) from error
    except (ValueError, RecursionError) as error:
        raise CannotCheckError(f"{path.name} is not valid: {error}") from error
    if not isinstance(table, dict):
        raise CannotCheckError(f"{path.name} does not hold an object")
    return table


def section(table: Table, dotted: str) -> Table:
    for key in dotted.split("."):
        table = table.get(key, {})
        if not isinstance(table, dict):
            raise CannotCheckError(f"`{dotted}` is not a table")
    return table


def strings(table: Table, key: str, default: Iterable[str] = ()) -> list[str]:
    value = table.get(key, list(default))
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise CannotCheckError(f"`{key}` is not a list of strings")
    return items


def raw_lines(path: Path) -> list[str]:
    """A file's lines as a packager sees them: as UTF-8, however the file was saved."""
    if not path.is_file():
        return []
    return path.read_bytes().decode("utf-8", "surrogateescape").replace("\r\n", "\n").split("\n")


def anchored(globs: Iterable[str], *, ignore_case: bool = False) -> Patterns:
    """Globs that start at the root, and whose wildcards also match a leading dot."""
    lines = ("/" + glob.removeprefix("./").strip("/") for glob in globs)
    return Patterns(
        ("/**" if one in ("/", "/.") else one for one in lines), ignore_case=ignore_case
    )


def ask(
    program: str,
    arguments: Sequence[str],
    folder: Path,
    variables: Mapping[str, str | None],
    outside: Path | None = None,
) -> str:
    """A packager's output. It runs in `folder`, and is looked up neither there nor in `outside`."""
    try:
        found = find_program(program, outside or folder)
        if found is None:
            raise CannotCheckError(f"{program} is not installed")
        done = run(found, arguments, folder=folder, variables=variables, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CannotCheckError(f"{program} gave no answer") from error
    if done.returncode:
        # Only the first complaint: later lines may quote the project's files.
        lines = message_text(done.stderr).splitlines()
        errors = (line for line in lines if "error" in line.lower() and " code " not in line)
        said = next(errors, f"exit code {done.returncode}").removeprefix("npm ")
        raise CannotCheckError(f"{program} failed: {said.removeprefix('error').strip(': ')}")
    return path_text(done.stdout)


def nearest(start: Path, name: str) -> Path:
    start = start.resolve(strict=True)
    found = next((up for up in (start, *start.parents) if (up / name).is_file()), None)
    if found is None:
        raise FriendpackError(f"there is no {name} in or above {start}", "Run it in the package.")
    return found
