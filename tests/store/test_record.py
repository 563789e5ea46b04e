"""project.json."""

import json
import re
import typing

from friendpack.crypto.keys import new_identity
from friendpack.store.record import Record, RecordChanges, decode_record, encode_record, path_digest
from tests.support.conversations import claude_talk
from tests.support.programs import ok
from tests.support.steps import store, user_settings
from tests.support.trees import write_tree


def test_the_keywords_of_update_are_the_fields_with_their_types():
    assert typing.get_type_hints(RecordChanges) == typing.get_type_hints(Record)


def test_the_paths_that_release_1_0_stored_become_digests_once():
    rewind = {"to": "2026-05-01T00:00:00Z", "at": "2026-05-02T00:00:00Z", "paths": ["メモ.md"]}
    old = {"root": "/a", "outputs": ["x.zip"], "rewinds": [rewind], "brought": {"c.jsonl": "00"}}
    record = decode_record(json.dumps(old).encode())
    assert record.outputs == (path_digest("x.zip"),)
    assert record.rewinds[0].paths == (path_digest("メモ.md"),)
    assert record.brought == {path_digest("c.jsonl"): "00"}
    assert decode_record(encode_record(record)) == record


def test_no_name_lies_beside_encrypted_moments_after_any_command(project, home):
    secret, recipient = new_identity()
    key = ["-i", write_tree(home, {"key": secret}) / "key"]
    user_settings(home, f'recipients = ["{recipient}"]')
    write_tree(project, {".friend/merger.md": "plan", "merger.txt": "x"})
    log = claude_talk(project, "merger")
    ok("snapshot")
    ok("snapshot", "-o", "merger.tar.age")
    write_tree(project, {".friend/merger.md": "less"})
    log.unlink()
    ok("checkpoint")
    ok("restore", "1", "--yes", "--only", ".friend/merger.md", *key)
    for command in (["restore", "1", "--yes"], ["list"], ["status"], ["search", "plan"]):
        ok(*command, *key)
    stored = b"".join(path.read_bytes() for path in store().rglob("*") if path.is_file())
    assert not re.search(rb"merger|ai-interaction|" + log.stem.encode(), stored)
    assert (project / "merger.tar.age").exists()
