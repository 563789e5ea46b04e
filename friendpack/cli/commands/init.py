"""`friendpack init`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.ask import require_yes
from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.keep import adopt as projects
from friendpack.project.declare import declare, to_write
from friendpack.project.find import project_at
from friendpack.report import style
from friendpack.settings.read import Level
from friendpack.text import count, series


def command(
    level: Annotated[
        Level | None, Option("--level", case_sensitive=False, help="How confidential it is.")
    ] = None,
    here: Annotated[
        bool, Option("--here", help="Make this folder a root, also inside another project.")
    ] = False,
    adopt: Annotated[
        Path | None,
        Option("--adopt", metavar="OLD_PATH", help="Reattach the snapshots of a moved project."),
    ] = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Declare the project's level.

    Writes a short friendpack.toml and makes .friend/. The other commands work without this.

    \b
    Example:
      friendpack init --level confidential
    """
    project = current_project()
    if project.is_global:
        raise FriendpackError("the home folder is not a project", "Run this in a project's folder.")
    if here:
        project = project_at(Path.cwd())
    stored = projects.find_stored(project, adopt) if adopt else None
    # A project being adopted gets its own settings back from its snapshots.
    paths = [] if stored and not level else to_write(project, level)
    steps = [f"write {series([path.name for path in paths])}"] if paths else []
    if stored:
        old = style.place(stored.root or stored.store)
        steps.append(f"take over the {count(len(stored.snapshots), 'snapshot')} of {old}")
    say = terminal.note if as_json else terminal.say
    if not quiet:
        say(f"The project's root is {style.bold(style.place(project.root))}")
    if stored and not stored.is_gone:
        terminal.note(
            f"{style.warning('warning:')} {old} still exists, and is left with no snapshots"
        )
    if steps and not dry_run:
        require_yes(partial(terminal.agrees, yes=yes), f"Use this root, and {series(steps)}?")
        if stored:
            projects.adopt(project, stored)
        if paths:
            declare(project, level)
        project = project_at(project.root)
    if as_json:
        adopted = len(stored.snapshots) if stored else 0
        facts = {"written": paths, "adopted": adopted, "dry_run": dry_run}
        terminal.emit({"root": project.root, "level": level or project.level, **facts})
    elif dry_run and steps:
        say(f"Would {series(steps)}.")
    elif not quiet:
        done = f"Adopted {count(len(stored.snapshots), 'snapshot')}" if stored else "Done"
        say(f"{done if steps else 'Nothing to do'}. Its level is {project.level}.")
    return Exit.DONE
