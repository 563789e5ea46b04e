"""`friendpack guard`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.settings.read import Audience
from friendpack.system.programs import become, find_program

CONTEXT_SETTINGS = {"allow_interspersed_args": False}


def command(
    words: Annotated[list[str], Argument(metavar="-- COMMAND...", help=_("The command to run."))],
    audience: Annotated[
        Audience | None,
        Option(
            "--for", case_sensitive=False, help=_("Where it is going. Default: by the command.")
        ),
    ] = None,
    everything: options.Everything = False,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    quiet: options.Quiet = False,
) -> int:
    """Audit what a command would send, then run it.

    Knows git push; npm, pnpm, yarn, bun, uv, poetry and cargo publish; twine upload; docker build;
    gh, vercel and netlify; and curl, scp, rsync and rclone. For any other command it audits the
    whole folder. Exits 125 if the command was not started, and otherwise as the command does.

    \b
    Example:
      friendpack guard -- npm publish
    """
    from friendpack.cli import gate
    from friendpack.report.guard import dry_run_line
    from friendpack.share.guard.check import guard

    program = _program_named(words[0])
    guarded = guard(
        words,
        Path.cwd(),
        gate.asker(yes=yes, yes_hint=_("Add --yes before the `--`.")),
        audience=audience,
        everything=everything,
        dry_run=dry_run,
        track=terminal.tracker(quiet=quiet),
        announce=partial(gate.announce, quiet=quiet),
    )
    for admission in guarded.admissions:
        gate.mention(admission)
    if dry_run:
        terminal.note(dry_run_line(guarded, yes=yes))
        return Exit.DONE
    os.environ.update(guarded.environment)
    return become(program, words)


def _program_named(word: str) -> str:
    if program := find_program(word):
        return program
    # `TOKEN=... npm publish` is a shell's syntax, and its value is not for a message.
    name = word.partition("=")[0].partition(" ")[0]
    raise FriendpackError(
        _("there is no program `{name}` to run").format(name=name),
        _("Check its spelling. Set variables before `friendpack`, and do not quote the whole."),
    )
