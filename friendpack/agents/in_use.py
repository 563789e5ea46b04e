"""Tell the agents that this machine uses from those that only have a hook waiting for them."""

import os
from pathlib import Path

from friendpack.agents.agent import Agent
from friendpack.agents.hook_table import PROGRAM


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
