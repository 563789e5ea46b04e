"""Answer an agent's hook about a command that it is about to run."""

import sys
from functools import cache
from pathlib import Path

from friendpack.agents.agent import Agent
from friendpack.report.agent_gate import document
from friendpack.share.guard.gate import objection_to


def answer(agent: Agent, script: str, folder: Path) -> dict[str, object] | None:
    """Return the refusal, or None to let the script run."""

    @cache
    def on_publish() -> None:
        """Tell the hook, once, that the command must not run unless an answer follows."""
        sys.stdout.buffer.write(b"\n")
        sys.stdout.buffer.flush()

    objection = objection_to(agent, script, folder, on_publish)
    return None if objection is None else document(objection, can_ask=agent.can_ask)
