"""With each real agent, one conversation goes on at two machines, and both sides resume."""

import json
import re
import shlex
from pathlib import Path

import pytest

from friendpack.agents.layout import Place, layout_of
from friendpack.agents.profile import Profile
from friendpack.agents.registry import AGENTS
from tests.support.agents import REAL_AGENTS, Agent
from tests.support.machines import Machine
from tests.support.platforms import only_on
from tests.support.trees import write_tree

pytestmark = only_on("linux", "the agents run in a network namespace of their own")

# The arguments that go on with the conversation of an id, before the prompt.
RESUME = {
    "claude": "--resume {} -p",
    "codex": "exec --skip-git-repo-check resume {}",
    "gemini": "--model=gemini-2.5-flash --resume={} -p",
    "copilot": "--resume={} -p",
    "opencode-1": "run --session {}",
    "opencode-2": "run --standalone --session {}",
}


class Desk(Machine):
    """A machine with an agent."""

    def __init__(self, folder, release, destination):
        super().__init__(folder)
        self.destination = destination
        with self.at_work():
            self.agent = Agent(release, self.home)

    def run(self, *arguments):
        done = self.agent.run(self.root, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr

    def resume(self, conversation, prompt):
        """Gives the words of all the prompts that the model saw."""
        self.run(*RESUME[self.agent.release].format(conversation).split(), prompt)
        words = ("shared", "desk", "laptop", "later")
        return {word for word in words if self.agent.model_saw(f"{word}-words")}

    def conversations(self):
        if self.agent.name == "opencode":
            with self.at_work():
                layout = layout_of(Place(str(self.root)), Profile(AGENTS["opencode"], {}))
                return {Path(inner).stem for _sub, inner, _disk in layout.files()}
        logs = self.agent.transcripts()
        if self.agent.name == "gemini":
            return {json.loads(log.read_bytes().splitlines()[0])["sessionId"] for log in logs}
        return {log.parent.name if self.agent.name == "copilot" else log.stem[-36:] for log in logs}

    def push(self):
        self.ok("checkpoint")
        self.ok("sync", self.destination, "--yes")

    def pull(self):
        """Gives the arguments of the restore that the pull names."""
        pulled = self.ok("sync", self.destination, "--pull")
        (command,) = re.findall(r"`friendpack (restore[^`]*)`", pulled.out)
        return shlex.split(command)

    def restore(self, arguments):
        restored = self.ok(*arguments, "--yes")
        for command in re.findall(r"Run `opencode ([^`]+)`", restored.err):
            self.run(*shlex.split(command))
        return restored.out + restored.err


@pytest.mark.parametrize("release", REAL_AGENTS)
def test_a_conversation_goes_on_at_two_machines_and_each_branch_resumes(release, tmp_path):
    destination = write_tree(tmp_path / "copies", {})
    desk = Desk(tmp_path / "desk", release, destination)
    laptop = Desk(tmp_path / "a-laptop", release, destination)
    write_tree(desk.root, {".friend/a.md": "a"})
    desk.agent.ask(desk.root, "shared-words")
    (first,) = desk.conversations()
    desk.push()
    laptop.restore(laptop.pull())
    assert laptop.resume(first, "laptop-words") == {"shared", "laptop"}
    assert desk.resume(first, "desk-words") == {"shared", "desk"}
    desk.ok("checkpoint")
    laptop.push()

    named = desk.pull()
    said = desk.restore(named)
    (branch,) = desk.conversations() - {first}
    assert branch[:8] in said
    assert desk.resume(first, "go on") == {"shared", "desk"}
    assert desk.resume(branch, "later-words") == {"shared", "laptop", "later"}
    desk.restore(named)
    assert desk.conversations() == {first, branch}

    desk.push()
    laptop.restore(laptop.pull())
    # opencode's database is never written, so there the longer side comes under the branch's id.
    laptops_side = branch if desk.agent.name == "opencode" else first
    (desks_side,) = laptop.conversations() - {first, laptops_side}
    assert laptop.resume(laptops_side, "go on") == {"shared", "laptop", "later"}
    assert laptop.resume(desks_side, "go on") == {"shared", "desk"}
