"""Tell the agents that this machine uses from those that only have a hook waiting for them."""

import os
from collections.abc import Iterable
from pathlib import Path

from friendpack.agents.agent import Agent
from friendpack.agents.hook_table import PROGRAM
from friendpack.agents.install import HookState


def hooks_in_use(installed: Iterable[HookState]) -> list[HookState]:
    return [hook for hook in installed if hook.last_run or hook.elsewhere or is_in_use(hook.agent)]


def is_in_use(agent: Agent) -> bool:
    """Whether its folders hold anything that installing friendpack's hook did not put there."""
    place = Path(agent.settings_folder(os.environ))
    data = Path(agent.data_place(os.environ))
    try:
        if data != place and data.exists():
            return True
        for name in agent.settings_file.split("/"):
            if set(os.listdir(place)) - {name}:
                return True
            place /= name
        return PROGRAM.encode() not in place.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return False
    except OSError:
        return True
