"""Put friendpack's hook into an agent's own settings, take it out, and see whether it is there."""

import json
import os
import shlex
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from friendpack import atomic
from friendpack.agents import activity
from friendpack.agents.dialects import EVENTS, HOOK_SECONDS, SHELL, SHELL_TOOLS
from friendpack.agents.registry import TITLES, agent_folder
from friendpack.ask import Ask, require_yes
from friendpack.errors import FriendpackError
from friendpack.settings import jsonc
from friendpack.settings.read import read_text
from friendpack.system.disks import WINDOWS
from friendpack.system.programs import own_program
from friendpack.system.state import read_state, write_state

PROGRAM = "friendpack-hook"
_FILES = {
    "claude": "settings.json",
    "codex": "hooks.json",
    "gemini": "settings.json",
    "copilot": "hooks/friendpack.json",
    "cursor": "hooks.json",
    "opencode": "plugins/friendpack.js",
}
_PLUGIN = """\
// Written by `friendpack hooks install`. `friendpack hooks remove --agent opencode` takes it out.
import { execFile } from "node:child_process"

const call = (event, given) =>
  new Promise((done) => {
    const hook = execFile(PROGRAM, ["opencode", event], (error, output) => {
      try {
        done(JSON.parse(output))
      } catch {
        done({})
      }
    })
    hook.stdin?.on("error", () => {})
    hook.stdin?.end(JSON.stringify(given))
  })

export const Friendpack = async ({ directory, client }) => {
  const turn = async (event, prompt) => {
    const { systemMessage: message } = await call(event, { cwd: directory, prompt })
    if (message) client?.tui?.showToast({ body: { message, variant: "warning" } })?.catch(() => {})
  }
  return {
    "chat.message": (input, output) =>
      turn("prompt", output.parts.map((part) => part.text ?? "").join(" ")),
    event: async ({ event }) => {
      if (event.type === "session.idle") await turn("stop", "")
    },
    "tool.execute.before": async (input, output) => {
      if (typeof output.args?.command !== "string") return
      const answer = await call("shell", { cwd: directory, tool_input: output.args })
      if (answer.permissionDecision) throw new Error(answer.permissionDecisionReason)
    },
  }
}
"""


class SettingsEdit(NamedTuple):
    agent: str
    path: Path
    before: str | None
    after: str | None
    """None where there is no file."""

    @property
    def changed(self) -> bool:
        return self.before != self.after


class HookState(NamedTuple):
    agent: str
    last_run: datetime | None
    """None if it has not run since it was installed."""
    is_gone: bool
    """The hook was installed, and its entry or its program is no longer there."""


def change_hooks(
    agents: Iterable[str], ask: Ask[list[SettingsEdit]], *, remove: bool, dry_run: bool = False
) -> list[SettingsEdit]:
    """Every file is read and checked before any is written."""
    edits = [_plan(agent, None if remove else _program()) for agent in agents]
    if dry_run:
        return edits
    if changing := [edit for edit in edits if edit.changed]:
        require_yes(ask, changing)
    for edit in changing:
        if read_text(edit.path) != edit.before:
            raise FriendpackError(f"{edit.path} changed meanwhile", "Run the command again.")
        if edit.after is None:
            edit.path.unlink()
        else:
            from friendpack.settings.edit import encoded_like

            edit.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            atomic.write(edit.path, encoded_like(edit.path, edit.after))
        write_state(f"ran-{edit.agent}", None)
    for edit in edits:
        write_state(f"installed-{edit.agent}", None if remove else os.fsencode(_program()))
    return edits


def hook_states() -> list[HookState]:
    """Of the agents that have the hook, or had it until something else took it out."""
    states = []
    for agent in TITLES:
        program, content = read_state(f"installed-{agent}"), ""
        with suppress(FriendpackError, OSError):
            content = read_text(_path(agent)) or ""
        if program or PROGRAM in content:
            is_gone = PROGRAM not in content or bool(program and not os.path.exists(program))
            ran = activity.last_run(agent)
            states.append(
                HookState(agent, datetime.fromtimestamp(ran).astimezone() if ran else None, is_gone)
            )
    return states


def _path(agent: str) -> Path:
    return Path(agent_folder(agent), _FILES[agent])


def _program() -> str:
    if not (program := own_program(PROGRAM)):
        raise FriendpackError(f"this installation has no {PROGRAM}", "Install friendpack again.")
    return program


def _plan(agent: str, program: str | None) -> SettingsEdit:
    before = read_text(path := _path(agent))
    if agent == "opencode":
        return SettingsEdit(
            agent, path, before, program and _PLUGIN.replace("PROGRAM", json.dumps(program))
        )
    is_flat = agent not in SHELL_TOOLS
    content = (
        before if before and before.strip() else '{\n  "version": 1\n}\n' if is_flat else "{}\n"
    )
    try:
        wanted = (
            {name: _entry(agent, event, program) for event, name in EVENTS[agent].items()}
            if program
            else {}
        )
        after = _edited(content, wanted)
    except (ValueError, AttributeError, TypeError, KeyError) as error:
        why = str(error) if isinstance(error, ValueError) else "`hooks` has an unexpected form"
        raise FriendpackError(
            f"{path} cannot be changed safely: {why}", "Correct it, then try again."
        ) from error
    if after == content:
        return SettingsEdit(agent, path, before, before)
    is_empty = agent == "copilot" and jsonc.parse(after) == {"version": 1}
    return SettingsEdit(agent, path, before, None if is_empty else after)


def _entry(agent: str, event: str, program: str) -> dict[str, object]:
    """Gemini and Copilot block every command if a hook's program is missing, so it is
    looked for.
    """
    quoted = shlex.quote(Path(program).as_posix())
    command = f"test -x {quoted} && {quoted} {agent} {event} || true"
    if WINDOWS and agent != "claude":
        quoted = "'" + program.replace("'", "''") + "'"
        command = f"if (Test-Path -LiteralPath {quoted}) {{ & {quoted} {agent} {event} }}; exit 0"
    seconds = HOOK_SECONDS if event == SHELL else 10
    hook = {
        "type": "command",
        "command": command,
        "timeout": seconds * (1000 if agent == "gemini" else 1),
    }
    if agent not in SHELL_TOOLS:
        return hook
    return {**({"matcher": SHELL_TOOLS[agent]} if event == SHELL else {}), "hooks": [hook]}


def _edited(content: str, wanted: dict[str, dict[str, object]]) -> str:
    """Entries go last, since Codex knows an approved hook by its position."""
    while stale := next(_stale(jsonc.parse(content).get("hooks", {}), wanted), None):
        content = jsonc.without(content, stale)
    for name, entry in wanted.items():
        if "hooks" not in jsonc.parse(content):
            content = jsonc.appended(content, [], "hooks", {})
        present = jsonc.parse(content)["hooks"]
        if name not in present:
            content = jsonc.appended(content, ["hooks"], name, [entry])
        elif not isinstance(present[name], list):
            raise TypeError
        elif entry not in present[name]:
            content = jsonc.appended(content, ["hooks", name], None, entry)
    jsonc.parse(content)
    return content


def _stale(
    hooks: dict[str, Any], wanted: dict[str, dict[str, object]]
) -> Iterator[list[str | int]]:
    """The way to each of friendpack's unwanted entries, or to the widest part that holds
    only it.
    """
    for name, entries in hooks.items():
        for at, entry in enumerate(entries if isinstance(entries, list) else ()):
            inner = entry.get("hooks", [entry])
            for place, hook in enumerate(inner):
                if PROGRAM in str(hook.get("command")) and entry != wanted.get(name):
                    keys: list[str | int] = ["hooks", name, at, "hooks", place]
                    sizes = {5: len(inner), 3: len(entries), 2: len(hooks)}
                    yield keys[: next((depth for depth, size in sizes.items() if size > 1), 1)]
