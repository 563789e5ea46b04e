"""Checkpoints, remnants and turns go to a destination in bundles, and come back."""

import os
import re
import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

from friendpack.crypto.keys import new_identity
from friendpack.keep.checkpoint.thin import thin
from friendpack.keep.sync import remotes
from friendpack.keep.sync.auto.run import sync_after_turn
from friendpack.keep.sync.bundles import outgoing, publish, repack
from friendpack.project.find import find_project
from friendpack.scan import tasks
from tests.support.conversations import claude_talk
from tests.support.machines import Machine
from tests.support.platforms import not_on_windows
from tests.support.programs import need, run
from tests.support.stand_in import StandIn
from tests.support.steps import TOKEN, flip, noise, user_settings
from tests.support.trees import CONTEXT, LOG, MEMORY, read_tree, write_tree

MANUAL = Path(__file__).parents[2] / "docs/copies.md"
ENCRYPTIONS = ["plain", "on the way", "in the store"]


@pytest.fixture
def disk(tmp_path):
    return write_tree(tmp_path / "disk", {})


@pytest.fixture
def old(tmp_path):
    machine = Machine(tmp_path / "old")
    write_tree(machine.root, CONTEXT)
    return machine


@pytest.fixture
def new(tmp_path):
    return Machine(tmp_path / "new")


@pytest.fixture
def key(tmp_path):
    secret, public = new_identity()
    return write_tree(tmp_path, {"key": secret + "\n"}) / "key", public


def encrypt(machine, how, key):
    """Gives the flags for a sync."""
    if how == "in the store":
        user_settings(machine.home, f'recipients = ["{key[1]}"]')
    return ["--encrypt-to", key[1]] if how == "on the way" else []


def bundles(disk):
    return sorted(disk.glob("*/*.bundle"))


def push(machine, disk, *flags):
    return machine.ok("sync", disk, "--yes", "--json", *flags).json


def pull(machine, disk):
    return machine.ok("sync", disk, "--pull", "--json").json


def thin_all(machine):
    with machine.at_work():
        thin(find_project(), datetime(2100, 1, 1, tzinfo=UTC))


@pytest.mark.parametrize("how", ENCRYPTIONS)
def test_every_checkpoint_goes_and_each_frame_only_once(old, new, disk, key, how):
    flags = encrypt(old, how, key)
    old.checkpoint({"big": noise(2_000_000), "a": "walrus-1"})
    old.checkpoint({"a": "walrus-2"})
    planned = push(old, disk, "--dry-run", *flags)
    assert (len(planned["copied"]), bundles(disk)) == (2, [])
    first = push(old, disk, *flags)
    old.checkpoint({"a": "walrus-3"})
    shutil.rmtree(old.store.cards.folder)  # What it knows of the destination is a cache.
    second = push(old, disk)
    assert [first["sent"], second["sent"]] == [path.stat().st_size for path in bundles(disk)]
    assert second["sent"] < 50_000 < 2_000_000 < planned["sent"] < first["sent"] < 2_100_000
    assert (push(old, disk)["copied"], len(bundles(disk))) == ([], 2)
    assert (b'"a"' in bundles(disk)[1].read_bytes()) == (how == "plain")

    assert len(pull(new, disk)["copied"]) == 3
    for number in (1, 2, 3):
        assert new.ok("show", number, "a", "-i", key[0]).out == f"walrus-{number}"
    new.ok("verify", "--all", "-i", key[0])
    assert (pull(new, disk)["copied"], push(new, disk)["copied"]) == ([], [])
    assert pull(old, disk)["copied"] == []


def test_it_needs_neither_the_folder_nor_the_key(old, new, disk, key):
    encrypt(old, "in the store", key)
    old.checkpoint({"a": "then"})
    shutil.rmtree(old.root)
    root, old.root = old.root, old.home
    old.ok("-C", root, "sync", disk)
    pull(new, disk)
    new.ok("restore", "--yes", "-i", key[0])
    assert (new.root / "a").read_text() == "then"


@not_on_windows("has no xargs")
@pytest.mark.parametrize("how", ENCRYPTIONS)
def test_the_manuals_lines_open_one_with_friendpack_gone(old, disk, key, how, tmp_path):
    flags = encrypt(old, how, key)
    for number in range(2):
        old.checkpoint({"big": noise(900_000), "a": str(number)})
        push(old, disk, *flags)
    section = MANUAL.read_text("utf-8").partition("Without friendpack")[2]
    unpack, plain, encrypted = re.findall(r"```sh\n(.*?)```", section, re.DOTALL)[:3]
    script = unpack + (plain if how == "plain" else encrypted)
    script = re.sub(r"/mnt/backup/[\w-]+", str(bundles(disk)[0].parent), script)
    script = re.sub(r"12-\S+\.txt", "2-*.txt", script).replace("KEY", str(key[0]))
    need("age")
    run("sh", "-ec", script, cwd=tmp_path)
    out = Path.home() / "out/app"
    (out / ".friendpack-manifest.json").unlink()
    assert read_tree(out, metadata=False) == read_tree(old.root, metadata=False)


@pytest.mark.parametrize("how", ENCRYPTIONS)
@pytest.mark.parametrize("harm", ["flipped", "cut", "deleted"])
def test_a_damaged_bundle_is_mended_from_here(old, new, disk, key, how, harm, tmp_path):
    flags = encrypt(old, how, key)
    for number in range(2):
        old.checkpoint({"big": noise(1_500_000), "a": str(number)})
        push(old, disk, *flags)
    first = bundles(disk)[0]
    if harm == "flipped":
        flip(first, 700_000)
    elif harm == "cut":
        os.truncate(first, 700_000)
    else:
        first.unlink()
    assert Machine(tmp_path / "early").fp("sync", disk, "--pull").code == 3
    assert push(old, disk)["mended"] == ([] if harm == "deleted" else [first.name])
    assert (push(old, disk)["sent"], first.exists()) == (0, harm != "deleted")
    assert len(pull(new, disk)["copied"]) == 2
    new.ok("verify", "--all", "-i", key[0])


def test_the_sound_part_of_a_damaged_bundle_still_comes_back(old, new, disk):
    old.checkpoint({"a": "early"})
    old.checkpoint({"big": noise(1_500_000)})
    push(old, disk)
    flip(bundles(disk)[0], 700_000)
    result = new.fp("sync", disk, "--pull", "--json")
    assert (result.code, len(result.json["skipped"]), new.numbers()) == (3, 1, [1])


@pytest.mark.parametrize("how", ENCRYPTIONS)
@pytest.mark.parametrize("flags", [[], ["--pull"]])
def test_a_damaged_frame_here_is_mended_from_there(old, disk, key, how, flags):
    encryption = encrypt(old, how, key)
    old.checkpoint({"big": noise(1_500_000)})
    push(old, disk, *encryption)
    frames = sorted(old.store.pool.frames.iterdir())
    flip(frames[0], 10)
    for frame in frames[1:]:
        frame.unlink()
    if how == "on the way":
        assert old.fp("sync", disk).code == 3
        user_settings(old.home, f"identity = '{key[0]}'")
    assert len(old.ok("sync", disk, "--json", *flags).json["mended"]) == 1
    old.ok("verify", "--all", "-i", key[0])


def test_a_cut_list_is_mended_and_damage_with_no_copy_stays_here(old, disk):
    old.checkpoint({"a": "1"})
    push(old, disk)
    os.truncate(old.store.checkpoints()[0].path, 40)
    assert len(push(old, disk)["mended"]) == 1
    before = set(old.store.pool.frames.iterdir())
    old.checkpoint({"a": "2"})
    min(set(old.store.pool.frames.iterdir()) - before).unlink()
    result = old.fp("sync", disk, "--json")
    assert (result.code, result.json["copied"], len(bundles(disk))) == (3, [], 1)


def test_a_long_run_goes_on_in_further_bundles(old, new, disk, key, monkeypatch):
    monkeypatch.setattr(publish, "MOST_BYTES", 1_000_000)
    old.checkpoint({"big": noise(3_500_000)})
    push(old, disk, "--encrypt-to", key[1])
    assert len(bundles(disk)) > 2
    bundles(disk)[-1].unlink()  # As if the run had been interrupted.
    assert push(old, disk)["sent"] < 1_000_000
    pull(new, disk)
    assert new.ok("show", "1", "big", "-i", key[0]).raw == noise(3_500_000)


def test_the_audit_reads_only_the_new_end_of_a_log_and_misses_nothing(old, disk, monkeypatch):
    lines = "".join(f"user: line {number} of the log\n" for number in range(400_000))
    old.checkpoint({LOG: lines})
    push(old, disk)
    read, real = [], tasks.split

    def split(task, audited):
        pieces = real(task, audited)
        read.extend(piece.size for piece in pieces)
        return pieces

    monkeypatch.setattr("friendpack.scan.audit.split", split)
    old.checkpoint({LOG: f"{lines}user: {TOKEN}\n"})
    old.checkpoint({LOG: lines})
    result = old.fp("sync", disk)
    assert (result.code, "GitHub" in result.err, "checkpoint @2" in result.err) == (1, True, True)
    assert 0 < sum(read) < len(lines) / 5


def test_a_secret_in_a_new_git_object_is_found(old, disk):
    def git(*arguments):
        run("git", "-c", "user.name=D", "-c", "user.email=d@example.com", *arguments, cwd=old.root)

    git("init", "-q")
    old.checkpoint({})
    push(old, disk)
    write_tree(old.root, {"secret.txt": f"{TOKEN}\n"})
    git("add", "secret.txt")
    git("commit", "-qm", "add")
    git("repack", "-adq")
    old.checkpoint({"secret.txt": None})
    result = old.fp("sync", disk)
    assert (result.code, "GitHub" in result.err) == (1, True)


def test_the_level_decides_for_checkpoints_too(old, disk, key):
    old.checkpoint({"friendpack.toml": 'level = "confidential"'})
    old.checkpoint({"friendpack.toml": 'level = "public"'})
    assert (old.fp("sync", disk, "--yes").code, bundles(disk)) == (1, [])
    push(old, disk, "--encrypt-to", key[1])
    assert bundles(disk)[0].name.endswith(".age.bundle")


def test_a_passphrase_covers_the_newest_and_names_the_rest(old, new, disk, tmp_path):
    flags = ["--passphrase-file", write_tree(tmp_path, {"pass": "a long phrase"}) / "pass"]
    old.checkpoint({"a": "1"})
    old.checkpoint({"a": "2"})
    result = old.fp("sync", disk, "--json", *flags)
    assert (result.code, [skip["path"] for skip in result.json["skipped"]]) == (3, ["@1"])
    assert bundles(disk) == []
    pull(new, disk)
    assert new.ok("show", "2", "a", *flags).out == "2"
    push(old, disk)
    third = Machine(tmp_path / "third")
    pull(third, disk)
    assert third.numbers() == [1, 2]


@pytest.mark.parametrize("how", ENCRYPTIONS)
def test_delete_takes_what_was_thinned_and_keeps_its_remnant(old, new, disk, key, how):
    flags = encrypt(old, how, key)
    with old.at_work():
        talk = claude_talk(old.root, "about the heron")
    old.checkpoint({"big": noise(1_500_000)})
    talk.unlink()
    for number in range(5):
        old.checkpoint({"big": noise(1_500_000, seed=number + 1)})
        push(old, disk, *flags)
    thin_all(old)
    assert (push(old, disk)["deleted"], pull(old, disk)["copied"]) == ([], [])
    before = read_tree(disk)
    assert len(push(old, disk, "--delete", "--dry-run")["deleted"]) == 3
    assert read_tree(disk) == before
    assert (old.fp("sync", disk, "--delete").code, len(bundles(disk)) >= 5) == (1, True)
    assert "copy" not in str(old.ok("status", "--json").json.get("problems"))
    assert len(push(old, disk, "--delete")["deleted"]) == 3
    assert sum(path.stat().st_size for path in bundles(disk)) < 4.5 * 1_500_000
    assert (push(old, disk, "--delete")["deleted"], push(old, disk)["sent"]) == ([], 0)
    pull(new, disk)
    assert new.numbers() == old.numbers()
    assert "heron" in new.ok("transcript", talk.stem, "-i", key[0]).out


def test_delete_leaves_what_was_lost_and_what_another_machine_needs(old, new, disk):
    old.checkpoint({"big": noise(1_500_000)})
    old.ok("snapshot", "pruned")
    old.ok("snapshot", "lost")
    push(old, disk)
    pull(new, disk)
    new.ok("restore", "1", "--yes")
    theirs = new.checkpoint({"a": "theirs"})
    push(new, disk)
    lost = old.checkpoint({"big": None})
    old.checkpoint({"a": "ours"})
    push(old, disk)
    pulled = pull(old, disk)["copied"]
    old.ok("prune", "1", "pruned", *pulled, "--yes")
    for moment in old.store.moments():
        if moment.label == "lost" or moment.number == lost:
            moment.path.unlink()
    assert len(push(old, disk, "--delete")["deleted"]) == 2

    third = Machine(disk.parent / "third")
    assert len(pull(third, disk)["copied"]) == 5  # With the safety snapshot of the restore.
    third.ok("verify", "--all")
    (moment,) = (m for m in third.store.checkpoints() if m.machine == machine_of(new))
    assert (moment.own_number or moment.number) == theirs
    assert third.ok("show", moment.number, "big").raw == noise(1_500_000)


def machine_of(machine):
    with machine.at_work():
        return machine.store.machine()


@pytest.mark.parametrize("first", ["the sender", "the deleter"])
def test_a_send_and_a_delete_at_once_lose_nothing(old, new, disk, monkeypatch, first):
    old.checkpoint({"big": noise(1_500_000)})
    push(old, disk)
    pull(new, disk)
    new.ok("restore", "--yes")
    new.checkpoint({"a": "theirs"})
    new.ok("prune", "1", "--yes")
    old.checkpoint({"big": None})
    push(old, disk)
    old.ok("prune", "1", "--yes")
    send, delete = (lambda: push(new, disk)), (lambda: push(old, disk, "--delete"))
    module, outer, inner = (
        (outgoing, send, delete) if first == "the sender" else (repack, delete, send)
    )

    def publish_after_the_other(*arguments, **options):
        monkeypatch.setattr(module, "publish", publish.publish)
        inner()
        publish.publish(*arguments, **options)

    monkeypatch.setattr(module, "publish", publish_after_the_other)
    outer()
    third = Machine(disk.parent / "third")
    pull(third, disk)
    assert len(third.store.checkpoints()) == 2
    third.ok("verify", "--all")


def test_the_runs_of_rclone_do_not_grow_with_the_frames_or_bundles(old, disk, monkeypatch):
    need("rclone")
    remote, runs, real = f":local:{disk}", [], remotes.start
    monkeypatch.setattr(remotes, "start", lambda *a, **k: runs.append(a) or real(*a, **k))

    def count(machine, *flags):
        runs.clear()
        machine.ok("sync", remote, "--yes", *flags)
        return len(runs)

    sends, pulls = [], []
    for number, size in enumerate((1, 1, 6_000_000)):
        old.checkpoint({"big": noise(size, seed=number)})
        sends.append(count(old))
        pulls.append(count(Machine(disk.parent / f"new{number}"), "--pull"))
    assert (sends[1] == sends[2] <= 8, len(set(pulls))) == (True, 1)
    old.ok("prune", "1", "2", "--yes")
    count(old, "--delete")
    assert len(pull(Machine(disk.parent / "last"), remote)["copied"]) == 1


@not_on_windows("has no sh for the stand-in")
@pytest.mark.parametrize("how", ENCRYPTIONS)
def test_turns_travel_and_keep_their_checkpoints_under_new_numbers(old, new, disk, key, how):
    flags = encrypt(old, how, key)
    write_tree(old.root, {"a": "good\n", "b": "kept\n"})
    with old.at_work():
        old.ok("hooks", "install", "--agent", "claude", "--yes")
        agent = StandIn(old.root, dict(os.environ))
    agent.prompt("spoil the walrus")
    agent.write("a", "bad\n")
    old.ok("list")
    push(old, disk, *flags)
    for number in range(3):
        new.checkpoint({"mine": str(number)})
    pull(new, disk)
    agent.bash("rm b")
    agent.stop()
    old.ok("list")
    push(old, disk)
    assert any(b"walrus" in path.read_bytes() for path in bundles(disk)) == (how == "plain")
    new.ok("sync", disk, "--pull", "--project", bundles(disk)[0].parent.name)

    user_settings(new.home, f"identity = '{key[0]}'")
    (turn,) = new.ok("list", "--json").json["turns"]
    assert (turn["prompt"], [c["path"] for c in turn["changes"]]) == (
        "spoil the walrus",
        ["a", "b"],
    )
    assert new.ok("show", turn["before"], "a").out == "good\n"
    assert new.fp("undo", "--yes").code == 1  # That turn's work is not here.
    new.ok("restore", turn["after"], "--yes")
    new.ok("undo", "t1", "--yes")
    assert [(new.root / name).read_text() for name in "ab"] == ["good\n", "kept\n"]


def test_a_pull_says_what_is_newer_and_a_plan_what_it_would_discard(old, new, disk):
    old.checkpoint({"shared": "1", "other": "1"})
    push(old, disk)
    assert "Another machine" not in new.ok("sync", disk, "--pull").out
    new.ok("restore", "--yes")
    new.checkpoint({"shared": "2", MEMORY: CONTEXT[MEMORY] * 30})
    push(new, disk)
    (ref,) = re.findall(r"`friendpack restore (\d+)`", old.ok("sync", disk, "--pull").out)
    old.ok("doctor")  # Its shorter memory is no damage.
    assert "discards" not in old.ok("restore", ref, "--dry-run").out
    write_tree(old.root, {"other": "typed here"})
    (line,) = re.findall(".*discards work done here.*", old.ok("restore", ref, "--yes").out)
    assert line.endswith(": other")
    assert "Another machine" not in old.ok("sync", disk, "--pull").out
    old.ok("undo", "--yes")
    assert "Another machine" in old.ok("sync", disk, "--pull").out


def test_thinning_keeps_what_only_one_machine_had(old, new, disk):
    old.checkpoint({"a": "0"})
    push(old, disk)
    pull(new, disk)
    new.ok("restore", "--yes")
    with new.at_work():
        talk = claude_talk(new.root, "only on the laptop")
    new.checkpoint({"a": "laptop"})
    push(new, disk)
    pull(old, disk)
    with old.at_work():
        claude_talk(old.root, "a longer one under the same id", "and more")
    for number in range(5):
        old.checkpoint({"a": str(number + 1)})
    thin_all(old)
    (theirs,) = (moment for moment in old.store.checkpoints() if moment.machine)
    path = f".friendpack-agents/claude/conversations/{talk.name}"
    assert b"only on the laptop" in theirs.open().read(path)


def test_a_pull_names_a_missing_bundle_and_a_missing_disk(old, new, disk):
    for number in range(3):
        old.checkpoint({"a": str(number)})
        push(old, disk)
    bundles(disk)[1].unlink()
    result = new.fp("sync", disk, "--pull")
    assert (result.code, "000002-*.bundle" in result.err) == (3, True)
    push(old, disk)
    pull(new, disk)
    assert len(new.numbers()) == 3
    disk.rename(disk.with_name("unplugged"))
    assert "the disk is not there" in new.fp("sync", disk, "--pull").err


def test_plain_copies_beside_encrypted_ones_are_never_passed_over_in_silence(old, new, disk, key):
    old.checkpoint({"a": "1"})
    push(old, disk)
    pull(new, disk)
    old.checkpoint({"a": "2"})
    assert "stay unencrypted" in old.ok("sync", disk, "--encrypt-to", key[1]).err
    assert old.ok("sync", disk).err == ""
    new.checkpoint({"b": "1"})
    assert "unencrypted?" in new.fp("sync", disk).err


def test_a_pull_says_where_the_key_must_go(old, new, disk, key):
    old.checkpoint({"a": "1"})
    old.ok("sync", disk, "--encrypt-to", key[1])
    assert "identity.txt" in new.ok("sync", disk, "--pull").out


def test_a_second_clone_is_pointed_out(old, new, disk):
    for machine in (old, new):
        machine.checkpoint({"a": "1"})
        push(machine, disk)
    (folder,) = re.findall(r"--project (\S+)`", new.ok("sync", disk, "--pull").out)
    assert "Another machine" in new.ok("sync", disk, "--pull", "--project", folder).out


def test_a_setting_from_another_machine_starts_no_destination_afresh(old, new, disk):
    old.checkpoint({"a": "1"})
    old.ok("sync", disk, "--auto", "--all", "--yes")
    shutil.copytree(old.home / ".friend", new.home / ".friend")
    new.checkpoint({"b": "1"})
    disk.rename(disk.with_name("unplugged"))
    with new.at_work():
        sync_after_turn(find_project())
    assert not disk.exists()
    assert "the disk is not there" in new.fp("status").out
    disk.with_name("unplugged").rename(disk)
    assert len(new.ok("sync", "--json").json["copied"]) == 1
