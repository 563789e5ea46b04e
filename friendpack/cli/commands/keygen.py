"""`friendpack keygen`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.language import _
from friendpack.report.keys import new_key_advice, new_key_document, public_key_line
from friendpack.share.keygen import keygen


def command(
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="FILE", help=_("Default: where friendpack looks for it.")),
    ] = None,
    as_json: options.Json = False,
) -> Exit:
    """Make a key for encrypted snapshots and packs.

    The key is an age identity. Its public half is printed, and is what --encrypt-to takes.

    \b
    Example:
      friendpack keygen
    """
    key = keygen(output)
    if as_json:
        terminal.emit(new_key_document(key))
    else:
        terminal.say(public_key_line(key))
    terminal.note(new_key_advice(key))
    return Exit.DONE
