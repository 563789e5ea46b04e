"""A list that is narrowed by what is typed."""

from collections.abc import Iterable

from rich.text import Text
from textual.widgets import OptionList

from friendpack.text import fold

PAGE = 15
"""The lines that Page Up and Page Down move by."""


def matches(typed: str, words: str) -> bool:
    """Tell whether each typed word occurs, in any letter case or character width."""
    parts = fold(typed).split()
    if not parts:
        return True
    folded = fold(words)
    return all(part in folded for part in parts)


class Rows(OptionList, can_focus=False):
    """A list that is steered from outside, so that typing always goes to the filter."""

    DEFAULT_CSS = """
    Rows { height: 1fr; max-height: 100%; border: none; padding: 0; background: $background;
           text-wrap: nowrap; text-overflow: ellipsis; scrollbar-size-vertical: 1; }
    Rows > .option-list--option-highlighted { background: $primary; color: $text; }
    """

    def show(self, rows: Iterable[Text], highlighted: int = 0) -> None:
        self.clear_options().add_options(rows)
        self.highlighted = highlighted if self.option_count else None

    def move(self, step: int) -> None:
        if self.highlighted is not None:
            self.highlighted = max(0, min(self.highlighted + step, self.option_count - 1))
