"""Restore what reaches into another folder: a linked memory folder, and a git work tree."""

import os
import re
import shlex

import pytest

from friendpack.atomic import discard
from tests.support.conversations import claude_folder, claude_memory
from tests.support.platforms import not_on_windows
from tests.support.programs import ok, run
from tests.support.steps import snapshot
from tests.support.trees import write_tree

pytestmark = not_on_windows("needs a privilege for links, and quotes commands otherwise")


def link_memory(project, files):
    notes = write_tree(project / "notes", files)
    claude_folder(project).mkdir(parents=True, exist_ok=True)
    (claude_folder(project) / "memory").symlink_to(notes)
    return notes


def texts(folder):
    return {file.name: file.read_text("utf-8") for file in folder.iterdir()}


@pytest.mark.parametrize("only", [[], ["--only", ".friendpack-agents/claude/memory"]])
def test_a_memory_folder_that_links_into_the_project_is_restored_and_undone(project, only):
    good, bad = {"a.md": "good", "gone.md": "good"}, {"a.md": "bad", "new.md": "bad"}
    notes = link_memory(project, good)
    snapshot()
    discard(notes)
    write_tree(notes, bad)
    ok("restore", *only, "--yes")
    assert texts(notes) == good
    ok("undo", "--yes")
    assert texts(notes) == bad


def test_it_comes_back_when_the_links_target_is_gone(project):
    notes = link_memory(project, {"a.md": "good"})
    snapshot()
    discard(notes)
    ok("restore", "--yes")
    assert texts(claude_folder(project) / "memory") == {"a.md": "good"}


def test_memory_from_before_the_link_is_named(project):
    memory = claude_memory(project, "from the home folder")
    write_tree(project, {"notes/MEMORY.md": "from the project"})
    snapshot()
    discard(memory.parent)
    notes = link_memory(project, {"MEMORY.md": "later"})
    assert "a link makes it the project's notes/MEMORY.md" in ok("restore", "--yes").out
    assert texts(notes) == {"MEMORY.md": "from the project"}


def test_the_printed_command_mends_a_work_tree_whose_repository_moved(project, tmp_path):
    run("git", "init", "-q")
    author = ["-c", "user.name=Dev", "-c", "user.email=dev@example.com"]
    run("git", *author, "commit", "-qm", "first", "--allow-empty")
    run("git", "worktree", "add", "-q", str(task := tmp_path / "task"))
    ok("-C", write_tree(task, {"wip.txt": "wip"}), "snapshot")
    os.chdir(tmp_path)
    os.chdir(project.rename(tmp_path / "moved"))
    warning = ok("-C", task, "restore", "--to", tmp_path / "new task").err
    (command,) = re.findall(r"`(git worktree repair [^`]+)`", warning)
    run(*shlex.split(command))
    run("git", "-C", str(tmp_path / "new task"), "add", "wip.txt")
    assert b"wip.txt" in (tmp_path / "moved/.git/worktrees/task/index").read_bytes()
