"""Have a worker save some folders, and wait for it while the agent can."""

import json
import time

from friendpack.agents import activity
from friendpack.agents.agent import HOOK_SECONDS
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.workers import Worker

_BEFORE_DESTROYING_SECONDS = HOOK_SECONDS - 15
_USUAL_SECONDS = 20
_AFTER_A_LATE_ONE_SECONDS = 3


class Answer:
    """What the worker that saves has said."""

    def __init__(self, failure: str | None, notices: list[str]) -> None:
        self.failure = failure
        """The message of the error that kept a folder from being saved, if any."""
        self.notices = notices
        """Lines for the user that could not be posted."""


class LateError(Exception):
    """The time ran out. The worker goes on by itself."""


class NoAnswerError(Exception):
    """The worker ended without a word."""


def wait_for_save(job: Job, *, destroys: bool) -> Answer:
    seconds = _BEFORE_DESTROYING_SECONDS if destroys else _USUAL_SECONDS
    if not destroys and activity.read_note(activity.WAS_LATE, job.start):
        seconds = _AFTER_A_LATE_ONE_SECONDS  # A stuck store must not hold up every tool.
    job.deadline = time.time() + seconds
    line = Worker("save", job).line(job.deadline)
    activity.write_note(activity.WAS_LATE, job.start, "yes" if line is None else None)
    if line is None:
        raise LateError
    if not line:
        raise NoAnswerError
    return Answer(*json.loads(line))
