"""`friendpack undo`."""

from friendpack.cli import options
from friendpack.cli.keys import keys_from
from friendpack.cli.restoring import carry_out
from friendpack.cli.terminal import Exit
from friendpack.keep.restore.undo import plan_undo
from friendpack.project.find import find_project
from friendpack.report.snapshots import when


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
    safety, plan = plan_undo(project, keys)
    heading = f"Undo the restore of {when(safety.created)}"
    return carry_out(plan, keys, heading, dry_run=dry_run, yes=yes, quiet=quiet, as_json=as_json)
