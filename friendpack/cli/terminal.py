"""Everything that prints or asks."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TextIO

from friendpack import jsonio
from friendpack.ask import Track
from friendpack.entry import Progress
from friendpack.errors import FriendpackError, RefusedError
from friendpack.project.find import find_project
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.system.console import is_terminal, shows_colour
from friendpack.text import printable


def current_project(user_wide: bool = False) -> Project:
    project = find_project(user_wide=user_wide)
    mention_interruption(project)
    return project


def mention_interruption(project: Project) -> None:
    if project.moved_from:
        former = style.place(project.moved_from)
        note(f"{style.dim('note:')} this project was {former}; its snapshots came along")
    if pending := project.store.record().pending:
        note(
            f"{style.warning('warning:')} the restore of {printable(Path(pending.archive).name)} "
            "was interrupted. `friendpack restore` finishes it; `friendpack undo` reverses it."
        )


_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class Exit(IntEnum):
    """What a command returns."""

    DONE = 0
    NO = 1
    ERROR = 2
    WARNINGS = 3
    NOT_STARTED = 125
    INTERRUPTED = 130


def say(lines: str | Iterable[str]) -> None:
    """A result, on stdout. A user's text in it has been through `text.printable`."""
    _write(sys.stdout, lines)


def note(lines: str | Iterable[str]) -> None:
    """Anything that is not a result, on stderr."""
    _write(sys.stderr, lines)


def emit(document: Mapping[str, object]) -> None:
    """The command's one JSON document."""
    write_bytes(jsonio.dumps({"schema": 1, **document}, indent=2) + b"\n")


def write_bytes(data: bytes) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def can_ask() -> bool:
    return is_terminal(sys.stdin)


def agrees(question: str, *, yes: bool) -> bool:
    """Whether the answer is yes. Raises if nobody is there to ask."""
    if not (yes or can_ask()):
        raise RefusedError(
            f"{question} (There is no terminal to ask at.)", "Add --yes to answer yes."
        )
    return yes or ask(f"{question} [y/N]").lower() in ("y", "yes", "ｙ", "はい")


def ask(prompt: str) -> str:
    sys.stderr.write(f"{prompt} ")
    sys.stderr.flush()
    return sys.stdin.readline().strip()


def ask_secret(prompt: str, flag: str) -> str:
    """Ask without echo. `flag` is how to give the answer when there is no terminal."""
    if not can_ask():
        raise FriendpackError("there is no terminal to ask for the passphrase at", f"Use {flag}.")
    from getpass import getpass

    return getpass(f"{prompt}: ")


@contextmanager
def progress(title: str, total: int | None = None, *, quiet: bool = False) -> Iterator[Progress]:
    """A bar on a terminal, which appears only if the work turns out to be long."""
    if quiet or not is_terminal(sys.stderr):
        yield lambda done: None
        return
    from friendpack.cli.bar import bar

    with bar(title, total) as advance:
        yield advance


def tracker(*, quiet: bool) -> Track:
    return lambda step, total: progress(step, total, quiet=quiet)


def _write(stream: TextIO, lines: str | Iterable[str]) -> None:
    coloured = shows_colour(stream)
    for line in [lines] if isinstance(lines, str) else lines:
        stream.write((line if coloured else _COLOUR.sub("", line)) + "\n")
    stream.flush()
