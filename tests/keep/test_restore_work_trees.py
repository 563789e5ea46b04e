"""A git work tree that comes back at a new path is usable."""

import contextlib

import pytest

from friendpack.atomic import discard
from tests.support.machines import Machine
from tests.support.programs import ok, run
from tests.support.trees import read_tree, write_tree


def saved_with_work_tree(tmp_path, place):
    old = Machine(tmp_path / "old")
    with old.at_work():
        write_tree(old.root, {"a.txt": "a"})
        run("git", "init", "-q")
        run("git", "add", "a.txt")
        run("git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", "commit", "-qm", "a")
        run("git", "worktree", "add", "-q", place, "-b", "task")
        ok("-C", write_tree(old.root / place, {"a.txt": "wip"}), "snapshot")
        ok("snapshot")
        ok("sync", write_tree(tmp_path / "copies", {}), "--all", "--yes")
    return old


@contextlib.contextmanager
def pulled_to_new_machine(tmp_path):
    new = Machine(tmp_path / "new")
    with new.at_work():
        ok("sync", tmp_path / "copies", "--pull", "--all")
        yield new.root


@pytest.mark.parametrize("place", ["../a-task", "../作業"])
def test_restoring_all_links_a_work_tree_to_its_repository(tmp_path, place):
    discard(saved_with_work_tree(tmp_path, place).home)
    with pulled_to_new_machine(tmp_path) as folder:
        assert "worktree repair" not in ok("restore", "--all", "--yes").err
        (link,) = (path for path in folder.parent.rglob(".git") if path.is_file())
        assert run("git", "-C", link.parent, "status", "-sb").split() == b"## task M a.txt".split()
        assert b"prunable" not in run("git", "-C", link.parent, "worktree", "list")


def test_a_work_tree_inside_its_repository_is_linked_by_one_restore(tmp_path):
    old = saved_with_work_tree(tmp_path, ".claude/worktrees/task")
    before = read_tree(old.root / ".git")
    with pulled_to_new_machine(tmp_path) as folder:
        ok("-C", folder / "app", "restore", "--yes")
        tree = folder / "app/.claude/worktrees/task"
        run("git", "-C", tree, "add", "a.txt")
        assert run("git", "-C", tree, "status", "-s") == b"M  a.txt\n"
    assert read_tree(old.root / ".git") == before


def test_a_repository_that_was_already_there_is_not_changed(tmp_path):
    old = saved_with_work_tree(tmp_path, "../a-task")
    aside = old.root.rename(tmp_path / "aside")
    discard(old.home)
    with pulled_to_new_machine(tmp_path) as folder:
        repository = aside.rename(folder / "app")
        before = read_tree(repository)
        assert "git worktree repair" in ok("restore", "--all", "--yes").err
        assert read_tree(repository) == before
