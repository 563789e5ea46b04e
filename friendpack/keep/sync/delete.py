"""`sync --delete`: take away the copies of what this store has thinned, pruned or rewritten."""

from dataclasses import dataclass

from msgspec.structs import replace

from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.entry import Progress
from friendpack.keep.sync.bundles.incoming import is_within
from friendpack.keep.sync.bundles.repack import take_out
from friendpack.keep.sync.bundles.there import Bundles
from friendpack.keep.sync.copies import CARD_SUFFIX
from friendpack.keep.sync.target import Target
from friendpack.store.bundle import SentCheckpoint, SentTurn
from friendpack.store.moment import Moment
from friendpack.store.scrubs import read_scrubs, write_scrubs
from friendpack.store.snapshot import Snapshot
from friendpack.store.store import Store


@dataclass(frozen=True)
class DeletePlan:
    target: Target
    snapshots: list[Snapshot]
    """The cards of their copies."""
    checkpoints: list[SentCheckpoint]
    turns: list[SentTurn]
    replaced: frozenset[str]
    """The names of those whose place a scrubbed copy takes, so that no moment is lost."""

    @property
    def names(self) -> list[str]:
        cards = (*self.snapshots, *(sent.card for sent in self.checkpoints))
        return list(dict.fromkeys(card.name for card in cards))

    @property
    def only_replaces(self) -> bool:
        return self.replaced.issuperset(self.names)


def plan_deletion(bundles: Bundles) -> DeletePlan:
    """That a moment is absent here is never enough, and what another machine sent is its own."""
    copies = bundles.copies
    store = copies.store
    gone, own = store.gone.read(), store.machines()
    held = store.checkpoints_and_remnants()
    lists_by_id: dict[str, set[str]] = {}
    for checkpoint in held:
        lists_by_id.setdefault(checkpoint.identity, set()).add(checkpoint.list_digest())
    lists = {listed for each in lists_by_id.values() for listed in each}

    by_time = {(each.created, each.label): each for each in store.moments() if each.rewrites}

    def is_superseded(card: Moment) -> bool:
        """Whoever sent it, its place is taken by this store's copy of the same moment."""
        moment = by_time.get((card.created, card.label))
        return moment is not None and moment.supersedes(card)

    def has_gone(sent: SentCheckpoint) -> bool:
        if is_superseded(sent.card):
            return True
        if sent.sender not in own or not lists.isdisjoint((sent.card.listed, sent.origin)):
            return False
        return sent.card.identity in gone or sent.card.identity in lists_by_id

    there = bundles.checkpoints()
    staying = [*held, *(sent.card for sent in there if not has_gone(sent))]
    turn_keys = {turn.key for turn in store.turns.all()}
    turns = [
        sent
        for sent in bundles.turns().values()
        if sent.sender in own and sent.key not in turn_keys and not is_within(sent, staying)
    ]
    snapshots = store.snapshots()
    pruned = [
        card
        for card in copies.cards
        if (card.sha256 in gone or card.origin in gone or is_superseded(card))
        and not any(snapshot.is_copied_by(card) for snapshot in snapshots)
    ]
    going = list(filter(has_gone, there))
    cards = (*pruned, *(sent.card for sent in going))
    replaced = frozenset(card.name for card in cards if is_superseded(card))
    return DeletePlan(copies.target, pruned, going, turns, replaced)


def delete(bundles: Bundles, plan: DeletePlan, progress: Progress) -> None:
    """Every moment of the store must have its copy there by now."""
    copies = bundles.copies
    if plan.checkpoints or plan.turns or bundles.replaced:
        take_out(bundles, plan.checkpoints, plan.turns, progress)
    ends = ("", SIGNATURE_SUFFIX, CARD_SUFFIX)
    names = [card.name + end for card in plan.snapshots for end in ends]
    if present := [name for name in names if name in copies.files]:
        copies.delete(present)
        bundles.refresh()
    if all(
        contents.is_whole for contents in bundles.all.values()
    ):  # A damaged one is never deleted.
        _note_replaced(copies.store, copies.target.name)


def _note_replaced(store: Store, destination: str) -> None:
    with store.locked():
        scrubs = read_scrubs(store)
        if destination in scrubs.stale_copies:
            stale = tuple(each for each in scrubs.stale_copies if each != destination)
            write_scrubs(store, replace(scrubs, stale_copies=stale))
