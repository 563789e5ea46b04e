"""No prompt reaches a model from an isolated project, unless the user has approved the agent."""

import json
import os
import subprocess

import pytest

from friendpack.cli.hook.isolation_signs import may_be_isolated
from friendpack.policy.destination import destination_of
from friendpack.project.find import find_project
from friendpack.settings.read import combine
from tests.agents.test_hooks import checkpoints, hook
from tests.agents.test_saving import eventually
from tests.support.leaks import PUBLIC, commit, repository
from tests.support.programs import BIN, fp, ok, run
from tests.support.steps import user_settings
from tests.support.trees import write_tree

ISOLATED = {"friendpack.toml": 'level = "isolated"', "src/a.txt": "a"}
APPROVAL = 'approved_destinations = ["agent:claude"]'


@pytest.fixture
def isolated(tmp_path):
    os.chdir(folder := write_tree(tmp_path / "機密", ISOLATED))
    return folder


def reason(folder, agent="claude"):
    return (hook("prompt", folder, agent, prompt="hello") or {}).get("reason", "")


def test_a_prompt_is_stopped_and_the_files_are_saved(isolated, home):
    said = reason(isolated / "src")
    assert APPROVAL in said.splitlines()
    assert str(home / ".friend" / "friendpack.toml") in said
    eventually(checkpoints)
    assert hook("prompt", isolated, "cursor")["continue"] is False

    table = said[said.index("[projects.") : said.rindex("]") + 1]
    user_settings(home, f"{table}\n{APPROVAL}")
    assert not reason(isolated / "src")
    assert "agent:codex" in reason(isolated, "codex")
    ok("snapshot")


@pytest.mark.parametrize("settings", [f'level = "isolated"\n{APPROVAL}', "level = isolated"])
def test_the_projects_file_cannot_approve_and_a_broken_one_stops(isolated, settings):
    write_tree(isolated, {"friendpack.toml": settings})
    assert "could not be checked" in reason(isolated)


def test_a_broken_library_or_payload_stops_only_an_isolated_project(
    isolated, tmp_path, monkeypatch
):
    done = subprocess.run(
        [BIN / "friendpack-hook", "claude", "prompt"], input=b"{", capture_output=True
    )
    assert json.loads(done.stdout)["decision"] == "block"
    broken = write_tree(tmp_path / "broken", {"msgspec.py": "raise ImportError"})
    monkeypatch.setenv("PYTHONPATH", str(broken), prepend=os.pathsep)
    assert "could not be checked" in reason(isolated)
    assert not reason(broken)


def test_a_linked_work_tree_is_stopped_and_approved_with_its_main_tree(home, tmp_path):
    repository(main := tmp_path / "app")
    commit(PUBLIC)
    run("git", "worktree", "add", "-q", "--detach", tree := tmp_path / "tree")
    write_tree(main, ISOLATED)
    write_tree(tree, {"friendpack.toml": 'level = "public"'})
    assert APPROVAL in reason(tree)
    user_settings(home, f"[projects.'{main}']\n{APPROVAL}")
    assert not reason(tree)


@pytest.mark.parametrize("has_usual_store", [False, True])
def test_the_level_that_the_store_remembers_holds(isolated, monkeypatch, has_usual_store):
    if has_usual_store:
        monkeypatch.delenv("FRIENDPACK_STORE")
    find_project(isolated)
    (isolated / "friendpack.toml").unlink()
    assert APPROVAL in reason(isolated / "src")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_the_level_is_seen_however_it_was_typed(isolated, encoding):
    write_tree(isolated, {"friendpack.toml": 'Level = "Ｉsolated" # 社外秘'.encode(encoding)})
    assert may_be_isolated(str(isolated))


def test_the_users_level_for_one_project_costs_no_other_a_check(isolated, home, tmp_path):
    find_project(isolated)
    client, other = (write_tree(tmp_path / name, {"src/a": "a"}) for name in ("client", "other"))
    os.chdir(other)
    ok("init", "--level", "private", "--yes")
    user_settings(home, f"[projects.{json.dumps(str(client))}]\nlevel = 'isolated'")
    assert APPROVAL in reason(client)
    assert not may_be_isolated(str(other))


def test_a_plugin_that_may_send_the_prompt_on_is_denied_every_tool(isolated, home):
    read = {"tool_name": "read", "tool_input": {"filePath": "src/a.txt"}}
    assert reason(isolated, "opencode")
    assert hook("tool", isolated, "opencode", **read)["permissionDecision"] == "deny"
    user_settings(home, 'approved_destinations = ["agent:opencode"]')
    assert not reason(isolated, "opencode")
    assert "permissionDecision" not in (hook("tool", isolated, "opencode", **read) or {})


@pytest.mark.parametrize("place", ["agent:claude", "me@agent:claude/x", "ssh://agent/claude"])
def test_an_agents_approval_covers_no_host_of_that_name(place):
    assert not destination_of(place, combine({"approved_destinations": ["agent:claude"]})).approved
    assert destination_of(place, combine({"approved_destinations": ["me@agent:claude"]})).approved


def test_approved_agents_is_no_key(isolated, home):
    user_settings(home, 'approved_agents = ["claude"]')
    assert "unknown key" in fp("audit").err
