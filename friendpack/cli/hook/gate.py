"""Answer an agent's hook about a command that it is about to run."""

import sys
from functools import cache
from pathlib import Path

from friendpack.agents.agent import Agent
from friendpack.agents.calls import tool_call
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.unsaved import Reach


def answer(agent: Agent, script: str, folder: Path) -> dict[str, object] | None:
    """Return the refusal, or None to let the script run."""
    from friendpack.report.agent_gate import document
    from friendpack.share.agent_gate.gate import objection_to

    @cache
    def on_publish() -> None:
        """Tell the hook, once, that the command must not run unless an answer follows."""
        sys.stdout.buffer.write(b"\n")
        sys.stdout.buffer.flush()

    objection = objection_to(agent, script, folder, on_publish)
    return None if objection is None else document(objection, can_ask=agent.can_ask)


def deletion_answer(agent: Agent, job: Job) -> dict[str, object] | None:
    """Return the refusal of a script that deletes what no checkpoint could bring back."""
    from friendpack.share.agent_gate.deletions import deleted_by

    deleted = list(deleted_by(job.words, Path(job.folder)))
    if not deleted:
        return None
    from friendpack.keep.hook.irreversible import irreversible_among
    from friendpack.report.irreversible import document

    loss = irreversible_among(deleted, Reach(job, tool_call(agent, {"command": job.words})))
    return None if loss is None else document(loss, can_ask=agent.can_ask)
