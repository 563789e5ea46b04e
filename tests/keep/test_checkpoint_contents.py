"""What a checkpoint leaves out, and that what it holds fits together."""

import mmap
import os
import random
import subprocess
import time

import pytest

from friendpack.agents.layout import slug_of
from friendpack.archive.write.live_files import SLICE
from friendpack.keep.checkpoint import reading, rotation
from friendpack.keep.checkpoint.save import CheckpointRequest, save_checkpoint
from friendpack.project.find import find_project
from friendpack.store.pool import REUSABLE
from tests.support.leaks import commit, repository
from tests.support.programs import fp, need, ok
from tests.support.steps import user_settings
from tests.support.trees import LOG, read_tree, write_tree


def held(ref):
    return {entry["path"] for entry in ok("show", ref, "--files", "--json").json["entries"]}


def while_reading(monkeypatch, change, times=1):
    """Change the project after its files were listed, and before they are read."""
    read_once, left = reading.Reader._read_once, [times]

    def disturbed(self, *arguments):
        if left[0]:
            left[0] -= 1
            change()
        return read_once(self, *arguments)

    monkeypatch.setattr(reading.Reader, "_read_once", disturbed)


def test_caches_and_locks_are_left_out_of_checkpoints_only(project):
    transient = {"web/.next/a", ".README.md.swp", ".#README.md", "~$報告.docx", ".git/index.lock"}
    kept = {"web/package.json", "notes/.next/a", ".git/HEAD", "Cargo.lock"}
    write_tree(project, dict.fromkeys(transient | kept, "x") | {".#old.c.1.2": "x" * 9000})
    ok("checkpoint")
    ok("snapshot")
    assert held("@1") & (transient | kept) == kept
    assert ".#old.c.1.2" in held("@1")
    assert transient <= held("@2")


def test_a_cache_or_a_lock_that_came_later_is_no_step_back_and_stays(project):
    write_tree(project, {"package.json": "{}"})
    ok("checkpoint")
    write_tree(project, {"README.md": "spoilt"})
    ok("checkpoint")
    write_tree(project, {".next/a": "a", ".README.md.swp": "x"})
    ok("restore", "@-1", "--yes")
    files = read_tree(project)
    assert (project / "README.md").read_text() == "# App\n"
    assert {".next/a", ".README.md.swp"} <= files.keys()


def test_a_repository_past_the_limit_is_left_out_whole(project, home):
    user_settings(home, "checkpoint_limit_mb = 1")
    write_tree(project, {"lib/.git/HEAD": "x", "lib/.git/objects/a": bytes(2_000_000), "lib/a": ""})
    result = fp("checkpoint", "--json")
    assert (result.code, [skip["path"] for skip in result.json["skipped"]]) == (3, ["lib/.git"])
    assert {path for path in held("@1") if path.startswith("lib/")} == {"lib/a"}


@pytest.mark.parametrize(("times", "code"), [(1, 0), (3, 3)])
def test_a_commit_meanwhile_is_read_again_or_named(tmp_path, monkeypatch, times, code):
    git = need("git")
    repository(tmp_path / "app")
    commit({"a": "one"})
    while_reading(monkeypatch, lambda: commit({"a": os.urandom(8).hex()}), times)
    result = fp("checkpoint")
    assert (result.code, "appeared while" in result.err) == (code, bool(code))
    if not code:
        ok("restore", "@1", "--to", tmp_path / "out")
        subprocess.run([git, "-C", tmp_path / "out", "fsck", "--full"], check=True)


def test_a_file_that_is_moved_meanwhile_is_not_lost(project, monkeypatch):
    while_reading(monkeypatch, lambda: os.rename("src/main.py", "moved.py"))
    ok("checkpoint")
    assert ok("show", "@1", "moved.py").out == "a = 1\n"


def test_a_rotten_frame_is_made_again_within_a_day(project, monkeypatch):
    photo = random.Random(1).randbytes(100_000)
    write_tree(project, {"photo.jpg": photo})
    ok("checkpoint")
    pool, start = find_project().store.pool, time.time()
    frame = max(pool.frames.iterdir(), key=lambda path: path.stat().st_size)
    with frame.open("r+b") as file:
        file.seek(5000)
        file.write(b"rot")
    for hour in range(3, 24, 3):
        # Rot moves no time, so the frame must not look touched.
        os.utime(pool.folder / REUSABLE, (start + 10**6, start + 10**6))
        monkeypatch.setattr(rotation, "time", Clock(start + hour * 3600))
        ok("checkpoint")
    ok("verify", "--all")
    assert ok("show", "@1", "photo.jpg").raw == photo


class Clock:
    def __init__(self, now):
        self.time = lambda: now


def test_a_long_conversation_waits_for_the_end_of_the_turn(project, home, monkeypatch):
    monkeypatch.setattr(reading, "_LONG_CONVERSATION", 300_000)
    name = "11111111-1111-4111-8111-111111111111.jsonl"
    line = f'{{"type":"user","cwd":"{project.as_posix()}"}}\n'
    log = f".claude/projects/{slug_of(str(project))}/{name}"
    write_tree(home, {log: line * 20_000})
    ok("checkpoint")
    write_tree(home, {log: line * 20_001})
    write_tree(project, {"README.md": "new"})
    with find_project().store.locked():
        save_checkpoint(find_project(), bool, CheckpointRequest(is_between_tools=True))
    ok("checkpoint")
    path = f".friendpack-agents/claude/conversations/{name}"
    assert [ok("show", ref, path).out.count("\n") for ref in ("@2", "@3")] == [20_000, 20_001]
    ok("verify", "--all")


@pytest.mark.parametrize("old_part", [b"a", b"b"])
def test_a_long_log_is_hashed_ahead_and_saved_right_whatever_became_of_it(project, old_part):
    size = 3 * SLICE + 5
    write_tree(project, {LOG: b"a" * size})
    ok("checkpoint")
    write_tree(project, {LOG: old_part + b"a" * (size - 1) + b"more"})
    fp("checkpoint")
    assert ok("show", "@2", LOG).raw == (project / LOG).read_bytes()
    ok("verify", "--all")


def test_a_write_that_moved_no_time_is_saved(project):
    with open(project / "README.md", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        for first in (b"1", b"2"):
            mapped[:1] = first
            ok("checkpoint")
    assert [ok("show", ref, "README.md").raw[:1] for ref in ("@1", "@2")] == [b"1", b"2"]
