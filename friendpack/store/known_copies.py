"""What earlier syncs found out about the copies at a destination. It is a cache."""

import hashlib
import os

from msgspec import Struct

from friendpack.store.bundle import Contents
from friendpack.store.moment import Moment
from friendpack.store.snapshot import Snapshot
from friendpack.store.store import Store


class KnownCopy(Struct):
    stamp: str
    card: Snapshot
    whole: bool | None = None


class KnownBundle(Struct, frozen=True):
    stamp: str
    contents: Contents


class KnownCopies(Struct):
    """A file is read again when its stamp has changed."""

    there: dict[str, KnownCopy] = {}
    here: dict[str, str] = {}
    """The stamps of the store's own archives, when they were found whole."""
    bundles: dict[str, KnownBundle] = {}
    verified: set[str] = set()
    """The digests of the lists there that had all their frames in those bundles."""
    frames_here: dict[str, str] = {}
    lists_here: dict[str, str] = {}
    """The stamps of the store's own frames and lists, when they were found sound."""


def read_known(store: Store, destination: str) -> KnownCopies:
    return store.cards.read(_cache_name(destination), None, KnownCopies) or KnownCopies()


def write_known(store: Store, destination: str, known: KnownCopies) -> None:
    store.cards.cache(_cache_name(destination), None, known)


def last_known(store: Store, destination: str) -> list[Moment]:
    """The cards of the copies that were whole there at the last sync."""
    known = read_known(store, destination)
    indexes = filter(None, (bundle.contents.index for bundle in known.bundles.values()))
    checkpoints = (sent.card for index in indexes for sent in index.checkpoints)
    return [
        *(copy.card for copy in known.there.values() if copy.whole),
        *(card for card in checkpoints if card.listed in known.verified),
    ]


def _cache_name(destination: str) -> str:
    return f"copies-{hashlib.sha256(os.fsencode(destination)).hexdigest()[:12]}"
