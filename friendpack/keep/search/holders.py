"""A set of the moments that hold something, as the bits of an integer, so that it stays small.

A moment's position counts from 0 for the newest. Today's files come before it.
"""

from collections.abc import Iterable, Iterator

Holders = int

NONE, TODAY = 0, 1
TODAYS_POSITION = -1


def of(positions: Iterable[int]) -> Holders:
    return sum(1 << (position + 1) for position in positions)


def between(newest: int, oldest: int) -> Holders:
    """The moments at these two positions, and all between them."""
    return (1 << (oldest + 2)) - (1 << (newest + 1))


def newest(holders: Holders) -> int:
    lowest_bit = holders & -holders
    return lowest_bit.bit_length() - 2


def oldest(holders: Holders) -> int:
    return holders.bit_length() - 2


def count_moments(holders: Holders) -> int:
    return (holders & ~TODAY).bit_count()


def positions(holders: Holders) -> Iterator[int]:
    """Those of the moments, newest first."""
    holders &= ~TODAY
    while holders:
        position = newest(holders)
        yield position
        holders -= of([position])
