"""Checkpoints: what they share, how they thin out, and what damage and faults do to them."""

import os
import re
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from pathlib import Path
from unittest import mock

import pytest

from friendpack.archive.manifest import Occasion
from friendpack.keep.checkpoint.take import take_checkpoint
from friendpack.keep.checkpoint.thin import thin
from friendpack.project.find import find_project
from tests.support.faults import each_fault
from tests.support.platforms import not_on_windows
from tests.support.programs import FRIENDPACK, fp, ok, run
from tests.support.steps import TOKEN, flip, listed, noise, shown, user_settings
from tests.support.trees import LOG, MEMORY, read_tree, write_tree

MANUAL = Path(__file__).parents[2] / "docs/format.md"


def checkpoint(files=None):
    write_tree(".", files or {})
    return ok("checkpoint", "--json").json


def numbers():
    return [found["number"] for found in ok("list", "--json").json["checkpoints"]]


def test_only_what_is_new_is_stored_and_nothing_if_nothing_changed(project):
    first = checkpoint({f"data/{n}": noise(100_000, n) for n in range(30)})
    assert first["added"] > 3_000_000
    assert (checkpoint()["saved"], numbers()) == (False, [1])
    assert checkpoint({"README.md": "edited"})["added"] < 400_000
    assert listed() == []


def test_each_step_back_passes_over_moments_that_differ_only_in_logs(project):
    checkpoint({"a": "one"})
    checkpoint({"a": "two", ".env": "KEY=1"})
    checkpoint({LOG: "longer, and longer still\n" * 9})
    assert ok("show", "@-1", "a").out == "one"
    shutil.rmtree(".friend")
    os.unlink(".env")
    ok("restore", "@-1", "--yes")
    assert (Path("a").read_text("utf-8"), Path(".env").exists(), Path(MEMORY).exists()) == (
        "two",
        True,
        True,
    )
    ok("undo", "--yes")
    assert not Path(".env").exists()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("show @1", "6 files"),
        ("diff @1", "modified  README.md"),
        ("search tar", f"in today's files, {shown(2)}, {shown(1)}"),
        ("verify @1", "6 files, as in its manifest"),
        ("doctor", "[no-copy]"),
        ("status", f"Checkpoint: {shown(2)}, just now"),
        ("pack --from @1 -n", "Would pack 2 files"),
        ("list README.md", "modified  1 modified (README.md)"),
    ],
)
def test_a_checkpoint_goes_wherever_a_snapshot_does(project, command, expected):
    checkpoint()
    checkpoint({"README.md": "edited"})
    assert expected in ok(*command.split()).out


def test_one_is_kept_for_good_and_all_are_synced(project, tmp_path):
    checkpoint({"a": "one"})
    checkpoint({"a": "two"})
    ok("snapshot", "kept", "--from", "@1")
    checkpoint({"a": "three"})
    assert "1 snapshot and 3 checkpoints" in ok("sync", tmp_path / "copies").out
    shutil.rmtree(find_project().store.pool.folder)
    assert ok("show", "kept", "a").out == "one"
    ok("sync", "--pull")
    assert ok("show", "@4", "a").out == "three"


@not_on_windows("has no xargs")
def test_the_manuals_line_opens_one_with_friendpack_gone(project, tmp_path):
    frames = Path(checkpoint({"big": noise(900_000)})["frames"])
    (line,) = re.findall(r"^.*xargs cat.*$", MANUAL.read_text("utf-8"), re.MULTILINE)
    out = write_tree(tmp_path / "out", {})
    run(
        "sh",
        "-c",
        re.sub(r"\S+\.txt", frames.name, line).replace("~/out", str(out)),
        cwd=frames.parent,
    )
    (out / "app/.friendpack-manifest.json").unlink()
    assert read_tree(out / "app", metadata=False) == read_tree(project, metadata=False)


def test_a_damaged_frame_is_named_and_written_again(project):
    checkpoint({"big": noise(200_000)})
    checkpoint({"README.md": "edited"})
    flip(max(find_project().store.pool.frames.iterdir(), key=lambda path: path.stat().st_size), 100)
    result = fp("verify", "--all")
    assert (
        result.code,
        f"{shown(1)} (" in result.out + result.err,
        f"{shown(2)} (" in result.out + result.err,
    ) == (
        1,
        True,
        True,
    )
    checkpoint()
    ok("verify", "--all")


def test_with_recipients_nothing_in_the_store_is_plain(project, home, tmp_path):
    key = ok("keygen", "-o", tmp_path / "key", "--json").json["recipient"]
    user_settings(home, f'recipients = ["{key}"]')
    write_tree(project, {"zebra-plans.txt": "giraffe", "big": noise(600_000)})
    for prompt in ("okapi first", "okapi again"):
        write_tree(project, {"README.md": prompt})
        done = take_checkpoint(find_project(), bool, Occasion(cause="prompt", prompt=prompt))
    assert done.checkpoint.size < 100_000
    stored = b"".join(
        path.read_bytes() for path in find_project().store.folder.rglob("*") if path.is_file()
    )
    assert not re.search(rb"zebra|giraffe|okapi|ai-interaction", stored)
    assert ok("show", "@2", "zebra-plans.txt", "-i", tmp_path / "key").out == "giraffe"


def test_a_prompt_is_listed_with_its_secrets_masked(project):
    take_checkpoint(
        find_project(), bool, Occasion(cause="prompt", agent="codex", prompt=f"use {TOKEN}")
    )
    (found,) = ok("list", "--json").json["checkpoints"]
    assert (found["agent"], found["prompt"]) == ("codex", "use ghp_********")


def test_thinning_keeps_each_period_and_the_moment_before_a_loss(project, clock):
    start = datetime.now() - timedelta(days=30)
    write_tree(project, {f"src/{n}.py": str(n) for n in range(60)})
    with mock.patch("friendpack.keep.checkpoint.take.thin_if_due"):
        for number in range(1, 13):
            clock(
                (start + timedelta(days=number // 6, minutes=number))
                .replace(hour=9, minute=number)
                .isoformat()
            )
            if number == 3:
                shutil.rmtree("src")
            checkpoint({"README.md": str(number)})
    with find_project().store.locked():
        thin(find_project(), datetime.now(UTC))
    assert numbers() == [12, 11, 10, 5, 2]
    ok("verify", "--all")


def test_the_budget_thins_even_recent_ones(project, home):
    user_settings(home, "checkpoint_budget_mb = 2")
    for number in range(10):
        checkpoint({"big": noise(400_000, number)})
    assert numbers()[:3] == [10, 9, 8]
    assert find_project().store.pool.size() < 2_100_000
    ok("verify", "--all")


@not_on_windows("has no fork, in which this runs each command")
@pytest.mark.parametrize("kill", [False, True])
@pytest.mark.parametrize("thins", [False, True])
def test_every_listed_checkpoint_stays_whole_whatever_fails(project, home, tmp_path, kill, thins):
    for number in range(5 if thins else 1):
        checkpoint({"big": noise(300_000, number)})
    user_settings(home, "checkpoint_budget_mb = 1" * thins)
    write_tree(project, {"big": noise(300_000, 9)})
    before, counts = read_tree(project), set()
    for code in each_fault(tmp_path, kill, "checkpoint"):
        assert read_tree(project) == before
        assert code or ok("show", f"@{numbers()[0]}", "big").raw == noise(300_000, 9)
        counts.add(len(numbers()))
        checkpoint()
        ok("verify", "--all")
    assert counts >= ({5, 6} if thins else {1})
    assert not (thins and kill) or min(counts) < 5


def test_watch_saves_after_a_change(project):
    with subprocess.Popen([FRIENDPACK, "checkpoint", "--watch"], stdout=subprocess.PIPE) as watcher:
        try:
            assert watcher.stdout.readline().startswith(f"Saved {shown(1)}".encode())
            write_tree(project, {"new.txt": "x"})
            assert watcher.stdout.readline().startswith(f"Saved {shown(2)}".encode())
        finally:
            watcher.terminate()
    assert ok("show", "@2", "new.txt").out == "x"


def test_keep_last_keeps_a_copy_that_was_just_made_of_an_old_checkpoint(project):
    ok("checkpoint")
    write_tree(project, {"new.txt": "new"})
    ok("snapshot")
    ok("snapshot", "--from", "@1")
    ok("prune", "--keep-last", "1", "--yes")
    assert {snapshot["number"] for snapshot in ok("list", "--json").json["snapshots"]} == {2, 3}
