"""Alignment counts columns on a terminal, not characters."""

import pytest

from friendpack.report import style


@pytest.mark.parametrize(("words", "columns"), [("abc", 3), ("設計a", 5), ("ｱ", 1), ("e\u0301", 1)])
def test_width(words, columns):
    assert style.width(words) == columns


@pytest.mark.parametrize(
    ("words", "clipped"), [("abcdef", "abcdef"), ("abcdefg", "abcde…"), ("設計を見直す", "設計…")]
)
def test_clipping_leaves_room_for_the_ellipsis(words, clipped):
    assert style.clip(words, 6) == clipped


def test_a_table_aligns_japanese_and_figures():
    rows = [["設計", "9 B", "note"], ["abc", "1.2 kB", ""]]
    assert style.table(rows, right=(1,)) == ["設計     9 B  note", "abc   1.2 kB"]


def test_only_a_path_in_the_home_folder_is_shortened(home):
    assert style.place(home / "app") in ("~/app", "~\\app")
    assert style.place(f"{home}-old") == f"{home}-old"
