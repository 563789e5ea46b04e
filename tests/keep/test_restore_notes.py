"""What a restore says of logs, newer checkpoints and a gutted repository, and names moments by."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from friendpack.report.notices import interrupted_restore_warning
from friendpack.report.snapshots import note_of
from friendpack.store.snapshot import Snapshot
from tests.support.programs import fp, ok
from tests.support.trees import LOG, write_tree

REPOSITORY = {".git/HEAD": "ref: refs/heads/main\n", ".git/objects/a": "a", ".git/refs/b": "b"}


@pytest.fixture
def root(tmp_path, monkeypatch):
    root = write_tree(tmp_path / "notes", {LOG: "one\n", "app.py": "good\n", **REPOSITORY})
    monkeypatch.chdir(root)
    return root


def test_the_plan_names_a_log_that_it_shortens(root):
    ok("snapshot")
    write_tree(root, {LOG: "one\ntwo\n", "app.py": "longer than before\n"})
    plan = ok("restore", "--dry-run").out
    assert f"This shortens the log {LOG} from 8 B to 4 B." in plan
    assert plan.count("shortens") == 1


def test_only_a_bare_restore_mentions_newer_checkpoints(root):
    ok("snapshot")
    write_tree(root, {"app.py": "today\n"})
    ok("checkpoint")
    assert "`friendpack restore 2` takes that" in ok("restore", "--dry-run").err
    assert "checkpoint" not in ok("restore", "1", "--dry-run").err


def test_a_gutted_repository_is_damage_and_comes_back(root):
    ok("checkpoint")
    shutil.rmtree(root / ".git/refs")
    write_tree(root, {".git/objects/new": "new"})
    assert "no longer a repository" in fp("doctor").out
    assert "no longer a repository" in fp("status").out
    ok("restore", "1", "--yes")
    assert (root / ".git/refs/b").exists()
    ok("undo", "--yes")
    assert (root / ".git/objects/new").exists()


def test_a_gutted_repository_stays_if_the_moment_has_no_whole_one(root):
    (root / ".git/HEAD").unlink()
    ok("snapshot")
    write_tree(root, {".git/objects/new": "new"})
    ok("restore", "--yes")
    assert (root / ".git/objects/new").exists()


@pytest.mark.parametrize("command", ["snapshot", "checkpoint"])
def test_a_safety_snapshot_names_the_moment_by_its_number(root, command):
    ok(command)
    write_tree(root, {"app.py": "broken\n"})
    archive = ok("restore", "1", "--yes", "--json").json["archive"]
    assert "Before restoring 1" in ok("list").out.replace("@", "")
    assert "restore of 1 was" in interrupted_restore_warning(archive).replace("@", "")


def test_a_damaged_checkpoint_is_named_by_its_number(root):
    ok("checkpoint")
    frames = Path(ok("restore", "1", "--dry-run", "--json").json["archive"])
    (frames.parent / frames.read_text().split()[0]).write_bytes(b"rot")
    error = fp("restore", "1", "--yes").err
    assert "1 is damaged" in error
    assert frames.name not in error


@pytest.mark.parametrize(
    ("restored", "note"),
    [
        ("t12", "Before undoing t12"),
        ("app-20260521-101500-m6.tar.zst", "Before restoring m6"),
        ("app-20260521-101500.tar.zst", "Before restoring the snapshot of 2026-05-21 10:15"),
        ("mine.zip", "Before restoring mine.zip"),
    ],
)
def test_a_safety_snapshot_of_what_the_store_does_not_hold(tmp_path, restored, note):
    created = datetime.now(UTC)
    archive = str(tmp_path / "safety.tar")
    safety = Snapshot(archive=archive, size=0, created=created, before_restoring=restored)
    assert note_of(safety) == note


def test_an_interrupted_undo_names_its_turn():
    assert "the undo of t12 was interrupted" in interrupted_restore_warning("s/undo-t12.tar.zst")
    assert "the restore of" in interrupted_restore_warning("s/undo-20260521-101500.tar.zst")
