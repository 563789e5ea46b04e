"""A project that moved and left a link behind keeps its history."""

import json
import os
import shutil

import pytest

from friendpack.agents.layout import slug_of
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, ok
from tests.support.trees import write_tree

pytestmark = not_on_windows("needs a privilege for links")
ID = "11111111-2222-4333-8444-555555555555"


def log_at(home, root):
    return home / ".claude/projects" / slug_of(str(root)) / f"{ID}.jsonl"


@pytest.fixture
def old(home):
    root = write_tree(home / "code/app", {".friend/notes.md": "x", "app.py": "one"})
    said = {"type": "user", "cwd": str(root), "message": {"role": "user", "content": "a heron"}}
    write_tree(log_at(home, root).parent, {f"{ID}.jsonl": json.dumps(said) + "\n"})
    ok("-C", root, "checkpoint")
    return root


@pytest.mark.parametrize("moved", ["code/app", "code"])
def test_its_moments_and_conversations_follow(old, home, moved):
    (home / moved).rename(home / "elsewhere")
    (home / moved).symlink_to(home / "elsewhere")
    os.chdir(old)
    assert ok("show", "@1", "app.py").out == "one"
    assert "a heron" in ok("transcript", ID).out
    ok("restore", "@1", "--yes")
    assert "a heron" in log_at(home, old.resolve()).read_text("utf-8")


def test_a_link_to_other_files_takes_the_history_only_when_told(old, home):
    other = write_tree(home / "other", {".friend/other.md": "y"})
    shutil.rmtree(old)
    old.symlink_to(other)
    os.chdir(other)
    assert fp("show", "@1", "app.py").code != 0
    ok("init", "--adopt", old, "--yes")
    assert ok("show", "@1", "app.py").out == "one"


def test_what_was_said_after_the_last_checkpoint_is_brought_too(old, home):
    log = log_at(home, old)
    log.write_text(log.read_text("utf-8").replace("heron", "walrus"), "utf-8")
    old.rename(home / "elsewhere")
    old.symlink_to(home / "elsewhere")
    os.chdir(old)
    assert "init --adopt" in fp("doctor").out
    ok("init", "--adopt", old, "--yes")
    assert "a walrus" in log_at(home, old.resolve()).read_text("utf-8")
