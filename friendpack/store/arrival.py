"""Take checkpoints and turns from another machine into a store, and give them numbers here."""

from collections.abc import Collection, Iterable, Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from friendpack import atomic
from friendpack.store.bundle import SentTurn
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.frames import Staging
from friendpack.store.list_names import list_name
from friendpack.store.remnant import store_changed
from friendpack.store.store import Store
from friendpack.store.turns import Head, Turn, renumbered

_Origin = tuple[str, int]
"""A machine, and a number that it gave."""


class ArrivingTurn(NamedTuple):
    record: Turn
    sent: SentTurn


def take_in(
    store: Store,
    cards: Sequence[Checkpoint],
    turns: Sequence[ArrivingTurn],
    frames: Collection[str],
    staging: Staging,
    last_number: int,
) -> list[Checkpoint]:
    """The caller holds the lock, and has staged the lists and those of `frames` that were lacking.

    Each keeps its number if that is free, and either above `last_number` or given out by this
    machine itself.
    """
    pool = store.pool
    if not (pool.frame_names() | staging.sizes.keys()).issuperset(frames):
        raise store_changed()
    held = {turn.key: turn for turn in store.turns.all()}
    known_ids = {each.identity for each in (*pool.checkpoints(), *cards)}
    origins = [(card.machine, card.number or 0) for card in cards]
    # A turn may name a checkpoint that is gone. That gets a number too, which no moment has.
    gaps = {
        (sent.sender, number)
        for record, sent in turns
        for number in record.checkpoint_numbers
        if sent.checkpoints.get(number) not in known_ids
    }
    given = _give_numbers(store, [*origins, *gaps], last_number)
    arrived = [_stored(store, card, given[place]) for place, card in enumerate(cards)]
    pool.update_cards(arrived)
    staging.move_into(pool.frames, list(frames))
    for checkpoint in arrived:
        atomic.rename_new(staging.folder / checkpoint.listed, checkpoint.path)
    atomic.sync_folder(pool.folder)
    store.gone.remove({checkpoint.identity for checkpoint in arrived})
    _write_turns(store, turns, held, dict(zip(gaps, given[len(cards) :], strict=True)))
    return arrived


def _give_numbers(store: Store, origins: Sequence[_Origin], last_number: int) -> list[int]:
    """Give a number to each, in the same order. Each machine's stay in their order."""
    moments = store.moments()
    own = store.machines()
    taken = {moment.number for moment in moments}
    highest = max([store.next_number(moments) - 1, *(number for _machine, number in origins)])
    fresh = count(highest + 1)
    given, renumbered_machines = [0] * len(origins), set()
    for place in sorted(range(len(origins)), key=origins.__getitem__):
        machine, number = origins[place]
        is_given_out = number <= last_number and machine not in own
        if number in taken or is_given_out or machine in renumbered_machines:
            renumbered_machines.add(machine)
            number = next(fresh)
        taken.add(number)
        given[place] = number
    # Noted first, so that no moment taken here gets one of them after a crash.
    store.update(last_number=max([store.record().last_number, *given]))
    return given


def _stored(store: Store, card: Checkpoint, number: int) -> Checkpoint:
    name = list_name(
        number,
        card.created,
        encrypted=card.encrypted,
        machine=card.machine,
        is_remnant=card.is_remnant,
    )
    own_number = None if number == card.number else card.number
    return replace(
        card, archive=str(store.pool.folder / name), number=number, own_number=own_number
    )


def _write_turns(
    store: Store, turns: Iterable[ArrivingTurn], held: dict[str, Turn], gaps: dict[_Origin, int]
) -> None:
    by_id = {each.identity: each.number or 0 for each in store.checkpoints_and_remnants()}
    head = store.turns.head() or Head()
    head.last_number = max([head.last_number, *store.turns.numbers()])
    records = []
    for record, sent in sorted(turns, key=lambda turn: (turn.sent.sender, turn.record.number)):
        numbers = {
            number: gaps.get((sent.sender, number)) or by_id[sent.checkpoints[number]]
            for number in record.checkpoint_numbers
        }
        if earlier := held.get(sent.key):
            turn_number = earlier.number
            numbers |= _numbers_given_earlier(record, earlier)
        else:
            turn_number = head.last_number = max(head.last_number + 1, record.number)
        records.append(replace(renumbered(record, turn_number, numbers), origin=sent.origin))
    if records:
        store.turns.write_head(head)
    for record in records:
        store.turns.write(record)


def _numbers_given_earlier(record: Turn, earlier: Turn) -> dict[int, int]:
    """A turn only ever gains steps."""
    numbers = {record.at: earlier.at}
    for there, here in zip(record.steps, earlier.steps, strict=False):
        numbers |= {there.before: here.before, there.after: here.after}
    return numbers
