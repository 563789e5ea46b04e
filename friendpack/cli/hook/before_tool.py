"""Answer the hook before a tool that may write: have the files saved, and the command judged."""

import json
import time

from friendpack.agents import triggers
from friendpack.agents.agent import HOOK_SECONDS, TOOL
from friendpack.agents.calls import ToolCall
from friendpack.agents.registry import AGENTS
from friendpack.keep.hook.job import Job
from friendpack.keep.hook.spans import note_tool
from friendpack.keep.hook.unsaved import Reach

TYPE_CHECKING = False
if TYPE_CHECKING:
    from friendpack.keep.hook.workers import Worker

Refusal = dict[str, object]
Objection = tuple[str, bool]
"""The reason, and whether the user may be asked."""

_AUDIT_SECONDS = HOOK_SECONDS - 10
_DELETION_SECONDS = 10
_LAST_SECONDS = 5
_LONGEST_WORDS = 2000
_TOO_LONG = (
    "friendpack could not finish its audit of this command in time. "
    "The user can run it with `friendpack guard --` in front, which has no limit of time."
)


def before_tool(job: Job, call: ToolCall) -> tuple[Refusal | None, list[str]]:
    """Return the refusal, if any, and the lines for the user."""
    agent, deadline = AGENTS[job.agent], time.time() + _AUDIT_SECONDS
    destroys = triggers.may_destroy(call.command)
    job.words = call.command
    is_gated = triggers.may_publish(call.command) or triggers.runs_sending_script(
        call.command, job.folder
    )
    gate = _start("gate", job) if is_gated else None
    deletion = _start("deletion", job) if triggers.may_delete_folder(call.command) else None
    reach = None
    try:
        reach = Reach(job, call)
        is_saved, cause, notices = _save(job, call, reach, destroys=destroys)
    except Exception as error:
        from friendpack.cli.hook.failures import after_error

        is_saved, cause, notices = False, None, after_error(job, error)
    objections = _gates_objections(gate, deadline, can_ask=agent.can_ask) if gate else []
    if deletion:
        objections += _deletions_objections(deletion, deadline + _LAST_SECONDS)
    if destroys and not is_saved and not objections:
        from friendpack.report.unsaved import unsaved_refusal

        objections = [(unsaved_refusal(cause, can_ask=agent.can_ask), agent.can_ask)]
    if reach and all(ask for _, ask in objections):
        note_tool(job, TOOL, call, reach, is_saved=is_saved)
    if not objections:
        return None, notices
    reasons = "\n".join(reason for reason, _ in objections)
    return agent.refusal(reasons, ask=all(ask for _, ask in objections)), notices


def _start(task: str, job: Job) -> "Worker":
    from friendpack.keep.hook.workers import Worker

    return Worker(task, job)


def _save(
    job: Job, call: ToolCall, reach: Reach, *, destroys: bool
) -> tuple[bool, str | None, list[str]]:
    """Return whether all is saved, the reason if it is not, and the lines for the user."""
    job.saves = tuple(reach.unsaved(destroys=destroys))
    if not job.saves:
        return True, None, []
    from friendpack.keep.hook.wait import wait_for_save

    job.cause = "command" if call.command else "tool"
    job.words = (call.command or call.name)[:_LONGEST_WORDS]
    job.needs_all = reach.needs_all(destroys=destroys)
    answer = wait_for_save(job, destroys=destroys)
    return answer.failure is None, answer.failure, answer.notices


def _gates_objections(gate: "Worker", deadline: float, *, can_ask: bool) -> list[Objection]:
    """The gate writes an empty line once it knows that the command publishes, and then answers."""
    line = gate.line(deadline)
    publishes = line == b"\n"
    if publishes:
        line = gate.line(deadline)
    if line is None:
        gate.kill()
    if line is None or (publishes and not line):
        return [(_TOO_LONG, can_ask)]
    return _objections_in(line)


def _deletions_objections(check: "Worker", deadline: float) -> list[Objection]:
    """If the check fails or is late, the command goes on."""
    line = check.line(min(deadline, time.time() + _DELETION_SECONDS))
    if line is None:
        check.kill()
    return _objections_in(line)


def _objections_in(line: bytes | None) -> list[Objection]:
    answer = json.loads(line or "null")
    return [(answer["reason"], answer["ask"])] if answer else []
