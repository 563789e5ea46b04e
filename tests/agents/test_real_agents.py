"""The real Claude Code, Codex, Gemini CLI, Copilot CLI and opencode, against a mock model."""

import json
import os
import re
import shlex
from pathlib import Path

import pytest

from friendpack.agents.registry import AGENTS
from friendpack.report.problems import plain_folder_notice
from friendpack.report.unsaved import put_back_news
from tests.support.agents import REAL_AGENTS, Agent
from tests.support.leaks import PUBLIC, commit, refs_in, repository
from tests.support.mock_model import calls
from tests.support.platforms import only_on
from tests.support.programs import ok
from tests.support.steps import user_settings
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


def texts(*paths):
    return [Path(path).read_text("utf-8") for path in paths]


def test_a_turn_is_undone_from_the_prompt_and_the_model_is_told(agent, tmp_path):
    before = {"edited.txt": "good\n", "shelled.txt": "good\n", "mine.txt": "first\n"}
    os.chdir(folder := write_tree(tmp_path / "notes", before))
    ok("hooks", "install", "--agent", agent.name, "--yes")

    steps = [*agent.edit(folder / "edited.txt", "good", "bad"), "echo bad > shelled.txt"]
    done = agent.ask(folder, f"二つ壊して {calls(*steps)}")
    write_tree(folder, {"mine.txt": "by hand\n"})
    assert texts(*before) == ["bad\n", "bad\n", "by hand\n"]
    notice = plain_folder_notice(str(folder))[:30]
    # Headless, the others keep a hook's messages to themselves.
    if agent.name in ("gemini", "copilot"):
        assert notice in done.stdout + done.stderr
    passes_notices_on = agent.release == "opencode-2"
    assert agent.model_saw(notice) == agent.model_saw("friendpack") == passes_notices_on

    (turn,) = ok("list", "--json").json["turns"]
    conversations = ok("transcript", "--json").json["conversations"]
    (talk,) = (found for found in conversations if found["agent"] == agent.name)
    conversation = talk["id"]
    if agent.name == "gemini":  # Its file's name holds only the start of the id.
        conversation = json.loads(texts(*agent.transcripts())[0].splitlines()[0])["sessionId"]
    assert (turn["agent"], turn["conversation"], turn["unsure"]) == (agent.name, conversation, [])
    assert "二つ壊して" in turn["prompt"]
    assert [change["path"] for change in turn["changes"]] == ["edited.txt", "shelled.txt"]

    if agent.release == "opencode-2":
        ok("undo", "--yes")
    else:
        done = agent.send(folder, "friendpack undo", resume=True)
        assert not agent.model_was_called()
        # Codex shows a hook's answer only in its terminal interface.
        if agent.name != "codex":
            assert "Undone. Another" in done.stdout + done.stderr
    assert texts(*before) == ["good\n", "good\n", "by hand\n"]

    write_tree(folder, CONTEXT)
    agent.ask(folder, "tidy up RUN[[rm -r .friend]]", resume=True)
    assert agent.model_saw("二つ壊して")
    assert agent.model_saw(json.dumps(put_back_news(["edited.txt", "shelled.txt"]))[1:-1])
    assert not agent.model_saw("friendpack undo")
    assert not Path(MEMORY).exists()
    assert ok("undo", "--yes", "--json").json["turn"] == "t2"
    assert texts(MEMORY, *before) == [CONTEXT[MEMORY], "good\n", "good\n", "by hand\n"]
    assert [hook["state"] for hook in ok("status", "--json").json["hooks"]] == ["active"]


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


def test_an_isolated_project_reaches_the_model_only_once_the_agent_is_approved(
    agent, home, tmp_path
):
    project = write_tree(tmp_path / "機密", {"friendpack.toml": 'level = "isolated"', "src/a": "a"})
    os.chdir(project)
    ok("hooks", "install", "--agent", agent.name, "--yes")
    approval = f'approved_destinations = ["agent:{agent.name}"]'

    done = agent.send(project / "src", "about the heron")
    assert not agent.model_was_called()
    # Codex shows a hook's answer only in its terminal interface, and opencode 2 nowhere.
    if agent.release not in ("codex", "opencode-2"):
        assert approval in done.stdout + done.stderr

    user_settings(home, approval)
    agent.ask(project / "src", "about the walrus")
    assert agent.model_saw("about the walrus")
