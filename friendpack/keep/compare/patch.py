"""The changed lines of the files in a difference."""

from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from typing import NamedTuple

from friendpack import text
from friendpack.change import Change, How
from friendpack.entry import Entry, Kind
from friendpack.keep.compare.changes import Difference

MAX_FILE = 32 << 20
MAX_LINES = 10_000
"""Matching lines takes quadratic time, so the changed middle of a file is limited."""

_AROUND = 3


class Patch(NamedTuple):
    path: str
    lines: list[str]
    """Unified hunks, or one line that says why there are none."""


def patches(difference: Difference, mask: Callable[[str], str]) -> Iterator[Patch]:
    """`mask` must keep the number of lines."""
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
                yield Patch(change.path, _hunks(old, new, mask) or ["(the same text)"])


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


def _hunks(old: str, new: str, mask: Callable[[str], str]) -> list[str]:
    a, b = (one.removesuffix("\n").split("\n") if one else [] for one in (old, new))
    shortest = min(len(a), len(b))
    head = next((at for at in range(shortest) if a[at] != b[at]), shortest)
    tail = next((at for at in range(shortest - head) if a[-1 - at] != b[-1 - at]), shortest - head)
    if shortest - head - tail > MAX_LINES:
        return [f"(changed over more than {MAX_LINES:,} lines)"]
    head, tail = max(0, head - _AROUND), max(0, tail - _AROUND)
    # The real lines are compared and the masked ones shown, so a changed secret still shows.
    matcher = SequenceMatcher(None, a[head : len(a) - tail], b[head : len(b) - tail])
    shown_a, shown_b = (mask(one).split("\n")[head:] for one in (old, new))
    lines = []
    for group in matcher.get_grouped_opcodes(_AROUND):
        (_, a_start, _, b_start, _), (_, _, a_end, _, b_end) = group[0], group[-1]
        lines.append(f"@@ -{_range(head, a_start, a_end)} +{_range(head, b_start, b_end)} @@")
        for tag, i1, i2, j1, j2 in group:
            lines += [(" " if tag == "equal" else "-") + line for line in shown_a[i1:i2]]
            lines += ["+" + line for line in shown_b[j1:j2] if tag != "equal"]
    return lines


def _range(head: int, start: int, end: int) -> str:
    return f"{head + start + (end > start)},{end - start}"
