"""Three figures per encrypted snapshot, by which prune keeps a last good copy without the key."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from friendpack.entry import Entry
from friendpack.health.doctor import garbling
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.ledger.markdown import MAX_NOTE
from friendpack.health.notes import read_disk, roles
from friendpack.project.model import Project
from friendpack.store.cards import Card
from friendpack.store.moment import Moment
from friendpack.store.store import Store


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
    project: Project, snapshot: Moment, context: Mapping[str, Entry], damage: Sequence[Diagnosis]
) -> None:
    found = sorted(roles(project, context.values()).items())
    notes = [context[path] for path, role in found if role.is_note]
    logs = sum(context[path].size for path, role in found if role.append_only)
    with suppress(OSError):
        texts = (read_disk(entry) for entry in notes if entry.size <= MAX_NOTE)
        suspect = sum(
            bool(garbling.not_utf8(data) or garbling.question_marks(data)) for data in texts
        )
        vitals = Vitals([entry.size for entry in notes], logs, len(damage) + suspect)
        project.store.cards.write(snapshot.name, Card.VITALS, vitals)


def last_before_damage(store: Store, locked: Sequence[Moment]) -> list[Moment]:
    """The snapshots after which the figures got worse and stayed so. `locked` is newest first."""
    cards = (
        (snapshot, store.cards.read(snapshot.name, Card.VITALS, Vitals)) for snapshot in locked
    )
    known = [(snapshot, vitals) for snapshot, vitals in cards if vitals]
    return [
        snapshot
        for (_, following), (snapshot, old) in pairwise(known)
        if following.worse_than(old) and known[0][1].worse_than(old)
    ]
