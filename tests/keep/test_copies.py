"""Prune and sync never count a copy that is not whole, or that covers less."""

import os
import shutil

import pytest

from friendpack.crypto.keys import new_identity
from tests.support.programs import ok
from tests.support.setups import commit, git
from tests.support.steps import flip, snapshot
from tests.support.trees import CONTEXT, write_tree


def kept(*flags):
    plan = ok("prune", "--keep-last", "1", "--yes", "--json", *flags).json
    return sorted(one["number"] for one in plan["kept"] if one["number"])


@pytest.mark.parametrize("flaw", ["excludes", "context", "cut", "flipped", "encrypted, no card"])
def test_a_lesser_snapshot_does_not_stand_in_for_a_full_one(project, flaw):
    snapshot()
    snapshot()
    flags = {"excludes": ["--exclude", "src"], "context": ["--context-only"]}
    flags["encrypted, no card"] = ["--encrypt-to", new_identity()[1]]
    newest = snapshot(*flags.get(flaw, []))
    if flaw == "cut":
        os.truncate(newest, 300)
    elif flaw == "flipped":
        flip(newest, 200)
    elif "no card" in flaw:
        (newest.parent / "cards" / f"{newest.name}.json").unlink()
    assert kept()[0] == 2


def test_a_clock_that_ran_ahead_decides_nothing(project, clock):
    for day in ("2036-01-01", "2026-01-01"):
        clock(day)
        snapshot()
    assert (ok("show", "--json").json["number"], kept()) == (2, [2])


def test_if_changed_passes_over_git_status_but_not_over_damage(project):
    git(project, "init", "-q")
    commit(project)
    first = snapshot()
    os.utime("README.md")
    git(project, "status")
    assert not ok("snapshot", "--if-changed", "--json").json["saved"]
    flip(first, 200)
    assert ok("snapshot", "--if-changed", "--json").json["saved"]


def test_a_damaged_snapshot_is_mended_from_its_copy(project, tmp_path):
    whole = (archive := snapshot()).read_bytes()
    ok("sync", tmp_path / "disk")
    flip(archive, 200)
    assert ok("sync", "--json").json["mended"] == [archive.name]
    assert archive.read_bytes() == whole


def test_encryption_is_remembered_by_destination_across_projects(project, tmp_path):
    snapshot()
    ok("sync", tmp_path / "disk", "--encrypt-to", new_identity()[1])
    os.chdir(write_tree(tmp_path / "other", CONTEXT))
    snapshot()
    assert ok("sync", tmp_path / "disk", "--json").json["copied"][0].endswith(".age")


def test_two_machines_that_choose_one_name_both_get_their_copy(
    project, tmp_path, monkeypatch, clock
):
    clock("2026-05-01")
    snapshot("start")
    ok("sync", disk := tmp_path / "disk")
    shutil.copytree(tmp_path / "store", tmp_path / "laptop")
    for machine in ("store", "laptop"):
        monkeypatch.setenv("FRIENDPACK_STORE", str(tmp_path / machine))
        write_tree(project, {"who": machine})
        snapshot()
        ok("sync", disk)
    assert len(list(disk.glob("*/*.zst"))) == 3
