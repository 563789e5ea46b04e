"""Everything that prints or asks."""

import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path
from typing import IO, TextIO

from friendpack import jsonio
from friendpack.agents.registry import is_run_by_agent
from friendpack.ask import Track
from friendpack.entry import Progress
from friendpack.errors import FriendpackError, RefusedError
from friendpack.language import _
from friendpack.project.find import find_project, project_at
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.report import masking, notices, style
from friendpack.system.console import is_terminal, shows_colour

_YES = ("y", "yes", "ｙ", "はい")


class Exit(IntEnum):
    """What a command returns."""

    DONE = 0
    NO = 1
    ERROR = 2
    WARNINGS = 3
    NOT_STARTED = 125
    INTERRUPTED = 130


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
    masker: Masker = field(default_factory=lambda: Masker(None))
    """That of the project which the output is about, once that is known."""


run = _Run()


def begin(*, reveals: bool) -> None:
    """Forget what an earlier command line in this process chose."""
    run.reveals = reveals
    run.gone = None
    run.heading = None
    run.documents = None
    run.masker = Masker(None)


def chosen_project(user_wide: bool = False) -> Project:
    if run.gone and not user_wide:
        return project_at(run.gone)
    return find_project(user_wide=user_wide)


def current_project(user_wide: bool = False) -> Project:
    project = chosen_project(user_wide)
    mention_interruption(project)
    return project


def troubled_project(user_wide: bool = False) -> Project:
    """Find the project even if a mistake in its settings has stopped its checkpoints."""
    from friendpack.project.troubled import despite_broken_settings

    return despite_broken_settings(lambda: chosen_project(user_wide))


def mention_interruption(project: Project) -> None:
    """Begin the output about a project, which is masked by its rules from here on."""
    run.masker = Masker(project)
    if project.moved_from:
        note(notices.moved_note(project.moved_from))
    if pending := project.store.record().pending:
        note(notices.interrupted_restore_warning(pending.archive))


def mention_withholding(project: Project) -> None:
    """Say so if the project's level keeps its context out of this output."""
    from friendpack.review.reading import may_read

    if not may_read(project.level, own_eyes=is_users_own()):
        note(notices.withheld_note(project.level))


def say(lines: str | Iterable[str]) -> None:
    """Print a result, on stdout. A user's text in it must have been through `text.printable`."""
    _write(sys.stdout, lines)


def note(lines: str | Iterable[str]) -> None:
    """Print anything that is not a result, on stderr."""
    _write(sys.stderr, lines)


def emit(document: Mapping[str, object], *, is_masked: bool = False) -> None:
    """Print the command's one JSON document. `is_masked` says that its paths have been."""
    if run.documents is not None:
        run.documents.append(document)
        return
    serialised = jsonio.dumps({"schema": 1, **document}, indent=2)
    if not (run.reveals or is_masked):
        serialised = masking.masked_json(serialised.decode(), run.masker).encode()
    write_bytes(serialised)
    write_bytes(b"\n")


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
    if yes:
        return True
    if not can_ask():
        message = _("{question} (There is no terminal to ask at.)").format(question=question)
        raise RefusedError(message, _("Add --yes to answer yes."))
    return ask(notices.yes_or_no_prompt(question)).lower() in _YES


def ask(prompt: str) -> str:
    sys.stderr.write(f"{prompt} ")
    sys.stderr.flush()
    return sys.stdin.readline().strip()


def ask_secret(prompt: str, hint: str) -> str:
    """Ask without echo. `hint` says how to give the answer when there is no terminal."""
    if not can_ask():
        raise FriendpackError(_("there is no terminal to ask for the passphrase at"), hint)
    from getpass import getpass

    return getpass(f"{prompt} ")


@contextmanager
def progress(title: str, total: int | None = None, *, quiet: bool = False) -> Iterator[Progress]:
    """A bar on a terminal, which appears only if the work turns out to be long."""
    if quiet or not is_terminal(sys.stderr):
        yield lambda byte_count: None
        return
    from friendpack.cli.bar import bar

    with bar(title, total) as advance:
        yield advance


def tracker(*, quiet: bool) -> Track:
    return lambda step, total: progress(notices.step_title(step), total, quiet=quiet)


def report(error: FriendpackError, *, as_json: bool) -> None:
    """Print an error. It is masked even under --reveal."""
    masked = masking.masked_error(error, run.masker)
    if as_json:
        emit(notices.error_document(masked))
    for line in notices.error_lines(masked):
        note(line)


def _write(stream: TextIO, lines: str | Iterable[str]) -> None:
    shown = [lines] if isinstance(lines, str) else list(lines)
    if not run.reveals:
        shown = masking.masked_lines(shown, run.masker)
    if shown and run.heading:
        shown = [run.heading, *shown]
        run.heading = None
    if not shows_colour(stream):
        shown = [style.plain(line) for line in shown]
    stream.writelines(line + "\n" for line in shown)
    stream.flush()
