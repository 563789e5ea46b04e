"""Say what `hooks install` and `hooks remove` did."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.language import _, ngettext
from friendpack.report import style
from friendpack.share.hooks import KEPT, YES_VARIABLE, Hook
from friendpack.system.disks import WINDOWS

if TYPE_CHECKING:
    from friendpack.agents.install import SettingsEdit
    from friendpack.share.hooks.install import HookChange


def installed_lines(changes: Sequence["HookChange"], *, dry_run: bool) -> Iterator[str]:
    for change in changes:
        template = _installed_template(change, dry_run)
        yield template.format(path=style.place(change.path), kept=change.path.stem + KEPT)


def _installed_template(change: "HookChange", dry_run: bool) -> str:
    if not change.changed:
        if change.kept:
            return _("Already installed: {path} (the earlier hook goes on running, as {kept})")
        return _("Already installed: {path}")
    if dry_run:
        if change.kept:
            return _("Would install {path} (the earlier hook goes on running, as {kept})")
        return _("Would install {path}")
    if change.kept:
        return _("Installed {path} (the earlier hook goes on running, as {kept})")
    return _("Installed {path}")


def removed_lines(changes: Sequence["HookChange"], *, dry_run: bool) -> Iterator[str]:
    removed = [change for change in changes if change.changed]
    if not removed:
        yield _("No hook of friendpack's is installed.")
    for change in removed:
        yield _removed_template(change, dry_run).format(path=style.place(change.path))


def _removed_template(change: "HookChange", dry_run: bool) -> str:
    if dry_run:
        if change.kept:
            return _("Would remove {path} (the earlier hook takes its place)")
        return _("Would remove {path}")
    if change.kept:
        return _("Removed {path} (the earlier hook takes its place)")
    return _("Removed {path}")


def git_document(changes: Sequence["HookChange"], *, dry_run: bool) -> dict[str, object]:
    return {"hooks": [change._asdict() for change in changes], "dry_run": dry_run}


def agents_document(edits: Sequence["SettingsEdit"], *, dry_run: bool) -> dict[str, object]:
    hooks = [
        {"agent": edit.agent.name, "path": edit.path, "changed": edit.changed, "kept": False}
        for edit in edits
    ]
    return {"hooks": hooks, "dry_run": dry_run}


def agents_question(edits: Sequence["SettingsEdit"]) -> str:
    count = len(edits)
    return ngettext("Change {count:,} file?", "Change {count:,} files?", count).format(count=count)


def agents_plan_lines(edits: Sequence["SettingsEdit"]) -> list[str]:
    # Git's hooks load this module, and should not wait for that one.
    from friendpack.report.agents import edit_lines

    return list(edit_lines(edits)) or [_("Nothing to change.")]


def unsaved_lines(roots: Sequence[Path]) -> Iterator[str]:
    """A hook saves a project only once an agent works there again."""
    if not roots:
        return
    heading = ngettext(
        "Agents have worked in {count:,} project that is not saved. `friendpack setup` saves it.",
        "Agents have worked in {count:,} projects that are not saved. "
        "`friendpack setup` saves them.",
        len(roots),
    )
    yield style.as_note(heading.format(count=len(roots)))
    for root in roots:
        yield f"  {style.place(root)}"


def yes_hint(hook: Hook) -> str:
    """Say how to answer yes where there is no terminal."""
    verb = hook.removeprefix("pre-")
    command = f"env {YES_VARIABLE}=1 git {verb}"
    if WINDOWS:
        # PowerShell cannot set a variable for one command, and Windows has no `env`.
        command = f"git -c 'alias.yes=!{YES_VARIABLE}=1 git' yes {verb}"
    return _("A hook takes no --yes. To answer yes, run `{command}`.").format(command=command)
