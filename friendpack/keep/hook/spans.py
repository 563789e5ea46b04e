"""Note when a tool runs, so that a checkpoint can tell whose work it holds."""

import os
import time

from friendpack.agents import events
from friendpack.agents.agent import DONE, PROMPT
from friendpack.agents.calls import ToolCall
from friendpack.keep.checkpoint.look import has_look, root_of
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.unsaved import Reach


def event_of(job: Job, kind: str, time_ns: int) -> events.Event:
    event = events.Event()
    event.kind, event.time_ns = kind, time_ns
    event.agent, event.conversation, event.turn = job.agent, job.conversation, job.turn
    return event


def note_tool(job: Job, kind: str, call: ToolCall, reach: Reach, *, is_saved: bool = False) -> None:
    job.turn = events.current_turn(job.agent, job.conversation)
    event = event_of(job, kind, time.time_ns())
    event.tool_id = call.id
    event.signature = events.checksum(call.command or " ".join(reach.files) or call.name)
    event.files = tuple(map(events.file_key, reach.files))
    if kind == DONE:
        event.gone = tuple(file for file in reach.files if not os.path.lexists(file))
    roots = set(map(root_of, reach.touched))
    if not reach.files:
        # To go to the project's root says nothing of which files will change.
        event.mentions = tuple(events.file_key(path) for path in reach.named if path not in roots)
    is_large = any(look and look.is_large for look in reach.looks.values())
    if is_saved and not (reach.files or is_large):
        event.saved_ns = job.time_ns
    for root in roots:
        events.write_event(root, event)


def note_prompt(job: Job) -> None:
    """Begin the turn at once. Its words follow from the worker, which can mask them."""
    events.begin_turn(job.agent, job.conversation, job.time_ns)
    job.turn = job.time_ns
    for root in filter(has_look, set(map(root_of, job.saves))):
        events.write_event(root, event_of(job, PROMPT, job.time_ns))
