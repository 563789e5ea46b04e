"""`friendpack list`."""

from collections.abc import Sequence
from itertools import chain
from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.errors import FriendpackError
from friendpack.health.ledger.captions import captions
from friendpack.history.history import History
from friendpack.report import style
from friendpack.report.snapshots import (
    checkpoint_document,
    checkpoint_lines,
    list_lines,
    project_lines,
    snapshot_document,
)
from friendpack.store.moment import Moment
from friendpack.text import printable

_RECENT = 8


def command(
    path: Annotated[
        str | None, Argument(metavar="[PATH]", help="Just the snapshots in which this changed.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Every project in the store.")] = False,
    whole: Annotated[bool, Option("--checkpoints", help="Every checkpoint, however old.")] = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """List the recent checkpoints and the snapshots, newest first.

    A snapshot has its number, time, label and size, and the opening line of the summary and the
    next step at that moment.

    \b
    Example:
      friendpack list .friend/ai-interaction.memory.md
    """
    if everything:
        if path:
            raise FriendpackError("--all takes no PATH", "Drop one of the two.")
        return _projects(as_json)
    project = current_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)
    listed = project.store.moments()
    hows = {}
    if not listed:
        from friendpack.project.stored import NoMomentsError

        empty = NoMomentsError(project)
        terminal.note(printable(f"{empty.message}. {empty.hint}"))
    elif path:
        from friendpack.history.versions import versions

        found, unread = versions(History(project, keys), path)
        terminal.note(
            f"{style.warning('warning:')} passed over: {printable(why)}" for why in unread
        )
        listed, hows = [moment for moment, _ in found], {m.name: str(how) for m, how in found}
        if not found:
            terminal.note(f"No snapshot has {printable(path)}.")
    given = keys if identity or passphrase_file else None
    names = {moment.name for moment in listed}
    snapshots = [moment for moment in project.store.snapshots() if moment.name in names]
    checkpoints = [moment for moment in project.store.checkpoints() if moment.name in names]
    shown = checkpoints if as_json or path or whole else checkpoints[:_RECENT]
    shown = [checkpoint.with_key(given) for checkpoint in shown] if given else shown
    known = captions(project, snapshots, given)

    def changed(moments: Sequence[Moment]) -> list[str]:
        return [hows[moment.name] for moment in moments] if hows else []

    if as_json:
        documents = {
            "snapshots": [snapshot_document(moment, known[moment.name]) for moment in snapshots],
            "checkpoints": list(map(checkpoint_document, shown)),
        }
        for document, how in zip(
            chain(*documents.values()), changed([*snapshots, *shown]), strict=False
        ):
            document["change"] = how
        terminal.emit(documents)
    else:
        if shown:
            terminal.say([style.bold("Checkpoints"), *checkpoint_lines(shown, changed(shown))])
        if older := len(checkpoints) - len(shown):
            terminal.say(style.dim(f"and {older:,} older; --checkpoints lists them all"))
        if shown and snapshots:
            terminal.say(["", style.bold("Snapshots")])
        terminal.say(list_lines(snapshots, known, changed(snapshots)))
    return Exit.NO if path and not listed else Exit.DONE


def _projects(as_json: bool) -> Exit:
    from friendpack.project.stored import stored_projects

    projects = stored_projects()
    if as_json:
        known = {one.store: captions(one.project(), one.store.snapshots()) for one in projects}
        pairs = [(snapshot, one) for one in projects for snapshot in one.store.snapshots()]
        listed = [
            {**snapshot_document(snapshot, known[one.store][snapshot.name]), "root": one.root}
            for snapshot, one in sorted(pairs, key=lambda pair: pair[0].created, reverse=True)
        ]
        summaries = [
            {
                "name": one.name,
                "root": one.root,
                "exists": not one.is_gone,
                "store": one.store.folder,
            }
            for one in projects
        ]
        terminal.emit({"projects": summaries, "snapshots": listed})
    elif projects:
        terminal.say(project_lines(projects))
    else:
        terminal.note("The store has no snapshots. `friendpack snapshot` takes the first.")
    return Exit.DONE
