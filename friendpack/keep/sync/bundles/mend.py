"""Find the damaged checkpoints of a store, and mend them from their copies."""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import NamedTuple

from friendpack import atomic
from friendpack.archive.pooled import (
    FRAME_NAME,
    decode_list,
    encode_list,
    name_of,
    with_list_digest,
)
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.keep.sync.bundles.there import Bundles
from friendpack.keep.sync.remotes import listed
from friendpack.store.bundle import SentCheckpoint
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.frames import FrameChecker
from friendpack.store.pool import Pool


class Damage(NamedTuple):
    checkpoint: Checkpoint
    frames: set[str]
    """Those that are damaged or missing."""
    is_in_list: bool


def find_damage(bundles: Bundles, checkpoints: Sequence[Checkpoint]) -> list[Damage]:
    """Read only the frames and lists that have been touched since a sync found them sound.

    Whatever else finds a frame damaged touches it.
    """
    pool, known = bundles.copies.store.pool, bundles.copies.known
    stamps = _frame_stamps(pool)
    touched = [name for name, stamp in stamps.items() if known.frames_here.get(name) != stamp]
    for name in FrameChecker(pool.frames).damaged_among(touched):
        del stamps[name]
    has_lost_frames = not stamps.keys() >= known.frames_here.keys()
    sound_lists = {} if has_lost_frames else known.lists_here
    known.frames_here, known.lists_here = stamps, {}
    found = []
    for checkpoint in checkpoints:
        with suppress(FileNotFoundError):  # It has just been pruned.
            stamp = listed(checkpoint.path).stamp
            is_known = sound_lists.get(checkpoint.name) == stamp
            if damage := None if is_known else _damage_of(checkpoint, stamps):
                found.append(damage)
            else:
                known.lists_here[checkpoint.name] = stamp
    return found


def _frame_stamps(pool: Pool) -> dict[str, str]:
    stamps = {}
    with suppress(FileNotFoundError):
        for name in filter(FRAME_NAME.fullmatch, os.listdir(pool.frames)):
            with suppress(FileNotFoundError):
                stamps[name] = listed(os.path.join(pool.frames, name)).stamp
    return stamps


def _damage_of(checkpoint: Checkpoint, sound: dict[str, str]) -> Damage | None:
    data = checkpoint.path.read_bytes()
    names = decode_list(data)
    is_in_list = not names or checkpoint.listed not in ("", name_of(data))
    frames = set(names) - sound.keys()
    if frames or is_in_list or checkpoint.unreadable:
        return Damage(checkpoint, frames, is_in_list)
    return None


def mend_checkpoints(
    bundles: Bundles, damages: Sequence[Damage], keys: Keys | None, *, dry_run: bool
) -> list[Checkpoint]:
    """Give those that are whole again. A damaged frame has no sound part, and is replaced."""
    if not damages:
        return []
    store, sound = bundles.copies.store, bundles.copies.known.frames_here
    copies = bundles.checkpoints(also_damaged=True)
    by_origin = {sent.origin: sent for sent in copies if sent.origin}
    by_list = {sent.card.listed: sent for sent in copies}
    bundles.prepare(name for damage in damages for name in damage.frames)
    mended = []
    for damage in damages:
        checkpoint = damage.checkpoint
        digest = checkpoint.list_digest()
        if damage.is_in_list:
            names = bundles.frames_of(by_list[digest]) if digest in by_list else None
        else:
            names = decode_list(checkpoint.path.read_bytes())
        if not names:
            continue
        fetch = _fetcher(bundles, names, by_origin.get(digest), keys)
        frames = {name: fetch(name) for name in set(names) - sound.keys()}
        if not all(frames.values()) or not (frames or damage.frames or damage.is_in_list):
            continue
        mended.append(checkpoint)
        if dry_run:
            continue
        with store.locked(), store.pool.staging() as staging:
            for stored in frames.values():
                staging.put(stored)
            staging.move_into(store.pool.frames, names)
            if damage.is_in_list and checkpoint.path.exists():
                atomic.write(checkpoint.path, encode_list(names))
        sound.update(dict.fromkeys(frames, ""))
    return mended


def _fetcher(
    bundles: Bundles, names: list[str], sealed: SentCheckpoint | None, keys: Keys | None
) -> Callable[[str], bytes]:
    """Give a function from a frame's name to its bytes, which are empty if they cannot be had."""

    def fetch(name: str) -> bytes:
        if bundles.can_read(name):
            return bundles.read(name)
        names_there = bundles.frames_of(sealed) if sealed else None
        if not (keys and names_there and len(names_there) == len(names)):
            return b""
        return unsealed(name, names_there[names.index(name)], keys)

    def unsealed(name: str, name_there: str, keys: Keys) -> bytes:
        from friendpack.crypto.age import decrypt_bytes

        with suppress(FriendpackError):
            if bundles.can_read(name_there):
                stored = decrypt_bytes(bundles.read(name_there), keys)
                if name == names[-1]:
                    stored = with_list_digest(stored, name_of(encode_list(names[:-1])))
                return stored if name_of(stored) == name else b""
        return b""

    return fetch
