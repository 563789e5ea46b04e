"""The ledger of a snapshot, and how it differs from another moment's."""

from friendpack.archive.reader import Archive
from friendpack.entry import Entry
from friendpack.health.ledger import Ledger, Shift, read_ledger, shift
from friendpack.health.notes import main_notes, read_disk
from friendpack.keep.changes import Difference
from friendpack.keep.working import context_files, working_tree
from friendpack.project import Project


def ledger_of(project: Project, archive: Archive, *, reveal: bool = False) -> Ledger:
    context = context_files(project, archive.entries.values())
    wanted = [entry.path for entry in main_notes(project, context)]
    notes = {entry.path: b"".join(chunks) for entry, chunks in archive.files(wanted)}
    return read_ledger(project, context, lambda entry: notes[entry.path], reveal=reveal)


def shift_of(project: Project, difference: Difference, *, reveal: bool = False) -> Shift:
    changed = {c.path: e for c in difference.changes if (e := c.after or c.before)}
    if not main_notes(project, context_files(project, changed.values())):
        return Shift(Ledger(), Ledger())
    if difference.new:
        after = ledger_of(project, difference.new, reveal=reveal)
    else:
        entries = [one for one in working_tree(project).items() if isinstance(one, Entry)]
        after = read_ledger(project, context_files(project, entries), read_disk, reveal=reveal)
    return shift(ledger_of(project, difference.old, reveal=reveal), after)
