"""A conversation is known by its id, and both sides survive when it has gone two ways."""

import json
import os
import shlex

import pytest
import zstandard

from friendpack.agents.branches import Standing, standing_of
from tests.support.conversations import claude_talk
from tests.support.programs import fp, ok
from tests.support.steps import snapshot
from tests.support.trees import write_tree

PARENT = "01a2cad4-dcf8-75c0-a002-8b4b86e1c1e8"
FORK = "01a2cad4-e612-77f3-8bdc-1d31a5da6028"


def as_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def codex_talk(home, root, *prompts, name=PARENT, **meta):
    records = [{"type": "session_meta", "payload": {"id": name, "cwd": str(root), **meta}}]
    for prompt in prompts:
        records.append({"type": "turn_context", "payload": {"cwd": str(root), "said": prompt}})
    path = f".codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-{name}.jsonl"
    return write_tree(home, {path: as_lines(*records)}) / path


def compress(log):
    compressed = log.with_name(log.name + ".zst")
    compressed.write_bytes(zstandard.compress(log.read_bytes()))
    log.unlink()
    return compressed


def beside(log):
    return sorted(set(log.parent.glob("*.jsonl*")) - {log})


def move(project, tmp_path):
    os.chdir(tmp_path)
    os.chdir(moved := project.rename(tmp_path / "a-much-longer-name"))
    return moved


@pytest.mark.parametrize(
    ("on_disk", "saved", "standing"),
    [
        (b"ab", b"ab", Standing.WHOLE),
        (b"abc", b"ab", Standing.WHOLE),
        (b"ab", b"a\0", Standing.WHOLE),
        (b"", b"ab", Standing.BEHIND),
        (b"a\0", b"ab", Standing.BEHIND),
        (b"a\0c", b"ab", Standing.DIVERGED),
        (b"ax", b"abc", Standing.DIVERGED),
    ],
)
def test_how_two_copies_stand(on_disk, saved, standing):
    start = b"x" * ((1 << 20) - 1)
    assert standing_of(iter([start, on_disk]), iter([start, saved])) is standing


def test_both_sides_survive_and_the_branch_is_made_once(project):
    log = claude_talk(project, "shared", "there")
    write_tree(log.with_suffix(""), {"tool-results/a.txt": "a result"})
    saved = log.read_text("utf-8")
    snapshot()
    here = claude_talk(project, "shared", "here", "and more").read_bytes()
    result = ok("restore", "--yes")
    (branch,) = beside(log)
    assert branch.stem in result.out
    assert branch.stem in result.err
    assert branch.read_text("utf-8") == saved.replace(log.stem, branch.stem)
    assert (branch.with_suffix("") / "tool-results/a.txt").read_text("utf-8") == "a result"
    ok("undo", "--yes")
    assert beside(log) == []
    ok("restore", "--yes")
    branch.write_bytes(resumed := branch.read_bytes() + b'{"type":"user"}\n')
    assert branch.stem in ok("restore", "--yes").out
    assert (beside(log), branch.read_bytes(), log.read_bytes()) == ([branch], resumed, here)


def test_a_branch_grows_with_the_other_side(project):
    log = claude_talk(project, "shared", "there")
    snapshot()
    claude_talk(project, "shared", "there", "later")
    snapshot()
    claude_talk(project, "shared", "here")
    ok("restore", "@1", "--yes")
    ok("restore", "@2", "--yes")
    (branch,) = beside(log)
    assert "later" in branch.read_text("utf-8")


def test_the_doctor_notices_a_replaced_conversation_until_it_is_back(project):
    log = claude_talk(project, "first", "second")
    snapshot()
    claude_talk(project, "another start")
    snapshot()
    (note,) = (n for n in fp("doctor", "--json").json["notes"] if n["check"] == "append-only")
    ok(*shlex.split(note["command"])[1:], "--yes")
    assert "second" in beside(log)[0].read_text("utf-8")
    ok("doctor")


def test_an_older_copy_does_not_shadow_a_compressed_or_archived_one(project, home):
    codex_talk(home, project, "first")
    snapshot()
    compressed = compress(codex_talk(home, project, "first", "second"))
    ok("restore", "--yes")
    assert beside(compressed) == []
    (home / ".codex/archived_sessions").mkdir()
    compressed.rename(home / ".codex/archived_sessions" / compressed.name)
    ok("restore", "--yes")
    assert beside(compressed) == []


def test_a_compressed_copy_completes_a_plain_one(project, home):
    compressed = compress(codex_talk(home, project, "first", "second"))
    snapshot()
    compressed.unlink()
    log = codex_talk(home, project, "first")
    ok("restore", "--yes")
    assert ("second" in log.read_text("utf-8"), beside(log)) == (True, [])


def test_another_working_folder_is_no_divergence(project, home, tmp_path):
    codex_talk(home, project, "first")
    snapshot()
    log = codex_talk(home, move(project, tmp_path), "first", "second")
    ok("restore", "--yes")
    assert beside(log) == []
    ok("doctor")


@pytest.mark.parametrize("what_happens", ["moves", "diverges"])
def test_a_fork_follows_its_parent(project, home, tmp_path, what_happens):
    base = {"thread_id": PARENT, "end_byte_offset": codex_talk(home, project, "one").stat().st_size}
    parent = codex_talk(home, project, "one", "two")
    fork = compress(codex_talk(home, project, name=FORK, history_base=base))
    snapshot()
    fork.unlink()
    if what_happens == "moves":
        move(project, tmp_path)
    else:
        codex_talk(home, project, "otherwise")
    ok("restore", "--yes")
    new_parent, new_fork = beside(parent)
    base = json.loads(new_fork.read_bytes())["payload"]["history_base"]
    assert base["thread_id"] in new_parent.name
    assert base["end_byte_offset"] == sum(map(len, new_parent.read_bytes().splitlines(True)[:2]))


def test_geminis_renewal_is_no_divergence_and_its_branch_has_a_new_session(project, home):
    header = {"sessionId": PARENT, "lastUpdated": "2020-01-01T00:00:00.000Z"}
    name = f"chats/session-2020-01-01T00-00-{PARENT[:8]}.jsonl"
    files = {".project_root": str(project), name: as_lines(header, {"id": "one"})}
    log = write_tree(home / ".gemini/tmp/p", files) / name
    snapshot()
    renewal = {"$set": {"lastUpdated": "2021-01-01T00:00:00.000Z"}}
    write_tree(log.parent, {log.name: as_lines(header, renewal, {"id": "one"}, {"id": "two"})})
    ok("restore", "--yes")
    assert beside(log) == []
    write_tree(log.parent, {log.name: as_lines(header, {"id": "other"})})
    ok("restore", "--yes")
    (branch,) = beside(log)
    session = json.loads(branch.read_bytes().splitlines()[0])["sessionId"]
    assert session == branch.stem[-8:] + PARENT[8:] != PARENT
