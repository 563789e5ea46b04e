"""Say what `setup` and `setup --remove` will do, and what they did."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack import text
from friendpack.agents.registry import AGENTS, title_of
from friendpack.errors import FriendpackError
from friendpack.language import _, all_of, comma_list, ngettext
from friendpack.report import style
from friendpack.report.agents import outcome_lines
from friendpack.report.hooks import agents_document, removed_lines
from friendpack.text import printable

if TYPE_CHECKING:
    from friendpack.agents.install import SettingsEdit
    from friendpack.keep.setup import Setup
    from friendpack.share.uninstall import Removal


def plan_lines(setup: "Setup") -> Iterator[str]:
    if changing := [edit for edit in setup.edits if edit.changed]:
        yield style.bold(_("Add a hook that saves the project before an agent writes:"))
        yield from _edit_rows(changing)
    if setup.git_hooks:
        yield style.bold(_("Write git's hooks again, where they are lost or out of date:"))
        yield from (f"  {style.place(repository)}" for repository in setup.git_hooks)
    if new := setup.new_projects:
        heading = ngettext(
            "Take a first checkpoint of {count:,} project, with its conversations:",
            "Take a first checkpoint of {count:,} projects, with their conversations:",
            len(new),
        )
        yield style.bold(heading.format(count=len(new)))
        rows = [[style.place(project.root), text.size(project.size)] for project in new]
        yield from (f"  {row}" for row in style.table(rows, right=[1]))
        disk = _("That is about {size} before compression, and is kept in {store}.")
        yield disk.format(size=text.size(setup.size), store=style.place(setup.store))
    if not setup.has_changes:
        yield _("Nothing to change.")


def _edit_rows(edits: Sequence["SettingsEdit"]) -> list[str]:
    rows = [[edit.agent.title, style.place(edit.path)] for edit in edits]
    return [f"  {row}" for row in style.table(rows)]


def question() -> str:
    return _("Set this up?")


def done_lines(setup: "Setup") -> Iterator[str]:
    if any(edit.changed for edit in setup.edits):
        yield from outcome_lines(setup.edits, remove=False)
    elif setup.edits:
        titles = all_of(dict.fromkeys(edit.agent.title for edit in setup.edits))
        yield _("The hook is up to date for {agents}.").format(agents=titles)
    for repository in setup.git_hooks:
        yield _("Git's hooks are mended in {place}.").format(place=style.place(repository))
    if count := len([project for project in setup.projects if project.checkpoint]):
        saved = ngettext("*Saved* {count:,} project.", "*Saved* {count:,} projects.", count)
        yield style.highlight(saved, style.good).format(count=count)
    if setup.edits:
        yield _("After an agent's turn, `friendpack undo` takes it back.")


def warning_lines(setup: "Setup") -> Iterator[str]:
    if not (setup.edits or setup.hook_errors):
        none = _(
            "None of these agents was found, so nothing saves by itself: {agents}. "
            "Run `friendpack setup` again once you have one."
        )
        yield style.as_warning(none.format(agents=comma_list(map(title_of, AGENTS))))
    for agent, error in setup.hook_errors.items():
        yield from _failure(_("{name} has no hook: {cause}"), title_of(agent), error)
    for repository, error in setup.git_errors.items():
        template = _("Git's hooks are not mended in {name}: {cause}")
        yield from _failure(template, style.place(repository), error)
    for project in setup.projects:
        place = style.place(project.root)
        if project.error:
            yield from _failure(_("{name} is not saved: {cause}"), place, project.error)
        elif project.unread:
            gap = ngettext(
                "{count:,} file of {root} is not saved. `friendpack checkpoint` there says why.",
                "{count:,} files of {root} are not saved. `friendpack checkpoint` there says why.",
                project.unread,
            )
            yield style.as_warning(gap.format(count=project.unread, root=place))


def _failure(template: str, name: str, error: FriendpackError) -> Iterator[str]:
    yield style.as_warning(template.format(name=name, cause=printable(error.message)))
    if error.hint:
        yield f"  {printable(error.hint)}"


def setup_document(setup: "Setup", *, dry_run: bool) -> dict[str, object]:
    projects = [
        {
            "root": project.root,
            "new": project.is_new,
            "size": project.size,
            "checkpoint": project.checkpoint,
            "unread": project.unread,
            "error": project.error.message if project.error else None,
        }
        for project in setup.projects
    ]
    errors = [{"agent": name, "message": why.message} for name, why in setup.hook_errors.items()]
    git_hooks = [{"root": root, "error": None} for root in setup.git_hooks]
    failed = [{"root": root, "error": why.message} for root, why in setup.git_errors.items()]
    return agents_document(setup.edits, dry_run=dry_run) | {
        "projects": projects,
        "git_hooks": [*git_hooks, *failed],
        "store": setup.store,
        "errors": errors,
    }


def copy_offer_lines() -> list[str]:
    offer = _("All of this is on one disk. friendpack can copy it, encrypted, after each turn.")
    return ["", offer]


def destination_prompt() -> str:
    return _("Copy to (a folder or an rclone remote; Enter for none):")


def no_copy_line() -> str:
    return _("There is no copy elsewhere. `friendpack setup` at a terminal offers one.")


def key_lines(key: Path | None) -> list[str]:
    """With no `key`, the user's settings name the recipients."""
    if key:
        where = _("The secret key is in {place}.").format(place=style.place(key))
    else:
        where = _("The copies are encrypted to the `recipients` in your settings.")
    advice = _(
        "Keep the key elsewhere too, such as in a password manager. "
        "If it is lost with this disk, the copies cannot be opened."
    )
    return [where, style.warning(advice)]


def removal_plan_lines(removal: "Removal") -> Iterator[str]:
    if removal.edits:
        yield style.bold(_("Take the hook out of these agents' settings:"))
        yield from _edit_rows(removal.edits)
    if removal.git_hooks:
        yield style.bold(_("Take git's hooks out of these repositories:"))
        yield from (f"  {style.place(repository)}" for repository in removal.git_hooks)
    if removal.stops_auto_sync:
        yield style.bold(_("Stop copying after each turn. The copies stay."))
    if removal.leftovers:
        yield style.bold(_("Clear friendpack's cache and state, all but what the store needs:"))
        folders = dict.fromkeys(path.parent for path in removal.leftovers)
        yield from (f"  {style.place(folder)}" for folder in folders)
    if removal.has_changes:
        yield _("Snapshots, checkpoints and the key are kept.")
    else:
        yield _("Nothing to change.")


def removal_question() -> str:
    return _("Take friendpack off this machine?")


def removed_everywhere_lines(removal: "Removal") -> Iterator[str]:
    yield from outcome_lines(removal.edits, remove=True)
    for changes in removal.git_hooks.values():
        yield from removed_lines(changes, dry_run=False)
    for store in removal.stores:
        yield _("Your snapshots and checkpoints are still in {place}.").format(
            place=style.place(store)
        )
    if removal.key:
        yield _("Your key is still in {place}.").format(place=style.place(removal.key))
    if removal.user_folder:
        yield _("Your settings and user-wide context are still in {place}.").format(
            place=style.place(removal.user_folder)
        )
    if removal.lasting_state:
        lasting = _("The store needs the little that is left in {place}. Delete the two together.")
        yield lasting.format(place=style.place(removal.lasting_state))
    if not removal.errors:
        yield _("You can now uninstall the program, as with `uv tool uninstall friendpack`.")


def removal_warning_lines(removal: "Removal") -> Iterator[str]:
    for repository, error in removal.errors.items():
        template = _("Git's hooks may still be in {name}: {cause}")
        yield from _failure(template, style.place(repository), error)


def removal_document(removal: "Removal", *, dry_run: bool) -> dict[str, object]:
    projects = [
        {"root": root, "hooks": [change.path for change in changes], "error": None}
        for root, changes in removal.git_hooks.items()
    ]
    failed = [
        {"root": root, "hooks": [], "error": error.message}
        for root, error in removal.errors.items()
    ]
    rest = {"projects": [*projects, *failed], "stores": removal.stores, "key": removal.key}
    return agents_document(removal.edits, dry_run=dry_run) | rest
