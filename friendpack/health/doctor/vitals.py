"""Three figures per encrypted snapshot, by which prune keeps a last good copy without the key."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from friendpack import jsonio
from friendpack.entry import Entry
from friendpack.health.doctor import garbling
from friendpack.health.doctor.diagnosis import Note
from friendpack.health.ledger.markdown import MAX_NOTE
from friendpack.health.notes import read_disk, roles
from friendpack.project.model import Project
from friendpack.store.snapshots import Snapshot, card_path, save_beside


class Vitals(NamedTuple):
    note_sizes: list[int]
    """In the order of the notes' paths, which are not kept."""
    log_bytes: int
    flaws: int

    def worse_than(self, old: "Vitals") -> bool:
        pairs = zip(self.note_sizes, old.note_sizes, strict=False)
        shrunk = len(self.note_sizes) < len(old.note_sizes) or any(a < b / 2 for a, b in pairs)
        return shrunk or self.log_bytes < old.log_bytes or self.flaws > old.flaws


def save_vitals(
    project: Project, snapshot: Snapshot, context: Mapping[str, Entry], damage: Sequence[Note]
) -> None:
    found = sorted(roles(project, context.values()).items())
    notes = [context[path] for path, role in found if role.is_note]
    logs = sum(context[path].size for path, role in found if role.append_only)
    with suppress(OSError):
        texts = (read_disk(entry) for entry in notes if entry.size <= MAX_NOTE)
        suspect = sum(bool(garbling.not_utf8(one) or garbling.question_marks(one)) for one in texts)
        vitals = Vitals([entry.size for entry in notes], logs, len(damage) + suspect)
        save_beside(card_path(snapshot.path, "vitals"), jsonio.dumps(vitals))


def before_a_decline(locked: Sequence[Snapshot]) -> list[Snapshot]:
    """Of snapshots given newest first, each after which things got worse and stayed so."""
    known = []
    for snapshot in locked:
        with suppress(OSError, ValueError):
            data = card_path(snapshot.path, "vitals").read_bytes()
            known.append((snapshot, jsonio.loads(data, Vitals)))
    return [
        snapshot
        for (_, following), (snapshot, old) in pairwise(known)
        if following.worse_than(old) and known[0][1].worse_than(old)
    ]
