"""What the hook does with a prompt itself: stop it, carry out a typed undo, or add to it."""

import json
import os
import time
import unicodedata

from friendpack.agents import activity, events
from friendpack.agents.agent import HOOK_SECONDS
from friendpack.cli.hook.isolation_signs import may_be_isolated
from friendpack.keep.checkpoint.look import root_of
from friendpack.keep.hook.job import Job

_LONGEST_COMMAND = 60
_ISOLATION_SECONDS = 30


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


def reason_to_stop(job: Job) -> str | None:
    """Say why the model may not have this prompt. After a sign of isolation, silence is a no."""
    folders = dict.fromkeys(map(os.path.abspath, (*job.starts, job.folder)))
    job.saves = tuple(filter(may_be_isolated, folders))
    if not job.saves:
        return None
    try:
        from friendpack.keep.hook.workers import Worker

        line = Worker("isolation", job).line(time.time() + _ISOLATION_SECONDS)
        return str(json.loads(line or b"")) or None
    except Exception:
        from friendpack.report.isolation import level_unknown

        return level_unknown()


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
