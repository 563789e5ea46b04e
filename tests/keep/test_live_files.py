"""Files that other programs are writing while a snapshot reads them."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager

import pytest

from tests.support.platforms import not_on_windows
from tests.support.programs import FRIENDPACK, fp, ok
from tests.support.steps import held, snapshot
from tests.support.trees import LOG, read_tree, write_tree

SIZES = [200_000, 9_000_000]


@contextmanager
def running(loop, path):
    script = f"import sys, time, itertools\nprint(flush=True)\nfor n in itertools.count(): {loop}"
    process = subprocess.Popen([sys.executable, "-c", script, path], stdout=subprocess.PIPE)
    with process:
        process.stdout.readline()
        try:
            yield
        finally:
            process.kill()


@pytest.mark.parametrize("size", SIZES)
def test_a_log_that_grows_is_saved_as_a_prefix_in_silence(project, size):
    write_tree(project, {LOG: b"line\n" * (size // 5)})
    with running("open(sys.argv[1], 'a').write(f'{n}\\n'); time.sleep(0.0005)", LOG):
        result = ok("snapshot")
    saved = ok("show", "latest", LOG).raw
    assert result.err == ""
    assert len(saved) >= size
    assert (project / LOG).read_bytes().startswith(saved)


def interfere(monkeypatch, path, action, times):
    """Run `action` each time that the file is looked at through a descriptor."""
    real, left, inode = os.fstat, [times], path.stat().st_ino

    def fstat(descriptor):
        if real(descriptor).st_ino == inode and left[0]:
            left[0] -= 1
            action(left[0])
        return real(descriptor)

    monkeypatch.setattr(os, "fstat", fstat)


@pytest.mark.parametrize("format", ["tar.zst", "zip"])
@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("shrinks", [False, True])
def test_a_file_that_keeps_changing_is_named_and_not_stored(
    project, monkeypatch, size, format, shrinks
):
    path = write_tree(project, {"hot": bytes(size)}) / "hot"

    def rewrite(left):
        with path.open("r+b") as file:
            file.write(b"%09d" % left)
            file.truncate(path.stat().st_size - shrinks)

    interfere(monkeypatch, path, rewrite, 10**6)
    result = fp("snapshot", "--json", "--format", format)
    assert (result.code, [one["path"] for one in result.json["skipped"]]) == (3, ["hot"])
    assert "hot" not in held()
    ok("verify")


@pytest.mark.parametrize("size", SIZES)
def test_a_file_that_settles_is_retried(project, monkeypatch, size):
    path = write_tree(project, {"hot": bytes(size)}) / "hot"
    interfere(monkeypatch, path, lambda left: path.write_bytes(bytes([65 + left]) * size), 3)
    snapshot()
    assert ok("show", "latest", "hot").raw == b"A" * size


def test_a_file_removed_after_it_was_listed_is_named(project, monkeypatch):
    write_tree(project, {"y": "", "z": "soon gone"})
    interfere(monkeypatch, project / "y", lambda left: (project / "z").unlink(), 1)
    result = fp("snapshot")
    assert (result.code, "z: removed while it was read" in result.err) == (3, True)


def add_rows(database, count):
    database.executemany("insert into turns values (?)", [("x" * 500,)] * count)
    database.commit()


def rows(path):
    with closing(sqlite3.connect(path)) as database:
        assert database.execute("pragma integrity_check").fetchone() == ("ok",)
        return database.execute("select count(*) from turns").fetchone()[0]


@pytest.mark.parametrize("flags", [[], ["--keep-new"], ["--only", "chat.db"], ["--missing"]])
def test_a_live_database_restores_with_its_rows_and_no_stale_wal(project, flags):
    with closing(sqlite3.connect("chat.db")) as database:
        database.executescript("pragma journal_mode=wal; create table turns (text)")
        add_rows(database, 105)
        snapshot()
        add_rows(database, 50)
        as_after_a_crash = {path.name: path.read_bytes() for path in project.glob("chat.db*")}
    assert {path for path in held() if path.startswith("chat")} == {"chat.db"}
    write_tree(project, as_after_a_crash)
    if flags == ["--missing"]:
        (project / "chat.db").unlink()
    before = read_tree(project)
    ok("restore", "--yes", *flags)
    assert not (project / "chat.db-wal").exists()
    restored = (project / "chat.db").read_bytes()
    ok("undo", "--yes")
    assert read_tree(project) == before
    assert rows(write_tree(project.parent, {"copy.db": restored}) / "copy.db") == 105


def test_a_file_that_is_merely_named_like_a_journal_is_an_ordinary_file(project):
    write_tree(project, {"travel": "plans", "travel-journal": "day one"})
    snapshot()
    write_tree(project, {"travel": "new plans", "travel-wal": "new"})
    ok("restore", "--yes", "--keep-new")
    assert {"travel", "travel-journal"} <= held()
    assert (project / "travel-wal").exists()


@not_on_windows("refuses to replace an open file")
def test_the_plan_names_a_database_that_a_program_has_open(project):
    with closing(sqlite3.connect("chat.db")) as database:
        database.executescript("pragma journal_mode=wal; create table turns (text)")
        snapshot()
        add_rows(database, 5)
        plan = subprocess.check_output([FRIENDPACK, "restore", "--dry-run"], text=True)
    assert "A program has chat.db open" in plan
    assert "A program has" not in ok("restore", "--dry-run").out
