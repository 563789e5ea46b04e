"""`friendpack init`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.keep.init import InitPlan, init
from friendpack.project.find import project_at
from friendpack.report import style
from friendpack.settings.read import Level
from friendpack.store.amount import amount
from friendpack.text import count, printable, series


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
    say = terminal.note if as_json else terminal.say
    if not quiet:
        say(f"The project's root is {style.bold(style.place(project.root))}")

    def ask(plan: InitPlan) -> bool:
        _mention_old_root(plan)
        say(_home_lines(plan))
        return terminal.agrees(f"Use this root, and {series(_steps(plan))}?", yes=yes)

    plan = init(project, ask, level=level, old_root=adopt, dry_run=dry_run)
    adopted = len(plan.adopts.snapshots) if plan.adopts else 0
    if dry_run:
        _mention_old_root(plan)
        say(_home_lines(plan))
    if as_json:
        facts = {"written": plan.writes, "adopted": adopted, "dry_run": dry_run}
        terminal.emit({"root": project.root, "level": level or plan.project.level, **facts})
    elif dry_run and _steps(plan):
        say(f"Would {series(_steps(plan))}.")
    elif not quiet:
        done = f"Adopted {amount(plan.adopts.snapshots)}" if plan.adopts else "Done"
        say(f"{done if _steps(plan) else 'Nothing to do'}. Its level is {plan.project.level}.")
    return Exit.DONE


def _steps(plan: InitPlan) -> list[str]:
    steps = [f"write {series([path.name for path in plan.writes])}"] if plan.writes else []
    if old := plan.adopts:
        place = style.place(old.root or old.store.folder)
        steps.append(f"take over the {amount(old.snapshots)} of {place}")
    if plan.left_behind:
        steps.append(
            f"copy {count(len(plan.left_behind), 'file')} in the home folder for its agents"
        )
    return steps


def _mention_old_root(plan: InitPlan) -> None:
    if (old := plan.adopts) and old.root and not old.is_gone:
        place = style.place(old.root)
        terminal.note(
            f"{style.warning('warning:')} {place} still exists, and is left with no snapshots"
        )


def _home_lines(plan: InitPlan) -> list[str]:
    return [f"  copy  {printable(path)}" for path in plan.left_behind]
