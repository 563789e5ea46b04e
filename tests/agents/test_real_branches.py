"""The real agents resume both sides of a conversation that has gone two ways."""

import json
import os

import pytest

from tests.support.agents import Agent
from tests.support.platforms import only_on
from tests.support.programs import ok
from tests.support.trees import write_tree

pytestmark = only_on("linux", "the agents run in a network namespace of their own")

# The arguments that go on with the conversation of an id, before the prompt.
RESUME = {
    "claude": "--resume {} -p",
    "codex": "exec --skip-git-repo-check resume {}",
    "gemini": "--model=gemini-2.5-flash --resume={} -p",
    "copilot": "--resume={} -p",
}


def id_in(agent, log):
    if agent.name == "gemini":
        return json.loads(log.read_bytes().splitlines()[0])["sessionId"]
    return log.parent.name if agent.name == "copilot" else log.stem[-36:]


@pytest.mark.parametrize("name", RESUME)
def test_each_branch_resumes_with_its_own_turns(name, home, tmp_path):
    agent = Agent(name, home)
    os.chdir(folder := write_tree(tmp_path / "notes", {".friend/a.md": "a"}))
    agent.ask(folder, "shared-words")
    (log,) = agent.transcripts()
    shared = log.read_bytes()
    agent.ask(folder, "saved-words", resume=True)
    ok("snapshot")
    log.write_bytes(shared)
    for index in home.glob(".codex/thread_history*"):  # The other machine has its own.
        index.unlink()
    agent.ask(folder, "local-words", resume=True)
    before = set(agent.transcripts())
    ok("restore", "--yes")
    (branch,) = set(agent.transcripts()) - before
    for side, own, other in [(branch, "saved", "local"), (log, "local", "saved")]:
        done = agent.run(folder, *RESUME[name].format(id_in(agent, side)).split(), "go on")
        assert done.returncode == 0, done.stdout + done.stderr
        assert agent.model_saw("shared-words")
        assert agent.model_saw(f"{own}-words")
        assert not agent.model_saw(f"{other}-words")
