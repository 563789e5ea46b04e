"""`friendpack-hook AGENT EVENT`: decide quickly, and leave any real work to another process.

It runs before every shell command of an agent, so it imports little. It always exits 0, and prints
only a refusal or a line for the user: never an approval, and nothing that reaches the model.
"""

import json
import os
import sys

from friendpack.agents import activity, dialects, triggers
from friendpack.agents.registry import TITLES

_CHECKPOINT_SECONDS, _DAMAGE_SECONDS = 4, 3
_AUDIT_SECONDS = dialects.HOOK_SECONDS - 10
_TOO_LONG = (
    "friendpack could not finish its audit of this command in time, so it was not run. "
    "Ask the user to run it with `friendpack guard --` in front."
)


def main() -> None:
    if len(sys.argv) != 3 or sys.argv[1] not in TITLES:
        sys.stderr.write("Agents run this. See `friendpack hooks install --help`.\n")
        return
    try:
        if answer := _handle(sys.argv[1], sys.argv[2], json.loads(sys.stdin.buffer.read())):
            sys.stdout.write(json.dumps(answer))
    except Exception as error:
        activity.leave(
            activity.FAILURE, "/", f"{TITLES[sys.argv[1]]}'s hook failed ({type(error).__name__})"
        )


def _handle(agent: str, event: str, given: dict[str, object]) -> dict[str, object] | None:
    if agent == "claude" and (caller := _borrower(given)):
        if activity.last_run(caller):
            return None  # It has a hook of its own.
        agent = caller
    else:
        activity.note_run(agent)
    roots = given.get("workspace_roots")
    start = roots[0] if isinstance(roots, list) and roots else None
    start = start or (agent == "claude" and os.getenv("CLAUDE_PROJECT_DIR")) or given.get("cwd")
    folder = str(given.get("cwd") or start or os.getcwd())
    job = {"agent": agent, "cause": event, "folder": folder, "start": str(start or folder)}
    if event == dialects.SHELL:
        return _before_command(agent, job | {"cause": "command"}, _arguments(given))
    return _at_turn(agent, job | {"words": str(given.get("prompt") or "")})


def _borrower(given: dict[str, object]) -> str | None:
    """Copilot and Cursor also run the hooks in Claude's settings."""
    if "cursor_version" in given:
        return "cursor"
    return "copilot" if "transcript_path" not in given and os.getenv("COPILOT_CLI") else None


def _arguments(given: dict[str, object]) -> dict[str, object]:
    arguments = given.get("tool_input") or given.get("toolArgs") or given
    if isinstance(arguments, str):
        arguments = json.loads(arguments) if arguments.startswith("{") else {}
    return arguments if isinstance(arguments, dict) else {}


def _before_command(
    agent: str, job: dict[str, str], arguments: dict[str, object]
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
        return dialects.refusal(agent, _TOO_LONG, ask=False)
    if not output.strip() or not (answer := json.loads(output)):
        return None
    return dialects.refusal(agent, answer["reason"], ask=answer["ask"])


def _at_turn(agent: str, job: dict[str, str]) -> dict[str, object] | None:
    shows = agent in dialects.SHOWS_MESSAGES
    _work("checkpoint", job, _DAMAGE_SECONDS if shows and _notes_shrank(job["start"]) else 0)
    if not (shows and (message := activity.left(activity.MESSAGE, job["start"]))):
        return None
    activity.leave(activity.MESSAGE, job["start"], None)
    return {"systemMessage": message}


def _notes_shrank(folder: str) -> bool:
    """Then the checkpoint is worth a short wait, so that the user hears of it in this turn."""
    for line in activity.left(activity.NOTES, folder).splitlines():
        size, _, path = line.partition(" ")
        if not os.path.exists(path) or os.path.getsize(path) < int(size) / 2:
            return True
    return False


def _work(task: str, job: dict[str, str], seconds: float) -> bytes | None:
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
            activity.leave(activity.FAILURE, job["start"], words)
        return None
