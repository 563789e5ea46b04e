"""Fetch the snapshots that a store lacks, or has only damaged."""

import os
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.crypto import SIGNATURE_SUFFIX
from friendpack.crypto.keys import Keys
from friendpack.entry import Progress, Skip, Why
from friendpack.errors import DamagedError, EncryptedError
from friendpack.keep.sync.copies import Copies
from friendpack.keep.sync.target import Exchange
from friendpack.language import _
from friendpack.reason import Reason
from friendpack.store.moment import Integrity, Moment
from friendpack.store.names import numbered_names
from friendpack.store.snapshot import Snapshot
from friendpack.streams.hashing import Hashing

Wanted = list[tuple[Moment | None, list[Snapshot]]]
"""For each moment, the damaged snapshot that it replaces, if any, and its copies there."""


def wanted_snapshots(copies: Copies, keys: Keys | None, arriving_lists: set[str]) -> Wanted:
    """An archive that was made of a checkpoint is not wanted beside that checkpoint."""
    left, wanted = sorted(copies.cards, key=copies.is_cut), Wanted()
    left = [card for card in left if card.checkpoint not in arriving_lists]
    scrubbed = [moment for moment in (*copies.store.moments(), *left) if moment.rewrites]
    left = [card for card in left if not any(each.supersedes(card) for each in scrubbed)]
    for checkpoint in copies.store.checkpoints():
        left = [card for card in left if not checkpoint.is_copied_by(card)]
    for stored in copies.store.snapshots():
        snapshot, integrity = copies.check_own(stored, keys)
        same = list(filter(snapshot.is_copied_by, left))
        left = [card for card in left if card not in same]
        if same and integrity is Integrity.DAMAGED:
            wanted.append((stored, same))
    while left:
        same = [card for card in left if card is left[0] or left[0].is_copied_by(card)]
        left = [card for card in left if card not in same]
        wanted.append((None, same))
    return wanted


def fetch_snapshots(
    copies: Copies, wanted: Wanted, pulled: Exchange, keys: Keys | None, progress: Progress
) -> None:
    store = copies.store
    taken = {name.removesuffix(ENCRYPTED_SUFFIX) for name in os.listdir(store.folder)}

    @cache
    def place(name: str) -> Path:
        names = numbered_names(name)
        free = next(free for free in names if free.removesuffix(ENCRYPTED_SUFFIX) not in taken)
        taken.add(free.removesuffix(ENCRYPTED_SUFFIX))
        return store.folder / free

    def reserve(cards: Iterable[Snapshot]) -> None:
        with store.locked():
            store.reserve_numbers(replace(card, archive=str(place(card.name))) for card in cards)

    reserve(cards[0] for damaged, cards in wanted if not damaged)
    for damaged, cards in wanted:
        for card in cards:
            with suppress(DamagedError):
                if damaged:
                    mend_snapshot(copies, damaged, card, progress)
                    pulled.mended.append(damaged.name)
                else:
                    reserve([] if card is cards[0] else [card])
                    _fetch(copies, card, place(card.name), keys, progress)
                pulled.add(card)
                break
        else:
            pulled.skipped.append(Skip(cards[0].name, Why.UNREAD, Reason.COPY_DAMAGED))


def _fetch(
    copies: Copies,
    card: Snapshot,
    path: Path,
    keys: Keys | None,
    progress: Progress,
    replaces: Moment | None = None,
) -> None:
    store = copies.store
    with ExitStack() as held, atomic.writing(path) as file:
        hashed = Hashing(file)
        with copies.reading(card.name) as chunks:
            for chunk in chunks:
                hashed.write(chunk)
                progress(len(chunk))
        file.flush()
        whole = hashed.sha256 == card.sha256
        if whole and not card.project_id:  # It had no card, so its checksum proves nothing.
            with suppress(EncryptedError):
                whole = not replace(card, archive=file.name).open(keys).damage()
        copies.note(card, whole=whole)
        if not whole:
            raise DamagedError(_("the copy there is damaged"))
        held.enter_context(store.locked())
        if replaces:
            store.set_aside(replaces, path.name)
        if card.project_id:
            replace(card, archive=str(path)).save_card()
        store.gone.remove({card.sha256 or "", card.origin or ""})
    if signature := copies.small_file(card.name + SIGNATURE_SUFFIX):
        atomic.write(Path(f"{path}{SIGNATURE_SUFFIX}"), signature)


def mend_snapshot(copies: Copies, damaged: Moment, card: Snapshot, progress: Progress) -> None:
    """Put a whole copy in the place of a damaged snapshot, which is renamed and kept."""
    name = damaged.name.removesuffix(ENCRYPTED_SUFFIX)
    if card.encrypted:
        name += ENCRYPTED_SUFFIX
    _fetch(copies, card, copies.store.folder / name, None, progress, damaged)
