"""What earlier syncs found out about the copies at a destination. It is a cache."""

import hashlib
import os

from msgspec import Struct

from friendpack.store.snapshot import Snapshot
from friendpack.store.store import Store


class KnownCopy(Struct):
    stamp: str
    card: Snapshot
    whole: bool | None = None


class KnownCopies(Struct):
    """A file is read again when its stamp has changed."""

    there: dict[str, KnownCopy] = {}
    here: dict[str, str] = {}
    """The stamps of the store's own archives, when they were found whole."""


def read_known(store: Store, destination: str) -> KnownCopies:
    return store.cards.read(_cache_name(destination), None, KnownCopies) or KnownCopies()


def write_known(store: Store, destination: str, known: KnownCopies) -> None:
    store.cards.cache(_cache_name(destination), None, known)


def last_known(store: Store, destination: str) -> list[Snapshot]:
    """The cards of the copies that were whole there at the last sync."""
    return [copy.card for copy in read_known(store, destination).there.values() if copy.whole]


def _cache_name(destination: str) -> str:
    return f"copies-{hashlib.sha256(os.fsencode(destination)).hexdigest()[:12]}"
