"""`friendpack hooks`."""

import os
import re
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from friendpack.agents.agent import Agent
from friendpack.agents.registry import AGENTS
from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.language import _, comma_list, one_of
from friendpack.report import hooks as report
from friendpack.share.hooks import YES_VARIABLE, Hook
from friendpack.system.console import is_terminal
from friendpack.text import fold, nearest, path_text

command = typer.Typer(
    name="hooks",
    add_completion=False,
    rich_markup_mode=None,
    help="""Check each git commit and push, or watch over a coding agent.

    Hooks that are already there keep running. A clean commit or push prints nothing.

    \b
    Example:
      friendpack hooks install
    """,
)

Agents = Annotated[
    list[str] | None,
    typer.Option(
        "--agent",
        metavar="NAME",
        help=_("Instead of git's: {agents} or all. Repeatable.").format(agents=comma_list(AGENTS)),
    ),
]


@command.command()
def install(
    agents: Agents = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> Exit:
    """Add git's pre-commit and pre-push hooks, or an agent's hook.

    An agent's hook takes a checkpoint at every turn, in every project, and audits what the agent
    would publish.

    \b
    Example:
      friendpack hooks install --agent all
    """
    from friendpack.share.hooks import install as hooks

    if agents:
        return _for_agents(
            agents, remove=False, dry_run=dry_run, yes=yes, as_json=as_json, quiet=quiet
        )
    changes = hooks.install(_folder(), dry_run=dry_run)
    if as_json:
        terminal.emit(report.git_document(changes, dry_run=dry_run))
    elif not quiet:
        terminal.say(report.installed_lines(changes, dry_run=dry_run))
    return Exit.DONE


def _for_agents(
    typed: list[str], *, remove: bool, dry_run: bool, yes: bool, as_json: bool, quiet: bool
) -> Exit:
    from friendpack.agents.install import SettingsEdit, change_hooks
    from friendpack.project.agents_projects import unsaved_projects
    from friendpack.report.agents import edit_lines, outcome_lines

    show = terminal.note if as_json else terminal.say
    is_terse = as_json or quiet

    def ask(edits: list[SettingsEdit]) -> bool:
        if not (yes and is_terse):
            show(edit_lines(edits))
        return terminal.agrees(report.agents_question(edits), yes=yes)

    edits = change_hooks(_agents_named(typed), ask, remove=remove, dry_run=dry_run)
    if as_json:
        terminal.emit(report.agents_document(edits, dry_run=dry_run))
    elif dry_run:
        terminal.say(report.agents_plan_lines(edits))
    elif not quiet:
        terminal.say(outcome_lines(edits, remove=remove))
    if not (remove or dry_run or is_terse):
        # The hook is in by now, and `status` reports a mistake in the user's settings.
        with suppress(FriendpackError, OSError):
            terminal.note(report.unsaved_lines(unsaved_projects()))
    return Exit.DONE


def _agents_named(typed: list[str]) -> list[Agent]:
    """Read the values of --agent, each of which may hold several names."""
    names = [name for value in typed for name in re.split(r"[,\s]+", fold(value).strip())]
    for name in names:
        if name != "all" and name not in AGENTS:
            raise _unknown_agent(name)
    return [AGENTS[name] for name in (AGENTS if "all" in names else dict.fromkeys(names))]


def _unknown_agent(name: str) -> FriendpackError:
    choices = one_of([*AGENTS, "all"])
    if guesses := nearest(name, AGENTS):
        template = _("Did you mean `{guess}`? It can be {choices}.")
        hint = template.format(guess=guesses[0], choices=choices)
    else:
        hint = _("It can be {choices}.").format(choices=choices)
    return FriendpackError(_("there is no agent `{name}`").format(name=name), hint)


@command.command()
def remove(
    agents: Agents = None,
    yes: options.Yes = False,
    dry_run: options.DryRun = False,
    as_json: options.Json = False,
    quiet: options.Quiet = False,
) -> Exit:
    """Take the hooks out, and put back those that were there before.

    \b
    Example:
      friendpack hooks remove
    """
    from friendpack.share.hooks import install as hooks

    if agents:
        return _for_agents(
            agents, remove=True, dry_run=dry_run, yes=yes, as_json=as_json, quiet=quiet
        )
    changes = hooks.remove(_folder(), dry_run=dry_run)
    if as_json:
        terminal.emit(report.git_document(changes, dry_run=dry_run))
    elif not quiet:
        terminal.say(report.removed_lines(changes, dry_run=dry_run))
    return Exit.DONE


@command.command(hidden=True)
def run(hook: Hook, arguments: Annotated[list[str] | None, typer.Argument()] = None) -> Exit:
    """What the hook scripts call, with the arguments and input that git gave them."""
    from friendpack.cli import gate
    from friendpack.share.hooks.check import check_commit, check_push

    updates = sys.stdin.buffer.read() if hook is Hook.PRE_PUSH and arguments else b""
    _reopen_terminal()
    ask = gate.asker(yes=os.getenv(YES_VARIABLE) == "1", yes_hint=report.yes_hint(hook))
    announce = partial(gate.announce, quiet=True)
    if hook is Hook.PRE_COMMIT:
        admissions = check_commit(Path.cwd(), ask, announce)
    else:
        admissions = check_push(Path.cwd(), arguments or [], path_text(updates), ask, announce)
    for admission in admissions:
        gate.mention(admission)
    return Exit.DONE


def _reopen_terminal() -> None:
    """Git gives a hook no terminal on its standard input, though the user may be at one."""
    if is_terminal(sys.stderr):
        with suppress(OSError):
            name = "CONIN$" if sys.platform == "win32" else os.ttyname(sys.stderr.fileno())
            sys.stdin = open(name, errors="replace")  # noqa: SIM115


def _folder() -> Path:
    # Broken settings make the hooks refuse every commit, and must not keep them from being removed.
    with suppress(FriendpackError):
        current_project()
    return Path.cwd()
