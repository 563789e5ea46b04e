"""Each agent's files as it writes them, with no agent running, and what an odd one costs."""

import hashlib
import json
import re
import shutil

import pytest

from tests.agents.test_hooks import hook
from tests.support.conversations import claude_folder, claude_memory, claude_talk
from tests.support.leaks import commit, repository
from tests.support.programs import fp, ok, run, unprivileged
from tests.support.steps import held, snapshot
from tests.support.trees import CONTEXT, write_tree

ID, OTHER_ID = "11111111-2222-4333-8444-555555555555", "99999999-2222-4333-8444-555555555555"


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def codex_talk(home, root, words, name=ID):
    message = {"type": "message", "role": "user", "content": [{"text": words}]}
    path = f".codex/sessions/2026/05/21/rollout-2026-05-21T10-00-00-{name}.jsonl"
    content = lines(
        {"type": "session_meta", "payload": {"id": name, "cwd": str(root)}},
        {"type": "response_item", "payload": message},
    )
    return write_tree(home, {path: content}) / path


def gemini_talk(home, root, words, name=ID):
    path = f".gemini/tmp/{name[:8]}/chats/session-2026-05-21T10-00-{name[:8]}.jsonl"
    content = lines(
        {"sessionId": name, "projectHash": "0" * 64},
        {"id": "a", "type": "user", "content": [{"text": words}]},
    )
    write_tree(home, {path: content, f".gemini/tmp/{name[:8]}/.project_root": str(root)})
    return home / path


def copilot_talk(home, root, words, name=ID):
    events = lines({"type": "user.message", "data": {"content": words}})
    files = {"workspace.yaml": f"id: {name}\ncwd: {root}\n", "events.jsonl": events}
    return write_tree(home / ".copilot/session-state" / name, files) / "events.jsonl"


def cursor_talk(home, root, words, name=ID):
    slug = re.sub(r"[^A-Za-z0-9]+", "-", str(root)).strip("-")
    path = f".cursor/projects/{slug}/agent-transcripts/{name}/{name}.jsonl"
    content = [{"type": "text", "text": f"<user_query>\n{words}\n</user_query>"}]
    return write_tree(home, {path: lines({"role": "user", "message": {"content": content}})}) / path


def titles():
    found = ok("transcript", "--json").json["conversations"]
    return sorted(talk["title"] for talk in found if talk["agent"] != "friend")


@pytest.mark.parametrize("talk", [codex_talk, gemini_talk, copilot_talk, cursor_talk])
def test_a_deleted_conversation_comes_back_and_another_projects_is_not_taken(talk, home, tmp_path):
    root = write_tree(tmp_path / ".work/家計 (2)", CONTEXT)
    log = talk(home, root, "the heron")
    talk(home, write_tree(tmp_path / "other", CONTEXT), "the walrus", OTHER_ID)
    ok("-C", root, "snapshot")
    saved = log.read_bytes()
    log.unlink()
    listing = ok("-C", root, "transcript").out
    assert ("the heron" in listing, "walrus" in listing) == (True, False)
    ok("-C", root, "restore", "--yes")
    assert log.read_bytes() == saved


@pytest.mark.parametrize("evidence", ["hook", "chat", "path"])
def test_cursors_conversations_in_two_japanese_folders_are_told_apart(
    evidence, home, tmp_path, monkeypatch
):
    roots = [write_tree(tmp_path / name, CONTEXT) for name in ("家計", "日記")]
    for root, name in zip(roots, (ID, OTHER_ID), strict=True):
        words = f"about {root.name}" + (f" in {root / 'a.py'}" if evidence == "path" else "")
        log = cursor_talk(home, root, words, name)
        if evidence == "chat":
            write_tree(home / ".cursor/chats" / hashlib.md5(bytes(root)).hexdigest() / name, {})
        elif evidence == "hook":
            payload = {"conversation_id": name, "transcript_path": str(log), "command": "rm x"}
            hook("shell", "", "cursor", workspace_roots=[str(root)], **payload)
    cursor_talk(home, roots[0], "whose is this?", "unknown")
    for root in roots:
        monkeypatch.chdir(root)
        assert ok("snapshot").err.count("cannot be told from") == 1
        assert [title[:8] for title in titles()] == [f"about {root.name}"]


def test_a_japanese_folder_with_no_twin_keeps_its_cursor_conversations(home, monkeypatch):
    monkeypatch.chdir(root := write_tree(home / "家計", CONTEXT))
    write_tree(home / "書類", {"a.txt": ""})
    cursor_talk(home, root, "hello")
    assert titles() == ["hello"]


def test_each_folder_of_a_cursor_workspace_is_saved_with_the_conversation(home, tmp_path):
    roots = [write_tree(tmp_path / name, CONTEXT) for name in ("api", "web")]
    log = cursor_talk(home, "shop.code-workspace", "both of them")
    payload = {"conversation_id": ID, "transcript_path": str(log), "command": "rm x"}
    hook("shell", "", "cursor", workspace_roots=list(map(str, roots)), **payload)
    for root in roots:
        ok("-C", root, "checkpoint")
        assert ok("-C", root, "list", "--json").json["checkpoints"][-1]["agent"] == "cursor"
        assert "both of them" in ok("-C", root, "transcript").out


def test_a_claude_conversation_that_moved_into_a_work_tree_is_kept_there(tmp_path, monkeypatch):
    repository(root := tmp_path / "app")
    commit({"a": "a"})
    run("git", "worktree", "add", "-q", tree := root / ".claude/worktrees/feat")
    log = claude_talk(root, "before the move")
    log = log.rename(write_tree(claude_folder(tree), {}) / log.name)
    monkeypatch.chdir(tree)
    assert titles() == []
    with log.open("a") as file:
        file.write(lines({"type": "relocated", "relocatedCwd": str(tree)}))
    assert titles() == ["before the move"]
    assert ok("transcript", log).err == ""


def test_the_plans_that_a_conversation_names_are_kept_and_no_others(project, home):
    plans = home / ".claude/plans"
    names = ["calm-fox.md", "calm-fox-agent-a1.md", "by-path.md", "listed.md", "others.md"]
    write_tree(plans, dict.fromkeys(names, "first plan"))
    log = claude_talk(project, f'ls says "file_path":"{plans}/listed.md"')
    snapshot()
    with log.open("a") as file:
        file.write(lines({"slug": "calm-fox", "input": {"file_path": str(plans / "by-path.md")}}))
    assert "3 plans" in ok("snapshot").out
    assert {path.rpartition("/")[2] for path in held() if "/plans/" in path} == set(names[:3])
    write_tree(plans, {"calm-fox.md": "new"})
    ok("doctor")
    ok("restore", "--yes")
    assert (plans / "calm-fox.md").read_text("utf-8") == "first plan"
    ok("restore", "1", "--yes")
    assert sorted(path.name for path in plans.iterdir()) == sorted(names)


def test_a_chat_that_gemini_saved_by_name_is_kept_and_read(project, home):
    folder = gemini_talk(home, project, "live").parents[1]
    history = [
        {"role": "user", "parts": [{"text": "the heron"}]},
        {"role": "model", "parts": [{"functionCall": {"name": "ls", "args": {"path": "src"}}}]},
    ]
    saved = json.dumps({"history": history, "authType": "key"}, indent=2)
    write_tree(folder, {"checkpoint-m6.json": saved})
    snapshot()
    (folder / "checkpoint-m6.json").unlink()
    result = ok("transcript", "checkpoint-m6")
    assert ("the heron" in result.out, "path: src" in result.out, result.err) == (True, True, "")
    ok("restore", "--yes")
    assert (folder / "checkpoint-m6.json").read_text("utf-8") == saved


def test_one_unreadable_conversation_costs_only_itself_and_is_named_once(project, home):
    codex_talk(home, project, "readable")
    closed = [codex_talk(home, project, "closed", OTHER_ID), claude_talk(project, "closed")]
    claude_talk(project, "readable", number=2)
    claude_memory(project, "- kept\n")
    for log in closed:
        log.chmod(0)
    result = unprivileged("snapshot")
    assert (result.code, [result.err.count(log.name) for log in closed]) == (3, [1, 1])
    assert len([path for path in held() if path.startswith(".friendpack-agents/")]) == 3


def test_a_closed_conversation_of_another_project_is_not_mentioned(project, home, tmp_path):
    logs = [codex_talk(home, tmp_path / "other", "x"), claude_talk(tmp_path / "other", "x")]
    snapshot()
    for log in logs:
        log.chmod(0)
    assert unprivileged("snapshot", "-q") == (0, b"", "")


def test_an_unknown_form_is_named_only_in_the_project_that_it_mentions(project, home, tmp_path):
    log = codex_talk(home, project, "")
    log.write_text(lines({"version": 9, "folder": str(project)}))
    result = fp("snapshot")
    assert (result.code, result.err.count("does not know")) == (3, 1)
    assert ok("-C", write_tree(tmp_path / "other", CONTEXT), "snapshot").err == ""
    shutil.rmtree(home / ".codex")
    ok("snapshot")


def test_an_unreadable_memory_file_does_not_stop_a_restore(project):
    memory = claude_memory(project, "- kept\n")
    snapshot()
    write_tree(memory.parent, {"MEMORY.md": "spoilt", "locked.md": "x"})
    (memory.parent / "locked.md").chmod(0)
    result = unprivileged("restore", "--yes")
    assert (result.code, "cannot be saved first" in result.out) == (3, True)
    assert memory.read_text("utf-8") == "- kept\n"
