"""The changed lines of the files in a difference."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import Match, SequenceMatcher
from typing import NamedTuple

from friendpack import text
from friendpack.change import Change, How
from friendpack.entry import Entry, Kind
from friendpack.history.difference import Difference
from friendpack.project.model import Project

MAX_FILE = 32 << 20
_WINDOW = 200

_AROUND = 3


class Patch(NamedTuple):
    path: str
    lines: list[str]
    """Unified hunks, or one line that says why there are none."""


def patches(difference: Difference, mask: Callable[[str, str], str]) -> Iterator[Patch]:
    """`mask` takes a text and its path, and must keep the number of lines."""
    changes = [one for one in difference.changes if not one.is_folder and one.how is not How.MODE]
    for batch in _batches(changes):
        before, after = difference.contents([one for one in batch if _size(one) <= MAX_FILE])
        for change in batch:
            if _size(change) > MAX_FILE:
                yield Patch(change.path, [f"(larger than {MAX_FILE >> 20} MiB)"])
                continue
            old, new = _text(change.before, before), _text(change.after, after)
            if old is None or new is None:
                yield Patch(change.path, ["(binary)"])
            else:
                yield Patch(change.path, _hunks(old, new, change.path, mask) or ["(the same text)"])


def _size(change: Change) -> int:
    return max(entry.size for entry in (change.before, change.after) if entry)


def _batches(changes: list[Change]) -> Iterator[list[Change]]:
    """An archive with no index is read once per batch."""
    batch: list[Change] = []
    size = 0
    for change in changes:
        batch.append(change)
        size += min(_size(change), MAX_FILE)
        if size >= MAX_FILE:
            yield batch
            batch, size = [], 0
    yield batch


def _text(entry: Entry | None, contents: dict[str, bytes]) -> str | None:
    if entry is None or entry.kind is not Kind.FILE:
        return f"-> {entry.target}\n" if entry and entry.target else ""
    decoded = text.decode(contents[entry.path])
    return None if decoded is None or "\0" in decoded else decoded


class _Matcher(SequenceMatcher[str]):
    """difflib takes quadratic time. Here lines that each side has once, in the same order, are
    matched first, and difflib sees only short stretches between them.
    """

    def __init__(self, a: list[str], b: list[str]) -> None:
        super().__init__()
        self._a, self._b = a, b

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        i = j = 0
        for i_end, j_end in [*_anchors(self._a, self._b), (len(self._a), len(self._b))]:
            anchor = Match(i_end, j_end, int(i_end < len(self._a)))
            for block in (*self._between(i, i_end, j, j_end), anchor):
                last = blocks[-1] if blocks and block.size else None
                if last and (last.a + last.size, last.b + last.size) == block[:2]:
                    blocks[-1] = last._replace(size=last.size + block.size)
                else:
                    blocks.append(block)
            i, j = i_end + 1, j_end + 1
        return blocks

    def _between(self, i: int, i_end: int, j: int, j_end: int) -> Iterator[Match]:
        while i < i_end and j < j_end:
            if self._a[i] == self._b[j]:
                found = [Match(0, 0, 1)]
            else:
                a, b = self._a[i : min(i_end, i + _WINDOW)], self._b[j : min(j_end, j + _WINDOW)]
                found = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()[:-1]
            yield from (Match(i + block.a, j + block.b, block.size) for block in found)
            last = found[-1] if found else Match(_WINDOW, _WINDOW, 0)
            i, j = i + last.a + last.size, j + last.b + last.size


def _anchors(a: list[str], b: list[str]) -> list[tuple[int, int]]:
    """The longest rising sequence of the pairs of positions, by patience sorting."""
    in_a, in_b = Counter(a), Counter(b)
    places = {line: j for j, line in enumerate(b) if in_a[line] == in_b[line] == 1}
    ends: list[int] = []
    earlier: dict[int, tuple[int, int]] = {}
    for i, line in enumerate(a):
        if (j := places.get(line)) is not None:
            length = bisect_left(ends, j)
            earlier[j] = i, ends[length - 1] if length else -1
            ends[length : length + 1] = [j]
    found, at = [], ends[-1] if ends else -1
    while at >= 0:
        found.append((earlier[at][0], at))
        at = earlier[at][1]
    return found[::-1]


def _hunks(old: str, new: str, path: str, mask: Callable[[str, str], str]) -> list[str]:
    a, b = (side.removesuffix("\n").split("\n") if side else [] for side in (old, new))
    # The real lines are compared and the masked ones shown, so a changed secret still shows.
    matcher = _Matcher(a, b)
    shown_a, shown_b = (mask(side, path).split("\n") for side in (old, new))
    lines = []
    for group in matcher.get_grouped_opcodes(_AROUND):
        (_, a_start, _, b_start, _), (_, _, a_end, _, b_end) = group[0], group[-1]
        lines.append(f"@@ -{_range(a_start, a_end)} +{_range(b_start, b_end)} @@")
        for tag, i1, i2, j1, j2 in group:
            lines += [(" " if tag == "equal" else "-") + line for line in shown_a[i1:i2]]
            lines += ["+" + line for line in shown_b[j1:j2] if tag != "equal"]
    return lines


def _range(start: int, end: int) -> str:
    return f"{start + (end > start)},{end - start}"


def masked_patches(
    project: Project, difference: Difference, *, reveal: bool = False
) -> Iterator[Patch]:
    if reveal:
        return patches(difference, lambda words, path: words)
    from friendpack.scan.mask import mask
    from friendpack.scan.match.rules import load_rules

    rules = load_rules(project.settings)
    return patches(difference, lambda words, path: mask(words, rules, name=path))
