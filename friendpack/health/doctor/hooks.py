"""What the doctor says of the hooks: gone, failing, or installed but never run."""

from collections.abc import Iterator, Mapping
from functools import partial

from friendpack import text
from friendpack.agents import activity
from friendpack.agents.install import hook_states
from friendpack.agents.registry import TITLES
from friendpack.health.doctor.diagnosis import Check, Diagnosis
from friendpack.project.model import Project


def hook_notes(project: Project, git_hooks: Mapping[str, bool]) -> Iterator[Diagnosis]:
    """`git_hooks` says of each whether git would still run it."""
    note = partial(Diagnosis, check=Check.HOOK, path=".")
    for state in hook_states():
        title = TITLES[state.agent]
        if state.is_gone:
            command = ("hooks", "install", "--agent", state.agent)
            yield note(message=f"has lost its hook in {title}", is_damage=True, command=command)
        elif not state.last_run:
            advice = "Start it once. " + (
                "Approve the hook under /hooks." if state.agent == "codex" else ""
            )
            yield note(message=f"has a hook in {title} that has not run yet", advice=advice.strip())
    if failure := activity.left(activity.FAILURE, str(project.root)):
        cause, _, advice = failure.partition(". ")
        yield note(
            message=f"got no checkpoint from the last hook: {cause}", advice=advice, is_damage=True
        )
    if gone := [name for name, is_live in git_hooks.items() if not is_live]:
        message = f"has lost git's {text.series(gone)} {'hooks' if gone[1:] else 'hook'}"
        yield note(message=message, is_damage=True, command=("hooks", "install"))
