"""Whether a moment is whole, found by reading every byte of it."""

from contextlib import suppress
from enum import Enum, auto
from typing import NamedTuple

from msgspec.structs import replace

from friendpack.crypto.keys import Keys
from friendpack.errors import DamagedError, FriendpackError
from friendpack.store.moment import Checkpoint, Moment, Snapshot, snapshot_from_manifest
from friendpack.store.store import Store
from friendpack.streams.compression import chunks_of
from friendpack.streams.hashing import hash_of


class Integrity(Enum):
    WHOLE = auto()
    DAMAGED = auto()
    UNCHECKED = auto()
    """It cannot be opened, usually for want of a key, and its card has no checksum."""


class Inspected(NamedTuple):
    moment: Moment
    """With what its card lacked and its manifest has."""
    integrity: Integrity

    @property
    def is_whole(self) -> bool:
        return self.integrity is Integrity.WHOLE


def inspect(store: Store, moment: Moment, keys: Keys | None = None) -> Inspected:
    if isinstance(moment, Checkpoint) and moment.listed:
        return Inspected(
            moment, Integrity.DAMAGED if store.pool.damage([moment]) else Integrity.WHOLE
        )
    unopened = Integrity.DAMAGED if moment.unreadable else Integrity.UNCHECKED
    try:
        if isinstance(moment, Snapshot) and moment.encrypted and moment.sha256:
            unopened = Integrity.WHOLE if checksum(moment) == moment.sha256 else Integrity.DAMAGED
            if unopened is Integrity.WHOLE and moment.gaps is not None:
                return Inspected(moment, unopened)
        archive = moment.open(keys)
        if archive.damage() or (moment.project_id and not archive.manifest):
            return Inspected(moment, Integrity.DAMAGED)
    except DamagedError:
        return Inspected(moment, Integrity.DAMAGED)
    except (FriendpackError, OSError):
        return Inspected(moment, unopened)
    manifest = archive.manifest
    if isinstance(moment, Snapshot) and manifest and (moment.encrypted or moment.gaps is None):
        known = snapshot_from_manifest(moment.path, moment.size, manifest)
        carried = {name: getattr(moment, name) for name in ("states", "machine", "origin")}
        digest = checksum(moment) if moment.encrypted else moment.sha256
        known = replace(known, sha256=digest, **carried)
        with suppress(OSError):
            store.save_facts(known)
        moment = replace(known, number=moment.number or known.number)
    return Inspected(moment, Integrity.WHOLE)


def checksum(moment: Snapshot) -> str:
    with moment.export() as file:
        return hash_of(chunks_of(file)).sha256
