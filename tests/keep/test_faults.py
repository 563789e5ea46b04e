"""For every N, the Nth write, fsync or rename fails, or the process dies there."""

import builtins
import errno
import io
import itertools
import os
import shutil

import pytest

from friendpack.atomic import TEMPORARY
from tests.support.programs import fp, ok
from tests.support.steps import listed, noise, snapshot
from tests.support.trees import MEMORY, Link, read_tree, write_tree

CALLS = ["write", "fsync", "rename", "replace", "link", "symlink", "mkdir"]
# Failing these would only keep friendpack from clearing up, but it may die at them too.
REMOVALS = ["unlink", "rmdir"]
KILLED, NOT_REACHED = 137, 99


def run_with_fault(number, kill, arguments):
    """Run a command in a child process. Gives its exit code, or NOT_REACHED."""
    if child := os.fork():
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    calls = itertools.count(1)

    def faulty(real):
        def call(*args, **keywords):
            if next(calls) == number:
                os._exit(KILLED) if kill else None
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return real(*args, **keywords)

        return call

    class File(io.FileIO):
        write = faulty(io.FileIO.write)

    def open_(file, mode="r", *args, real=open, **keywords):
        if mode != "xb":
            return real(file, mode, *args, **keywords)
        return io.BufferedWriter(File(file, mode, **keywords))

    code = 70
    try:
        builtins.open = open_
        for name in CALLS + REMOVALS * kill:
            faked = faulty(getattr(os, name))
            if getattr(os, name) in os.supports_dir_fd:
                os.supports_dir_fd.add(faked)
            setattr(os, name, faked)
        result = fp(*arguments)
        code = NOT_REACHED if next(calls) <= number else result.code
        code = 70 if "has a bug" in result.err else code
    finally:
        os._exit(code)


def each_fault(tmp_path, kill, *arguments):
    """Yields the exit code after each fault, with the project and the store set up afresh."""
    folders = [tmp_path / "app", tmp_path / "store"]
    for folder in folders:
        shutil.copytree(folder, f"{folder}.clean", symlinks=True)
    for number in itertools.count(1):
        os.chdir(tmp_path)
        for folder in folders:
            shutil.rmtree(folder)
            shutil.copytree(f"{folder}.clean", folder, symlinks=True)
        os.chdir(folders[0])
        code = run_with_fault(number, kill, arguments)
        if code == NOT_REACHED:
            assert number > 4
            return
        assert code in ((KILLED,) if kill else (0, 2)), number
        ok("verify", "--all")
        yield code
        snapshot()
        assert not list(tmp_path.rglob(f"{TEMPORARY}*")), number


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
