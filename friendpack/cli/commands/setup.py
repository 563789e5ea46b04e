"""`friendpack setup`."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.language import _
from friendpack.report import setup as report

if TYPE_CHECKING:
    from friendpack.keep.setup import Setup
    from friendpack.share.uninstall import Removal


def command(
    remove: Annotated[
        bool,
        Option("--remove", help=_("Take out every hook, the cache and the state. Keep the store.")),
    ] = False,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Protect the projects that your coding agents work in.

    Finds the agents on this machine and their projects, shows what it will change, and asks once.
    Then it installs the agents' hooks and takes first checkpoints. Run it again to mend and renew.

    \b
    Example:
      friendpack setup
    """
    run = _remove if remove else _set_up
    return run(dry_run=dry_run, yes=yes, quiet=quiet, as_json=as_json)


def _set_up(*, dry_run: bool, yes: bool, quiet: bool, as_json: bool) -> Exit:
    from friendpack.cli import gate
    from friendpack.keep.setup import GitHooks, set_up
    from friendpack.share.hooks.install import broken_among, install

    is_terse = as_json or quiet

    def ask(plan: "Setup") -> bool:
        if not (yes and is_terse):
            (terminal.note if as_json else terminal.say)(report.plan_lines(plan))
        return terminal.agrees(report.question(), yes=yes)

    track = terminal.tracker(quiet=quiet)
    git_hooks = GitHooks(broken_among, install)
    setup = set_up(Path.cwd(), git_hooks, ask, gate.asker(yes=yes), dry_run=dry_run, track=track)
    if as_json:
        terminal.emit(report.setup_document(setup, dry_run=dry_run))
    elif dry_run:
        terminal.say(report.plan_lines(setup))
    elif not quiet:
        terminal.say(report.done_lines(setup))
    terminal.note(report.warning_lines(setup))
    code = Exit.DONE if setup.is_whole else Exit.WARNINGS
    if setup.edits and not (dry_run or is_terse):
        return _offer_copy(can_ask=terminal.can_ask() and not yes) or code
    return code


def _offer_copy(*, can_ask: bool) -> Exit:
    """Do as `sync DEST --auto --all` does, with the user's own key."""
    from friendpack.cli import keys
    from friendpack.cli.commands import sync
    from friendpack.project.user_wide import user_wide_project
    from friendpack.settings.read import auto_syncs, read_user
    from friendpack.share.own_key import own_key

    if any(not setting.off for setting in auto_syncs(read_user()).values()):
        return Exit.DONE
    destination = ""
    if can_ask:
        terminal.note(report.copy_offer_lines())
        destination = _ask_for_destination()
    if not destination:
        terminal.say(report.no_copy_line())
        return Exit.DONE
    settings = user_wide_project().settings
    key = None if settings.recipients else own_key(settings, keys.ask_key_passphrase)
    try:
        encrypt_to = [key.recipient] if key else None
        return sync.command(destination, auto=True, every=True, encrypt_to=encrypt_to)
    finally:
        # Some copies may have been made before a failure.
        terminal.say(report.key_lines(key.path if key else None))


def _ask_for_destination() -> str:
    """It follows a question of yes or no, so a bare word is more likely a slip than a folder."""
    from friendpack.text import fold

    while True:
        typed = terminal.ask(report.destination_prompt()).strip()
        if fold(typed) in ("", "n", "no"):
            return ""
        if os.path.isabs(os.path.expanduser(typed)) or ":" in typed:
            return os.path.expanduser(typed)
        terminal.note(_("Give a whole path, such as /mnt/backup, or a remote, such as nas:backup."))


def _remove(*, dry_run: bool, yes: bool, quiet: bool, as_json: bool) -> Exit:
    from friendpack.share.uninstall import clear_leftovers, uninstall

    def ask(plan: "Removal") -> bool:
        if not (yes and (as_json or quiet)):
            (terminal.note if as_json else terminal.say)(report.removal_plan_lines(plan))
        return terminal.agrees(report.removal_question(), yes=yes)

    removal = uninstall(Path.cwd(), ask, dry_run=dry_run)
    if as_json:
        terminal.emit(report.removal_document(removal, dry_run=dry_run))
    elif dry_run:
        terminal.say(report.removal_plan_lines(removal))
    elif not quiet:
        terminal.say(report.removed_everywhere_lines(removal))
    terminal.note(report.removal_warning_lines(removal))
    if not dry_run:
        clear_leftovers(only_cache=True)  # Masking the lines above has cached the rules again.
    return Exit.WARNINGS if removal.errors else Exit.DONE
