"""Everything that prints or asks."""

import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import IO, TextIO

from friendpack import jsonio, text
from friendpack.agents.registry import is_run_by_agent
from friendpack.ask import Track
from friendpack.entry import Progress
from friendpack.errors import FriendpackError, RefusedError
from friendpack.project.find import find_project, project_at
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.system.console import is_terminal, shows_colour
from friendpack.text import printable

# Checksums, fingerprints and times are passed over, so that most commands never load the rules.
_MAY_BE_SECRET = re.compile(
    r"(?<![A-Za-z0-9])(?=[0-9a-f]*[g-zA-Z])(?=[A-Za-z]*\d|[a-z]*[A-Z]+[a-z]+[A-Z])[A-Za-z0-9]{12}"
    r"|[_=-][0-9a-f]{24}|(?i:pass\w*|secret|token|key)[=:]\S{6}|://[^\s/]*@"
)


@dataclass
class _Run:
    """What one command line has chosen."""

    reveals: bool = False
    gone: Path | None = None
    """A project that -C names, and whose folder is no longer there."""
    heading: str | None = None
    """Printed before the next output, if there is any."""
    documents: list[Mapping[str, object]] | None = None
    """Collects each project's document, under --all."""


run = _Run()


def begin(*, reveals: bool) -> None:
    vars(run).update(vars(_Run(reveals)))


def chosen_project(user_wide: bool = False) -> Project:
    return project_at(run.gone) if run.gone and not user_wide else find_project(user_wide=user_wide)


def current_project(user_wide: bool = False) -> Project:
    project = chosen_project(user_wide)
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
    if run.documents is not None:
        run.documents.append(document)
        return
    lines = jsonio.dumps({"schema": 1, **document}, indent=2).decode().split("\n")
    places = [
        at for at, line in enumerate(lines) if line.lstrip().startswith(('"path"', '"target"'))
    ]
    for at, line in zip(
        places, _safe([lines[at] for at in places], r'"((?:[^"\\]|\\.)*)",?$'), strict=True
    ):
        lines[at] = line
    write_bytes("\n".join(lines).encode() + b"\n")


def copy_out(file: IO[bytes]) -> None:
    while chunk := file.read(1 << 20):
        write_bytes(chunk)


def is_users_own() -> bool:
    """Whether results go to a terminal that a person is reading."""
    return is_terminal(sys.stdout) and not is_run_by_agent()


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
    shown = _safe(
        [lines] if isinstance(lines, str) else list(lines), r"(?:\x1b\[[0-9;]*m)*([^\s\x1b]+)"
    )
    if shown and run.heading:
        shown, run.heading = [run.heading, *shown], None
    stream.writelines((line if coloured else _COLOUR.sub("", line)) + "\n" for line in shown)
    stream.flush()


def _safe(lines: list[str], name: str) -> list[str]:
    """With no secret in a file's name, wherever it is printed. `name` finds what may be one."""
    doubtful = [] if run.reveals else [line for line in lines if _MAY_BE_SECRET.search(line)]
    names = {
        word for line in doubtful for word in re.findall(name, line) if _MAY_BE_SECRET.search(word)
    }
    if not names:
        return lines
    from friendpack.scan.mask import masked_names
    from friendpack.scan.match.rules import load_rules

    if not (shown := masked_names(names, load_rules())):
        return lines

    def masked(match: re.Match[str]) -> str:
        return match[0].replace(match[1], shown.get(match[1], match[1]))

    return [re.sub(name, masked, line) for line in lines]


def report(error: FriendpackError, *, as_json: bool) -> None:
    message, hint = _masked(error.message), _masked(error.hint)
    if as_json:
        emit({"error": {"message": message, "hint": hint}})
    note(f"{style.bad('error:')} {text.printable(message)}")
    if hint:
        note(f"{style.dim('hint:')} {text.printable(hint)}")


def _masked(words: str) -> str:
    """An error quotes what was typed, and a key may have been typed in the wrong place."""
    if not re.search(r"[A-Za-z0-9]{16}|://", words):
        return words
    from friendpack.scan.mask import masked_names
    from friendpack.scan.match.rules import load_rules

    return masked_names({words}, load_rules()).get(words, words)
