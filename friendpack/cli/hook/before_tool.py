"""Answer the hook before a tool that may write: have the files saved, and the command judged."""

import json
import time

from friendpack.agents import triggers
from friendpack.agents.agent import HOOK_SECONDS, Agent
from friendpack.agents.calls import ToolCall
from friendpack.agents.registry import AGENTS
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.unsaved import Reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from friendpack.keep.hook.workers import Worker

Refusal = dict[str, object]

_AUDIT_SECONDS = HOOK_SECONDS - 10
_LONGEST_WORDS = 2000
_TOO_LONG = (
    "friendpack could not finish its audit of this command in time, so it was not run. "
    "Ask the user to run it with `friendpack guard --` in front."
)


def before_tool(job: Job, call: ToolCall) -> tuple[Refusal | None, list[str]]:
    """Return the refusal, if any, and the lines for the user."""
    agent, deadline = AGENTS[job.agent], time.time() + _AUDIT_SECONDS
    destroys = triggers.may_destroy(call.command)
    gate = None
    if triggers.may_publish(call.command):
        from friendpack.keep.hook.workers import Worker

        job.words = call.command
        gate = Worker("gate", job)
    try:
        is_saved, cause, notices = _save(job, call, destroys=destroys)
    except Exception as error:
        from friendpack.cli.hook.failures import after_error

        is_saved, cause, notices = False, None, after_error(job, error)
    refusal = _gates_refusal(agent, gate, deadline) if gate else None
    if destroys and not is_saved and not refusal:
        from friendpack.report.problems import unsaved_refusal

        reason = unsaved_refusal(cause, can_ask=agent.can_ask)
        refusal = agent.refusal(reason, ask=agent.can_ask)
    return refusal, notices


def _save(job: Job, call: ToolCall, *, destroys: bool) -> tuple[bool, str | None, list[str]]:
    """Return whether all is saved, the reason if it is not, and the lines for the user."""
    reach = Reach(job, call)
    job.saves = tuple(reach.unsaved(destroys=destroys))
    if not job.saves:
        return True, None, []
    from friendpack.keep.hook.wait import wait_for_save

    job.cause = "command" if call.command else "tool"
    job.words = (call.command or call.name)[:_LONGEST_WORDS]
    job.needs_all = reach.needs_all(destroys=destroys)
    answer = wait_for_save(job, destroys=destroys)
    return answer.failure is None, answer.failure, answer.notices


def _gates_refusal(agent: Agent, gate: "Worker", deadline: float) -> Refusal | None:
    """The gate writes an empty line once it knows that the command publishes, and then answers."""
    line = gate.line(deadline)
    publishes = line == b"\n"
    if publishes:
        line = gate.line(deadline)
    if line is None:
        gate.kill()
    if line is None or (publishes and not line):
        return agent.refusal(_TOO_LONG, ask=False)
    answer = json.loads(line or "null")
    return agent.refusal(answer["reason"], ask=answer["ask"]) if answer else None
