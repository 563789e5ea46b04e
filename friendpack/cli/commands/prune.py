"""`friendpack prune`."""

from collections.abc import Iterable
from typing import Annotated, Any

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.every import refuse_with_all, run_for
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.keep.prune.named import Deletion, forget, prune_named
from friendpack.keep.prune.retention import Retention
from friendpack.keep.prune.verbs import PruneDecision, prune
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.report import prune as report


def _keep(flag: str, help: str) -> Any:
    return Option(flag, metavar="N", min=0, help=help)


def command(
    refs: Annotated[
        list[str] | None,
        Argument(
            metavar="[REF...]",
            help=_("Delete just these, labelled or not."),
            autocompletion=options.complete_label,
        ),
    ] = None,
    last: Annotated[int | None, _keep("--keep-last", help=_("Keep the N newest."))] = None,
    daily: Annotated[
        int | None,
        _keep("--keep-daily", help=_("Keep the newest of each of N days that have one.")),
    ] = None,
    weekly: Annotated[
        int | None, _keep("--keep-weekly", help=_("Keep the newest of each of N weeks."))
    ] = None,
    monthly: Annotated[
        int | None, _keep("--keep-monthly", help=_("Keep the newest of each of N months."))
    ] = None,
    include_labelled: Annotated[
        bool, Option("--include-labelled", help=_("Let labelled snapshots be deleted too."))
    ] = False,
    everything: Annotated[
        bool,
        Option("--everything", help=_("Forget the project: delete all that the store has of it.")),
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
    retention = Retention(
        last=last, daily=daily, weekly=weekly, monthly=monthly, labelled=not include_labelled
    )
    ways: dict[str, object] = {_("a REF"): refs, "--everything": everything}
    if every:
        refuse_with_all(ways)
    ways[_("the --keep options")] = include_labelled or retention.places
    _require_one_way([name for name, is_used in ways.items() if is_used])

    def agrees(plan_lines: Iterable[str], question: str) -> bool:
        if as_json:
            if not yes:
                terminal.note(plan_lines)
        elif not (yes and quiet):
            terminal.say(plan_lines)
        return terminal.agrees(question, yes=yes)

    def ask_about_retention(plan: list[PruneDecision]) -> bool:
        return agrees(report.decision_lines(plan), report.retention_question(plan))

    def ask_about_deletion(plan: Deletion) -> bool:
        return agrees(report.deletion_lines(plan), report.deletion_question(plan))

    def by_retention(project: Project) -> Exit:
        keys = keys_from(project.settings, identity, passphrase_file, ask=False)
        plan = prune(project, retention, ask_about_retention, keys=keys, dry_run=dry_run)
        if as_json:
            terminal.emit(report.retention_document(plan, dry_run=dry_run))
        elif not quiet:
            terminal.say(report.retention_result(plan, dry_run=dry_run))
        return Exit.DONE

    def on_purpose(project: Project) -> Exit:
        keys = keys_from(project.settings, identity, passphrase_file, ask=False)
        if refs:
            plan = prune_named(project, refs, ask_about_deletion, keys=keys, dry_run=dry_run)
        else:
            plan = forget(project, ask_about_deletion, keys=keys, dry_run=dry_run)
        if as_json:
            terminal.emit(report.deletion_document(plan, dry_run=dry_run))
        elif dry_run or not quiet:
            terminal.say(report.deletion_result(plan, dry_run=dry_run))
        return Exit.DONE

    job = on_purpose if refs or everything else by_retention
    return run_for(job, every=every, user_wide=user_wide, quiet=quiet, as_json=as_json)


def _require_one_way(used: list[str]) -> None:
    if len(used) > 1:
        message = _("{first} and {second} exclude each other")
        raise FriendpackError(message.format(first=used[0], second=used[1]), _("Choose one."))
