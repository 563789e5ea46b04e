"""For every N, the Nth write, fsync or rename fails, or the process dies there."""

import os
import shutil

import pytest

from friendpack.atomic import TEMPORARY
from tests.support.faults import each_fault
from tests.support.platforms import not_on_windows
from tests.support.programs import ok
from tests.support.steps import listed, noise, snapshot
from tests.support.trees import MEMORY, Link, read_tree, write_tree

pytestmark = not_on_windows("has no fork, in which these tests run each command")


def contents(root):
    found = read_tree(root, metadata=False)
    return {path: content for path, content in found.items() if TEMPORARY not in path}


@pytest.fixture
def states(project):
    old = {"swap": "a file", "turn/inside": "x", "link": Link("old"), "data": noise(20_000)}
    write_tree(project, old)
    saved = read_tree(project)
    snapshot("base")
    for path in ("swap", "link", "src/main.py", "turn/inside"):
        os.unlink(path)
    os.rmdir("turn")
    new = {"swap/inside": "y", "turn": "a file", "link": Link("new"), "added": "z", MEMORY: "new"}
    write_tree(project, {**new, "data": noise(20_000, 1)})
    return saved, read_tree(project)


@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize("format", ["tar.zst", "zip"])
def test_snapshot(project, states, tmp_path, kill, format):
    for code in each_fault(tmp_path, kill, "snapshot", "--format", format):
        assert read_tree(project) == states[1]
        assert len(listed()) in ((2,) if code == 0 else (1, 2))


@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize("then", ["restore", "undo"])
@pytest.mark.parametrize("command", ["restore", "undo"])
def test_restore_and_undo(project, states, tmp_path, kill, command, then):
    goal, start = states
    if command == "undo":
        ok("restore", "--yes")
        start, goal = states
    interruptions = 0
    for code in each_fault(tmp_path, kill, command, "--yes"):
        now = contents(project)
        for path in start.keys() | goal.keys():
            versions = [state[path][0] if path in state else "absent" for state in (start, goal)]
            changes_kind = path in ("swap", "turn")
            assert now.get(path, "absent") in versions + ["absent"] * changes_kind, path
        if "was interrupted" not in ok("list").err:
            expected = goal if code == 0 or now == contents_of(goal) else start
            assert now == contents_of(expected)
            continue
        interruptions += 1
        ok(then, "--yes")
        assert ok("list").err == ""
        assert read_tree(project) == (goal if then == "restore" else start)
        if then == "restore":
            ok("undo", "--yes")
            assert read_tree(project) == start
    assert interruptions > 5


def contents_of(state):
    return {path: described[0] for path, described in state.items()}


@pytest.mark.parametrize("kill", [False, True])
def test_restore_to_a_folder(project, states, tmp_path, kill):
    out = tmp_path / "out"
    for _ in each_fault(tmp_path, kill, "restore", "--to", out):
        if not out.exists():
            ok("restore", "--to", out)
        assert contents(out) == contents_of(states[0])
        shutil.rmtree(out)


@pytest.mark.parametrize("kill", [False, True])
def test_prune(project, tmp_path, kill):
    for _ in range(4):
        snapshot()
    (next((tmp_path / "store").iterdir()) / "project.json").unlink()
    for _ in each_fault(tmp_path, kill, "prune", "--keep-last", "1", "--yes"):
        assert listed()[0]["number"] == 4
