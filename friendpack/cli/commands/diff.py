"""`friendpack diff`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.archive.manifest import Scope
from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.history.difference import difference
from friendpack.history.refs import open_ref, resolve
from friendpack.keep.compare.patch import masked_patches
from friendpack.keep.compare.shift import shift_of
from friendpack.report import style
from friendpack.report.changes import change_documents, change_lines, patch_lines, tally
from friendpack.report.contents import NO_MANIFEST
from friendpack.report.health import shift_lines
from friendpack.report.snapshots import title
from friendpack.text import printable, series


def command(
    ref: options.Ref = None,
    other: Annotated[
        str | None,
        Argument(
            metavar="[REF]",
            help="The later one. Default: the project as it is now.",
            autocompletion=options.complete_label,
        ),
    ] = None,
    patch: Annotated[bool, Option("--patch", "-p", help="Show the changed lines.")] = False,
    only: options.Only = None,
    reveal: options.Reveal = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """Show what changed since a snapshot, or between two.

    Changes to the context come first, with the decisions and tasks that came and went.

    \b
    Example:
      friendpack diff before-m6 --patch --only .friend
    """
    project = current_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)
    refs = [ref, other] if other else [ref]
    moments = [resolve(project, one, keys, needs=Scope.PROJECT, paths=only or ()) for one in refs]
    old, *newer = archives = [open_ref(moment, keys) for moment in moments]
    found = difference(project, old, next(iter(newer), None), only or ())
    for archive in archives:
        if not archive.manifest:
            terminal.note(f"{style.dim('note:')} {printable(archive.path.name)} {NO_MANIFEST}")
    if found.unread:
        terminal.note(f"{style.dim('note:')} not compared: {printable(series(found.unread[:5]))}")
    shift = shift_of(project, found, reveal=reveal)
    hunks = masked_patches(project, found, reveal=reveal) if patch else []
    if as_json:
        terminal.emit(
            {
                "old": old.path,
                "new": found.new and found.new.path,
                "changes": change_documents(found.changes, found.context),
                "ledger": shift,
                "patches": [{"path": one.path, "lines": one.lines} for one in hunks],
            }
        )
        return Exit.DONE
    span = f"from {title(moments[0])} to {title(moments[1]) if other else 'now'}"
    terminal.say([*shift_lines(shift), *change_lines(found.changes, found.context, whole=True)])
    terminal.say(f"{tally(found.changes) or 'No changes'} {span}.")
    for one in hunks:
        terminal.say(["", *patch_lines(one)])
    return Exit.DONE
