"""What the doctor says of the hooks: gone, failing, or installed but never run."""

from collections.abc import Iterator, Mapping
from functools import partial

from friendpack import text
from friendpack.agents import activity
from friendpack.agents.agent import APPROVED_HOOK
from friendpack.agents.install import hook_states
from friendpack.health.doctor.diagnosis import Check, Diagnosis
from friendpack.project.model import Project


def hook_notes(project: Project, git_hooks: Mapping[str, bool]) -> Iterator[Diagnosis]:
    """`git_hooks` says of each whether git would still run it."""
    note = partial(Diagnosis, check=Check.HOOK, path=".")
    idle = []
    for state in hook_states():
        title, command = state.agent.title, ("hooks", "install", "--agent", state.agent.name)
        if state.elsewhere:
            title += f" ({state.elsewhere})"
        if state.is_gone:
            yield note(message=f"has lost its hook in {title}", is_damage=True, command=command)
        elif state.is_outdated:
            yield note(message=f"has a hook that is out of date in {title}", command=command)
        elif not state.last_run:
            idle.append(state.agent)
    if idle:
        titles = text.series([agent.title for agent in idle])
        advice = "Start each that you use once."
        for agent in idle:
            if agent.needs == APPROVED_HOOK:
                advice += f" In {agent.title}, approve the hook under /hooks."
        yield note(message=f"has a hook that has not run yet in {titles}", advice=advice)
    if failure := activity.left(activity.FAILURE, str(project.root)):
        cause, _, advice = failure.partition(". ")
        yield note(
            message=f"got no checkpoint from the last hook: {cause}", advice=advice, is_damage=True
        )
    if gone := [name for name, is_live in git_hooks.items() if not is_live]:
        message = f"has lost git's {text.series(gone)} {'hooks' if gone[1:] else 'hook'}"
        yield note(message=message, is_damage=True, command=("hooks", "install"))
