"""`friendpack init`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.keep.init import InitPlan, init
from friendpack.language import _
from friendpack.project.find import project_at
from friendpack.report.init import (
    copy_lines,
    dry_run_line,
    init_document,
    init_question,
    old_root_warnings,
    result_line,
    root_line,
)
from friendpack.settings.read import Level


def command(
    level: Annotated[
        Level | None, Option("--level", case_sensitive=False, help=_("How confidential it is."))
    ] = None,
    here: Annotated[
        bool, Option("--here", help=_("Make this folder a root, also inside another project."))
    ] = False,
    adopt: Annotated[
        Path | None,
        Option("--adopt", metavar="OLD_PATH", help=_("Reattach the snapshots of a moved project.")),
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
        hint = _("Run this in a project's folder.")
        raise FriendpackError(_("the home folder is not a project"), hint)
    if here:
        project = project_at(Path.cwd())
    say = terminal.note if as_json else terminal.say
    if not quiet:
        say(root_line(project))

    def show_plan(plan: InitPlan) -> None:
        terminal.note(old_root_warnings(plan))
        say(copy_lines(plan))

    def ask(plan: InitPlan) -> bool:
        show_plan(plan)
        return terminal.agrees(init_question(plan), yes=yes)

    plan = init(project, ask, level=level, old_root=adopt, dry_run=dry_run)
    if dry_run:
        show_plan(plan)
    if as_json:
        terminal.emit(init_document(plan, level, dry_run=dry_run))
    elif dry_run and plan.has_work:
        say(dry_run_line(plan))
    elif not quiet:
        say(result_line(plan))
    return Exit.DONE
