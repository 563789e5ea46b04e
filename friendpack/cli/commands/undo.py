"""`friendpack undo`."""

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.restoring import RestoreDialogue
from friendpack.cli.terminal import Exit
from friendpack.keep.restore.verbs import undo
from friendpack.project.find import find_project


def command(
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Take the last restore back.

    It restores the safety snapshot, with its own plan, question and safety snapshot, so a second
    undo redoes.

    \b
    Example:
      friendpack undo
    """
    project = find_project(user_wide=user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)
    track = terminal.tracker(quiet=quiet)
    dialogue = RestoreDialogue(dry_run=dry_run, yes=yes, quiet=quiet, as_json=as_json)
    job = undo(project, dialogue.ask, keys=keys, dry_run=dry_run, track=track)
    return dialogue.show_result(job)
