"""Write members into new bundles at a destination."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from friendpack.archive.pooled import POOL, name_of
from friendpack.crypto.header import is_encrypted
from friendpack.entry import Progress
from friendpack.keep.sync.bundles.there import Bundles
from friendpack.store.bundle import (
    BundleIndex,
    Contents,
    SentCheckpoint,
    SentTurn,
    bundle_name,
    encode_end,
    encode_member,
)

MOST_BYTES = 1 << 30
"""A run starts another bundle after this, so that it can resume, and since FAT ends at 4 GiB."""
_SEVERAL_SENDERS = "0" * 12
"""No one machine can make up for such a bundle if it is damaged."""


class Member(NamedTuple):
    """A frame or a part of a list, or else what stands for `checkpoint` or `turn`."""

    data: bytes
    checkpoint: SentCheckpoint | None = None
    turn: SentTurn | None = None
    tag: str = ""
    """For a frame that was encrypted on its way, the keyed digest of the plain one."""


class _Bundle:
    def __init__(self, replaces: Sequence[str], mends: Sequence[str]) -> None:
        self._replaces, self._mends = replaces, mends
        self.index = BundleIndex(nonce=os.urandom(6).hex())
        self.members: list[str] = []
        self.is_encrypted = True
        self.left_over: Member | None = None

    @property
    def senders(self) -> set[str]:
        return {sent.sender for sent in self.index.checkpoints} | {
            sent.sender for sent in self.index.turns
        }

    def chunks(self, members: Iterator[Member], progress: Progress) -> Iterator[bytes]:
        size = 0
        for member in members:
            if size >= MOST_BYTES:
                self.left_over = member
                break
            yield encode_member(self._add(member), member.data)
            size += len(member.data)
            progress(len(member.data))
        else:
            # Only the last may say this, since it is true only once all are there.
            self.index.replaces, self.index.mends = list(self._replaces), list(self._mends)
        yield encode_end(self.index)

    def _add(self, member: Member) -> str:
        """Note it in the index, and give its name in the tar."""
        digest = name_of(member.data)
        self.members.append(digest)
        if member.checkpoint:
            self.index.checkpoints.append(member.checkpoint)
            self.is_encrypted &= member.checkpoint.card.encrypted
            return member.checkpoint.card.name
        if member.turn:
            self.index.turns.append(member.turn)
            self.is_encrypted &= not member.turn.is_plain
            return f"turns/{digest}.json"
        if member.tag:
            self.index.sealed[member.tag] = digest
        is_part_of_list = member.data.startswith(f"{POOL}/".encode())
        self.is_encrypted &= is_part_of_list or is_encrypted(member.data)
        return f"{POOL}/{digest}"


def publish(
    bundles: Bundles,
    members: Iterable[Member],
    progress: Progress,
    *,
    replaces: Sequence[str] = (),
    mends: Sequence[str] = (),
) -> None:
    """Each bundle is read back before it gets its name. A list must come after its frames."""
    copies, waiting = bundles.copies, iter(members)
    while True:
        bundle = _Bundle(replaces, mends)
        bundle.index.last_gap = bundles.last_gap(replaces)
        sent = copies.upload(bundle.chunks(waiting, progress))
        sender = copies.machine if bundle.senders <= copies.store.machines() else _SEVERAL_SENDERS
        name = bundle_name(bundles.next_serial, sender, sent.sha256, encrypted=bundle.is_encrypted)
        copies.settle_unique(name)
        bundles.note_written(name, Contents(True, bundle.index, bundle.members))
        copies.remember()
        if bundle.left_over is None:
            return
        waiting = chain([bundle.left_over], waiting)
