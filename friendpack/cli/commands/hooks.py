"""`friendpack hooks`."""

import os
import re
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from friendpack.agents.registry import AGENTS
from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.report import style
from friendpack.share.hooks import Hook
from friendpack.system.console import is_terminal
from friendpack.system.disks import WINDOWS
from friendpack.text import count, fold, nearest, path_text, series

if TYPE_CHECKING:
    from friendpack.share.hooks.install import HookChange

_YES = "FRIENDPACK_YES"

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
        "--agent", metavar="NAME", help=f"Instead of git's: {', '.join(AGENTS)} or all. Repeatable."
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
        return _for_agents(agents, False, dry_run, yes, as_json, quiet)
    changes = hooks.install(_folder(), dry_run=dry_run)
    done = "Would install" if dry_run else "Installed"
    lines = [
        f"{done if change.changed else 'Already installed:'} {style.place(change.path)}"
        + f" (the earlier hook goes on running, as {change.path.name}{hooks.KEPT})" * change.kept
        for change in changes
    ]
    return _report(changes, [] if quiet else lines, dry_run=dry_run, as_json=as_json)


def _for_agents(
    typed: list[str], remove: bool, dry_run: bool, yes: bool, as_json: bool, quiet: bool
) -> Exit:
    from friendpack.agents.install import SettingsEdit, change_hooks
    from friendpack.report.agents import edit_lines, outcome_lines

    names = [name for words in typed for name in re.split(r"[,\s]+", fold(words).strip())]
    if unknown := [name for name in names if name not in (*AGENTS, "all")]:
        near = "".join(f"Did you mean `{guess}`? " for guess in nearest(unknown[0], AGENTS))
        raise FriendpackError(
            f"there is no agent `{unknown[0]}`",
            f"{near}It can be {series([*AGENTS, 'all'], 'or')}.",
        )
    show = terminal.note if as_json else terminal.say

    def ask(edits: list[SettingsEdit]) -> bool:
        if not (yes and (quiet or as_json)):
            show(edit_lines(edits))
        return terminal.agrees(f"Change {count(len(edits), 'file')}?", yes=yes)

    chosen = AGENTS.values() if "all" in names else [AGENTS[name] for name in dict.fromkeys(names)]
    edits = change_hooks(chosen, ask, remove=remove, dry_run=dry_run)
    if as_json:
        documents = [
            {"agent": e.agent.name, "path": e.path, "changed": e.changed, "kept": False}
            for e in edits
        ]
        terminal.emit({"hooks": documents, "dry_run": dry_run})
    elif dry_run:
        terminal.say([*edit_lines(edits)] or ["Nothing to change."])
    elif not quiet:
        terminal.say(outcome_lines(edits, remove=remove))
    return Exit.DONE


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
        return _for_agents(agents, True, dry_run, yes, as_json, quiet)
    changes = hooks.remove(_folder(), dry_run=dry_run)
    done = "Would remove" if dry_run else "Removed"
    lines = [
        f"{done} {style.place(change.path)}" + (" (the earlier hook takes its place)" * change.kept)
        for change in changes
        if change.changed
    ] or ["No hook of friendpack's is installed."]
    return _report(changes, [] if quiet else lines, dry_run=dry_run, as_json=as_json)


@command.command(hidden=True)
def run(hook: Hook, arguments: Annotated[list[str] | None, typer.Argument()] = None) -> Exit:
    """What the hook scripts call, with the arguments and input that git gave them."""
    from friendpack.cli import gate
    from friendpack.share.hooks.check import check_commit, check_push

    updates = sys.stdin.buffer.read() if hook is Hook.PRE_PUSH and arguments else b""
    # Git gives a hook no terminal on its standard input, though the user may be at one.
    if is_terminal(sys.stderr):
        with suppress(OSError):
            name = "CONIN$" if sys.platform == "win32" else os.ttyname(sys.stderr.fileno())
            sys.stdin = open(name, errors="replace")  # noqa: SIM115
    hint = f"A hook takes no --yes. To answer yes, run `{_git_with_yes(hook)}`."
    ask = gate.asker(yes=os.getenv(_YES) == "1", yes_hint=hint)
    announce = partial(gate.announce, quiet=True)
    if hook is Hook.PRE_COMMIT:
        admissions = check_commit(Path.cwd(), ask, announce)
    else:
        admissions = check_push(Path.cwd(), arguments or [], path_text(updates), ask, announce)
    for admission in admissions:
        gate.mention(admission)
    return Exit.DONE


def _git_with_yes(hook: Hook) -> str:
    """PowerShell cannot set a variable for one command, and Windows has no `env`."""
    verb = hook.removeprefix("pre-")
    if WINDOWS:
        return f"git -c 'alias.yes=!{_YES}=1 git' yes {verb}"
    return f"env {_YES}=1 git {verb}"


def _folder() -> Path:
    # Broken settings make the hooks refuse every commit, and must not keep them from being removed.
    with suppress(FriendpackError):
        current_project()
    return Path.cwd()


def _report(changes: list["HookChange"], lines: list[str], *, dry_run: bool, as_json: bool) -> Exit:
    if as_json:
        terminal.emit({"hooks": [change._asdict() for change in changes], "dry_run": dry_run})
    else:
        terminal.say(lines)
    return Exit.DONE
