"""Edit friendpack's entries in an agent's JSON table of hooks, and leave all else as it is."""

from friendpack.agents.agent import HOOK_SECONDS, PROMPT, SHELL, TOOL, Agent
from friendpack.settings import jsonc

PROGRAM = "friendpack-hook"
_TURN_SECONDS = 10

Entries = dict[str, dict[str, object]]
"""friendpack's entry for each event, by the agent's name for that event."""


def empty_table(agent: Agent) -> str:
    return '{\n  "version": 1\n}\n' if agent.has_flat_table else "{}\n"


def entry_for(agent: Agent, event: str, command: str) -> dict[str, object]:
    seconds = HOOK_SECONDS if event in (TOOL, SHELL, PROMPT) else _TURN_SECONDS
    timeout = seconds * agent.timeout_units_per_second
    hook: dict[str, object] = {"type": "command", "command": command, "timeout": timeout}
    if event in agent.background_events:
        hook["async"] = True
    return hook if agent.has_flat_table else {"hooks": [hook]}


def with_entries(content: str, wanted: Entries) -> str:
    """Change a file's text so that it has just these entries of friendpack's.

    New ones go last, since Codex knows an approved hook by its position. A table of an unexpected
    form raises ValueError, AttributeError, TypeError or KeyError.
    """
    while unwanted := _first_unwanted(content, wanted):
        content = jsonc.without(content, unwanted)
    for event, entry in wanted.items():
        if "hooks" not in jsonc.parse(content):
            content = jsonc.appended(content, [], "hooks", {})
        present = jsonc.parse(content)["hooks"]
        if event not in present:
            content = jsonc.appended(content, ["hooks"], event, [entry])
        elif not isinstance(present[event], list):
            raise TypeError
        elif entry not in present[event]:
            content = jsonc.appended(content, ["hooks", event], None, entry)
    jsonc.parse(content)  # It raises if the edits have broken the text.
    return content


def _first_unwanted(content: str, wanted: Entries) -> list[str | int] | None:
    """Find the keys to an unwanted hook of ours, or to the widest part that holds only it."""
    table = jsonc.parse(content).get("hooks", {})
    for event, entries in table.items():
        if not isinstance(entries, list):
            continue
        for entry_index, entry in enumerate(entries):
            hooks = entry.get("hooks", [entry])
            for hook_index, hook in enumerate(hooks):
                if PROGRAM not in str(hook.get("command")) or entry == wanted.get(event):
                    continue
                if len(hooks) > 1:
                    return ["hooks", event, entry_index, "hooks", hook_index]
                if len(entries) > 1:
                    return ["hooks", event, entry_index]
                if len(table) > 1:
                    return ["hooks", event]
                return ["hooks"]
    return None
