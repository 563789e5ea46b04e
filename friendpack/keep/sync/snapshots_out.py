"""Send one snapshot to a destination, with its card."""

from collections.abc import Iterator

from msgspec.structs import replace

from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.crypto.keys import EncryptTo
from friendpack.entry import Progress
from friendpack.errors import DamagedError, FriendpackError
from friendpack.keep.sync.copies import (
    CARD_SUFFIX,
    Copies,
)
from friendpack.language import _
from friendpack.store.snapshot import Snapshot
from friendpack.streams.compression import chunks_of
from friendpack.streams.hashing import Hashing

_ATTEMPTS = 3


def send_snapshot(
    copies: Copies, moment: Snapshot, encryption: EncryptTo | None, progress: Progress
) -> str:
    """Another machine may take the same name at the same time; then it is sent again."""
    for _attempt in range(_ATTEMPTS):
        with moment.path.open("rb") as file:
            read = Hashing()
            sent = copies.upload(_counted(chunks_of(file), read, progress), encryption)
        if read.sha256 != moment.sha256:
            message = _("{name} changed while it was being copied")
            raise DamagedError(message.format(name=moment.shown_ref))
        copies.refresh()
        for card in copies.of(moment):
            if not copies.is_whole(card):
                copies.set_aside(card)
        wanted_name = moment.name + ENCRYPTED_SUFFIX if encryption else moment.name
        name = copies.settle(copies.free_names(wanted_name))
        if _complete(copies, moment, name, sent.size, sent.sha256, encryption):
            return name
    message = _("the copy of {name} at {destination} does not stay as it was written")
    raise FriendpackError(
        message.format(name=moment.shown_ref, destination=copies.target.name),
        _("It does not count. Check that place, then sync again."),
    )


def add_missing_cards(copies: Copies, snapshot: Snapshot) -> None:
    """An interrupted run may have left a copy without its card."""
    for card in copies.of(snapshot):
        if card.name + CARD_SUFFIX not in copies.files:
            _complete(copies, snapshot, card.name, card.size, card.sha256, None)


def _counted(chunks: Iterator[bytes], read: Hashing, progress: Progress) -> Iterator[bytes]:
    for chunk in chunks:
        read.write(chunk)
        progress(len(chunk))
        yield chunk


def _complete(
    copies: Copies,
    moment: Snapshot,
    name: str,
    size: int,
    digest: str | None,
    encryption: EncryptTo | None,
) -> bool:
    # The card has the number that the moment was given on its own machine.
    card = moment.stored_card() or moment
    card = replace(card, archive=name, size=size, sha256=digest, states={})
    card = replace(card, machine=card.machine or copies.machine)
    if encryption:
        card = replace(card, note=None, before_restoring=None)
        card = replace(card, recipients=encryption.recipients, origin=moment.sha256)
    is_signed = not encryption and moment.signature.exists()
    return copies.complete(card, moment.signature.read_bytes() if is_signed else None)
