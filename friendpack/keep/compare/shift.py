"""How the ledger moved between the two sides of a difference."""

from friendpack.entry import Entry
from friendpack.health.ledger.read import Ledger, Shift, ledger_of, read_ledger, shift
from friendpack.health.notes import main_notes, read_disk
from friendpack.history.difference import Difference
from friendpack.project.files import context_files, project_files
from friendpack.project.model import Project


def shift_of(project: Project, difference: Difference, *, reveal: bool = False) -> Shift:
    """Compare the two sides' ledgers. Neither is read unless a main note has changed."""
    entries = (change.after or change.before for change in difference.changes)
    changed = [entry for entry in entries if entry]
    if not main_notes(project, context_files(project, changed)):
        return Shift(Ledger(), Ledger())
    if difference.new:
        after = ledger_of(project, difference.new, reveal=reveal)
    else:
        after = _ledger_today(project, reveal=reveal)
    return shift(ledger_of(project, difference.old, reveal=reveal), after)


def _ledger_today(project: Project, *, reveal: bool) -> Ledger:
    entries = [item for item in project_files(project).items() if isinstance(item, Entry)]
    return read_ledger(project, context_files(project, entries), read_disk, reveal=reveal)
