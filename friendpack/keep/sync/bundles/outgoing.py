"""Choose the checkpoints and turns that a destination lacks, and send them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from friendpack import jsonio
from friendpack.archive.pooled import encode_list, name_of, read_frame, read_list
from friendpack.crypto.keys import EncryptTo
from friendpack.entry import Progress
from friendpack.errors import DamagedError, FriendpackError
from friendpack.keep.sync.bundles.compare import CopiesOf
from friendpack.keep.sync.bundles.publish import Member, publish
from friendpack.keep.sync.bundles.sealing import SealedFrames, sealed_turn
from friendpack.keep.sync.bundles.there import Bundles, sender_of
from friendpack.language import _
from friendpack.store.bundle import SentCheckpoint, SentTurn, list_parts
from friendpack.store.checkpoint import Checkpoint, without_words
from friendpack.store.list_names import list_name
from friendpack.store.turns import Turn

_ATTEMPTS = 3


@dataclass
class Outgoing:
    checkpoints: list[Checkpoint]
    """All that the store has and can send, newest first."""
    missing: list[Checkpoint] = field(default_factory=list)
    turns: list[Turn] = field(default_factory=list)
    mends: list[str] = field(default_factory=list)
    """The damaged bundles that this machine sent."""

    @property
    def is_empty(self) -> bool:
        return not (self.missing or self.turns or self.mends)


def plan_outgoing(
    bundles: Bundles, checkpoints: list[Checkpoint], turns: Sequence[Turn], *, is_exact: bool
) -> Outgoing:
    """With `is_exact`, a remnant is missing even while its whole checkpoint is there."""
    copies = CopiesOf(bundles)
    is_there = copies.is_settled if is_exact else copies.is_covered
    missing = [checkpoint for checkpoint in checkpoints if not is_there(checkpoint)]
    there = bundles.turns()
    # Only its own machine adds to a turn, so the record there may be later than a pulled one.
    lacking = [
        turn
        for turn in turns
        if turn.key not in there or not (turn.machine or there[turn.key].origin == turn.digest)
    ]
    own = bundles.copies.store.machines()
    mends = [name for name in bundles.unmended() if sender_of(name) in own]
    return Outgoing(checkpoints, missing, lacking, mends)


def size_to_send(bundles: Bundles, outgoing: Outgoing, encryption: EncryptTo | None) -> int:
    """Without what tar and age add."""
    sizes, sealed = bundles.copies.store.pool.frame_sizes(), SealedFrames(bundles)
    total = 0
    for checkpoint in outgoing.missing:
        names = [name for name in _list_of(checkpoint) if name in sizes]
        if encryption and not checkpoint.encrypted:
            lacking = sealed.not_there(names, encryption)
        else:
            lacking = set(names) - bundles.members
        total += sum(sizes[name] for name in lacking)
        for name in names:
            sizes.pop(name, None)
    return total


def send(
    bundles: Bundles, outgoing: Outgoing, encryption: EncryptTo | None, progress: Progress
) -> None:
    """Afterwards each has been seen to be there, in a listing taken after the last write.

    That is what makes it safe beside another machine's `--delete`.
    """
    missing, turns, mends = outgoing.missing, outgoing.turns, outgoing.mends
    for _attempt in range(_ATTEMPTS):
        members = _Members(bundles, encryption).of(missing, turns, outgoing.checkpoints)
        publish(bundles, members, progress, mends=mends)
        copies, there = CopiesOf(bundles), bundles.turns()
        missing = [each for each in outgoing.missing if not copies.has_copy(each)]
        missing = [checkpoint for checkpoint in missing if checkpoint.path.exists()]
        turns = [turn for turn in outgoing.turns if turn.key not in there]
        if not (missing or turns):
            return
    message = _("the copies at {destination} do not stay as they were written")
    raise FriendpackError(
        message.format(destination=bundles.copies.target.name),
        _("They do not count. Check that place, then sync again."),
    )


def _list_of(checkpoint: Checkpoint) -> list[str]:
    """Empty if it has just been pruned."""
    try:
        return read_list(checkpoint.path)
    except FileNotFoundError:
        return []


class _Members:
    def __init__(self, bundles: Bundles, encryption: EncryptTo | None) -> None:
        self._encryption, self._sender = encryption, bundles.copies.machine
        self._pool = bundles.copies.store.pool
        self._there, self._sealed = set(bundles.members), SealedFrames(bundles)

    def of(
        self, missing: Sequence[Checkpoint], turns: Sequence[Turn], known: Sequence[Checkpoint]
    ) -> Iterator[Member]:
        for checkpoint in missing:
            try:
                if names := _list_of(checkpoint):
                    yield from self._checkpoint(checkpoint, names)
            except DamagedError:
                if checkpoint.path.exists():  # Otherwise it has just been pruned.
                    raise
        ids = {checkpoint.number: checkpoint.identity for checkpoint in known}
        for turn in turns:
            yield self._turn(turn, {n: ids[n] for n in turn.checkpoint_numbers if n in ids})

    def _checkpoint(self, checkpoint: Checkpoint, names: list[str]) -> Iterator[Member]:
        encryption = None if checkpoint.encrypted else self._encryption
        sent = SentCheckpoint(self._card(checkpoint, encryption), self._sender)
        if encryption:
            for member in self._sealed.lacking(names, encryption):
                yield member
            origin = name_of(encode_list(names))
            sent = replace(sent, origin=origin, last_frame=name_of(member.data))
            names = self._sealed.list_there(names, sent)
        else:
            for name in names:
                if name not in self._there:
                    yield Member(read_frame(self._pool.frames, name))
                    self._there.add(name)
        parts = list_parts(names)
        digest, data = parts.popitem()
        yield from (Member(part) for name, part in parts.items() if name not in self._there)
        self._there.update(parts)
        card = replace(sent.card, listed=name_of(encode_list(names)))
        yield Member(data, replace(sent, card=card, member=digest))

    def _card(self, checkpoint: Checkpoint, encryption: EncryptTo | None) -> Checkpoint:
        number = checkpoint.own_number or checkpoint.number or 0
        machine = checkpoint.machine or self._sender
        name = list_name(
            number,
            checkpoint.created,
            encrypted=bool(checkpoint.encrypted or encryption),
            machine=machine,
            is_remnant=checkpoint.is_remnant,
        )
        card = replace(
            checkpoint,
            archive=name,
            id=checkpoint.identity,
            number=number,
            own_number=None,
            machine=machine,
        )
        if encryption:
            occasion = without_words(card.occasion)
            return replace(card, recipients=encryption.recipients, occasion=occasion)
        return card

    def _turn(self, turn: Turn, checkpoints: dict[int, str]) -> Member:
        record = replace(turn, machine=turn.machine or self._sender)
        if self._encryption:
            record = sealed_turn(record, self._encryption)
        data = jsonio.dumps(record)
        sent = SentTurn(
            key=turn.key,
            member=name_of(data),
            origin=turn.digest,
            sender=self._sender,
            started=turn.started,
            checkpoints=checkpoints,
            is_plain=record.is_plain,
        )
        return Member(data, turn=sent)
