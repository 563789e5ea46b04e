"""Each moment's summary line and next step, kept beside it so that `list` stays quick."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from msgspec import Struct

from friendpack.errors import DamagedError
from friendpack.project.files import context_files
from friendpack.project.model import Project
from friendpack.store.cards import Card
from friendpack.store.moment import Moment

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys

_MOST_CHARACTERS = 300


class Caption(Struct, frozen=True):
    summary: str | None = None
    next_step: str | None = None


def captions(
    project: Project, moments: Sequence[Moment], keys: "Keys | None" = None
) -> dict[str, Caption]:
    """Return the captions by name. An encrypted moment's needs `keys`, and is never cached."""
    return {moment.name: _caption(project, moment, keys) for moment in moments}


def _caption(project: Project, moment: Moment, keys: "Keys | None") -> Caption:
    cards = project.store.cards
    if moment.safety or moment.unreadable or (moment.encrypted and keys is None):
        return Caption()
    if cached := cards.read(moment.name, Card.CAPTION, Caption):
        return cached
    with suppress(DamagedError):
        caption = _read_caption(project, moment, keys)
        if not moment.encrypted:
            cards.cache(moment.name, Card.CAPTION, caption)
        return caption
    return Caption()


def _read_caption(project: Project, moment: Moment, keys: "Keys | None") -> Caption:
    from friendpack.health.ledger.read import read_ledger

    archive = moment.open(keys)
    context = context_files(project, archive.entries.values())
    ledger = read_ledger(project, context, lambda entry: archive.read(entry.path))
    return Caption(_first_line(ledger.opening), _first_line(ledger.next_steps))


def _first_line(lines: Sequence[str]) -> str | None:
    return lines[0][:_MOST_CHARACTERS] if lines else None
