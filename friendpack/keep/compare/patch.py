"""The changed lines of the files in a difference."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import NamedTuple

from friendpack import text
from friendpack.change import Change, How
from friendpack.entry import Entry, Kind
from friendpack.history.difference import Difference
from friendpack.keep.compare.matching import LineMatcher
from friendpack.project.files import context_of
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.review.reading import Screen
from friendpack.settings.read import Level

MAX_FILE = 32 << 20

_CONTEXT_LINES = 3
_NO_FINAL_NEWLINE = "\\ No newline at end of file"
"""A part of the unified format, which is never translated."""

Mask = Callable[[str, str], str]
"""Takes a text and its path. It must keep the number of lines."""


class NoHunks(StrEnum):
    """Why a changed file has no lines to show."""

    TOO_LARGE = "too-large"
    BINARY = "binary"
    SAME_TEXT = "same-text"


class Patch(NamedTuple):
    change: Change
    lines: list[str]
    """Hunks in the unified format."""
    no_hunks: NoHunks | None = None

    @property
    def path(self) -> str:
        return self.change.path


def masked_patches(
    project: Project, difference: Difference, *, reveal: bool = False, own_eyes: bool = True
) -> Iterator[Patch]:
    """Give a patch for each changed file, with its secrets masked unless `reveal` is set.

    Context that the level keeps from the reader has none.
    """
    screen = Screen(project, own_eyes=own_eyes)
    context = context_of(project, [Entry(change.path) for change in difference.changes])
    closed = screen.closed_paths(context | difference.context, *levels_of(difference))
    if reveal:
        return _patches(difference, lambda words, path: words, closed)
    return _patches(difference, Masker(project).mask, closed)


def levels_of(difference: Difference) -> list[Level]:
    """Give the levels at which the compared moments were taken."""
    sides = (difference.old, difference.new)
    return [side.manifest.level for side in sides if side and side.manifest]


def _patches(difference: Difference, mask: Mask, closed: set[str]) -> Iterator[Patch]:
    changes = [
        change
        for change in difference.changes
        if not change.is_folder and change.how is not How.MODE and change.path not in closed
    ]
    for batch in _batches(changes):
        small_enough = [change for change in batch if _size(change) <= MAX_FILE]
        before, after = difference.contents(small_enough)
        for change in batch:
            yield _patch(change, before, after, mask)


def _patch(change: Change, before: dict[str, bytes], after: dict[str, bytes], mask: Mask) -> Patch:
    if _size(change) > MAX_FILE:
        return Patch(change, [], NoHunks.TOO_LARGE)
    old = _text(change.before, before)
    new = _text(change.after, after)
    if old is None or new is None:
        return Patch(change, [], NoHunks.BINARY)
    lines = _hunks(old, new, change.path, mask)
    return Patch(change, lines, None if lines else NoHunks.SAME_TEXT)


def _size(change: Change) -> int:
    return max(entry.size for entry in (change.before, change.after) if entry)


def _batches(changes: list[Change]) -> Iterator[list[Change]]:
    """Group the changes to fit in memory. An archive with no index is read once per batch."""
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
    """Return one side's text, or None if it is binary. A link is shown as its target."""
    if entry is None:
        return ""
    if entry.kind is not Kind.FILE:
        return f"-> {entry.target}\n" if entry.target else ""
    decoded = text.decode(contents[entry.path])
    if decoded is None or "\0" in decoded:
        return None
    return decoded


def _hunks(old: str, new: str, path: str, mask: Mask) -> list[str]:
    # The real lines are compared and the masked ones shown, so a changed secret still shows.
    matcher = LineMatcher(_compared_lines(old), _compared_lines(new))
    shown_old = mask(old, path).split("\n")
    shown_new = mask(new, path).split("\n")
    lines = []
    for group in matcher.get_grouped_opcodes(_CONTEXT_LINES):
        first, last = group[0], group[-1]
        lines.append(f"@@ -{_range(first[1], last[2])} +{_range(first[3], last[4])} @@")
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                lines += _signed(" ", shown_old, old_start, old_end)
            else:
                lines += _signed("-", shown_old, old_start, old_end)
                lines += _signed("+", shown_new, new_start, new_end)
    return lines


def _compared_lines(words: str) -> list[str]:
    """Split a text so that a last line without a newline differs from the same line with one."""
    lines = words.split("\n")
    unfinished_line = lines.pop()
    if unfinished_line:
        lines.append(unfinished_line + "\n")  # No other line can hold this character.
    return lines


def _signed(sign: str, lines: list[str], start: int, end: int) -> list[str]:
    """Put the sign before a range of lines. The last of `lines` is what follows all newlines."""
    signed = [sign + line for line in lines[start:end]]
    if signed and end == len(lines):
        signed.append(_NO_FINAL_NEWLINE)
    return signed


def _range(start: int, end: int) -> str:
    """Lines count from 1, and an empty range is named by the line before it."""
    first_line = start + 1 if end > start else start
    return f"{first_line},{end - start}"
