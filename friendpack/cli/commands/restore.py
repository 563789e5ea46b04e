"""`friendpack restore`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.archive.manifest import Scope
from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.restoring import carry_out
from friendpack.cli.terminal import Exit, mention_interruption
from friendpack.errors import FriendpackError
from friendpack.keep.compare.selection import Selection
from friendpack.keep.refs import newer_context, open_ref, resolve
from friendpack.keep.restore.plan import plan_restore
from friendpack.keep.restore.to_folder import Extraction, extract, plan_extraction
from friendpack.keep.restore.undo import plan_finish, to_finish
from friendpack.project.find import find_project, find_project_to_mend
from friendpack.report import style
from friendpack.report.contents import NO_MANIFEST, file_lines, totals
from friendpack.report.snapshots import skip_documents, skip_lines, title
from friendpack.settings.read import FILE_NAME


def command(
    ref: options.Ref = None,
    to: Annotated[
        Path | None, Option("--to", metavar="DIR", help="Restore into a new or empty folder.")
    ] = None,
    only: options.Only = None,
    context_only: Annotated[bool, Option("--context-only", help="Just the context.")] = False,
    no_context: Annotated[bool, Option("--no-context", help="All but the context.")] = False,
    keep_new: Annotated[bool, Option("--keep-new", help="Keep files added since.")] = False,
    missing: Annotated[bool, Option("--missing", help="Only bring back deleted files.")] = False,
    with_git: Annotated[bool, Option("--with-git", help="Rewind an existing .git/ too.")] = False,
    with_nested: Annotated[
        bool, Option("--with-nested", help="Rewind existing nested projects too.")
    ] = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    dry_run: options.DryRun = False,
    yes: options.Yes = False,
    quiet: options.Quiet = False,
    as_json: options.Json = False,
) -> Exit:
    """Go back to a snapshot.

    Makes the project equal to the snapshot, after showing the plan and asking. What it replaces
    or removes is saved first, and `friendpack undo` brings that back.

    \b
    Example:
      friendpack restore before-m6 --only .friend/ai-interaction.memory.md
    """
    if context_only and no_context:
        raise FriendpackError("--context-only and --no-context exclude each other", "Choose one.")
    if keep_new and missing:
        raise FriendpackError("--keep-new and --missing exclude each other", "Choose one.")
    selection = Selection(
        only=tuple(only or ()),
        context=context_only or (False if no_context else None),
        keep_new=keep_new,
        missing=missing,
        with_git=with_git,
        with_nested=with_nested,
    )
    mends = not user_wide and [Path(path).name for path in selection.only] == [FILE_NAME]
    project = find_project_to_mend() if mends else find_project(user_wide=user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)
    if not to and (pending := to_finish(project, ref, selection)):
        name = title(Path(pending.archive))
        plan, heading = (
            plan_finish(project, pending, keys),
            f"Finish the interrupted restore of {name}",
        )
    else:
        mention_interruption(project)
        needs = Scope.CONTEXT if context_only else Scope.PROJECT
        found = resolve(project, ref, needs=needs, paths=selection.only)
        with terminal.progress("Checking", quiet=quiet) as progress:
            archive = open_ref(found, keys, progress)
        name = title(found)
        if not archive.manifest and not archive.damage():
            terminal.note(f"{style.dim('note:')} {name} {NO_MANIFEST}")
        if (
            ref in (None, "latest")
            and not (no_context or only)
            and (newer := newer_context(project, found))
        ):
            terminal.note(
                f"{style.dim('note:')} {title(newer)} has newer context than {name}. "
                f"`friendpack restore {newer.ref}` brings that back."
            )
        if to:
            return _to_folder(
                plan_extraction(project, archive, to, selection), dry_run, quiet, as_json
            )
        plan, heading = plan_restore(project, archive, selection), f"Restore {name}"
    return carry_out(plan, keys, heading, dry_run=dry_run, yes=yes, quiet=quiet, as_json=as_json)


def _to_folder(plan: Extraction, dry_run: bool, quiet: bool, as_json: bool) -> Exit:
    if not dry_run:
        total = sum(entry.size for entry in plan.entries)
        with terminal.progress("Restoring", total, quiet=quiet) as progress:
            extract(plan, progress)
    terminal.note(skip_lines(plan.skipped, f"{style.warning('warning:')} left out"))
    summary = f"{totals(plan.entries)} to {style.place(plan.target)}"
    if as_json:
        from friendpack.keep.compare.entries import Change, How
        from friendpack.report.changes import change_documents

        changes = (Change(entry.path, How.ADDED, None, entry) for entry in plan.entries)
        terminal.emit(
            {
                "archive": plan.archive.path,
                "root": plan.target,
                "manifest": plan.archive.manifest is not None,
                "changes": change_documents(changes, plan.context),
                "skipped": skip_documents(plan.skipped),
                "dry_run": dry_run,
                "safety": None,
            }
        )
    elif dry_run:
        terminal.say([*file_lines(plan.entries), f"Would restore {summary}"])
    elif not quiet:
        terminal.say(f"{style.good('Restored')} {summary}")
    return Exit.WARNINGS if plan.skipped else Exit.DONE
