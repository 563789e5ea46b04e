"""`friendpack restore`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Option

from friendpack.cli import options, terminal
from friendpack.cli.every import for_each, refuse_with_all, stored_loaders
from friendpack.cli.keys import keys_from
from friendpack.cli.restoring import RestoreDialogue
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError
from friendpack.history.selection import Selection
from friendpack.keep.restore.plan import RestorePlan
from friendpack.keep.restore.to_folder import Extraction
from friendpack.keep.restore.verbs import is_only_settings_file, needs_filling, restore, restore_to
from friendpack.keep.restore.work_trees import has_work_tree_links, relink_work_trees
from friendpack.language import _
from friendpack.project.find import find_project_to_mend
from friendpack.project.model import Project
from friendpack.report.restore import (
    extraction_document,
    extraction_plan_lines,
    extraction_result_line,
    extraction_warnings,
    has_files_line,
    restore_point_notes,
    unlinked_work_tree_warnings,
)
from friendpack.report.sync import user_wide_kept_note


def command(
    ref: options.Ref = None,
    to: Annotated[
        Path | None, Option("--to", metavar="DIR", help=_("Restore into a new or empty folder."))
    ] = None,
    only: options.Only = None,
    context_only: Annotated[bool, Option("--context-only", help=_("Just the context."))] = False,
    no_context: Annotated[bool, Option("--no-context", help=_("All but the context."))] = False,
    keep_new: Annotated[bool, Option("--keep-new", help=_("Keep files added since."))] = False,
    missing: Annotated[bool, Option("--missing", help=_("Only bring back deleted files."))] = False,
    with_git: Annotated[
        bool, Option("--with-git", help=_("Rewind an existing .git/ too."))
    ] = False,
    with_nested: Annotated[
        bool, Option("--with-nested", help=_("Rewind existing nested projects too."))
    ] = False,
    every: Annotated[
        bool, Option("--all", help=_("Fill every project whose folder is missing or empty."))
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
        message = _("--context-only and --no-context exclude each other")
        raise FriendpackError(message, _("Choose one."))
    if keep_new and missing:
        raise FriendpackError(_("--keep-new and --missing exclude each other"), _("Choose one."))
    context = None
    if context_only:
        context = True
    elif no_context:
        context = False
    selection = Selection(
        only=tuple(only or ()),
        context=context,
        keep_new=keep_new,
        missing=missing,
        with_git=with_git,
        with_nested=with_nested,
    )
    track = terminal.tracker(quiet=quiet)
    dialogue = RestoreDialogue(
        dry_run=dry_run, yes=yes, quiet=quiet, as_json=as_json, is_one_of_many=every
    )
    linked_plans: list[RestorePlan] = []

    def restore_in_place(project: Project, selection: Selection = selection) -> Exit:
        keys = keys_from(project.settings, identity, passphrase_file)
        job = restore(
            project, ref, selection, dialogue.ask, keys=keys, dry_run=dry_run, track=track
        )
        if job.safety and has_work_tree_links(job.plan):
            linked_plans.append(job.plan)
        return dialogue.show_result(job)

    def fill(project: Project) -> Exit:
        if project.is_global and not project.store.record().pending:
            # Its files lie among the agents' own, so an empty ~/.friend does not mean none is here.
            terminal.note([] if quiet else [user_wide_kept_note()])
            return restore_in_place(project, replace(selection, missing=True, keep_new=False))
        if needs_filling(project):
            return restore_in_place(project)
        if not quiet and not as_json:
            terminal.say(has_files_line())
        return Exit.DONE

    if every:
        refuse_with_all({_("a REF"): ref, "--to": to, "--only": only, "--global": user_wide})
        code = for_each(stored_loaders(), fill, quiet=quiet, as_json=as_json)
        relink_work_trees(linked_plans)
        terminal.note(unlinked_work_tree_warnings(linked_plans))
        return code
    if is_only_settings_file(selection) and not user_wide:
        project = find_project_to_mend(Path.cwd())
    else:
        project = terminal.chosen_project(user_wide) if to else terminal.troubled_project(user_wide)
    if to is None:
        return restore_in_place(project)
    keys = keys_from(project.settings, identity, passphrase_file)
    terminal.mention_interruption(project)
    point, extraction = restore_to(
        project, ref, selection, to, keys=keys, dry_run=dry_run, track=track
    )
    terminal.note(restore_point_notes(point, project.store))
    return _show_extraction(extraction, dry_run=dry_run, quiet=quiet, as_json=as_json)


def _show_extraction(extraction: Extraction, *, dry_run: bool, quiet: bool, as_json: bool) -> Exit:
    terminal.note(extraction_warnings(extraction))
    if as_json:
        terminal.emit(extraction_document(extraction, dry_run=dry_run))
    elif dry_run:
        terminal.say(extraction_plan_lines(extraction))
    elif not quiet:
        terminal.say(extraction_result_line(extraction))
    return Exit.WARNINGS if extraction.skipped else Exit.DONE
