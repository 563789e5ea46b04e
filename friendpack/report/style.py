"""Colour and alignment. The terminal drops the colour where it is not wanted."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from typer import style

from friendpack.text import printable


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


def place(path: Path | str) -> str:
    """A path on this machine, with `~` for the home folder."""
    home = os.path.join(Path.home(), "")
    shown = str(path)
    return printable(f"~{os.sep}{shown[len(home) :]}" if shown.startswith(home) else shown)


def width(words: str) -> int:
    """Columns on a terminal: Japanese takes two a character."""
    if words.isascii():
        return len(words)
    return sum(
        0 if unicodedata.combining(char) else 1 + (unicodedata.east_asian_width(char) in "WF")
        for char in words
    )


def clip(words: str, most: int) -> str:
    if width(words) <= most:
        return words
    words = words[:most]
    while width(words) >= most:
        words = words[:-1]
    return words + "…"


def table(rows: Sequence[Sequence[str]], *, right: Sequence[int] = ()) -> list[str]:
    """Align uncoloured cells. `right` numbers the columns that hold figures."""
    widths = [max(map(width, column)) for column in zip(*rows, strict=True)]

    def cell(index: int, words: str) -> str:
        padding = " " * (widths[index] - width(words))
        return padding + words if index in right else words + padding

    return ["  ".join(cell(*pair) for pair in enumerate(row)).rstrip() for row in rows]
