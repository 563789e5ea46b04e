"""`friendpack redact`."""

import os
import sys
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack import atomic, text
from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.crypto.scratch import Scratch
from friendpack.errors import FriendpackError
from friendpack.project.find import find_project
from friendpack.report import style
from friendpack.review.judge import STREAM
from friendpack.review.subject import locate_from
from friendpack.share.redact import redact
from friendpack.streams.compression import chunks_of


def command(
    path: Annotated[
        str, Argument(metavar="[FILE]", help="Default: standard input.", show_default=False)
    ] = "-",
    output: Annotated[
        Path | None, Option("--output", "-o", metavar="FILE", help="Write this new file instead.")
    ] = None,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Print one file, or a pipe, without its secrets and personal data.

    The result is audited again. If anything is left, or could not be read, nothing is written and
    the exit code is 1. The file itself is never changed.

    \b
    Example:
      kubectl logs api | friendpack redact -o api.log
    """
    if output and os.path.lexists(output):
        raise FriendpackError(
            f"{output} already exists", "redact overwrites nothing. Choose a new name."
        )
    if path == "-" and terminal.can_ask():
        raise FriendpackError("there is nothing to redact", "Name a FILE, or pipe some text in.")
    if os.path.isdir(path):
        raise FriendpackError(
            f"{path} is a folder", "`friendpack pack --redact` does a whole project."
        )
    is_file = path != "-" and os.path.isfile(path)
    project = locate_from(Path.cwd(), Path(path)).project if is_file else find_project()
    with closing(Scratch()) as scratch:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as source:
            done = redact(
                project, source, STREAM if path == "-" else Path(path).as_posix(), scratch
            )
        if output:
            with atomic.writing(output) as file:
                file.writelines(chunks_of(done.open()))
        if as_json:
            words = None if output else text.decode(done.open().read())
            terminal.emit({"output": output, "text": words, "redacted": done.values})
        elif not output:
            terminal.copy_out(done.open())
    if not (quiet or as_json):
        terminal.note(f"{style.dim('note:')} redacted {text.count(done.values, 'value')}")
    return Exit.DONE
