"""Save while the model thinks, so that the next tool seldom has to wait."""

import os
import time

from friendpack.agents import activity, events
from friendpack.agents.agent import DONE, PROMPT
from friendpack.agents.calls import ToolCall
from friendpack.keep.checkpoint.look import root_of
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.spans import note_prompt, note_tool
from friendpack.keep.hook.unsaved import Reach
from friendpack.keep.hook.workers import Worker

_DAMAGE_SECONDS = 3
_LONGEST_PROMPT = 2000


def at_turn(job: Job, *, can_tell: bool) -> None:
    """Save at a prompt, or at the end of a turn."""
    job.saves = tuple(dict.fromkeys((*job.starts, job.folder)))
    job.words = job.words[:_LONGEST_PROMPT]
    if job.cause == PROMPT:
        note_prompt(job)
        for folder in job.saves:
            activity.write_note(activity.HAS_WAITED, root_of(folder), None)
    job.turn = events.current_turn(job.agent, job.conversation)
    Worker("save", job)
    # If a note has halved, it is worth a short wait that the user hears of it in this turn.
    deadline = time.time() + _DAMAGE_SECONDS
    while can_tell and _has_a_note_halved(job.start) and time.time() < deadline:
        time.sleep(0.05)


def after_tool(job: Job, call: ToolCall) -> None:
    reach = Reach(job, call)
    note_tool(job, DONE, call, reach)
    job.cause, job.saves = DONE, tuple(reach.touched)
    job.needs_all = bool(reach.in_agents_home)
    if job.saves:
        Worker("save", job)


def _has_a_note_halved(folder: str) -> bool:
    """The worker writes the new sizes after its message, which ends the wait."""
    for line in activity.read_note(activity.NOTE_SIZES, folder).splitlines():
        size, _, path = line.partition(" ")
        if not os.path.exists(path) or os.path.getsize(path) < int(size) / 2:
            return True
    return False
