"""Agent context and agents' hooks, in words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from friendpack.agents.dialects import EVENTS
from friendpack.agents.registry import TITLES
from friendpack.context.agent_paths import AgentPath, agent_path
from friendpack.entry import Entry, Kind
from friendpack.project.files import ProjectFiles
from friendpack.report import style
from friendpack.report.snapshots import when
from friendpack.text import count, printable, series

if TYPE_CHECKING:
    from friendpack.agents.install import SettingsEdit
    from friendpack.project.conversations import Conversation

_HOOK = re.compile(r'"((?:[^"\\\n]|\\.)*friendpack-hook(?:[^"\\\n]|\\.)*)"')
_APPROVALS = {
    "claude": "Claude Code runs hooks once you have trusted the folder.",
    "codex": "Codex needs your approval: start it and open /hooks. Until then it skips the hook.",
    "gemini": "Gemini CLI runs hooks in a trusted folder.",
    "copilot": "Copilot CLI runs hooks in a trusted folder.",
    "cursor": "Cursor runs hooks in a trusted workspace.",
}


def agent_lines(files: ProjectFiles, entries: Iterable[Entry], lead: str = "with ") -> list[str]:
    """`with Claude Code's memory and 3 conversations`, a line for each agent."""
    by_agent: dict[str, list[AgentPath]] = {}
    for entry in entries if files.home else ():
        if entry.kind is Kind.FILE and (parsed := agent_path(entry.path)):
            by_agent.setdefault(parsed.agent, []).append(parsed)
    lines = []
    for agent, paths in by_agent.items():
        parts = []
        if any(not path.is_conversation for path in paths):
            other = files.home and files.home.shared.get(agent)
            what = "instructions and memory" if files.project.is_global else "memory"
            parts.append(what + (f" (shared with {style.place(other)})" if other else ""))
        if conversations := {path.conversation for path in paths if path.is_conversation}:
            parts.append(count(len(conversations), "conversation"))
        lines.append(f"{lead}{TITLES.get(agent, printable(agent))}'s {series(parts)}")
    return lines


def edit_lines(edits: Iterable["SettingsEdit"]) -> Iterator[str]:
    """Only friendpack's own lines are shown: the rest of a settings file may hold keys."""
    for edit in (edit for edit in edits if edit.changed):
        state = " (new)" if edit.before is None else " (deleted)" if edit.after is None else ""
        yield f"{style.bold(style.place(edit.path))}{style.dim(state)}"
        if edit.agent == "opencode":
            yield "  a plugin that runs friendpack-hook at each turn and before each command"
            continue
        old, new = (dict.fromkeys(_HOOK.findall(side or "")) for side in (edit.before, edit.after))
        for sign, paint, these, others in (("-", style.bad, old, new), ("+", style.good, new, old)):
            for command in (command for command in these if command not in others):
                events = EVENTS[edit.agent].items()
                event = next(
                    (name for key, name in events if f"{edit.agent} {key}" in command), "hook"
                )
                yield paint(f"  {sign} {event}: {printable(command)}")


def outcome_lines(edits: Sequence["SettingsEdit"], *, remove: bool) -> Iterator[str]:
    if not (changed := [edit.agent for edit in edits if edit.changed]):
        yield "No such hook is installed." if remove else "Already installed."
        return
    yield (
        f"{style.good('Removed' if remove else 'Installed')} for "
        f"{series(TITLES[a] for a in changed)}."
    )
    if not remove:
        yield from (f"  {_APPROVALS[agent]}" for agent in changed if agent in _APPROVALS)
        yield "It holds from each agent's next start. `friendpack status` shows when it last ran."


def short_id(conversation: str) -> str:
    """Enough of a UUID to type. Codex's start with the time, so two groups are kept."""
    if re.fullmatch(r"[0-9a-f-]{36}", conversation):
        return conversation[:13]
    return printable(re.sub(r"^session-.*-(?=[0-9a-f]{8}$)", "", conversation))


def conversation_lines(found: Sequence["Conversation"]) -> list[str]:
    short = Counter(short_id(conversation.id) for conversation in found)
    rows = [
        [
            short_id(c.id) if short[short_id(c.id)] == 1 else printable(c.id),
            when(c.heading[0]),
            c.agent,
            style.clip(printable(c.heading[1] or ""), 60)
            + (f" (only in {c.moment.shown_ref})" if c.moment else ""),
        ]
        for c in found
    ]
    return style.table(rows)
