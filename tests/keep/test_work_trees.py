"""A repository's work trees: what they share, and what becomes of a removed one."""

import os
from datetime import UTC, datetime, timedelta

import pytest

from friendpack.atomic import discard
from friendpack.keep.checkpoint.thin import thin
from friendpack.project.find import find_project, project_at
from tests.support.programs import ok, run
from tests.support.steps import flip, noise, store, user_settings
from tests.support.trees import write_tree

ASSET = noise(3_000_000)


def git(*arguments):
    run("git", "-c", "user.name=Dev", "-c", "user.email=dev@example.com", *arguments)


@pytest.fixture
def task(project, tmp_path):
    write_tree(project, {"asset.bin": ASSET})
    git("init", "-q")
    git("config", "core.autocrlf", "false")
    git("add", ".")
    git("commit", "-qm", "first")
    git("worktree", "add", "-q", str(tmp_path / "task"))
    return tmp_path / "task"


def save_in(root, files=None):
    write_tree(root, files or {})
    ok("-C", root, "checkpoint")
    return project_at(root).store


def own_bytes(pool):
    frames = [os.stat(path) for path in pool.frames.iterdir()]
    return sum(frame.st_size for frame in frames if frame.st_nlink == 1)


@pytest.mark.parametrize("encrypted", [(), ("main",), ("task",), ("main", "task")])
def test_large_files_are_shared_if_both_are_as_closed(project, task, home, tmp_path, encrypted):
    recipient = ok("keygen", "-o", tmp_path / "key", "--json").json["recipient"]
    for name, root in (("main", project), ("task", task)):
        user_settings(home, f'recipients = ["{recipient}"]' if name in encrypted else "")
        pool = save_in(root).pool
    assert (own_bytes(pool) < 100_000) == (len(encrypted) != 1)
    ok("-C", project, "prune", "--everything", "--yes")
    assert ok("-C", task, "show", "@1", "asset.bin", "-i", tmp_path / "key").raw == ASSET


def test_a_rotten_frame_is_not_shared(project, task):
    frames = save_in(project).pool.frames
    flip(max(frames.iterdir(), key=lambda path: path.stat().st_size), 300)
    save_in(task)
    ok("-C", task, "verify", "--all")


def test_a_removed_one_thins_out_to_its_own_work(project, task):
    save_in(project)
    for words in ("first", "last"):
        stored = save_in(task, {"uncommitted.txt": words})
    os.chdir(project)
    git("worktree", "remove", "--force", str(task))
    kept = []
    for days in (1, 3, 15):
        thin(find_project(), datetime.now(UTC) + timedelta(days=days))
        kept.append([(moment.number, moment.is_remnant) for moment in stored.moments()])
    assert kept == [[(2, False), (1, False)], [(2, False)], [(2, True)]]
    assert stored.moments()[0].open().read("uncommitted.txt") == b"last"
    assert stored.size() < 50_000


@pytest.mark.parametrize("is_removed", [True, False])
def test_restore_all_brings_back_only_one_that_git_still_lists(project, task, is_removed):
    save_in(task)
    save_in(project)
    if is_removed:
        git("worktree", "remove", str(task))
    else:
        discard(task)
    ok("restore", "--all", "--yes")
    assert task.exists() is not is_removed


def test_forgetting_a_project_takes_its_removed_work_trees(project, task):
    stored = save_in(task, {"uncommitted.txt": "words"})
    save_in(project)
    assert "task is still there" in ok("prune", "--everything", "-n").out
    git("worktree", "remove", "--force", str(task))
    said = ok("prune", "--everything", "--yes").out
    assert "of the removed work tree" in said
    assert "uncommitted.txt" in said
    assert not stored.folder.exists()
    assert not store().exists()
