"""`friendpack status`."""

from typing import Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.every import refuse_with_all
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit
from friendpack.keep.overview import read_overview
from friendpack.keep.status import read_status
from friendpack.language import _
from friendpack.report.overview import overview_document, overview_lines
from friendpack.report.status import status_document, status_lines
from friendpack.share.hooks.install import git_hooks_state


def command(
    every: Annotated[bool, Option("--all", help=_("Show one row for each project."))] = False,
    reveal: options.Reveal = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """Show whether the project is safe, and where it stands.

    Damage, the last checkpoint and snapshot, the hooks, the last copy elsewhere and the disk used,
    with the next step if one is needed. Then the decisions, questions and tasks in its notes.

    \b
    Example:
      friendpack status
      friendpack status --all
    """
    if every:
        refuse_with_all({"--global": user_wide, "--reveal": reveal})
        overview = read_overview(
            lambda project: keys_from(project.settings, identity, passphrase_file, ask=False),
            git_hooks_state,
        )
        if as_json:
            terminal.emit(overview_document(overview))
        else:
            terminal.say(overview_lines(overview))
        return Exit.DONE
    project = terminal.troubled_project(user_wide)
    terminal.mention_interruption(project)
    keys = keys_from(project.settings, identity, passphrase_file, ask=False)
    terminal.mention_withholding(project)
    status = read_status(
        project,
        keys,
        reveal=reveal,
        own_eyes=terminal.is_users_own(),
        git_hooks=git_hooks_state(project.root),
    )
    if as_json:
        terminal.emit(status_document(status))
    else:
        terminal.say(status_lines(status))
    return Exit.DONE
