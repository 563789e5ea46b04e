"""What a store remembers of its scrubs. None of it is made from a scrubbed value."""

from msgspec import Struct

from friendpack.store.cards import Cards
from friendpack.store.store import Store

_NAME = "scrubs.json"


class Scrubs(Struct, frozen=True, omit_defaults=True):
    marks: tuple[str, ...] = ()
    """The places where scrubbed values stood, each as a digest of the text before it."""
    stale_copies: tuple[str, ...] = ()
    """The destinations that still hold what was scrubbed."""
    left_behind: tuple[str, ...] = ()
    """The side copies that could not be changed. A next run finds the value there alone."""
    is_unfinished: bool = False
    has_unchecked_arrivals: bool = False
    """A pull has begun, and what it brought has not been searched for the marks yet."""


def read_scrubs(store: Store) -> Scrubs:
    return Cards(store.folder).read(_NAME, None, Scrubs) or Scrubs()


def write_scrubs(store: Store, scrubs: Scrubs) -> None:
    """The caller holds the store's lock."""
    Cards(store.folder).write(_NAME, None, scrubs)
