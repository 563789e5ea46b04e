"""A few figures for each encrypted moment, by which prune finds a good copy without the key."""

import hashlib
import os
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from friendpack.context.agent_paths import is_conversation
from friendpack.entry import Entry
from friendpack.health.doctor import garbling
from friendpack.health.doctor.diagnosis import Diagnosis, Symptom
from friendpack.health.notes import MAX_NOTE, read_disk, roles
from friendpack.project.model import Project
from friendpack.store.cards import Card
from friendpack.store.moment import Moment
from friendpack.store.store import Store


class ContextFigures(NamedTuple):
    """It is stored as an array, so the order of the fields must not change."""

    note_sizes: list[int]
    """In the order of the notes' paths, which are not kept."""
    log_bytes: int
    flaws: int
    conversations: dict[str, int] = {}  # noqa: RUF012
    """The size of each agent's conversation, by a digest of its random id."""

    def worse_than(self, old: "ContextFigures") -> bool:
        if len(self.note_sizes) < len(old.note_sizes):
            return True
        size_pairs = zip(self.note_sizes, old.note_sizes, strict=False)
        if any(size < old_size / 2 for size, old_size in size_pairs):
            return True
        return self.log_bytes < old.log_bytes or self.flaws > old.flaws


def conversation_sizes(context: Mapping[str, Entry]) -> dict[str, int]:
    return {
        conversation_tag(path): entry.size
        for path, entry in context.items()
        if conversation_tag(path)
    }


@cache
def conversation_tag(path: str) -> str:
    """Return a digest that stands for a conversation's path. Any other file's is empty."""
    return hashlib.sha256(os.fsencode(path)).hexdigest()[:12] if is_conversation(path) else ""


def figures_of(
    project: Project, context: Mapping[str, Entry], damage: Sequence[Diagnosis]
) -> ContextFigures:
    notes = []
    log_bytes = 0
    for path, role in sorted(roles(project, context.values()).items()):
        if role.is_note and not is_conversation(path):
            notes.append(context[path])
        if role.append_only:
            log_bytes += context[path].size
    suspect_notes = [note for note in notes if _looks_garbled(note)]
    return ContextFigures(
        note_sizes=[note.size for note in notes],
        log_bytes=log_bytes,
        flaws=len(damage) + len(suspect_notes),
        conversations=conversation_sizes(context),
    )


def _looks_garbled(note: Entry) -> bool:
    if note.size > MAX_NOTE:
        return False
    data = read_disk(note)
    return bool(garbling.not_utf8(data) or garbling.question_marks(data))


def got_worse(last_good: Moment) -> Diagnosis:
    """Return the only diagnosis that can be made without the key."""
    return Diagnosis(Symptom.NOTES_GOT_WORSE, last_good=last_good)


def locked_conversations(
    store: Store, locked: Sequence[Moment]
) -> list[tuple[Moment, dict[str, int]]]:
    return [(moment, figures.conversations) for moment, figures in _with_vitals(store, locked)]


def last_before_damage(store: Store, locked: Sequence[Moment]) -> list[Moment]:
    """Find the moments after which the figures got worse and stayed so.

    `locked` is newest first.
    """
    known = _with_vitals(store, locked)
    if not known:
        return []
    newest_vitals = known[0][1]
    last_good = []
    for (_, next_vitals), (moment, figures) in pairwise(known):
        if next_vitals.worse_than(figures) and newest_vitals.worse_than(figures):
            last_good.append(moment)
    return last_good


def _with_vitals(store: Store, moments: Sequence[Moment]) -> list[tuple[Moment, ContextFigures]]:
    pairs = []
    for moment in moments:
        if figures := store.cards.read(moment.name, Card.FIGURES, ContextFigures):
            pairs.append((moment, figures))
    return pairs
