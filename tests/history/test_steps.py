"""What `@-1` means, and what it costs."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from friendpack.archive import pooled
from friendpack.crypto.keys import new_identity
from tests.support.conversations import claude_talk
from tests.support.programs import ok
from tests.support.setups import commit, git
from tests.support.steps import user_settings
from tests.support.trees import write_tree


def test_a_deleted_repository_is_a_step(project):
    git(project, "init", "-q")
    for message in ("one", "two"):
        commit(project, {"f": message}, message)
        ok("checkpoint")
    shutil.move(".git", "../gone")
    assert ok("show", "@-1", "f").out == "two"
    ok("checkpoint")
    ok("restore", "@-1", "--yes")
    assert (git(project, "log", "-1", "--format=%s"), Path("f").read_text()) == ("two", "two")


@pytest.mark.parametrize("encrypted", [False, True])
@pytest.mark.parametrize("has_log", [False, True])
def test_an_open_database_is_no_step_and_is_left_running(project, home, encrypted, has_log):
    secret, recipient = new_identity()
    key = write_tree(home, {"key": secret}) / "key"
    user_settings(home, f'recipients = ["{recipient}"]' if encrypted else "")
    with closing(sqlite3.connect("dev.db")) as database:
        database.executescript("PRAGMA journal_mode=wal; CREATE TABLE t AS SELECT 1 AS x;")
        if not has_log:
            database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        write_tree(project, {"notes.txt": "work"})
        ok("checkpoint")
        os.unlink("notes.txt")
        ok("checkpoint")
        plan = ok("restore", "@-1", "--yes", "--json", "-i", key).json
        assert Path("notes.txt").read_text() == "work"
        if has_log:
            assert [change["path"] for change in plan["changes"]] == ["notes.txt"]
        assert database.execute("SELECT x FROM t").fetchall() == [(1,)]


def test_a_database_that_did_change_is_a_step(project):
    with closing(sqlite3.connect("dev.db")) as database:
        database.executescript("PRAGMA journal_mode=wal; CREATE TABLE t AS SELECT 1 AS x;")
        ok("checkpoint")
        database.executescript("INSERT INTO t VALUES (2);")
        assert ok("show", "@-1", "--json").json["number"] == 1


def test_turns_of_talk_are_passed_over_without_opening_them(project, monkeypatch):
    def frames_read():
        names = []
        with monkeypatch.context() as patch:
            real = pooled.Path.read_bytes
            patch.setattr(pooled.Path, "read_bytes", lambda path: names.append(path) or real(path))
            assert ok("show", "@-1", "README.md").out == "# App\n"
        return len([path for path in names if path.parent.name == "pool"])

    def talk(turns):
        for turn in turns:
            claude_talk(project, *map(str, range(turn)))
            ok("checkpoint")

    ok("checkpoint")
    write_tree(project, {"README.md": "edited"})
    talk([1, 2])
    few = frames_read()
    talk(range(3, 15))
    assert frames_read() <= few
