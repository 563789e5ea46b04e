"""A few figures for each encrypted moment, by which prune keeps a last good copy without
the key.
"""

import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from friendpack.context.agent_paths import is_conversation
from friendpack.entry import Entry
from friendpack.health.doctor import garbling
from friendpack.health.doctor.diagnosis import Check, Diagnosis
from friendpack.health.notes import MAX_NOTE, read_disk, roles
from friendpack.project.model import Project
from friendpack.store.cards import Card
from friendpack.store.moment import Moment
from friendpack.store.store import Store


class Vitals(NamedTuple):
    note_sizes: list[int]
    """In the order of the notes' paths, which are not kept."""
    log_bytes: int
    flaws: int
    conversations: dict[str, int] = {}  # noqa: RUF012
    """The size of each agent's conversation, by a digest of its random id."""

    def worse_than(self, old: "Vitals") -> bool:
        pairs = zip(self.note_sizes, old.note_sizes, strict=False)
        shrunk = len(self.note_sizes) < len(old.note_sizes) or any(a < b / 2 for a, b in pairs)
        return shrunk or self.log_bytes < old.log_bytes or self.flaws > old.flaws


def conversation_sizes(context: Mapping[str, Entry]) -> dict[str, int]:
    return {
        conversation_tag(path): entry.size
        for path, entry in context.items()
        if conversation_tag(path)
    }


@cache
def conversation_tag(path: str) -> str:
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12] if is_conversation(path) else ""


def vitals_of(
    project: Project, context: Mapping[str, Entry], damage: Sequence[Diagnosis]
) -> Vitals:
    found = sorted(roles(project, context.values()).items())
    notes = [context[path] for path, role in found if role.is_note and not is_conversation(path)]
    logs = sum(context[path].size for path, role in found if role.append_only)
    texts = (read_disk(entry) for entry in notes if entry.size <= MAX_NOTE)
    suspect = sum(bool(garbling.not_utf8(data) or garbling.question_marks(data)) for data in texts)
    conversations = conversation_sizes(context)
    return Vitals([entry.size for entry in notes], logs, len(damage) + suspect, conversations)


def got_worse(last_good: Moment) -> Diagnosis:
    """All that can be said without the key."""
    message = "has notes that shrank or were garbled"
    return Diagnosis(
        check=Check.SHRUNK, path=".", message=message, is_damage=True, last_good=last_good
    )


def locked_conversations(
    store: Store, locked: Sequence[Moment]
) -> list[tuple[Moment, dict[str, int]]]:
    cards = ((moment, store.cards.read(moment.name, Card.VITALS, Vitals)) for moment in locked)
    return [(moment, vitals.conversations) for moment, vitals in cards if vitals]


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
