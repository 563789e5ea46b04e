"""`friendpack guard`."""

import os
import shutil
import signal
import sys
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.settings.read import Audience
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

    Knows git push, npm, pnpm and yarn publish, twine upload, uv publish, cargo publish, docker
    build, scp, rsync and rclone. For any other command it audits the whole folder. Exits 125 if
    the command was not started, and otherwise as the command does.

    \b
    Example:
      friendpack guard -- npm publish
    """
    from friendpack.cli import gate
    from friendpack.policy.levels import Action
    from friendpack.share.guard.check import guard

    program = shutil.which(words[0])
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
    return _become(program, words)


def _become(program: str, words: list[str]) -> int:
    """Taking this process's place leaves the command its own streams, signals and exit code."""
    if sys.platform == "win32":
        import subprocess

        signal.signal(signal.SIGINT, lambda number, frame: None)
        return subprocess.call([program, *words[1:]])
    # Python ignores these two, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    return os.execv(program, words)
