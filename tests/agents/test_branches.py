"""A conversation is known by its id, and both sides survive when it has gone two ways."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest
import zstandard

from friendpack.agents.branches import Standing, standing_of
from friendpack.agents.layout import Place, layout_of
from friendpack.agents.profile import Profile
from friendpack.agents.registry import AGENTS
from tests.support.conversations import claude_talk
from tests.support.machines import Machine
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


def test_a_chat_that_gemini_saved_by_name_gets_one_branch(project, home):
    def save(tag, *prompts):
        history = [{"role": "user", "parts": [{"text": prompt}]} for prompt in prompts]
        files = {
            ".project_root": str(project),
            f"checkpoint-{tag}.json": json.dumps({"history": history}),
        }
        return write_tree(home / ".gemini/tmp/p", files) / f"checkpoint-{tag}.json"

    save("20260102", "shared", "there")
    snapshot()
    later = save("20260102", "shared", "there", "later").read_bytes()
    snapshot()
    chat, day_before = save("20260102", "shared", "here"), save("20260101", "shared")
    for moment in ("@1", "@2", "@1"):
        ok("restore", moment, "--yes")
    (branch,) = set(chat.parent.glob("checkpoint-*")) - {chat, day_before}
    assert branch.name.startswith("checkpoint-20260102-branch-")
    assert (branch.read_bytes(), b"there" in day_before.read_bytes()) == (later, False)


def prompts_in(folder):
    return sorted(
        re.findall(r"said-(\w+)", log.read_text("utf-8")) for log in folder.rglob("*.jsonl")
    )


def test_two_branches_never_complete_the_same_file(project, home):
    other_id = PARENT[:-12] + "0" * 12
    codex_talk(home, project, "said-shared", "said-one")
    branch = codex_talk(home, project, "said-shared", "said-two", name=other_id)
    snapshot()
    branch.unlink()
    codex_talk(home, project, "said-shared")
    ok("restore", "--yes")
    assert prompts_in(home / ".codex") == [["shared", "one"], ["shared", "two"]]


def test_machines_that_take_turns_keep_two_sides_and_no_more(tmp_path):
    destination = write_tree(tmp_path / "copies", {})
    desk, laptop = Machine(tmp_path / "desk"), Machine(tmp_path / "laptop")

    def hand_over(giver, taker):
        giver.ok("checkpoint")
        giver.ok("sync", destination, "--yes")
        pulled = taker.ok("sync", destination, "--pull")
        taker.ok(*re.findall(r"`friendpack (restore[^`]*)`", pulled.out)[0].split(), "--yes")

    write_tree(desk.root, {".friend/a.md": "a"})
    codex_talk(desk.home, desk.root, "said-shared")
    hand_over(desk, laptop)
    codex_talk(desk.home, desk.root, "said-shared", "said-desk")
    codex_talk(laptop.home, laptop.root, "said-shared", "said-laptop")
    days = ["monday", "tuesday", "wednesday", "thursday"]
    for day, (giver, taker) in zip(days, [(laptop, desk), (desk, laptop)] * 2, strict=True):
        hand_over(giver, taker)
        for log in (taker.home / ".codex").rglob("*.jsonl"):
            log.write_bytes(log.read_bytes() + as_lines({"text": f"said-{day}"}).encode())
    hand_over(laptop, desk)
    sides = [["shared", "desk", *days], ["shared", "laptop", *days]]
    assert [prompts_in(machine.home / ".codex") for machine in (desk, laptop)] == [sides, sides]


def test_opencodes_branch_has_its_own_message_ids_and_grows_while_it_waits(project, home):
    session = "ses_d33f0776ffferwrs0AHVqLSI0w"
    layout = layout_of(Place(str(project)), Profile(AGENTS["opencode"], {}))
    log = Path(layout.disk("", f"conversations/{session}.json"))

    def export(*prompts, unfinished=()):
        messages = [{"id": f"msg_2cc0f8927001{prompt:x<14}", "type": "user"} for prompt in prompts]
        lines = ",\n".join(map(json.dumps, [*messages, *unfinished]))
        text = f'{{"info":{{"id":"{session}"}},"messages":[\n{lines}\n]}}\n'
        write_tree(log.parent, {log.name: text})

    def message_ids(file):
        return [message["id"] for message in json.loads(file.read_bytes())["messages"]]

    export("shared", "there", unfinished=[{"id": "msg_cut", "type": "assistant", "time": {}}])
    snapshot()
    export("shared", "there", "later")
    snapshot()
    export("shared", "here")
    for moment in ("@1", "@2"):
        assert "opencode import" in ok("restore", moment, "--yes").err
    (branch,) = set(log.parent.iterdir()) - {log}
    assert json.loads(branch.read_bytes())["info"]["id"] == branch.stem
    assert [name[16:22] for name in message_ids(branch)] == ["shared", "therex", "laterx"]
    assert not set(message_ids(branch)) & set(message_ids(log))
