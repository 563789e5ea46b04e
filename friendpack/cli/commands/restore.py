"""`friendpack restore`."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.change import Change, How
from friendpack.cli import options, terminal
from friendpack.cli.every import for_each, refuse_with_all, stored_loaders
from friendpack.cli.keys import keys_from
from friendpack.cli.restoring import converse
from friendpack.cli.terminal import Exit, mention_interruption
from friendpack.errors import FriendpackError
from friendpack.history.selection import Selection
from friendpack.keep.restore.to_folder import Extraction
from friendpack.keep.restore.verbs import is_vacant, restore, restore_to
from friendpack.project.find import find_project_to_mend
from friendpack.project.model import Project
from friendpack.report import style
from friendpack.report.changes import change_documents, origin_lines, work_tree_lines
from friendpack.report.contents import file_lines, totals
from friendpack.report.snapshots import skip_documents, skip_lines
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
    every: Annotated[
        bool, Option("--all", help="Fill every project whose folder is missing or empty.")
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
    track = terminal.tracker(quiet=quiet)

    def in_place(project: Project) -> Exit:
        keys = keys_from(project.settings, identity, passphrase_file)
        verb = partial(restore, project, ref, selection, keys=keys, dry_run=dry_run, track=track)
        return converse(verb, dry_run=dry_run, yes=yes, quiet=quiet, as_json=as_json)

    def if_vacant(project: Project) -> Exit:
        if is_vacant(project.root) or project.store.record().pending:
            return in_place(project)
        terminal.say([] if quiet or as_json else "Left alone: it has files.")
        return Exit.DONE

    if every:
        refuse_with_all({"a REF": ref, "--to": to, "--only": only, "--global": user_wide})
        return for_each(stored_loaders(), if_vacant, quiet=quiet, as_json=as_json)
    mends = not user_wide and [Path(path).name.lower() for path in selection.only] == [FILE_NAME]
    project = find_project_to_mend(Path.cwd()) if mends else terminal.chosen_project(user_wide)
    if to is None:
        return in_place(project)
    keys = keys_from(project.settings, identity, passphrase_file)
    mention_interruption(project)
    origin, plan = restore_to(project, ref, selection, to, keys=keys, dry_run=dry_run, track=track)
    terminal.note(origin_lines(origin, project.store))
    return _report_copy(plan, dry_run, quiet, as_json)


def _report_copy(plan: Extraction, dry_run: bool, quiet: bool, as_json: bool) -> Exit:
    terminal.note(skip_lines(plan.skipped, style.warning("warning:")))
    terminal.note(work_tree_lines(plan.target, (entry.path for entry in plan.entries)))
    summary = f"{totals(plan.entries)} to {style.place(plan.target)}"
    if as_json:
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
