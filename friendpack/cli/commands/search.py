"""`friendpack search`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.keep.search import Match, search
from friendpack.report import style
from friendpack.report.snapshots import snapshot_document
from friendpack.text import printable

_MOST_NAMED = 6


def command(
    wanted: Annotated[str, Argument(metavar="TEXT", help="Letter case and width do not matter.")],
    all_files: Annotated[bool, Option("--all-files", help="Not just the context.")] = False,
    reveal: options.Reveal = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """Find a text in the context of every snapshot.

    Each distinct line is shown once, with the snapshots that have it. Exits 1 if there is none.

    \b
    Example:
      friendpack search 決定事項
    """
    project = current_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)
    with terminal.progress("Searching") as progress:
        matches, unread = search(
            project, wanted, all_files=all_files, reveal=reveal, keys=keys, progress=progress
        )
    terminal.note(f"{style.warning('warning:')} not searched: {printable(why)}" for why in unread)
    if as_json:
        terminal.emit({"matches": [_document(match) for match in matches], "unread": unread})
    elif matches:
        terminal.say(line for match in matches for line in _lines(match))
    else:
        terminal.note("No match." if all_files else "No match in the context; try --all-files.")
    return Exit.DONE if matches else Exit.NO


def _document(match: Match) -> dict[str, object]:
    fields = ("archive", "number", "label", "created")
    held = [{name: snapshot_document(one)[name] for name in fields} for one in match.snapshots]
    return {"path": match.path, "line": match.line, "text": match.text, "snapshots": held}


def _lines(match: Match) -> list[str]:
    names = [" ".join(filter(None, (one.ref, one.label))) for one in match.snapshots]
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED - 2 : -1] = [f"{len(names) - _MOST_NAMED + 1} more"]
    return [
        f"{style.bold(printable(match.path))}:{match.line}: {printable(match.text)}",
        style.dim(f"    in {printable(', '.join(names))}"),
    ]
