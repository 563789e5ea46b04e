"""Match the lines of two texts, without difflib's quadratic time on long ones."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from difflib import Match, SequenceMatcher

_WINDOW = 200


class LineMatcher(SequenceMatcher[str]):
    """Matches first the anchors: the lines that each side has once, in the same order.

    difflib sees only short stretches between them. In a Match, `a` is a position among the old
    lines and `b` one among the new.
    """

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old = old
        self._new = new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for block in self._matches():
            last = blocks[-1] if blocks else None
            if last and last.a + last.size == block.a and last.b + last.size == block.b:
                blocks[-1] = last._replace(size=last.size + block.size)
            else:
                blocks.append(block)
        # difflib expects an empty block at the end of both sides.
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _matches(self) -> Iterator[Match]:
        old_start = new_start = 0
        for old_anchor, new_anchor in anchors(self._old, self._new):
            yield from self._between(old_start, old_anchor, new_start, new_anchor)
            yield Match(old_anchor, new_anchor, 1)
            old_start, new_start = old_anchor + 1, new_anchor + 1
        yield from self._between(old_start, len(self._old), new_start, len(self._new))

    def _between(self, old_at: int, old_end: int, new_at: int, new_end: int) -> Iterator[Match]:
        """Match a stretch that has no anchor, one window at a time."""
        while old_at < old_end and new_at < new_end:
            if self._old[old_at] == self._new[new_at]:
                blocks = [Match(0, 0, 1)]
            else:
                old_window = self._old[old_at : min(old_end, old_at + _WINDOW)]
                new_window = self._new[new_at : min(new_end, new_at + _WINDOW)]
                matcher = SequenceMatcher(None, old_window, new_window, autojunk=False)
                blocks = matcher.get_matching_blocks()[:-1]
            for block in blocks:
                yield Match(old_at + block.a, new_at + block.b, block.size)
            if blocks:
                old_at += blocks[-1].a + blocks[-1].size
                new_at += blocks[-1].b + blocks[-1].size
            else:
                old_at += _WINDOW
                new_at += _WINDOW


def anchors(old: Sequence[Hashable], new: Sequence[Hashable]) -> list[tuple[int, int]]:
    """Return the old and new positions of the longest series of unique lines that keeps its order.

    This is patience sorting. Each line is known by its position among the new lines.
    """
    old_counts, new_counts = Counter(old), Counter(new)
    new_positions = {
        line: position
        for position, line in enumerate(new)
        if old_counts[line] == 1 and new_counts[line] == 1
    }
    pile_tops: list[int] = []
    old_position_of: dict[int, int] = {}
    predecessor_of: dict[int, int | None] = {}
    for old_position, line in enumerate(old):
        position = new_positions.get(line)
        if position is None:
            continue
        pile = bisect_left(pile_tops, position)
        old_position_of[position] = old_position
        predecessor_of[position] = pile_tops[pile - 1] if pile else None
        if pile == len(pile_tops):
            pile_tops.append(position)
        else:
            pile_tops[pile] = position
    series = []
    position = pile_tops[-1] if pile_tops else None
    while position is not None:
        series.append((old_position_of[position], position))
        position = predecessor_of[position]
    return series[::-1]
