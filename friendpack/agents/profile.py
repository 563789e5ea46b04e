"""One of an agent's profiles: a set of conversations and memory that variables choose."""

import os
from typing import NamedTuple

from friendpack.agents.agent import Agent

Variables = dict[str, str]
"""The values of an agent's `profile_variables`, with `~` for the home folder."""


class Profile(NamedTuple):
    agent: Agent
    variables: Variables
    is_guessed: bool = False
    """It stands in for a moment's profile that is not known here, so nothing in it is replaced."""

    @property
    def place(self) -> str:
        return self.agent.data_place(self.variables)

    def is_same(self, other: "Profile") -> bool:
        return self.agent is other.agent and _resolved(self.place) == _resolved(other.place)


def _resolved(place: str) -> str:
    return os.path.normcase(os.path.realpath(place))
