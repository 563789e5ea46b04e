"""Run a command for every project in the store. One project's failure does not stop the others."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from friendpack.cli import terminal
from friendpack.cli.app import explained
from friendpack.cli.terminal import Exit
from friendpack.errors import FriendpackError, RefusedError
from friendpack.keep.restore.verbs import is_vacant
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.project.stored import stored_projects
from friendpack.report import style
from friendpack.store.store import Store
from friendpack.text import count, printable, series

_WORST_FIRST = (Exit.ERROR, Exit.NO, Exit.WARNINGS, Exit.DONE)
_OUTCOMES = {Exit.ERROR: "failed", Exit.NO: "refused", Exit.WARNINGS: "with warnings"}

Job = Callable[[Project], Exit]


def run_for(
    job: Job, *, every: bool, user_wide: bool, quiet: bool, as_json: bool, needs_files: bool = False
) -> Exit:
    """With `needs_files`, a project whose folder is gone or empty only gets a warning."""
    if not every:
        return job(terminal.current_project(user_wide))
    refuse_with_all({"--global": user_wide})

    def guarded(project: Project) -> Exit:
        terminal.mention_interruption(project)
        if needs_files and is_vacant(project.root):
            words = f"{style.place(project.root)} is missing or empty, and was passed over"
            terminal.note(f"{style.warning('warning:')} {words}")
            return Exit.WARNINGS
        return job(project)

    return for_each(stored_loaders(), guarded, quiet=quiet, as_json=as_json)


def refuse_with_all(given: Mapping[str, object]) -> None:
    if other := next((name for name, value in given.items() if value), None):
        raise FriendpackError(f"--all and {other} exclude each other", "Drop one of the two.")


def stored_loaders() -> dict[Path, Callable[[], Project]]:
    """By root, each folder before what is in it. Broken settings are that project's failure."""
    if not (stored := stored_projects()):
        raise RefusedError(
            "the store has no projects", "`friendpack snapshot` in one takes the first."
        )
    loaders = {
        one.root or one.store.folder: partial(_today, one.root, one.store)
        if one.root
        else one.project
        for one in stored
    }
    return dict(sorted(loaders.items()))


def _today(root: Path, store: Store) -> Project:
    return dataclasses.replace(project_at(root), store=store)


def for_each(
    loaders: Mapping[Path, Callable[[], Project]], job: Job, *, quiet: bool, as_json: bool
) -> Exit:
    documents, names = [], dict[Exit, list[str]]()
    for root, load in loaders.items():
        terminal.run.heading, terminal.run.documents = style.bold(f"{style.place(root)}:"), []
        try:
            code = job(load())
        except Exception as error:
            failure = explained(error, [])
            terminal.report(failure, as_json=as_json)
            code = Exit.NO if isinstance(error, RefusedError) else Exit.ERROR
        own = terminal.run.documents[-1] if terminal.run.documents else {}
        documents.append({"name": root.name, "root": root, **own, "exit": int(code)})
        names.setdefault(code, []).append(printable(root.name))
    terminal.run.heading = terminal.run.documents = None
    worst = next((code for code in _WORST_FIRST if code in names), Exit.DONE)
    parts = [
        f"{len(names[code])} {word} ({series(names[code])})"
        for code, word in _OUTCOMES.items()
        if code in names
    ]
    summary = ", ".join([f"{len(names.get(Exit.DONE, []))} done", *parts])
    if as_json:
        terminal.emit({"projects": documents})
    elif worst is not Exit.DONE or not quiet:
        (terminal.note if quiet else terminal.say)(f"{count(len(loaders), 'project')}: {summary}.")
    return worst
