"""The agents that friendpack knows. docs/architecture.md says how to add one."""

import os

from friendpack.agents.agent import Agent
from friendpack.agents.claude import Claude
from friendpack.agents.codex import Codex
from friendpack.agents.copilot import Copilot
from friendpack.agents.cursor import Cursor
from friendpack.agents.gemini import Gemini
from friendpack.agents.opencode import Opencode

AGENTS: dict[str, Agent] = {
    agent.name: agent for agent in (Claude(), Codex(), Gemini(), Copilot(), Cursor(), Opencode())
}


def title_of(name: str) -> str:
    """An archive from a later release may name an agent that this one does not know."""
    return AGENTS[name].title if name in AGENTS else name


def is_run_by_agent() -> bool:
    return any(os.getenv(name) for agent in AGENTS.values() for name in agent.command_variables)
