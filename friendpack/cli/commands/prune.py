"""`friendpack prune`."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any

from typer import Argument, Option

from friendpack.ask import Ask
from friendpack.cli import options, terminal
from friendpack.cli.every import refuse_with_all, run_for
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.keep.prune.named import Deletion, forget, prune_named
from friendpack.keep.prune.retention import Retention
from friendpack.keep.prune.verbs import PruneDecision, prune
from friendpack.project.model import Project
from friendpack.report.prune import need_text
from friendpack.report.snapshots import (
    decision_lines,
    deleted_amount,
    deletion_lines,
    snapshot_document,
)
from friendpack.text import count, size


def _keep(name: str, what: str) -> Any:
    return Option(f"--keep-{name}", metavar="N", min=0, help=f"Keep the {what}.")


def command(
    refs: Annotated[
        list[str] | None,
        Argument(
            metavar="[REF...]",
            help="Delete just these, labelled or not.",
            autocompletion=options.complete_label,
        ),
    ] = None,
    last: Annotated[int | None, _keep("last", "N newest")] = None,
    daily: Annotated[int | None, _keep("daily", "newest of each of N days that have one")] = None,
    weekly: Annotated[int | None, _keep("weekly", "newest of each of N weeks")] = None,
    monthly: Annotated[int | None, _keep("monthly", "newest of each of N months")] = None,
    labelled: Annotated[
        bool, Option("--include-labelled", help="Let labelled snapshots be deleted too.")
    ] = False,
    everything: Annotated[
        bool,
        Option("--everything", help="Forget the project: delete all that the store has of it."),
    ] = False,
    every: options.Every = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Delete old snapshots, named moments or a whole project's, after showing which.

    With the --keep options it also keeps labelled snapshots, the newest full one, the last good
    copy of a damaged note, the safety snapshots of the last 30 days and the one that undo needs.

    \b
    Example:
      friendpack prune --keep-last 10 --keep-daily 7 --keep-monthly 12
    """

    def by_retention(project: Project) -> Exit:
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
            kept = [
                {**snapshot_document(one), "reasons": list(map(need_text, why))}
                for one, why in plan
                if why
            ]
            terminal.emit(
                {"kept": kept, "deleted": list(map(snapshot_document, going)), "dry_run": dry_run}
            )
        elif not quiet:
            verb = "Would delete" if dry_run else "Deleted"
            terminal.say(f"{verb} {_amount(plan)}." if going else "Nothing to delete.")
        return Exit.DONE

    def on_purpose(project: Project) -> Exit:
        keys = keys_from(project.settings, identity, passphrase_file, ask=False)
        verb = partial(forget, project) if everything else partial(prune_named, project, refs or [])
        return _delete(partial(verb, keys=keys, dry_run=dry_run), dry_run, yes, quiet, as_json)

    ways = {"a REF": refs, "--everything": everything}
    if every:
        refuse_with_all(ways)
    ways["the --keep options"] = labelled or {last, daily, weekly, monthly} != {None}
    if len(given := [name for name, value in ways.items() if value]) > 1:
        raise FriendpackError(f"{given[0]} and {given[1]} exclude each other", "Choose one.")
    chosen = on_purpose if refs or everything else by_retention
    return run_for(chosen, every=every, user_wide=user_wide, quiet=quiet, as_json=as_json)


def _delete(
    verb: Callable[[Ask[Deletion]], Deletion], dry_run: bool, yes: bool, quiet: bool, as_json: bool
) -> Exit:
    say = terminal.note if as_json else terminal.say

    def ask(plan: Deletion) -> bool:
        if not (yes and (quiet or as_json)):
            say(deletion_lines(plan))
        return terminal.agrees(f"Delete {deleted_amount(plan)} for good?", yes=yes)

    plan = verb(ask)
    if as_json:
        copies = [
            {"destination": name, "numbers": [moment.number for moment in moments]}
            for name, moments in plan.elsewhere.items()
        ]
        kept = [m for m in plan.project.store.snapshots() if m not in plan.moments]
        terminal.emit(
            {
                "kept": [
                    {**snapshot_document(moment), "reasons": ["not named"]} for moment in kept
                ],
                "deleted": list(map(snapshot_document, plan.moments)),
                "only_here": [{"path": path} for path in plan.only_here],
                "copies": copies,
                "dry_run": dry_run,
            }
        )
    elif dry_run:
        terminal.say([*deletion_lines(plan), f"Would delete {deleted_amount(plan)}."])
    elif not quiet:
        terminal.say(f"Deleted {deleted_amount(plan)}.")
    return Exit.DONE


def _amount(plan: list[PruneDecision]) -> str:
    sizes = [snapshot.size for snapshot, kept_for in plan if not kept_for]
    return f"{count(len(sizes), 'snapshot')} ({size(sum(sizes))})"
