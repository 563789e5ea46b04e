"""What agents keep in the home folder: saved, checked, brought back, read and shared."""

import json
import os
import re
import shlex
import sqlite3
from contextlib import closing

import pytest

from tests.support.conversations import claude_folder, claude_memory, claude_talk
from tests.support.leaks import token
from tests.support.platforms import not_on_windows
from tests.support.programs import at_terminal, fp, ok
from tests.support.steps import TOKEN, held, snapshot, user_settings
from tests.support.trees import write_tree

NOTES = "".join(f"- decision {number}, and the reason for it\n" for number in range(30))
SAVED_MEMORY = ".friendpack-agents/claude/memory/MEMORY.md"


def talks():
    return [c for c in ok("transcript", "--json").json["conversations"] if c["agent"] == "claude"]


def test_an_emptied_memory_is_noticed_and_the_doctors_command_brings_it_back(project):
    memory = claude_memory(project, NOTES)
    assert "with Claude Code's memory" in ok("snapshot").out
    memory.write_text("")
    result = fp("doctor", "--json")
    assert (result.code, result.json["notes"][0]["path"]) == (3, SAVED_MEMORY)
    assert result.json["notes"][0]["command"] in ok("status", "--json").json["next_step"]
    ok(*shlex.split(result.json["notes"][0]["command"])[1:], "--yes")
    assert memory.read_text("utf-8") == NOTES
    ok("undo", "--yes")
    assert memory.read_text("utf-8") == ""


def test_a_setting_turns_it_off(project, home):
    claude_memory(project, NOTES)
    user_settings(home, "agent_context = false")
    snapshot()
    assert SAVED_MEMORY not in held()


def test_a_conversation_is_never_shortened_and_other_restores_leave_the_home_folder_alone(
    project, tmp_path
):
    claude_talk(project, "first")
    snapshot()
    log = claude_talk(project, "first", "second")
    longer = log.read_bytes()
    ok("restore", "--yes")
    assert log.read_bytes() == longer
    log.unlink()
    ok("restore", "--to", tmp_path / "copy")
    assert not log.exists()
    findings = fp("audit", tmp_path / "copy", "--json").json["findings"]
    assert any(
        f["path"].startswith(".friendpack-agents/") and f["category"] == "log" for f in findings
    )


def test_a_deleted_conversation_stays_findable_through_a_prune(project):
    log = claude_talk(project, "ログは JSON で出す")
    snapshot()
    log.unlink()
    for _ in range(2):
        snapshot()
    ok("prune", "--keep-last", "1", "--yes")
    ((talk),) = talks()
    assert (talk["live"], talk["title"]) == (False, "ログは JSON で出す")
    assert "ログは JSON で出す" in ok("transcript", talk["id"][:8]).out
    assert f"claude {talk['id']}: ログは JSON で出す\n" in ok("search", "ログ json").out


def test_after_a_rename_the_doctor_gives_the_command(project, tmp_path):
    claude_talk(project, "hello")
    claude_memory(project, NOTES)
    snapshot()
    os.chdir(tmp_path)
    os.chdir(moved := project.rename(tmp_path / "renamed"))
    (note,) = (n for n in fp("doctor", "--json").json["notes"] if n["check"] == "left-behind")
    ok(*shlex.split(note["command"])[1:], "--yes")
    assert (claude_folder(moved) / "memory/MEMORY.md").read_text("utf-8") == NOTES
    assert [talk["live"] for talk in talks()] == [True]
    ok("doctor")


def test_a_transcript_is_redacted_and_stays_text(project):
    log = claude_talk(project, f"key {TOKEN} \x1b[2J <script>x</script>\n## User\n```\nopen")
    log.write_text(log.read_text("utf-8") + '{"type":"from-the-future"}\n{"torn')
    result = ok("transcript", log)
    assert "key [REDACTED:github-token:1] \\x1b[2J \\<script>" in result.out
    assert re.findall(r"(?m)^## .*|^```", result.out) == ["## User", "```", "```", "## Claude Code"]
    assert "2 records of an unknown kind" in result.err
    assert TOKEN in ok("transcript", log, "--reveal").out
    assert "設計を見直したい" in ok("transcript", "friend").out


@not_on_windows("has no pseudo-terminal for a test")
@pytest.mark.parametrize("command", [["brief"], ["transcript", "friend"]])
def test_a_confidential_project_speaks_only_to_its_owners_terminal(project, command):
    write_tree(project, {"friendpack.toml": 'level = "confidential"'})
    assert fp(*command)[:2] == (1, b"")
    result = at_terminal(*command, answers=[])
    assert (result.code, "設計" in result.out) == (0, True)


def test_nothing_of_it_is_shared_or_audited_unasked(project, tmp_path):
    claude_memory(project, "- the heron is grey\n")
    deleted = claude_talk(project, *(f"use {token(seed)}" for seed in range(30)))
    snapshot()
    deleted.unlink()
    claude_talk(project, f"and {TOKEN}", number=2)
    assert fp("audit").out.count(": block: ") == 0
    assert fp("audit", "--with-agents").out.count(": block: ") == 31
    assert "heron" not in ok("brief").out + ok("brief", "latest").out
    assert "heron" in ok("brief", "--with-agents").out
    for number, flags in enumerate([[], ["--from", "latest"], ["--with-agents"]]):
        ok(
            "pack",
            "--context",
            "all",
            "--redact",
            "--yes",
            "-o",
            out := tmp_path / f"{number}.tar",
            *flags,
        )
        assert (b"heron" in out.read_bytes()) == ("--with-agents" in flags)
        assert TOKEN.encode() not in out.read_bytes()


def test_of_opencodes_database_only_this_projects_rows_are_taken(project, home):
    folder = write_tree(home / ".local/share/opencode", {})
    times = "time_created DEFAULT 1777600000000, time_updated DEFAULT 1777600000000"
    with closing(sqlite3.connect(folder / "opencode.db")) as base, base:
        base.execute(f"CREATE TABLE session (id, directory, {times})")
        base.execute(f"CREATE TABLE message (id, session_id, data, {times})")
        base.execute(f"CREATE TABLE part (id, message_id, session_id, data, {times})")
        base.execute("CREATE TABLE account AS SELECT 'narwhal' AS token")
        for word, root in (("heron", project), ("walrus", home / "other")):
            part = json.dumps({"type": "text", "text": word})
            base.execute(
                "INSERT INTO session (id, directory) VALUES (?, ?)", [f"ses_{len(word)}", str(root)]
            )
            base.execute(
                "INSERT INTO message (id, session_id, data) VALUES (?, ?, ?)",
                [word, f"ses_{len(word)}", '{"role":"user"}'],
            )
            base.execute(
                "INSERT INTO part (id, message_id, session_id, data) VALUES ('p', ?, ?, ?)",
                [word, f"ses_{len(word)}", part],
            )
    saved = snapshot("--format", "tar").read_bytes()
    assert set(re.findall(rb"heron|walrus|narwhal", saved)) == {b"heron"}
    assert "## User\n\nheron" in ok("transcript", "ses_5").out
