"""`friendpack scrub`."""

import re
from typing import Annotated

from typer import Argument

from friendpack.cli import options, terminal
from friendpack.cli.every import refuse_with_all, stored_loaders
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.keep.scrub.plan import ScrubPlan
from friendpack.keep.scrub.verbs import scrub
from friendpack.language import _
from friendpack.project.find import is_declared
from friendpack.project.model import Project
from friendpack.project.stored import stored_projects
from friendpack.report import scrub as report

_FINGERPRINT = re.compile(r"[0-9a-f]{16}")


def command(
    fingerprints: Annotated[
        list[str] | None,
        Argument(
            metavar="[FINGERPRINT...]",
            help=_("As `audit --with-agents` shows them. With none, every secret is offered."),
        ),
    ] = None,
    every: options.Every = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Take a pasted secret out of the conversations, the memory and every saved moment.

    It never changes the project's own files, such as .env. It cannot be undone. Exit code 3
    means that some context, such as a copy elsewhere, still holds the secret.

    \b
    Example:
      friendpack scrub 3f9c2a7b1e04d8c6
    """
    wanted = [word.lower() for word in fingerprints or ()]
    if not all(map(_FINGERPRINT.fullmatch, wanted)):
        # The word is not repeated: it may be the secret itself.
        raise FriendpackError(
            _("scrub takes whole fingerprints of 16 digits, and never a secret's value"),
            _("`friendpack scrub --dry-run` lists the secrets with their fingerprints."),
        )
    if every:
        refuse_with_all({"--global": user_wide})
    projects = _every_project() if every else [terminal.current_project(user_wide)]

    def ask(plan: ScrubPlan) -> bool:
        if not (yes and (quiet or as_json)):
            (terminal.note if as_json else terminal.say)(report.plan_lines(plan))
        return terminal.agrees(report.question(plan), yes=yes)

    plan = scrub(
        [
            (each, keys_from(each.settings, identity, passphrase_file, ask=False))
            for each in projects
        ],
        wanted,
        ask,
        dry_run=dry_run,
        track=terminal.tracker(quiet=quiet or as_json),
    )
    if as_json:
        terminal.emit(report.scrub_document(plan, dry_run=dry_run))
    else:
        if dry_run or not quiet:
            terminal.say(report.result_lines(plan, dry_run=dry_run))
        terminal.say(report.closing_lines(plan))
    return Exit.WARNINGS if any(each.reason.is_context for each in plan.remaining) else Exit.DONE


def _every_project() -> list[Project]:
    """Those in the store, and the current one, which may never have been saved."""
    here = terminal.chosen_project()
    loaders = stored_loaders(with_removed_work_trees=True) if stored_projects() else {}
    projects = [load() for load in loaders.values()]
    is_new = here.root not in loaders and (is_declared(here) or not projects)
    return [*projects, here] if is_new else projects
