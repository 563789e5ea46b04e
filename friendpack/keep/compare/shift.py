"""How the ledger moved between the two sides of a difference."""

from friendpack.entry import Entry
from friendpack.health.ledger.read import Ledger, Shift, ledger_of, read_ledger, shift
from friendpack.health.notes import main_notes, read_disk
from friendpack.history.difference import Difference
from friendpack.project.files import context_files, project_files
from friendpack.project.model import Project


def shift_of(project: Project, difference: Difference, *, reveal: bool = False) -> Shift:
    changed = [entry for change in difference.changes if (entry := change.after or change.before)]
    if not main_notes(project, context_files(project, changed)):
        return Shift(Ledger(), Ledger())
    if difference.new:
        after = ledger_of(project, difference.new, reveal=reveal)
    else:
        entries = [item for item in project_files(project).items() if isinstance(item, Entry)]
        after = read_ledger(project, context_files(project, entries), read_disk, reveal=reveal)
    return shift(ledger_of(project, difference.old, reveal=reveal), after)
