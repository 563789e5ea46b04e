"""The `protect` command."""

from friendpack.cli import options, terminal
from friendpack.cli.terminal import Exit, current_project
from friendpack.report.protect import document, question, render_plan, render_result
from friendpack.share.protect import Plan, protect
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
    show = terminal.note if as_json else terminal.say
    is_terse = as_json or quiet

    def ask(plan: Plan) -> bool:
        if not (yes and is_terse):
            show(render_plan(plan))
        return terminal.agrees(question(plan), yes=yes)

    outcome = protect(project, ask, dry_run=dry_run)
    if dry_run and not is_terse:
        show(render_plan(outcome.plan))
    synced = synced_place(project.root)
    if as_json:
        terminal.emit(document(outcome, synced))
    elif not quiet:
        terminal.say(render_result(outcome, synced))
    elif not outcome.closed:
        terminal.note(render_result(outcome, synced))
    return Exit.DONE if outcome.closed else Exit.WARNINGS
