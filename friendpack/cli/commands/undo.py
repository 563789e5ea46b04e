"""`friendpack undo`."""

from typing import Annotated

from typer import Argument

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.restoring import RestoreDialogue
from friendpack.cli.terminal import Exit
from friendpack.keep.undo.verbs import undo
from friendpack.language import _


def command(
    turn: Annotated[
        str | None, Argument(metavar="[TURN]", help=_("The turn to take back, such as t12."))
    ] = None,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Take back an agent's turn, and keep everything else.

    With no TURN, it is the last one that changed files or the last restore, whichever is later.
    Edits made since are kept. It shows its plan and asks, and a second undo redoes.

    \b
    Example:
      friendpack undo t12
    """
    project = terminal.troubled_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)
    track = terminal.tracker(quiet=quiet)
    dialogue = RestoreDialogue(dry_run=dry_run, yes=yes, quiet=quiet, as_json=as_json)
    job = undo(project, turn, dialogue.ask, keys=keys, dry_run=dry_run, track=track)
    return dialogue.show_result(job)
