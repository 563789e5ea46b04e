"""The `protect` command."""

from functools import partial

from friendpack import text
from friendpack.ask import require_yes
from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.report.protect import document, render_plan, render_result
from friendpack.share.protect import plan as protect
from friendpack.system.synced_folders import synced_place


def command(
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Keep the context off git, npm, Python, cargo and Docker.

    Shows the exclusion that each of this project's routes needs, asks, writes them, and then
    checks every route again. If anything new would ship, it puts every file back.
    Exits with 3 if a route stays open or could not be checked.

    \b
    Example:
      friendpack protect --dry-run
    """
    project = current_project()
    if project.is_global:
        raise FriendpackError("the user-wide context has no routes", "Run it in a project.")
    plan = protect.plan(project.root)
    asking = bool(plan.edits) and not (dry_run or yes)
    if asking or not (as_json or quiet):
        (terminal.note if as_json else terminal.say)(render_plan(plan))
    if asking:
        require_yes(
            partial(terminal.agrees, yes=False), f"Write {text.count(len(plan.edits), 'file')}?"
        )
    outcome = protect.foresee(plan) if dry_run else protect.apply(plan)
    synced = synced_place(project.root)
    if as_json:
        terminal.emit(document(plan, outcome, synced))
    elif not quiet:
        terminal.say(render_result(plan, outcome, synced))
    elif not outcome.closed:
        terminal.note(render_result(plan, outcome, synced))
    return Exit.DONE if outcome.closed else Exit.WARNINGS
