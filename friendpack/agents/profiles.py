"""Choose which of the agents' profiles a project saves and restores, and name them.

A project remembers each profile in which it has something, so that every shell saves all of them
and a restore puts each file back where it came from.
"""

import os
import re
from collections.abc import Mapping
from itertools import count

from friendpack.agents.agent import Agent
from friendpack.agents.profile import Profile, Variables
from friendpack.agents.registry import AGENTS
from friendpack.context.agent_paths import PROFILE_MARK


def current_profile(agent: Agent) -> Profile:
    """Return the profile that the agent would use if it were started from this process."""
    values = {name: os.environ.get(name, "") for name in agent.profile_variables}
    return Profile(agent, {name: _portable(value) for name, value in values.items() if value})


def profiles_to_save(remembered: Mapping[str, Variables]) -> dict[str, Profile]:
    """Return the remembered profiles and the current ones, by their names in an archive.

    An agent's first profile in a project has the agent's own name, and others are `claude@work`.
    """
    profiles = {}
    for agent in AGENTS.values():
        own = _of_agent(agent, remembered)
        current = current_profile(agent)
        own[_known_name(current, own) or _free_name(current, own)] = current
        profiles.update(own)
    return profiles


def profiles_to_restore(
    saved: Mapping[str, Variables], remembered: Mapping[str, Variables]
) -> dict[str, Profile]:
    """Say where each profile of a moment is on this machine. Release 1.0 saved no profiles."""
    profiles = {}
    for agent in AGENTS.values():
        current, own = current_profile(agent), _of_agent(agent, saved)
        if not own:
            known = _of_agent(agent, profiles_as_variables(profiles_to_save(remembered)))
            first = known.get(agent.name, current)
            own = {agent.name: first._replace(is_guessed=len(known) > 1)}
        for name, profile in own.items():
            if profile.is_same(current):
                profiles[name] = profile._replace(variables=current.variables)
            elif os.path.exists(profile.place) or remembered.get(name) == profile.variables:
                profiles[name] = profile
            elif len(own) == 1:
                profiles[name] = current._replace(is_guessed=True)
            elif profile.place.startswith(_home_prefix()):
                profiles[name] = profile
    return profiles


def profiles_as_variables(profiles: Mapping[str, Profile]) -> dict[str, Variables]:
    return {name: profile.variables for name, profile in profiles.items()}


def with_profiles(
    remembered: Mapping[str, Variables], used: Mapping[str, Profile]
) -> dict[str, Variables]:
    """Return what a project is to remember once it has files in the `used` profiles."""
    result = dict(remembered)
    for name, profile in used.items():
        own = _of_agent(profile.agent, result)
        if known_name := _known_name(profile, own):
            result[known_name] = profile.variables
        elif name in own:
            result[_free_name(profile, own)] = profile.variables
        else:
            result[name] = profile.variables
    return result


def _known_name(profile: Profile, known: Mapping[str, Profile]) -> str | None:
    return next((name for name, other in known.items() if other.is_same(profile)), None)


def _of_agent(agent: Agent, named: Mapping[str, Variables]) -> dict[str, Profile]:
    return {
        name: Profile(agent, variables)
        for name, variables in named.items()
        if name.partition(PROFILE_MARK)[0] == agent.name
    }


def _free_name(profile: Profile, taken: Mapping[str, Profile]) -> str:
    agent = profile.agent
    if agent.name not in taken:
        return agent.name
    words = re.findall(r"[^\W_]+", os.path.basename(profile.place).lower())
    tag = "-".join(word for word in words if word != agent.name)
    if not tag:
        tag = "default" if profile.is_same(Profile(agent, {})) else "other"
    name = f"{agent.name}{PROFILE_MARK}{tag}"
    if name not in taken:
        return name
    numbered = (f"{name}-{number}" for number in count(2))
    return next(candidate for candidate in numbered if candidate not in taken)


def _home_prefix() -> str:
    return os.path.join(os.path.expanduser("~"), "")


def _portable(value: str) -> str:
    """Spell a variable's value so that it holds in any folder, and in another home folder."""
    home = _home_prefix()
    if os.path.normcase(value).startswith(os.path.normcase(home)):
        return "~/" + value[len(home) :].replace(os.sep, "/")
    is_relative_folder = not os.path.isabs(value) and os.path.isdir(value)
    return os.path.abspath(value) if is_relative_folder else value
