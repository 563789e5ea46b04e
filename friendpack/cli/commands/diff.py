"""`friendpack diff`."""

from typing import Annotated

from typer import Argument, Option

from friendpack.cli import options, terminal
from friendpack.cli.keys import keys_from
from friendpack.cli.terminal import Exit, current_project
from friendpack.cli.turns import print_turn
from friendpack.keep.compare.patch import masked_patches
from friendpack.keep.compare.turns import show_turn
from friendpack.keep.compare.verbs import diff
from friendpack.language import _
from friendpack.report.diff import diff_document, diff_lines, diff_notes, patch_lines


def command(
    ref: options.Ref = None,
    other: Annotated[
        str | None,
        Argument(
            metavar="[REF]",
            help=_("The later one. Default: the project as it is now."),
            autocompletion=options.complete_label,
        ),
    ] = None,
    patch: Annotated[bool, Option("--patch", "-p", help=_("Show the changed lines."))] = False,
    only: options.Only = None,
    reveal: options.Reveal = False,
    user_wide: options.Global = False,
    identity: options.Identity = None,
    passphrase_file: options.PassphraseFile = None,
    as_json: options.Json = False,
) -> Exit:
    """Show what changed in a turn, since a snapshot, or between two.

    Changes to the context come first, with the decisions and tasks that came and went.

    \b
    Example:
      friendpack diff before-m6 --patch --only .friend
    """
    project = current_project(user_wide)
    keys = keys_from(project.settings, identity, passphrase_file)
    own_eyes = terminal.is_users_own()
    terminal.mention_withholding(project)
    if not other:
        turn = show_turn(
            project, ref, keys, only=only or (), patch=patch, reveal=reveal, own_eyes=own_eyes
        )
        if turn:
            print_turn(turn, as_json=as_json)
            return Exit.DONE
    result = diff(project, ref, other, only=only or (), keys=keys, reveal=reveal, own_eyes=own_eyes)
    terminal.note(diff_notes(result.difference))
    patches = (
        masked_patches(project, result.difference, reveal=reveal, own_eyes=own_eyes)
        if patch
        else ()
    )
    if as_json:
        terminal.emit(diff_document(result, patches))
        return Exit.DONE
    terminal.say(diff_lines(result))
    for file_patch in patches:
        terminal.say(["", *patch_lines(file_patch)])
    return Exit.DONE
