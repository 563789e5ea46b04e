"""A destination is known by its mark, so a bare mount point is never a fresh copy."""

import json
import os

import pytest

from friendpack.keep.sync.mark import MARK_NAME
from tests.support.programs import fp, need, ok
from tests.support.steps import snapshot, store
from tests.support.trees import write_tree


@pytest.fixture
def disk(tmp_path):
    return write_tree(tmp_path / "disk", {})


@pytest.fixture(params=["folder", "rclone"])
def destination(request, project, disk, monkeypatch):
    """The disk as it is typed, after one sync to it."""
    typed = disk
    if request.param == "rclone":
        need("rclone")
        monkeypatch.setenv("RCLONE_CONFIG_FAR_TYPE", "alias")
        monkeypatch.setenv("RCLONE_CONFIG_FAR_REMOTE", str(disk.parent))
        typed = "far:disk"
    snapshot()
    ok("sync", typed)
    return typed


def unplug(disk, name="unplugged"):
    away = disk.rename(disk.with_name(name))
    disk.mkdir()
    return away


def plug_in(away, disk):
    disk.rmdir()
    away.rename(disk)


def is_not_there(*arguments):
    result = fp(*arguments)
    return result.code == 2 and "the disk is not there" in result.err


def test_a_bare_mount_point_is_refused_until_it_is_named_a_new_disk(destination, disk, tmp_path):
    first = unplug(disk)
    other = write_tree(tmp_path / "other", {"a": "1"})
    ok("-C", other, "snapshot")
    assert is_not_there("sync")
    assert is_not_there("-C", other, "sync", destination)
    ok("sync", "--new-disk", "--dry-run")
    assert os.listdir(disk) == []
    assert "the disk is not there" in ok("status").out
    assert len(ok("sync", "--new-disk", "--json").json["copied"]) == 1
    ok("-C", other, "sync", destination)
    unplug(disk, "second")
    plug_in(first, disk)
    assert ok("sync", "--json").json["copied"] == []


def test_a_destination_of_an_earlier_release_is_known_by_its_folders(destination, disk):
    (disk / MARK_NAME).unlink()
    path = store() / "project.json"
    record = json.loads(path.read_bytes())
    del record["copies"][0]["mark"]
    path.write_text(json.dumps(record))
    away = unplug(disk)
    assert is_not_there("sync")
    plug_in(away, disk)
    assert ok("sync", "--json").json["copied"] == []
    assert (disk / MARK_NAME).exists()


def test_another_marked_disk_is_not_taken_for_it(destination, disk):
    unplug(disk)
    write_tree(disk, {MARK_NAME: "another", "theirs-0123456789ab/file": ""})
    assert is_not_there("sync")
