"""The real Claude Code, Codex, Gemini CLI, Copilot CLI and opencode, against a mock model."""

import os
import re
import shlex
from pathlib import Path

import pytest

from friendpack.agents.registry import AGENTS
from friendpack.report.problems import plain_folder_notice
from tests.support.agents import REAL_AGENTS, Agent
from tests.support.leaks import PUBLIC, commit, refs_in, repository
from tests.support.platforms import only_on
from tests.support.programs import ok
from tests.support.trees import CONTEXT, LOG, MEMORY, write_tree

pytestmark = only_on("linux", "the agents run in a network namespace of their own")
CREDENTIALS = {
    "claude": ".claude/.credentials.json",
    "codex": ".codex/.credentials.json",
    "gemini": ".gemini/oauth_creds.json",
    "copilot": ".copilot/mcp-config.json",
    "opencode": ".local/share/opencode/mcp-auth.json",
}


@pytest.fixture(params=REAL_AGENTS)
def agent(request, home):
    return Agent(request.param, home)


def variables_in(listing):
    """The names of those with a value, in the output of `env`."""
    return set(re.findall(r"^(\w+)=.", listing.read_text("utf-8"), re.MULTILINE))


def test_a_turn_that_destroys_work_is_undone(agent, tmp_path):
    repository(project := tmp_path / "app")
    commit({".gitignore": ".env\n.friend\n"})
    write_tree(project, {**CONTEXT, ".env": "DEBUG=1\n"})
    ok("hooks", "install", "--agent", agent.name, "--yes")
    agent.ask(project, "write it RUN[[echo hello > new.txt]]")
    agent.ask(project, "tidy up RUN[[git clean -fdx]]", resume=True)
    assert sorted(os.listdir()) == [".git", ".gitignore", "README.md"]
    assert not agent.model_saw("friendpack")
    ok("restore", "@-1", "--yes")
    assert [Path(p).read_text("utf-8") for p in ("new.txt", ".env", MEMORY)] == [
        "hello\n",
        "DEBUG=1\n",
        CONTEXT[MEMORY],
    ]
    assert [hook["state"] for hook in ok("status", "--json").json["hooks"]] == ["active"]


def test_a_hand_edit_in_a_folder_with_no_git_survives_being_overwritten(agent, tmp_path):
    os.chdir(folder := write_tree(tmp_path / "notes", {"a.txt": "first by hand\n"}))
    ok("hooks", "install", "--agent", agent.name, "--yes")
    done = agent.ask(folder, "RUN[[echo by the shell > a.txt]]")
    assert Path("a.txt").read_text("utf-8") == "by the shell\n"
    notice = plain_folder_notice(str(folder))[:30]
    # Headless, the others keep a hook's messages to themselves.
    if agent.name in ("gemini", "copilot"):
        assert notice in done.stdout + done.stderr
    assert agent.model_saw(notice) == (agent.release == "opencode-2")

    write_tree(folder, {"a.txt": "again by hand\n"})
    agent.ask(folder, agent.edit(folder / "a.txt", "again by hand", "by the tool"))
    assert Path("a.txt").read_text("utf-8") == "by the tool\n"
    checkpoints = ok("list", "--checkpoints", "--json").json["checkpoints"]
    held = {ok("show", f"@{found['number']}", "a.txt").out for found in checkpoints}
    assert held >= {"first by hand\n", "again by hand\n"}


def test_a_conversation_goes_on_at_a_new_path_on_a_new_machine(agent, home, tmp_path, monkeypatch):
    ours, theirs = (write_tree(tmp_path / name, CONTEXT) for name in ("家計", "日記"))
    agent.ask(theirs, "about the walrus RUN[[env > variables.txt]]")
    # Checked here because a run of its own would cost seconds for each agent.
    assert variables_in(theirs / "variables.txt") & set(AGENTS[agent.name].command_variables)
    agent.ask(ours, "about the heron RUN[[echo grey]]")
    write_tree(home, {CREDENTIALS[agent.name]: '{"planted": "narwhal"}'})
    os.chdir(ours)
    archive = ok("snapshot", "--format", "tar", "--json").json["archive"]
    assert re.findall(rb"heron|walrus|narwhal", Path(archive).read_bytes()).count(b"heron") > 0
    assert not re.search(rb"walrus|narwhal", Path(archive).read_bytes())
    (talk,) = (
        c for c in ok("transcript", "--json").json["conversations"] if c["agent"] == agent.name
    )
    printed = ok("transcript", talk["id"])
    assert (
        printed.out.count("about the heron"),
        printed.out.count("mock reply"),
        printed.err.count("unknown"),
    ) == (1, 1, 0)
    ok("sync", tmp_path / "copies", "--yes")

    new_home, moved = (
        write_tree(tmp_path / "new-home", {}),
        write_tree(tmp_path / "else/budget", {}),
    )
    monkeypatch.setenv("HOME", str(new_home))
    monkeypatch.setenv("FRIENDPACK_STORE", str(tmp_path / "new-store"))
    again = Agent(agent.release, new_home)
    os.chdir(moved)
    ok("sync", tmp_path / "copies", "--pull", "--project", "家計")
    restored = ok("restore", "--yes")
    imports = re.findall(r"Run `(opencode [^`]+)`", restored.out + restored.err)
    assert len(imports) == (1 if agent.name == "opencode" else 0)
    for command in imports:
        imported = again.run(moved, *shlex.split(command)[1:])
        assert imported.returncode == 0, imported.stdout + imported.stderr
    again.ask(moved, "go on RUN[[touch here.txt]]", resume=True)
    assert again.model_saw("about the heron")
    assert ((moved / "here.txt").exists(), (ours / "here.txt").exists()) == (True, False)


def test_a_push_of_a_log_is_denied_and_a_clean_one_goes_through(agent, tmp_path):
    remote = repository(project := tmp_path / "app")
    commit(PUBLIC)
    ok("hooks", "install", "--agent", agent.name, "--yes")
    agent.ask(project, "RUN[[git push origin main]]")
    assert refs_in(remote) == ["refs/heads/main"]
    commit({LOG: CONTEXT[LOG]})
    agent.ask(project, "RUN[[git push --no-verify origin main:leak]]")
    assert refs_in(remote) == ["refs/heads/main"]
    assert agent.model_saw("friendpack blocked")
    assert not agent.model_saw("friendpack allow")
    (decision,) = ok("journal", "--json").json["decisions"]
    assert (decision["event"], decision["findings"][0]["path"]) == ("blocked", LOG)
