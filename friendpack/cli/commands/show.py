"""`friendpack show`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.keep.compare.turns import show_turn
from friendpack.keep.show import Shown, admit_showing, open_shown
from friendpack.language import _
from friendpack.project.masker import Masker
from friendpack.project.model import Project


def command(
    ref: options.Ref = None,
    path: Annotated[
        str | None, Argument(metavar="[PATH]", help=_("Print this file as it was, byte for byte."))
    ] = None,
    files: Annotated[bool, Option("--files", help=_("List every file."))] = False,
    reveal: options.Reveal = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """Show a turn or a snapshot, or print one of a snapshot's files.

    \b
    Example:
      friendpack show before-m6 .friend/ai-interaction.memory.md
    """
    project = current_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)
    own_eyes = terminal.is_users_own()
    if not path and (turn := show_turn(project, ref, keys, own_eyes=own_eyes)):
        from friendpack.cli.turns import print_turn

        terminal.mention_withholding(project)
        print_turn(turn, as_json=as_json)
        return Exit.DONE
    shown = open_shown(project, ref, path, keys)
    lists_only_names = bool(files or path) and not (shown.is_file or as_json)
    if not lists_only_names:
        admit_showing(project, shown, own_eyes=own_eyes)
    if shown.is_file and not as_json:
        for chunk in shown.chunks():
            terminal.write_bytes(chunk)
    else:
        _describe(project, shown, files=files or bool(path), reveal=reveal, as_json=as_json)
    return Exit.DONE


def _describe(project: Project, shown: Shown, *, files: bool, reveal: bool, as_json: bool) -> None:
    # Imported late, so that printing a file need not wait for them.
    from friendpack.health.ledger.read import ledger_of
    from friendpack.report import contents
    from friendpack.report.show import file_document, moment_document, moment_text

    if shown.is_file:
        terminal.emit(file_document(shown))
        return
    if not shown.archive.manifest:
        terminal.note(contents.no_manifest_note(shown.archive))
    if files and not as_json:
        terminal.say(contents.file_lines(shown.entries))
        return
    ledger = ledger_of(project, shown.archive, reveal=reveal)
    mask = Masker(project).mask_again
    if as_json:
        terminal.emit(moment_document(shown, ledger, mask))
    else:
        terminal.say(moment_text(shown.archive, ledger, mask))
