"""`friendpack redact`."""

import os
import sys
from contextlib import closing
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.crypto.scratch import Scratch
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.report.redaction import redaction_document, redaction_line
from friendpack.share.redact import redact_file, redact_stream


def command(
    path: Annotated[
        str, Argument(metavar="[FILE]", help=_("Default: standard input."), show_default=False)
    ] = "-",
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help=_("Write this new file instead.")),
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
            _("{path} already exists").format(path=output),
            _("redact overwrites nothing. Choose a new name."),
        )
    if path == "-" and terminal.can_ask():
        raise FriendpackError(
            _("there is nothing to redact"), _("Name a FILE, or pipe some text in.")
        )
    if os.path.isdir(path):
        raise FriendpackError(
            _("{path} is a folder").format(path=path),
            _("`friendpack pack --redact` does a whole project."),
        )
    with closing(Scratch()) as scratch:
        if path == "-":
            redacted = redact_stream(sys.stdin.buffer, scratch, output)
        else:
            redacted = redact_file(path, scratch, output)
        if as_json:
            terminal.emit(redaction_document(redacted, output))
        elif not output:
            terminal.copy_out(redacted.open())
    if not (quiet or as_json):
        terminal.note(redaction_line(redacted))
    return Exit.DONE
