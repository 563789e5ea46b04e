"""What `diff --patch` prints turns the old files into the new, when git applies it."""

import random
from pathlib import Path

import pytest

from tests.support.platforms import not_on_windows
from tests.support.programs import ok, run
from tests.support.trees import MEMORY, read_tree, write_tree

pytestmark = not_on_windows("ends the printed lines with CRLF")


def assert_applies(*refs, old, new):
    patch = ok("diff", *refs, "--patch").raw
    run("git", "apply", input=patch, cwd=old)
    assert read_tree(old, metadata=False) == read_tree(new, metadata=False)


def edited(lines, rng):
    """The lines with some stretches removed, replaced, repeated or moved."""
    lines = list(lines)
    for _ in range(rng.randint(1, 8)):
        start = rng.randrange(len(lines) + 1)
        end = start + rng.choice([0, 1, 3, 20, 250])
        stretch = lines[start:end]
        lines[start:end] = rng.choice([[], [f"new {rng.random()}\n"], stretch * 2, stretch[::-1]])
        if rng.random() < 0.3:
            place = rng.randrange(len(lines) + 1)
            lines[place:place] = stretch
    return [*lines, "end\n"] if rng.random() < 0.5 or not lines else lines


def test_edited_added_and_emptied_files(project, tmp_path):
    write_tree(project, {"emptied": "a\nb\n", "filled": "", "設計 メモ.md": "一\n二\n"})
    ok("snapshot")
    ok("restore", "--to", tmp_path / "old")
    write_tree(
        project,
        {
            MEMORY: "# Project Memory\n\n## 決定事項\n- 保存は zip で行う\n\n",
            "設計 メモ.md": "〇\n一\n",
            "src/main.py": "-- a/x\n++ b/x\n@@ -1 +1 @@\n\tindented \na = 1\n",
            "src/new/added.py": "b = 1\n",
            "emptied": "",
            "filled": "c\n",
        },
    )
    assert_applies(old=tmp_path / "old", new=project)


def test_files_without_a_final_newline(project, tmp_path):
    edits = {
        "gains": ("a\nb", "a\nb\n"),
        "loses": ("a\nb\n", "a\nb"),
        "last-changes": ("a\nb", "a\nc"),
        "first-changes": ("a\nb", "c\nb"),
        "grows": ("a", "a\nb"),
        "emptied": ("a", ""),
        "filled": ("", "a"),
    }
    write_tree(project, {name: old for name, (old, new) in edits.items()})
    ok("snapshot")
    ok("restore", "--to", tmp_path / "old")
    write_tree(project, {name: new for name, (old, new) in edits.items()})
    assert_applies(old=tmp_path / "old", new=project)


def test_added_and_removed_files(project, tmp_path):
    texts = {"whole": "a\nb\n", "unfinished": "a\nb", "empty": "", "空 の名前": ""}
    write_tree(project, {f"removed-{name}": text for name, text in texts.items()})
    ok("snapshot")
    ok("restore", "--to", tmp_path / "old")
    for name in texts:
        (project / f"removed-{name}").unlink()
    write_tree(project, {f"added-{name}": text for name, text in texts.items()})
    assert_applies(old=tmp_path / "old", new=project)


@pytest.mark.parametrize("different_lines", [2, 30, 100_000])
def test_random_edits_between_two_snapshots(project, tmp_path, different_lines):
    """With few different lines none is unique, and the diff has nothing to anchor on."""
    rng = random.Random(different_lines)
    files = {
        f"{number}.txt": [f"line {rng.randrange(different_lines)}\n" for _ in range(length)]
        for number, length in enumerate([1, 2, 7, 50, 199, 201, 600] * 4)
    }
    write_tree(project, {name: "".join(lines) for name, lines in files.items()})
    ok("snapshot", "old")
    write_tree(project, {name: "".join(edited(lines, rng)) for name, lines in files.items()})
    ok("snapshot", "new")
    ok("restore", "old", "--to", tmp_path / "old")
    assert_applies("old", "new", old=tmp_path / "old", new=project)


def test_one_changed_line_in_a_long_file_gives_one_short_hunk(project):
    lines = [f"line {number}\n" for number in range(5000)]
    Path("long.txt").write_text("".join(lines))
    ok("snapshot")
    lines[2500] = "changed\n"
    Path("long.txt").write_text("".join(lines))
    patch = ok("diff", "--patch").raw
    assert run("git", "apply", "--numstat", input=patch) == b"1\t1\tlong.txt\n"
