"""Note when a tool runs, so that a checkpoint can tell whose work it holds."""

import time

from friendpack.agents import events
from friendpack.agents.calls import ToolCall
from friendpack.keep.checkpoint.look import root_of
from friendpack.keep.hook.job import Job


def event_of(job: Job, kind: str, time_ns: int) -> events.Event:
    event = events.Event()
    event.kind, event.time_ns = kind, time_ns
    event.agent, event.conversation, event.turn = job.agent, job.conversation, job.turn
    return event


def note_tool(job: Job, kind: str, call: ToolCall, files: list[str], folders: list[str]) -> None:
    """`files` are the real paths of all that it can write, if they are known."""
    job.turn = events.current_turn(job.agent, job.conversation)
    event = event_of(job, kind, time.time_ns())
    event.tool_id = call.id
    event.signature = events.checksum(call.command or " ".join(files) or call.name)
    event.files = tuple(map(events.file_key, files))
    for root in set(map(root_of, folders)):
        events.write_event(root, event)
