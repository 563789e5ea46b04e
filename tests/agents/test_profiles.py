"""Several profiles of one agent, such as CLAUDE_CONFIG_DIR chooses between."""

import os
from contextlib import contextmanager
from unittest import mock

import pytest

from tests.support.conversations import claude_folder
from tests.support.programs import ok
from tests.support.steps import held, snapshot
from tests.support.trees import write_tree


@contextmanager
def at_work(home):
    with mock.patch.dict(os.environ, CLAUDE_CONFIG_DIR=str(home / ".claude-work")):
        yield


def memory(home, profile, project):
    return home / profile / "projects" / claude_folder(project).name / "memory"


def notes(folder):
    return {path.name: path.read_text("utf-8") for path in folder.iterdir()}


@pytest.fixture
def memories(home, project):
    personal = write_tree(memory(home, ".claude", project), {"MEMORY.md": "mine", "a.md": "a"})
    return personal, write_tree(memory(home, ".claude-work", project), {"MEMORY.md": "client"})


@pytest.mark.parametrize("save", ["snapshot", "checkpoint"])
def test_a_restore_from_a_plain_shell_goes_to_the_profile_that_was_saved(save, home, memories):
    personal, work = memories
    with at_work(home):
        ok(save)
    write_tree(work, {"MEMORY.md": "spoilt"})
    ok("restore", "1", "--yes")
    assert (notes(personal), notes(work)) == (
        {"MEMORY.md": "mine", "a.md": "a"},
        {"MEMORY.md": "client"},
    )
    ok("undo", "--yes")
    assert (notes(personal)["MEMORY.md"], notes(work)) == ("mine", {"MEMORY.md": "spoilt"})


def test_every_shell_saves_all_the_profiles_that_the_project_has_used(home, memories):
    personal, work = memories
    snapshot()
    with at_work(home):
        assert ".claude-work" in ok("snapshot").out
    snapshot()
    assert {path for path in held() if path.endswith("/MEMORY.md")} == {
        ".friendpack-agents/claude/memory/MEMORY.md",
        ".friendpack-agents/claude@work/memory/MEMORY.md",
    }
    ok("doctor")
    for folder in memories:
        write_tree(folder, {"MEMORY.md": "spoilt"})
    with at_work(home):
        ok("restore", "--yes")
    assert (notes(personal)["MEMORY.md"], notes(work)["MEMORY.md"]) == ("mine", "client")


def test_on_a_machine_without_that_profile_nothing_of_another_is_replaced(
    home, project, memories, tmp_path, monkeypatch
):
    write_tree(memories[1], {"b.md": "b"})
    with at_work(home):
        ok("snapshot")
    ok("sync", tmp_path / "copies", "--yes")
    personal = write_tree(memory(tmp_path / "new", ".claude", project), {"MEMORY.md": "mine"})
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "new"))
    monkeypatch.setenv("FRIENDPACK_STORE", str(tmp_path / "new-store"))
    ok("sync", tmp_path / "copies", "--pull")
    assert "another profile" in ok("restore", "--yes").out
    assert notes(personal) == {"MEMORY.md": "mine", "b.md": "b"}


def test_a_hook_in_another_profile_is_not_taken_for_gone(home, project):
    with at_work(home):
        ok("hooks", "install", "--agent", "claude", "--yes")
    assert [hook["state"] for hook in ok("status", "--json").json["hooks"]] == ["installed"]
    write_tree(home, {".claude-work/settings.json": "{}"})
    assert [hook["state"] for hook in ok("status", "--json").json["hooks"]] == ["gone"]
    assert ".claude-work" in ok("status").out
    ok("hooks", "install", "--agent", "claude", "--yes")
    assert "friendpack-hook" in (home / ".claude-work/settings.json").read_text("utf-8")
