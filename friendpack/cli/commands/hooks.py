"""`friendpack hooks`."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project, mention_interruption
from friendpack.errors import FriendpackError
from friendpack.report import style
from friendpack.share.hooks import install as hooks
from friendpack.share.hooks.install import Hook, HookChange

if TYPE_CHECKING:
    from friendpack.review.judge import Review

_YES = "FRIENDPACK_YES"

command = typer.Typer(
    name="hooks",
    add_completion=False,
    rich_markup_mode=None,
    help="""Check each git commit and push.

    Hooks that are already there keep running. A clean commit or push prints nothing.

    \b
    Example:
      friendpack hooks install
    """,
)


@command.command()
def install(
    dry_run: options.DryRun = False, as_json: options.Json = False, quiet: options.Quiet = False
) -> Exit:
    """Add the pre-commit and pre-push hooks.

    \b
    Example:
      friendpack hooks install
    """
    changes = hooks.install(_folder(), dry_run=dry_run)
    done = "Would install" if dry_run else "Installed"
    lines = [
        f"{done if one.changed else 'Already installed:'} {style.place(one.path)}"
        + (f" (the earlier hook runs first, as {one.path.name}{hooks.KEPT})" if one.kept else "")
        for one in changes
    ]
    return _report(changes, [] if quiet else lines, dry_run=dry_run, as_json=as_json)


@command.command()
def remove(
    dry_run: options.DryRun = False, as_json: options.Json = False, quiet: options.Quiet = False
) -> Exit:
    """Take the hooks out, and put back those that were there before.

    \b
    Example:
      friendpack hooks remove
    """
    changes = hooks.remove(_folder(), dry_run=dry_run)
    done = "Would remove" if dry_run else "Removed"
    lines = [
        f"{done} {style.place(one.path)}" + (" (the earlier hook takes its place)" * one.kept)
        for one in changes
        if one.changed
    ] or ["No hook of friendpack's is installed."]
    return _report(changes, [] if quiet else lines, dry_run=dry_run, as_json=as_json)


@command.command(hidden=True)
def run(hook: Hook, arguments: Annotated[list[str] | None, typer.Argument()] = None) -> Exit:
    """What the hook scripts call, with the arguments and input that git gave them."""
    from friendpack.policy.levels import Action
    from friendpack.share.hooks.check import review_commit

    reviews = review_commit(Path.cwd()) if hook is Hook.PRE_COMMIT else _push(arguments or [])
    for review in reviews:
        mention_interruption(review.project)
    if reviews := [one for one in reviews if one.verdict.action is not Action.ALLOW]:
        _admit(reviews, hook.removeprefix("pre-"))
    return Exit.DONE


def _folder() -> Path:
    # Broken settings make the hooks refuse every commit, and must not keep them from being removed.
    with suppress(FriendpackError):
        current_project()
    return hooks.hooks_folder(Path.cwd())


def _report(changes: list[HookChange], lines: list[str], *, dry_run: bool, as_json: bool) -> Exit:
    if as_json:
        terminal.emit({"hooks": [one._asdict() for one in changes], "dry_run": dry_run})
    else:
        terminal.say(lines)
    return Exit.DONE


def _push(arguments: list[str]) -> list["Review"]:
    from friendpack.share.hooks.check import review_push
    from friendpack.sources.git.commits import Outgoing, read_updates
    from friendpack.sources.git.repository import Repository

    repository = Repository.around(Path.cwd())
    if len(arguments) == 2:
        remote, url = arguments
        updates = read_updates(os.fsdecode(sys.stdin.buffer.read()))
        if not updates:
            return []
        commits = Outgoing(repository.top, remote, updates=updates)
    elif "PRE_COMMIT_REMOTE_URL" in os.environ:
        # The pre-commit framework keeps git's input to itself, and passes on one ref.
        remote, url = os.environ["PRE_COMMIT_REMOTE_NAME"], os.environ["PRE_COMMIT_REMOTE_URL"]
        tip = os.getenv("PRE_COMMIT_TO_REF") or os.getenv("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
        refspec = f"{tip}:{os.getenv('PRE_COMMIT_REMOTE_BRANCH', '')}"
        commits = Outgoing(repository.top, remote, revisions=[refspec])
    else:
        raise FriendpackError("git runs this hook", "By hand, use `friendpack audit --via push`.")
    return review_push(repository, commits, remote, [url])


def _admit(reviews: list["Review"], verb: str) -> None:
    from friendpack.cli import gate
    from friendpack.review.gate import admit, blocks_first, has_passed

    # Git gives a hook no terminal on its standard input, though the user may be at one.
    if sys.stderr.isatty():
        with suppress(OSError):
            name = "CONIN$" if sys.platform == "win32" else os.ttyname(sys.stderr.fileno())
            sys.stdin = open(name, errors="replace")  # noqa: SIM115
    hint = f"A hook takes no --yes. To answer yes, run `{_YES}=1 git {verb}`."
    ask = gate.asker(yes=os.getenv(_YES) == "1", yes_hint=hint)
    for review in blocks_first(reviews):
        if not has_passed(review):
            gate.mention(admit(review, f"git {verb}", ask))
