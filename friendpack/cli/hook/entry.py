"""`friendpack-hook AGENT EVENT`: decide quickly, and leave any real work to another process.

It runs before every shell command of an agent, so it imports little. It always exits 0, and prints
only a refusal or a line for the user: never an approval, and nothing that reaches the model.
"""

import json
import os
import sys

from friendpack.agents import activity, triggers
from friendpack.agents.agent import HOOK_SECONDS, SHELL, Agent
from friendpack.agents.registry import AGENTS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

Job = dict[str, "Any"]
"""The fields of the worker's Job."""

_CHECKPOINT_SECONDS, _DAMAGE_SECONDS = 4, 3
_AUDIT_SECONDS = HOOK_SECONDS - 10
_TOO_LONG = (
    "friendpack could not finish its audit of this command in time, so it was not run. "
    "Ask the user to run it with `friendpack guard --` in front."
)


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in AGENTS:
        sys.stderr.write("Agents run this. See `friendpack hooks install --help`.\n")
        return
    agent, event = AGENTS[sys.argv[1]], sys.argv[2]
    try:
        # Cursor on Windows puts up to two byte order marks first.
        payload = json.loads(sys.stdin.buffer.read().lstrip(b"\xef\xbb\xbf"))
        if answer := _handle(agent, event, payload):
            sys.stdout.write(json.dumps(answer))
    except Exception as error:
        failure = f"{agent.title}'s hook failed ({type(error).__name__})"
        activity.leave(activity.FAILURE, "/", failure)


def _handle(agent: Agent, event: str, payload: dict[str, object]) -> dict[str, object] | None:
    if borrower := _borrower(agent, payload):
        if activity.last_run(borrower.name):
            return None  # It has a hook of its own.
        agent = borrower
    else:
        activity.note_run(agent.name)
    starts = [_native(folder) for folder in agent.project_folders(payload)]
    folder = _native(str(payload.get("cwd") or (starts[0] if starts else os.getcwd())))
    job: Job = {
        "agent": agent.name,
        "cause": event,
        "folder": folder,
        "starts": starts or [folder],
        "conversation": str(payload.get("conversation_id") or ""),
        "transcript": str(payload.get("transcript_path") or ""),
    }
    if event == SHELL:
        return _before_command(agent, job | {"cause": "command"}, _arguments(payload))
    shows = agent.shows_messages and payload.get("shows_messages") is not False
    return _at_turn(job | {"words": str(payload.get("prompt") or "")}, shows=shows)


def _borrower(owner: Agent, payload: dict[str, object]) -> Agent | None:
    """The agent that is calling, if it has taken this hook from another agent's settings."""
    for agent in AGENTS.values():
        if agent.borrows_hooks_of == owner.name and agent.is_caller(payload):
            return agent
    return None


def _native(folder: str) -> str:
    """An editor on Windows writes `/c:/Users`."""
    if sys.platform == "win32" and folder[:1] == "/" and folder[2:3] == ":":
        return folder[1:]
    return folder


def _arguments(payload: dict[str, object]) -> dict[str, object]:
    arguments = payload.get("tool_input") or payload.get("toolArgs") or payload
    if isinstance(arguments, str):
        arguments = json.loads(arguments) if arguments.startswith("{") else {}
    return arguments if isinstance(arguments, dict) else {}


def _before_command(
    agent: Agent, job: Job, arguments: dict[str, object]
) -> dict[str, object] | None:
    command = arguments.get("command")
    if isinstance(command, list):
        import shlex

        command = shlex.join(map(str, command))
    if not isinstance(command, str):
        return None
    below = arguments.get("dir_path") or arguments.get("workdir") or ""
    job |= {"words": command, "folder": os.path.join(job["folder"], str(below))}
    if triggers.may_destroy(command):
        _work("checkpoint", job, _CHECKPOINT_SECONDS)
    if not triggers.may_publish(command):
        return None
    output = _work("gate", job, _AUDIT_SECONDS)
    # The worker writes one line once it knows that the command publishes, and then its answer.
    if output is None or output == b"\n":
        return agent.refusal(_TOO_LONG, ask=False)
    if not output.strip() or not (answer := json.loads(output)):
        return None
    return agent.refusal(answer["reason"], ask=answer["ask"])


def _at_turn(job: Job, *, shows: bool) -> dict[str, object] | None:
    _work("checkpoint", job, _DAMAGE_SECONDS if shows and _notes_shrank(job["starts"][0]) else 0)
    if not (shows and (message := activity.left(activity.MESSAGE, job["starts"][0]))):
        return None
    activity.leave(activity.MESSAGE, job["starts"][0], None)
    return {"systemMessage": message}


def _notes_shrank(folder: str) -> bool:
    """Then the checkpoint is worth a short wait, so that the user hears of it in this turn."""
    for line in activity.left(activity.NOTES, folder).splitlines():
        size, _, path = line.partition(" ")
        if not os.path.exists(path) or os.path.getsize(path) < int(size) / 2:
            return True
    return False


def _work(task: str, job: Job, seconds: float) -> bytes | None:
    """The worker's output, or None if it is not done by then. A checkpoint goes on by itself."""
    import subprocess

    is_gate = task == "gate"
    no_window = 0x08000200 if sys.platform == "win32" else 0  # And a process group of its own.
    worker = subprocess.Popen(
        [sys.executable, "-P", "-m", "friendpack.cli.hook.worker", task],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if is_gate else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        cwd=os.path.abspath(os.sep),
        start_new_session=True,
        creationflags=no_window,
    )
    assert worker.stdin
    data = json.dumps(job if is_gate else job | {"words": job["words"][:2000]}).encode()
    if not seconds:
        worker.stdin.write(data)
        worker.stdin.close()
        return None
    try:
        return worker.communicate(data, seconds)[0] or b""
    except subprocess.TimeoutExpired:
        if is_gate:
            worker.kill() if sys.platform == "win32" else os.killpg(worker.pid, 9)
        else:
            words = f"a checkpoint was not done within {seconds} seconds, and the agent went on"
            activity.leave(activity.FAILURE, job["starts"][0], words)
        return None
