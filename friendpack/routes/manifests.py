"""Read a packager's settings, and ask the packager itself."""

import json
import subprocess
import tomllib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.patterns import Patterns
from friendpack.routes.route import CannotCheckError
from friendpack.settings.read import read_text
from friendpack.system.programs import find_program, message_text, run
from friendpack.text import path_text

Table = dict[str, Any]

_SECONDS = 600


def read_table(path: Path) -> Table:
    """Read a TOML or JSON file's contents, which are empty if there is no such file."""
    try:
        content = read_text(path)
        if content is None:
            return {}
        table = json.loads(content) if path.suffix == ".json" else tomllib.loads(content)
    except FriendpackError as error:
        raise CannotCheckError(error.message) from error
    except (ValueError, RecursionError) as error:
        message = _("{file} is not valid: {error}").format(file=path.name, error=error)
        raise CannotCheckError(message) from error
    if not isinstance(table, dict):
        raise CannotCheckError(_("{file} does not hold an object").format(file=path.name))
    return table


def section(table: Table, dotted: str) -> Table:
    """Return the table under a key such as `tool.poetry`, which is empty if it is absent."""
    for key in dotted.split("."):
        table = table.get(key, {})
        if not isinstance(table, dict):
            raise CannotCheckError(_("`{key}` is not a table").format(key=dotted))
    return table


def strings(table: Table, key: str, default: Iterable[str] = ()) -> list[str]:
    """Return a setting that is one string or a list of them, as a list."""
    value = table.get(key, list(default))
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list) or not all(isinstance(item, str) for item in items):
        raise CannotCheckError(_("`{key}` is not a list of strings").format(key=key))
    return items


def raw_lines(path: Path) -> list[str]:
    """Read a file's lines as a packager sees them: as UTF-8, however the file was saved."""
    if not path.is_file():
        return []
    return path.read_bytes().decode("utf-8", "surrogateescape").replace("\r\n", "\n").split("\n")


def anchored(globs: Iterable[str], *, ignore_case: bool = False) -> Patterns:
    """Compile globs that start at the root, and whose wildcards also match a leading dot."""
    patterns = (glob.removeprefix("./").strip("/") for glob in globs)
    lines = ("/**" if pattern in ("", ".") else f"/{pattern}" for pattern in patterns)
    return Patterns(lines, ignore_case=ignore_case)


def ask(
    program: str,
    arguments: Sequence[str],
    folder: Path,
    variables: Mapping[str, str | None],
    outside: Path | None = None,
) -> str:
    """Run a packager in `folder` for its output. It is looked up neither there nor in `outside`."""
    try:
        executable = find_program(program, outside or folder)
        if executable is None:
            raise CannotCheckError(_("{program} is not installed").format(program=program))
        result = run(executable, arguments, folder=folder, variables=variables, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        raise CannotCheckError(_("{program} gave no answer").format(program=program)) from error
    if result.returncode:
        raise _failure(program, result)
    return path_text(result.stdout)


def _failure(program: str, result: "subprocess.CompletedProcess[bytes]") -> CannotCheckError:
    # Only the first complaint: later lines may quote the project's files.
    for line in message_text(result.stderr).splitlines():
        if "error" in line.lower() and " code " not in line:
            complaint = line.removeprefix("npm ").removeprefix("error").strip(": ")
            message = _("{program} failed: {complaint}")
            return CannotCheckError(message.format(program=program, complaint=complaint))
    message = _("{program} failed: exit code {code}")
    return CannotCheckError(message.format(program=program, code=result.returncode))


def nearest(start: Path, name: str) -> Path:
    """Find the nearest folder, from `start` upward, that has a file of that name."""
    start = start.resolve(strict=True)
    for folder in (start, *start.parents):
        if (folder / name).is_file():
            return folder
    raise FriendpackError(
        _("there is no {file} in or above {folder}").format(file=name, folder=start),
        _("Run it in the package."),
    )
