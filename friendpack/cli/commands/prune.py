"""`friendpack prune`."""

from typing import Annotated, Any

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.keep.prune.retention import Retention
from friendpack.keep.prune.verbs import PruneDecision, prune
from friendpack.report.snapshots import decision_lines, snapshot_document
from friendpack.text import count, size


def _keep(name: str, what: str) -> Any:
    return Option(f"--keep-{name}", metavar="N", min=0, help=f"Keep the {what}.")


def command(
    last: Annotated[int | None, _keep("last", "N newest")] = None,
    daily: Annotated[int | None, _keep("daily", "newest of each of N days that have one")] = None,
    weekly: Annotated[int | None, _keep("weekly", "newest of each of N weeks")] = None,
    monthly: Annotated[int | None, _keep("monthly", "newest of each of N months")] = None,
    labelled: Annotated[
        bool, Option("--include-labelled", help="Let labelled snapshots be deleted too.")
    ] = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Delete old snapshots, after showing which.

    It also keeps labelled snapshots, the newest full one, the last good copy of a damaged note,
    and the safety snapshots of the last 30 days and the one that undo needs.

    \b
    Example:
      friendpack prune --keep-last 10 --keep-daily 7 --keep-monthly 12
    """
    project = current_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file, ask=False)
    retention = Retention(
        last=last, daily=daily, weekly=weekly, monthly=monthly, labelled=not labelled
    )
    say = terminal.note if as_json else terminal.say

    def ask(plan: list[PruneDecision]) -> bool:
        if not (yes and (quiet or as_json)):
            say(decision_lines(plan))
        return terminal.agrees(f"Delete {_amount(plan)} for good?", yes=yes)

    plan = prune(project, retention, ask, keys=keys, dry_run=dry_run)
    going = [snapshot for snapshot, kept_for in plan if not kept_for]
    if (dry_run or not going) and not (quiet or as_json):
        say(decision_lines(plan))
    if as_json:
        kept = [{**snapshot_document(one), "reasons": why} for one, why in plan if why]
        terminal.emit(
            {"kept": kept, "deleted": list(map(snapshot_document, going)), "dry_run": dry_run}
        )
    elif not quiet:
        verb = "Would delete" if dry_run else "Deleted"
        terminal.say(f"{verb} {_amount(plan)}." if going else "Nothing to delete.")
    return Exit.DONE


def _amount(plan: list[PruneDecision]) -> str:
    sizes = [snapshot.size for snapshot, kept_for in plan if not kept_for]
    return f"{count(len(sizes), 'snapshot')} ({size(sum(sizes))})"
