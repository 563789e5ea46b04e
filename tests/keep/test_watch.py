"""`checkpoint --watch` goes on whatever happens to its folder, and rests when the project does."""

import itertools
import os
import shutil
import sqlite3
import subprocess
from contextlib import closing

import pytest

from friendpack.agents.problems import ProblemKind, problems_of
from friendpack.keep.checkpoint import watch
from tests.support.platforms import byte_names, not_on_windows
from tests.support.programs import FRIENDPACK, ok
from tests.support.trees import write_tree


@pytest.fixture
def wait_for(project, tmp_path):
    """Start a watch, and give a function that reads its output up to a line with some words."""
    command = [FRIENDPACK, "-C", project, "checkpoint", "--watch"]
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(command, cwd=tmp_path, **output) as watcher:

        def wait_for(words):
            assert any(words.encode() in line for line in watcher.stdout)

        try:
            wait_for("Saved")
            yield wait_for
        finally:
            watcher.terminate()


@not_on_windows("does not let a watched folder go")
def test_it_outlives_its_folder_and_a_name_that_is_not_text(project, tmp_path, wait_for):
    write_tree(project, {"first.txt": "x"})
    wait_for("Saved")
    for name in byte_names(b"\x83\x65\x83\x58\x83\x67.txt"):
        write_tree(project, {name: "x"})
        wait_for("Saved")
    os.chdir(tmp_path)
    shutil.rmtree(project)
    wait_for("is gone")
    assert [problem.kind for problem in problems_of(str(project))] == [ProblemKind.FAILED]
    write_tree(tmp_path / "again", {"new.txt": "x"}).rename(project)
    wait_for("Saved")
    write_tree(project, {"new.txt": "an hour of work"})
    wait_for("Saved")
    assert problems_of(str(project)) == []
    newest = ok("-C", project, "list", "--json").json["checkpoints"][0]["number"]
    assert ok("-C", project, "show", f"@{newest}", "new.txt").out == "an hour of work"


def test_an_open_database_and_a_dev_server_do_not_keep_it_busy(project):
    write_tree(project, {"package.json": "{}", ".next/trace": "1"})
    with closing(sqlite3.connect(project / "app.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (a)")
        ticks = watch._ticks(project)
        assert next(ticks)

        def wakes_again():
            ok("checkpoint")
            write_tree(project, {".next/trace": "2"})
            return next(ticks)

        assert not all(wakes_again() for _ in range(3))
        database.execute("INSERT INTO t VALUES (1)")
        assert any(itertools.islice(ticks, 10))
        ticks.close()
