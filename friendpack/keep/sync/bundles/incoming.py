"""Choose the checkpoints and turns that a store lacks, and bring them in from the bundles."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from friendpack import jsonio
from friendpack.archive.pooled import encode_list
from friendpack.entry import Progress
from friendpack.keep.sync.bundles.there import Bundles
from friendpack.store.arrival import ArrivingTurn, take_in
from friendpack.store.bundle import SentCheckpoint, SentTurn
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.gone import Fate
from friendpack.store.list_names import LIST_NAME
from friendpack.store.turns import Turn


@dataclass
class Incoming:
    checkpoints: list[SentCheckpoint] = field(default_factory=list)
    frames: set[str] = field(default_factory=set)
    """All that their lists name."""
    turns: list[SentTurn] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    """The checkpoints that cannot be had whole, and the bundles whose contents are not known."""

    @property
    def lists(self) -> set[str]:
        """The digests of the checkpoints' lists, as their senders have them."""
        return {sent.origin or sent.card.listed for sent in self.checkpoints}


def plan_incoming(bundles: Bundles, held: Sequence[Checkpoint]) -> Incoming:
    """The store's frames must have been checked, since those that are sound are not fetched."""
    store = bundles.copies.store
    passed_over = {checkpoint.identity for checkpoint in held}
    passed_over |= {key for key, fate in store.gone.read().items() if fate is Fate.THINNED}
    lists = {checkpoint.list_digest() for checkpoint in held}
    by_id: dict[str, list[SentCheckpoint]] = defaultdict(list)
    for sent in reversed(bundles.checkpoints(also_damaged=True)):
        if sent.card.listed in lists:  # It has lost its card here, and with that its id.
            passed_over.add(sent.card.identity)
        if LIST_NAME.fullmatch(sent.card.archive):
            by_id[sent.card.identity].append(sent)
    wanted = [copies for key, copies in by_id.items() if key not in passed_over]
    bundles.prepare_lists([sent for copies in wanted for sent in copies])
    frames = {name for each in wanted for sent in each for name in bundles.frames_of(sent) or ()}
    bundles.prepare(frames - bundles.copies.known.frames_here.keys())
    incoming = Incoming()
    for copies in wanted:
        _choose(bundles, copies, incoming)
    incoming.damaged += [name for name in bundles.unmended() if not bundles.all[name].index]
    cards = [*held, *(sent.card for sent in incoming.checkpoints)]
    incoming.turns = _turns_lacking(bundles, cards)
    return incoming


def _choose(bundles: Bundles, copies: Sequence[SentCheckpoint], incoming: Incoming) -> None:
    """Of one checkpoint's copies, the latest first, take a whole one or each machine's remnant."""
    sound_here = bundles.copies.known.frames_here

    def take(sent: SentCheckpoint) -> bool:
        names = bundles.frames_of(sent)
        if not names or not all(map(bundles.can_read, set(names) - sound_here.keys())):
            return False
        incoming.checkpoints.append(sent)
        incoming.frames.update(names)
        return True

    copies = [
        sent for sent in copies if not any(each.card.supersedes(sent.card) for each in copies)
    ]
    if any(take(sent) for sent in copies if not sent.card.is_remnant):
        return
    latest = {sent.sender: sent for sent in reversed(copies)}
    for sent in {sent.card.listed: sent for sent in latest.values()}.values():
        if not take(sent):
            incoming.damaged.append(sent.card.name)


def _turns_lacking(bundles: Bundles, checkpoints: Collection[Checkpoint]) -> list[SentTurn]:
    """A store forgets the turns that ended before its oldest checkpoint, so those stay there."""
    turns = bundles.copies.store.turns
    held = {turn.key: turn for turn in turns.all()}
    lacking = []
    for sent in bundles.turns(also_damaged=True).values():
        turn = held.get(sent.key)
        if turn is None:
            is_wanted = is_within(sent, checkpoints)
        else:
            is_wanted = turn.machine == sent.sender and turn.origin != sent.origin
        if is_wanted:
            lacking.append(sent)
    return lacking


def is_within(turn: SentTurn, checkpoints: Collection[Checkpoint]) -> bool:
    """Whether a turn ended no earlier than the oldest of these."""
    ids = set(turn.checkpoints.values())
    return any(each.created <= turn.started or each.identity in ids for each in checkpoints)


def bring_in(
    bundles: Bundles, incoming: Incoming, last_number: int, progress: Progress
) -> list[Checkpoint]:
    """`last_number` is the highest that the store had given out when the pull began."""
    if not (incoming.checkpoints or incoming.turns):
        return []
    store = bundles.copies.store
    lacking = incoming.frames - bundles.copies.known.frames_here.keys()
    bundles.prepare([*lacking, *(sent.member for sent in incoming.turns)])
    turns = []
    for sent in incoming.turns:
        with suppress(ValueError):
            record = jsonio.loads(bundles.read(sent.member), Turn)
            turns.append(ArrivingTurn(record, sent))
    with store.pool.staging() as staging:
        for name in lacking:
            _name, size = staging.put(bundles.read(name))
            progress(size)
        for checkpoint in incoming.checkpoints:
            if not (names := bundles.frames_of(checkpoint)):
                raise bundles.changed()
            staging.put(encode_list(names))
        staging.make_durable()
        cards = [sent.card for sent in incoming.checkpoints]
        with store.locked():
            return take_in(store, cards, turns, incoming.frames, staging, last_number)
