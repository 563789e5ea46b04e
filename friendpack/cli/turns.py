"""Print one turn: the same for `show` and `diff`."""

from friendpack.cli import terminal
from friendpack.keep.compare.turns import ShownTurn
from friendpack.report.diff import patch_documents, patch_lines, thinned_notes
from friendpack.report.turns import turn_document, turn_lines


def print_turn(shown: ShownTurn, *, as_json: bool) -> None:
    terminal.note(thinned_notes(shown.thinned))
    if as_json:
        document = turn_document(shown.turn, shown.context, shown.changes)
        terminal.emit(document | {"patches": patch_documents(shown.patches)})
        return
    terminal.say(turn_lines(shown.turn, shown.changes, shown.context))
    for patch in shown.patches:
        terminal.say(["", *patch_lines(patch)])
