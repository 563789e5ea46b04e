"""`friendpack guard`."""

import os
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.settings.read import Audience
from friendpack.system.programs import become, find_program
from friendpack.text import printable

CONTEXT_SETTINGS = {"allow_interspersed_args": False}


def command(
    words: Annotated[list[str], Argument(metavar="-- COMMAND...", help="The command to run.")],
    audience: Annotated[
        Audience | None,
        Option("--for", case_sensitive=False, help="Where it is going. Default: by the command."),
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
    from friendpack.policy.levels import Action
    from friendpack.share.guard.check import guard

    program = find_program(words[0])
    if program is None:
        # `TOKEN=... npm publish` is a shell's syntax, and its value is not for a message.
        name = words[0].partition("=")[0]
        hint = "Check its spelling. Set variables before `friendpack`, and do not quote the whole."
        raise FriendpackError(f"there is no program `{name.split(' ')[0]}` to run", hint)
    guarded = guard(
        words,
        Path.cwd(),
        gate.asker(yes=yes, yes_hint="Add --yes before the `--`."),
        audience=audience,
        everything=everything,
        dry_run=dry_run,
        track=terminal.tracker(quiet=quiet),
        announce=partial(gate.announce, quiet=quiet),
    )
    for admission in guarded.admissions:
        gate.mention(admission)
    if dry_run:
        asks = not yes and any(review.verdict.action is Action.WARN for review in guarded.reviews)
        terminal.note(f"Would {'ask, then ' if asks else ''}run {printable(guarded.name)}.")
        return Exit.DONE
    os.environ.update(guarded.environment)
    return become(program, words)
