"""`friendpack checkpoint`."""

from typing import Annotated

from typer import Option

from friendpack.ask import Ask
from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.keep.checkpoint.take import take_checkpoint
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.report import checkpoint as words
from friendpack.review.gate import Warnings


def command(
    watch: Annotated[
        bool, Option("--watch", help=_("Go on, and save after every change."))
    ] = False,
    user_wide: options.Global = False,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Save the project cheaply, now or at every change.

    A checkpoint holds what a snapshot would, but stores only what is new, and old ones thin out by
    themselves. After `friendpack setup`, hooks take one at every agent turn, and
    `friendpack restore '@-1'` goes one step back.

    \b
    Example:
      friendpack checkpoint --watch
    """
    if watch and (as_json or dry_run):
        raise FriendpackError(_("--watch goes with neither --json nor --dry-run"), _("Drop one."))
    project = current_project(user_wide)

    def ask(warnings: Warnings) -> bool:
        from friendpack.cli import gate  # It is seldom needed, and slow to load.

        return gate.asker(yes=yes)(warnings)

    if watch:
        return _watch(project, ask, quiet=quiet)
    result = take_checkpoint(project, ask, dry_run=dry_run, track=terminal.tracker(quiet=quiet))
    if as_json:
        terminal.emit(words.checkpointed_document(result))
    elif not quiet:
        terminal.say(words.checkpointed_lines(result))
    terminal.note(words.warning_lines(result))
    return Exit.WARNINGS if result.unread else Exit.DONE


def _watch(project: Project, ask: Ask[Warnings], *, quiet: bool) -> Exit:
    from friendpack.keep.checkpoint.watch import watch

    if not quiet:
        terminal.note(words.watching_line(str(project.root)))
    for result in watch(project, ask):
        if isinstance(result, FriendpackError):
            terminal.note(words.not_saved_line(result.message))
            continue
        if not quiet:
            terminal.say(words.headline(result))
        terminal.note(words.warning_lines(result))
    return Exit.DONE
