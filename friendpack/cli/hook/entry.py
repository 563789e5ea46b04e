"""`friendpack-hook AGENT EVENT`: read what the agent sends, and answer in its own form.

It runs around every tool of an agent, so it imports little. It always exits 0, and prints only a
refusal or a line for the user: never an approval.
"""

import json
import os
import sys
import time

from friendpack.agents import activity
from friendpack.agents.agent import DONE, FAILED, PROMPT, SHELL, STOP, TOOL, Agent
from friendpack.agents.calls import tool_call
from friendpack.agents.registry import AGENTS
from friendpack.keep.hook.job import Job

_BOM = b"\xef\xbb\xbf"

Payload = dict[str, object]


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in AGENTS:
        sys.stderr.write("Agents run this. See `friendpack hooks install --help`.\n")
        return
    owner, event = AGENTS[sys.argv[1]], sys.argv[2]
    try:
        # Cursor on Windows puts up to two byte order marks first.
        payload = json.loads(sys.stdin.buffer.read().lstrip(_BOM))
        answer = _handle(owner, event, payload)
    except Exception:
        # A broken friendpack must not stop the agent, except in an isolated project.
        answer = _stop_without_payload(owner) if event == PROMPT else None
    if answer:
        sys.stdout.write(json.dumps(answer))


def _stop_without_payload(agent: Agent) -> Payload | None:
    """Go by the folder in which the agent has started the hook."""
    try:
        return _stop_prompt(agent, {}, _job(agent, {}))
    except Exception:
        return None


def _stop_prompt(agent: Agent, payload: Payload, job: Job) -> Payload | None:
    from friendpack.cli.hook.at_prompt import reason_to_stop

    reason = reason_to_stop(job)
    # An older plugin sends the prompt on whatever the answer is, so its tools are denied.
    may_go_on = reason and not agent.can_answer_prompt(payload)
    activity.write_note(activity.IS_STOPPED + agent.name, job.start, "yes" if may_go_on else None)
    return agent.prompt_answer(reason) if reason else None


def _handle(owner: Agent, event: str, payload: Payload) -> Payload | None:
    """`owner` is the agent whose settings hold the hook."""
    agent = _borrower(owner, payload) or owner
    if agent is owner:
        activity.note_run(agent.name)
    elif activity.last_run(agent.name):
        return None  # It has a hook of its own.
    job = _job(agent, payload)
    if event == PROMPT and agent.can_answer_prompt(payload):
        from friendpack.cli.hook.at_prompt import carry_out_undo, typed_turn

        if (turn := typed_turn(str(payload.get("prompt") or ""))) is not None:
            return agent.prompt_answer(carry_out_undo(job, turn))
    if event == TOOL and activity.read_note(activity.IS_STOPPED + agent.name, job.start):
        from friendpack.report.isolation import tool_refusal

        return agent.refusal(tool_refusal(), ask=False)
    stop = _stop_prompt(agent, payload, job) if event == PROMPT else None
    refusal = None
    try:
        refusal, notices = _act(owner, event, payload, job)
    except Exception as error:
        from friendpack.cli.hook.failures import after_error

        notices = after_error(job, error)
    if stop:
        for notice in notices:
            activity.post_message(job.start, notice)
        return stop
    if event == PROMPT:
        from friendpack.cli.hook.secret_signs import check_for_secrets

        prompt = str(payload.get("prompt") or "")
        check_for_secrets(job, prompt, can_tell=agent.can_tell(event, payload))
    news = None
    if event == agent.adds_context_at:
        from friendpack.cli.hook.at_prompt import news_for_model

        news = news_for_model(job)
    # Some agents take one kind of message from an answer, so a notice waits for the next.
    if agent.can_tell(event, payload) and not news:
        notices = activity.take_messages(job.start) + notices
        if notices:
            return agent.with_notice(refusal or {}, event, "\n".join(notices))
    else:
        for notice in notices:
            activity.post_message(job.start, notice)
    return agent.with_context({}, news) if news else refusal


def _act(owner: Agent, event: str, payload: Payload, job: Job) -> tuple[Payload | None, list[str]]:
    """Return the refusal, if any, and the lines for the user."""
    if event in (PROMPT, STOP):
        from friendpack.keep.hook.background import at_turn

        job.cause, job.words = event, str(payload.get("prompt") or "")
        at_turn(job, can_tell=AGENTS[job.agent].can_tell(event, payload))
        return None, []
    call = tool_call(owner, payload)
    if call.only_reads:
        return None, []
    job.folder = os.path.join(job.folder, call.folder)
    if event in (DONE, FAILED):
        from friendpack.keep.hook.background import after_tool

        after_tool(job, call)
        return None, []
    if event == TOOL and SHELL in owner.events and call.name in owner.shell_tools:
        return None, []  # The hook for shell commands sees it.
    from friendpack.cli.hook.before_tool import before_tool

    return before_tool(job, call)


def _job(agent: Agent, payload: Payload) -> Job:
    starts = [_native(folder) for folder in agent.project_folders(payload)]
    job = Job()
    job.agent = agent.name
    job.folder = _native(str(payload.get("cwd") or (starts[0] if starts else os.getcwd())))
    job.starts = starts or [job.folder]
    ids = map(payload.get, ("conversation_id", "session_id", "sessionId"))
    job.conversation = str(next(filter(None, ids), ""))
    job.time_ns = time.time_ns()
    job.transcript = str(payload.get("transcript_path") or "")
    return job


def _borrower(owner: Agent, payload: Payload) -> Agent | None:
    """Find the agent that is calling, if it has taken this hook from another agent's settings."""
    for agent in AGENTS.values():
        if agent.borrows_hooks_of == owner.name and agent.is_caller(payload):
            return agent
    return None


def _native(folder: str) -> str:
    """An editor on Windows writes `/c:/Users`."""
    if sys.platform == "win32" and folder[:1] == "/" and folder[2:3] == ":":
        return folder[1:]
    return folder
