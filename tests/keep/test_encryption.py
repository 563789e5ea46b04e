"""Encrypted and signed snapshots, with the real age and ssh-keygen."""

import errno
import io
import os
import shutil
from pathlib import Path

import pytest

from friendpack.crypto.age import encrypting
from friendpack.crypto.keys import EncryptTo, new_identity
from tests.support.platforms import WINDOWS
from tests.support.programs import at_terminal, fp, ok, run
from tests.support.steps import FORMATS, flip, listed, noise, snapshot, store, user_settings
from tests.support.trees import CONTEXT, MEMORY, read_tree, write_tree


@pytest.fixture
def key(tmp_path):
    made = ok("keygen", "-o", tmp_path / "key.txt", "--json").json
    return made["recipient"], made["identity"]


def ssh_key(path, passphrase=""):
    run("ssh-keygen", "-q", "-t", "ed25519", "-a", "1", "-N", passphrase, "-f", path)
    return path


def stored_bytes():
    return b"".join(path.read_bytes() for path in store().rglob("*") if path.is_file())


@pytest.mark.parametrize("format", FORMATS)
def test_age_reads_what_friendpack_writes_and_the_reverse(project, tmp_path, key, format):
    recipient, identity = key
    write_tree(project, {"big": noise(5 << 20)})
    archive = snapshot("--encrypt-to", recipient, "--format", format)
    assert archive.name.endswith(f".{format}.age")
    plain = tmp_path / f"plain.{format}"
    run("age", "-d", "-i", identity, "-o", plain, archive)
    ok("verify", plain)
    run("age", "-a", "-r", recipient, "-o", tmp_path / "theirs.age", plain)
    for number, source in enumerate([archive, tmp_path / "theirs.age"]):
        ok("restore", source, "--identity", identity, "--to", tmp_path / str(number))
        assert read_tree(tmp_path / str(number)) == read_tree(project)


def test_ssh_keys_and_files_of_recipients_work(project, tmp_path, key):
    private, locked = ssh_key(tmp_path / "id"), ssh_key(tmp_path / "locked", "open sesame")
    lines = f"# team\r\n{key[0]}\r\n{Path(f'{locked}.pub').read_text('utf-8')}"
    (tmp_path / "team").write_bytes(lines.encode("utf-16"))
    archive = snapshot("--encrypt-to", f"{private}.pub", "--encrypt-to", tmp_path / "team")
    assert run("age", "-d", "-i", private, archive)
    for identity in (private, key[1]):
        assert ok("show", "latest", MEMORY, "-i", identity).out == CONTEXT[MEMORY]
    assert (
        at_terminal("verify", "-i", locked, answers=[("Passphrase for", "open sesame")]).code == 0
    )


def test_a_private_key_given_as_a_recipient_is_not_echoed(project, key):
    secret = Path(key[1]).read_text("utf-8").split()[-1]
    for given in (secret, key[1]):
        result = fp("snapshot", "--encrypt-to", given)
        assert (result.code, secret in result.err) == (2, False)
    snapshot("--encrypt-to", key[0])
    assert secret not in fp("show", "-i", secret).err


def test_without_the_key_list_and_if_changed_work_and_the_rest_ask(project, home, key):
    user_settings(home, f'recipients = ["{key[0]}"]')
    snapshot("m6", "-m", "private note")
    assert [(one["label"], one["summary"]) for one in listed()] == [("m6", None)]
    assert listed("-i", key[1])[0]["summary"] == "M5 完了。"
    assert not ok("snapshot", "--if-changed", "--json").json["saved"]
    write_tree(project, {"README.md": "edited"})
    assert ok("snapshot", "--if-changed", "--json").json["saved"]
    for command in (["show"], ["diff"], ["verify"], ["restore", "--yes"], ["search", "M5"]):
        result = fp(*command)
        assert (result.code, "--identity" in result.err) == (2, True)
        assert fp(*command, "-i", key[1]).code == 0
    ok("status")
    assert at_terminal("verify", answers=[("Path of its key", key[1])]).code == 0
    for private in ("完了", "private note", "README", "ai-interaction"):
        assert private.encode() not in stored_bytes()


def test_the_safety_snapshot_is_encrypted_too(project, key):
    snapshot("plain")
    snapshot("--encrypt-to", key[0])
    for ref in ("latest", "plain"):
        write_tree(project, {MEMORY: "newer thoughts"})
        safety = ok("restore", ref, "--yes", "-i", key[1], "--json").json["safety"]
        assert safety.endswith(".age")
    ok("undo", "--yes", "-i", key[1])
    assert Path(MEMORY).read_text("utf-8") == "newer thoughts"
    assert [one["encrypted"] for one in listed()] == [True] * 4 + [False]


def test_a_wrong_key_and_a_damaged_file_each_have_their_message(project, tmp_path, key):
    write_tree(project, {"big": noise(300_000)})
    archive = snapshot("--encrypt-to", key[0])
    ok("keygen", "-o", tmp_path / "other")
    wrong = fp("restore", "--to", tmp_path / "out", "-i", tmp_path / "other")
    flip(archive, 200_000)
    damaged = fp("restore", "--to", tmp_path / "out", "-i", key[1])
    assert (wrong.code, "does not open it" in wrong.err) == (2, True)
    assert (damaged.code, "is damaged" in damaged.err) == (1, True)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("room", [0, 70_000, 300_100])
def test_a_full_disk_is_noticed_even_in_the_last_piece(room):
    class Disk(io.BytesIO):
        def write(self, data):
            if self.tell() + len(data) > room:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            return super().write(data)

    lock = EncryptTo((new_identity()[1],))
    with pytest.raises(OSError, match="No space"), encrypting(Disk(), lock) as sink:
        sink.write(noise(300_000))


def test_a_passphrase_is_asked_for_or_read_from_a_file(project, tmp_path):
    answers = [("Passphrase", "正しい馬"), ("again", "正しい馬")]
    assert at_terminal("snapshot", "--passphrase", answers=answers).code == 0
    write_tree(tmp_path, {"right": "正しい馬\r\n".encode("utf-8-sig"), "wrong": "other\n"})
    result = fp("verify", "--passphrase-file", tmp_path / "wrong")
    assert (result.code, "passphrase is wrong" in result.err) == (2, True)
    shutil.rmtree(".friend")
    result = ok("restore", "--yes", "--json", "--passphrase-file", tmp_path / "right")
    assert (Path(MEMORY).exists(), result.json["safety"].endswith(".age")) == (True, True)
    assert "--passphrase-file" in fp("snapshot", "--passphrase").err


def test_keygen_never_replaces_a_key_and_its_default_key_is_found(project):
    made = ok("keygen", "--json")
    assert "copy elsewhere" in made.err
    assert WINDOWS or os.stat(made.json["identity"]).st_mode & 0o777 == 0o600
    assert run("age-keygen", "-y", made.json["identity"]).decode().strip() == made.json["recipient"]
    assert fp("keygen").code == 2
    snapshot("--encrypt-to", made.json["recipient"])
    ok("verify")


def test_a_signed_snapshot_verifies_here_and_with_ssh_keygen(project, tmp_path, key):
    private, signers = ssh_key(tmp_path / "id"), tmp_path / "signers"
    signers.write_text(f"me@example.com {Path(f'{private}.pub').read_text('utf-8')}")
    archive = snapshot("--sign", private, "--encrypt-to", key[0])
    check = ["-Y", "verify", "-f", signers, "-I", "me@example.com", "-n", "file"]
    run("ssh-keygen", *check, "-s", f"{archive}.sig", input=archive.read_bytes())
    assert "signed by me@example.com" in ok("verify", archive, "--signers", signers).out
    flip(archive, 300)
    assert fp("verify", archive, "--signers", signers).code == 1


def test_a_snapshot_for_someone_else_locks_nothing_away_and_stops_nothing(project, key):
    snapshot("plain")
    snapshot("--encrypt-to", new_identity()[1])
    write_tree(project, {"work": "mine"})
    assert (fp("restore", "plain", "--yes").code, Path("work").exists()) == (2, True)
    ok("restore", "plain", "--yes", "-i", key[1])
    ok("undo", "--yes", "-i", key[1])
    assert Path("work").read_text("utf-8") == "mine"
    for command in (["doctor"], ["search", "M5"], ["list", MEMORY], ["prune", "--keep-last=9"]):
        ok(*command, "-i", key[1])
    checked = fp("verify", "--all", "--json", "-i", key[1])
    unchecked = [bool(one["unchecked"]) for one in checked.json["archives"]]
    assert (checked.code, unchecked) == (2, [False, False, True, False])
