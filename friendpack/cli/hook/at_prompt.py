"""What the hook does with a prompt itself: carry out a typed `friendpack undo`, or add to it."""

import json
import time
import unicodedata

from friendpack.agents import activity, events
from friendpack.agents.agent import HOOK_SECONDS
from friendpack.keep.checkpoint.look import root_of
from friendpack.keep.hook.job import Job

_LONGEST_COMMAND = 60


def typed_turn(prompt: str) -> str | None:
    """If the whole prompt is `friendpack undo`, give its turn, which may be empty."""
    if len(prompt) > _LONGEST_COMMAND:
        return None
    # `opencode run` puts quotes around a prompt.
    words = unicodedata.normalize("NFKC", prompt).casefold().strip().strip('`"').split()
    turns = [word for word in words[2:] if word not in ("--yes", "-y")]
    if words[:2] != ["friendpack", "undo"] or len(turns) > 1:
        return None
    turn = "".join(turns)
    return turn if not turn or (turn[0] == "t" and turn[1:].isdecimal()) else None


def carry_out_undo(job: Job, turn: str) -> str:
    """Return what to show the user, as plain text."""
    from friendpack.keep.hook.workers import Worker

    job.words = turn
    line = Worker("undo", job).line(time.time() + HOOK_SECONDS - 10)
    if line:
        return str(json.loads(line))
    from friendpack.report.unsaved import undo_unanswered

    return undo_unanswered(is_running=line is None)


def news_for_model(job: Job) -> str | None:
    """Say once which files have been put back since this conversation last heard."""
    kind = activity.PUT_BACK + events.conversation_key(job.agent, job.conversation)
    paths = []
    for root in dict.fromkeys(map(root_of, (*job.starts, job.folder))):
        if noted := activity.read_note(kind, root):
            activity.write_note(kind, root, None)
            paths += noted.split("\0")
    if not paths:
        return None
    from friendpack.report.unsaved import put_back_news

    return put_back_news(list(dict.fromkeys(paths)))
