"""Copies off the machine: to a folder, and to a real SFTP server on loopback."""

import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from tests.support.programs import FRIENDPACK, fp, need, ok, run
from tests.support.steps import TOKEN, flip, listed, noise, snapshot, store, user_settings
from tests.support.trees import LOG, MEMORY, read_tree, write_tree


@pytest.fixture
def disk(tmp_path):
    return write_tree(tmp_path / "disk", {})


def archives(folder):
    return sorted(p for p in folder.glob("*/[!.]*") if p.suffix in (".zst", ".age"))


def copied(*arguments):
    return ok("sync", "--json", *arguments).json["copied"]


def lose_everything(tmp_path, monkeypatch, name="app"):
    monkeypatch.chdir(tmp_path)
    shutil.rmtree("app")
    shutil.rmtree("store")
    monkeypatch.chdir(write_tree(tmp_path / "machine" / name, {}))
    return Path.cwd()


def test_only_what_is_missing_is_copied_and_nothing_there_is_changed(project, disk):
    first = snapshot("one")
    assert "none off this machine" in ok("status").out
    assert (copied(disk, "--dry-run"), os.listdir(disk)) == ([first.name], [])
    assert copied(disk) == [first.name]
    before = {path: state for path, state in read_tree(disk).items() if "/" in path}
    second = snapshot("two")
    ok("prune", "--keep-last", "1", "--include-labelled", "--yes")
    assert [copied(), copied()] == [[second.name], []]
    assert before.items() <= read_tree(disk).items()
    assert "was taken just now" in ok("status").out
    os.truncate(cut := archives(disk)[1], 10)
    assert ok("sync", "--json").json["mended"] == [second.name]
    assert cut.read_bytes() == second.read_bytes()
    assert cut.with_name(cut.name + ".damaged").stat().st_size == 10


def test_damage_travels_in_neither_direction(project, disk, tmp_path, monkeypatch):
    flip(snapshot("bad"), 200)
    snapshot("rots", "--rehash")
    snapshot("sound")
    assert (fp("sync", disk).code, len(archives(disk))) == (3, 2)
    flip(next(path for path in archives(disk) if "rots" in path.name), 200)
    lose_everything(tmp_path, monkeypatch)
    assert fp("sync", disk, "--pull").code == 3
    assert [one["label"] for one in listed()] == ["sound"]


def test_the_level_decides(project, disk, home, tmp_path):
    recipient = ok("keygen", "--json").json["recipient"]
    write_tree(project, {"friendpack.toml": 'level = "confidential"'})
    snapshot()
    write_tree(project, {"friendpack.toml": 'level = "public"'})
    assert (fp("sync", disk, "--yes").code, os.listdir(disk)) == (1, [])
    assert copied(disk, "--encrypt-to", recipient)[0].endswith(".age")
    snapshot()
    assert copied()[0].endswith(".age")
    write_tree(project, {"friendpack.toml": 'level = "isolated"'})
    other = tmp_path / "other"
    assert fp("sync", other, "--encrypt-to", recipient).code == 1
    user_settings(home, f"approved_destinations = ['{other}']")
    assert len(copied(other)) == 2


def test_a_secret_asks_once_for_each_destination(project, disk, tmp_path):
    write_tree(project, {LOG: f"{TOKEN}\n"})
    snapshot()
    result = fp("sync", disk)
    assert (result.code, "--yes" in result.err, TOKEN in result.err) == (1, True, False)
    copied(disk, "--yes")
    snapshot()
    assert len(copied(disk)) == 1
    assert fp("sync", tmp_path / "other").code == 1


def test_pull_lists_the_projects_when_it_cannot_tell(project, disk, tmp_path, monkeypatch):
    twin = write_tree(tmp_path / "twin/app", {MEMORY: "the other one"})
    for root in (project, twin):
        ok("-C", root, "snapshot")
        ok("-C", root, "sync", disk)
    folders = sorted(path.name for path in disk.iterdir() if path.is_dir())
    work = write_tree(lose_everything(tmp_path, monkeypatch, "work"), {"unrelated": "mine"})
    for flags in ([], ["--project", "app"]):
        result = fp("sync", disk, "--pull", *flags)
        assert (result.code, all(name in result.err for name in folders)) == (1, True)
    assert ok("sync", disk, "--pull", "--project", folders[0], "--json").json["root"] == str(
        work / "app"
    )
    ok("-C", "app", "restore", "--yes")
    assert (Path("app", MEMORY).exists(), Path("unrelated").exists()) == (True, True)


def test_a_destination_that_is_no_copy_is_refused(project, tmp_path):
    snapshot()
    places = [project / "backup", tmp_path / "store", tmp_path / "unmounted/disk"]
    assert [fp("sync", place).code for place in places] == [2, 2, 2]


class Server:
    def __init__(self, folder):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.folder, self.password = folder, os.urandom(8).hex()

    def start(self):
        access = ["--addr", f"127.0.0.1:{self.port}", "--user", "test", "--pass", self.password]
        command = [need("rclone"), "serve", "sftp", self.folder, *access]
        self.process = subprocess.Popen(command, stderr=subprocess.DEVNULL)
        wait_until(self._listens)

    def _listens(self):
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        self.process.kill()
        self.process.wait()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def server(disk, monkeypatch):
    server = Server(disk)
    hidden = run("rclone", "obscure", server.password).decode().strip()
    remote = {"TYPE": "sftp", "HOST": "127.0.0.1", "PORT": server.port, "USER": "test"}
    for name, value in {**remote, "PASS": hidden}.items():
        monkeypatch.setenv(f"RCLONE_CONFIG_FAR_{name}", str(value))
    server.start()
    yield server
    server.kill()


def test_a_lost_machine_comes_back_from_sftp_though_the_server_died_midway(
    project, server, disk, tmp_path, monkeypatch
):
    key = ok("keygen", "-o", tmp_path / "key", "--json").json
    write_tree(project, {"big": noise(12 << 20)})
    saved = read_tree(project)
    snapshot("m6")
    command = ["sync", "far:backups", "--encrypt-to", key["recipient"]]
    slow = {**os.environ, "RCLONE_BWLIMIT": "2M"}
    with subprocess.Popen([FRIENDPACK, *command], env=slow, stderr=subprocess.PIPE) as process:
        wait_until(lambda: any(p.stat().st_size > 1 << 20 for p in disk.rglob(".*.partial")))
        server.kill()
        assert (process.wait(), b"rclone failed" in process.stderr.read()) == (2, True)
    assert archives(disk / "backups") == []
    ok("verify", "--all")
    server.start()
    assert len(copied(*command[1:])) == 1
    assert not list(disk.rglob(".*.partial"))

    new = lose_everything(tmp_path, monkeypatch)
    ok("sync", "far:backups", "--pull")
    assert [(one["number"], one["label"]) for one in listed()] == [(1, "m6")]
    ok("restore", "--yes", "--identity", key["identity"])
    assert read_tree(new) == saved


def test_another_machines_restore_is_not_for_this_one_to_undo(project, disk, tmp_path, monkeypatch):
    snapshot()
    write_tree(project, {"new": ""})
    ok("restore", "--yes")
    copied(disk)
    lose_everything(tmp_path, monkeypatch)
    assert len(copied(disk, "--pull")) == 2
    assert fp("undo", "--yes").code == 1


def test_an_encrypted_destination_stays_so_on_a_new_machine(project, disk, tmp_path, monkeypatch):
    snapshot()
    copied(disk, "--encrypt-to", ok("keygen", "--json").json["recipient"])
    lose_everything(tmp_path, monkeypatch)
    copied(disk, "--pull")
    snapshot("new")
    assert copied()[0].endswith(".age")
    (store() / "project.json").unlink()
    snapshot("newer")
    assert "unencrypted?" in fp("sync", disk).err
