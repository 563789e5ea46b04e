"""Colour and alignment. The terminal drops the colour where it is not wanted."""

import os
import re
import unicodedata
from collections.abc import Callable, Sequence
from pathlib import Path

from typer import style

from friendpack.language import _
from friendpack.text import printable


def plain(words: str) -> str:
    """Take the colour out again."""
    return re.sub(r"\x1b\[[0-9;]*m", "", words)


def bold(words: str) -> str:
    return style(words, bold=True)


def dim(words: str) -> str:
    return style(words, dim=True)


def good(words: str) -> str:
    return style(words, fg="green")


def warning(words: str) -> str:
    return style(words, fg="yellow")


def bad(words: str) -> str:
    return style(words, fg="red")


def as_note(sentence: str) -> str:
    return dim(_("note:")) + " " + sentence


def as_warning(sentence: str) -> str:
    return warning(_("warning:")) + " " + sentence


def highlight(template: str, paint: Callable[[str], str]) -> str:
    """Paint the `*marked*` words of a template, so that a translation can put them anywhere.

    Call it before the fields are filled in, because a user's text may hold asterisks.
    """
    return re.sub(r"\*([^*]+)\*", lambda match: paint(match[1]), template)


def place(path: Path | str) -> str:
    """A path on this machine, with `~` for the home folder."""
    home = os.path.join(Path.home(), "")
    shown = str(path)
    if shown.startswith(home):
        shown = "~" + os.sep + shown.removeprefix(home)
    return printable(shown)


def width(words: str) -> int:
    """How many columns the words take on a terminal. Japanese takes two for each character."""
    if words.isascii():
        return len(words)
    return sum(map(_character_width, words))


def _character_width(char: str) -> int:
    if unicodedata.combining(char):
        return 0
    return 2 if unicodedata.east_asian_width(char) in ("W", "F") else 1


def clip(words: str, most: int) -> str:
    """Cut the words to at most that many columns, ending with `…` if any were cut."""
    if width(words) <= most:
        return words
    words = words[:most]
    while width(words) >= most:
        words = words[:-1]
    return words + "…"


def table(rows: Sequence[Sequence[str]], *, right: Sequence[int] = ()) -> list[str]:
    """Align uncoloured cells. `right` numbers the columns that hold figures."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for column, words in enumerate(row):
            padding = " " * (widths[column] - width(words))
            cells.append(padding + words if column in right else words + padding)
        lines.append("  ".join(cells).rstrip())
    return lines
