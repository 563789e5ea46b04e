"""Run a command for every project in the store. One project's failure does not stop the others."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from friendpack.cli import terminal
from friendpack.cli.app import explained
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError, RefusedError
from friendpack.language import _
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.project.stored import is_vacant, stored_projects
from friendpack.project.user_wide import has_user_wide_files, user_wide_project
from friendpack.report.every import (
    passed_over_warning,
    project_document,
    project_heading,
    summary_line,
    work_tree_passed_over_note,
)
from friendpack.settings.read import user_folder
from friendpack.store.store import Store

_WORST_FIRST = (Exit.ERROR, Exit.NO, Exit.WARNINGS, Exit.DONE)

Job = Callable[[Project], Exit]


def run_for(
    job: Job,
    *,
    every: bool,
    user_wide: bool,
    quiet: bool,
    as_json: bool,
    needs_files: bool = False,
    adds_user_wide: bool = False,
) -> Exit:
    """Run the job for the current project or, with `every`, for each one in the store.

    With `needs_files`, a project whose folder is gone or empty only gets a warning.
    With `adds_user_wide`, the user-wide context is taken even if it has never been saved.
    """
    if not every:
        return job(terminal.current_project(user_wide))
    refuse_with_all({"--global": user_wide})

    def guarded(project: Project) -> Exit:
        terminal.mention_interruption(project)
        is_elsewhere = project.is_global and has_user_wide_files(project)
        if needs_files and is_vacant(project.root) and not is_elsewhere:
            terminal.note(passed_over_warning(project.root))
            return Exit.WARNINGS
        return job(project)

    loaders = stored_loaders(with_removed_work_trees=not needs_files)
    if adds_user_wide and has_user_wide_files(user_context := user_wide_project()):
        loaders.setdefault(user_context.root, user_wide_project)
    return for_each(loaders, guarded, quiet=quiet, as_json=as_json)


def refuse_with_all(values: Mapping[str, object]) -> None:
    """Raise if any of these options, given by name with its value, was used along with --all."""
    for option, value in values.items():
        if value:
            message = _("--all and {option} exclude each other").format(option=option)
            raise FriendpackError(message, _("Drop one of the two."))


def stored_loaders(*, with_removed_work_trees: bool = False) -> dict[Path, Callable[[], Project]]:
    """Return a function that loads each project, by root, each folder before what is in it.

    Loading is put off so that broken settings are the failure of that project alone.
    """
    projects = stored_projects()
    if not projects:
        raise RefusedError(
            _("the store has no projects"), _("`friendpack snapshot` in one takes the first.")
        )
    loaders: dict[Path, Callable[[], Project]] = {}
    for stored in projects:
        if stored.root and stored.is_removed_work_tree and not with_removed_work_trees:
            if (main := stored.main_tree) and is_vacant(main):
                terminal.note(work_tree_passed_over_note(stored.root, main))
        elif stored.root:
            loaders[stored.root] = partial(_with_todays_settings, stored.root, stored.store)
        else:
            loaders[stored.store.folder] = stored.project
    # The user-wide context comes last, since restoring it may bring other settings.
    last = user_folder().resolve()
    return dict(sorted(loaders.items(), key=lambda item: (item[0] == last, item[0])))


def _with_todays_settings(root: Path, store: Store) -> Project:
    return dataclasses.replace(project_at(root), store=store)


def for_each(
    loaders: Mapping[Path, Callable[[], Project]], job: Job, *, quiet: bool, as_json: bool
) -> Exit:
    """Run the job for each project under its own heading, and return the worst exit code."""
    documents = []
    roots_by_code: dict[Exit, list[Path]] = {}
    for root, load in loaders.items():
        emitted: list[Mapping[str, object]] = []
        terminal.run.heading = project_heading(root)
        terminal.run.documents = emitted
        try:
            code = job(load())
        except Exception as error:
            terminal.report(explained(error, []), as_json=as_json)
            code = Exit.NO if isinstance(error, RefusedError) else Exit.ERROR
        documents.append(project_document(root, emitted[-1] if emitted else {}, int(code)))
        roots_by_code.setdefault(code, []).append(root)
    terminal.run.heading = None
    terminal.run.documents = None
    worst = next((code for code in _WORST_FIRST if code in roots_by_code), Exit.DONE)
    summary = summary_line(
        len(loaders),
        done=roots_by_code.get(Exit.DONE, []),
        failed=roots_by_code.get(Exit.ERROR, []),
        refused=roots_by_code.get(Exit.NO, []),
        warned=roots_by_code.get(Exit.WARNINGS, []),
    )
    if as_json:
        terminal.emit({"projects": documents})
    elif not quiet:
        terminal.say(summary)
    elif worst is not Exit.DONE:
        terminal.note(summary)
    return worst
