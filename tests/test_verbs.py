"""Each verb does the same through the command line and through the API."""

import json
import re
import shutil

import pytest

import friendpack
from friendpack.crypto.keys import new_identity
from tests.support.programs import fp, ok
from tests.support.steps import TOKEN, store, user_settings
from tests.support.trees import CONTEXT, MEMORY, write_tree

DOORS = {
    "command line": {
        "snapshot": lambda: ok("snapshot", "m6", "-m", "a note"),
        "context": lambda: ok("snapshot", "--context-only"),
        "synced": lambda path: ok("snapshot", "-o", path, "--yes"),
        "restore": lambda: ok("restore", "m6", "--yes"),
        "audit": lambda: fp("audit", "--json").json["verdict"],
    },
    "API": {
        "snapshot": lambda: friendpack.snapshot(".", "m6", note="a note"),
        "context": lambda: friendpack.snapshot(context_only=True),
        "synced": lambda path: friendpack.snapshot(output=path, yes=True),
        "restore": lambda: friendpack.restore(".", "m6"),
        "audit": lambda: friendpack.audit().verdict,
    },
}
VOLATILE = {"created", "time", "to", "at", "id", "project_id", "size", "states", "sha256", "digest"}
VOLATILE |= {"mtime_ns", "ctime_ns", "inode", "marks"}


def steady(value):
    """Without what differs between two runs: times, ids and the sizes of compressed data."""
    if isinstance(value, dict):
        return {key: steady(item) for key, item in value.items() if key not in VOLATILE}
    if isinstance(value, list):
        return [steady(item) for item in value]
    return re.sub(r"\d{8}-\d{6}", "TIME", value) if isinstance(value, str) else value


def described(folder):
    return {
        steady(path.relative_to(folder).as_posix()): (
            [steady(json.loads(line)) for line in path.read_bytes().splitlines()]
            if path.suffix == ".jsonl"
            else steady(json.loads(path.read_bytes()))
            if path.suffix in (".json", ".vitals", ".context")
            else None
        )
        for path in folder.rglob("*")
    }


@pytest.fixture
def dropbox(home):
    return write_tree(home / "Dropbox", {".dropbox": "", ".dropbox.cache/x": ""})


@pytest.mark.parametrize("encrypted", [False, True])
def test_both_doors_leave_the_same_store(project, home, dropbox, encrypted):
    if encrypted:
        secret, public = new_identity()
        (home / "key").write_text(secret)
        user_settings(home, f'recipients = ["{public}"]\nidentity = "key"')
    (project / "key.txt").write_text(f"t={TOKEN}")
    found = []
    for door in DOORS.values():
        door["snapshot"]()
        write_tree(project, {MEMORY: "lost"})
        door["context"]()
        door["restore"]()
        door["synced"](dropbox / "copy.zip")
        assert (project / MEMORY).read_text("utf-8") == CONTEXT[MEMORY]
        found.append((door["audit"](), described(store())))
        shutil.rmtree(store())
        (dropbox / "copy.zip").unlink()
    assert found[0] == found[1]
    assert any(name.endswith(".vitals") for name in found[1][1]) is encrypted
    assert ("journal.jsonl" in found[1][1]) is not encrypted


def test_the_api_does_not_answer_a_warning_by_itself(project, dropbox):
    (project / "key.txt").write_text(f"t={TOKEN}")
    with pytest.raises(friendpack.FriendpackError, match="1 secret"):
        friendpack.snapshot(output=dropbox / "copy.zip")
    assert not (dropbox / "copy.zip").exists()
