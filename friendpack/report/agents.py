"""Agent context and agents' hooks, in words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from friendpack.agents.agent import APPROVED_HOOK, TRUSTED_FOLDER
from friendpack.agents.registry import title_of
from friendpack.context.agent_paths import PROFILE_MARK, AgentPath, agent_path
from friendpack.entry import Entry, Kind
from friendpack.project.files import ProjectFiles
from friendpack.report import style
from friendpack.report.snapshots import when
from friendpack.text import count, printable, series

if TYPE_CHECKING:
    from friendpack.agents.install import SettingsEdit
    from friendpack.project.conversations import Conversation

_HOOK = re.compile(r'"((?:[^"\\\n]|\\.)*friendpack-hook(?:[^"\\\n]|\\.)*)"')
_NEEDS = {
    TRUSTED_FOLDER: "{title} runs hooks once you have trusted the folder.",
    APPROVED_HOOK: (
        "{title} needs your approval: start it and open /hooks. Until then it skips the hook."
    ),
}


def agent_lines(files: ProjectFiles, entries: Iterable[Entry], lead: str = "with ") -> list[str]:
    """`with Claude Code's memory and 3 conversations`, a line for each agent."""
    by_profile: dict[str, list[AgentPath]] = {}
    for entry in entries if files.home else ():
        if entry.kind is Kind.FILE and (parsed := agent_path(entry.path)):
            by_profile.setdefault(parsed.profile, []).append(parsed)
    lines = []
    for profile, paths in by_profile.items():
        parts = []
        if any(not (path.is_conversation or path.is_plan) for path in paths):
            other = files.home and files.home.shared.get(profile)
            what = "instructions and memory" if files.project.is_global else "memory"
            parts.append(what + (f" (shared with {style.place(other)})" if other else ""))
        if conversations := {path.conversation for path in paths if path.is_conversation}:
            parts.append(count(len(conversations), "conversation"))
        if plans := sum(path.is_plan for path in paths):
            parts.append(count(plans, "plan"))
        line = f"{lead}{printable(title_of(paths[0].agent))}'s {series(parts)}"
        known = files.home.profiles.get(profile) if files.home else None
        if known and any(PROFILE_MARK in name for name in by_profile):
            line += f", in {style.place(known.place)}"
        lines.append(line)
    return lines


def edit_lines(edits: Iterable["SettingsEdit"]) -> Iterator[str]:
    """Only friendpack's own lines are shown: the rest of a settings file may hold keys."""
    for edit in (edit for edit in edits if edit.changed):
        state = " (new)" if edit.before is None else " (deleted)" if edit.after is None else ""
        yield f"{style.bold(style.place(edit.path))}{style.dim(state)}"
        if edit.agent.has_plugin:
            yield "  a plugin that runs friendpack-hook at each turn and before each command"
            continue
        old, new = (dict.fromkeys(_HOOK.findall(side or "")) for side in (edit.before, edit.after))
        for sign, paint, these, others in (("-", style.bad, old, new), ("+", style.good, new, old)):
            for command in (command for command in these if command not in others):
                events = edit.agent.events.items()
                event = next(
                    (name for key, name in events if f"{edit.agent.name} {key}" in command), "hook"
                )
                yield paint(f"  {sign} {event}: {printable(command)}")


def outcome_lines(edits: Sequence["SettingsEdit"], *, remove: bool) -> Iterator[str]:
    if not (changed := list(dict.fromkeys(edit.agent for edit in edits if edit.changed))):
        yield "No such hook is installed." if remove else "Already installed."
        return
    yield (
        f"{style.good('Removed' if remove else 'Installed')} for "
        f"{series(agent.title for agent in changed)}."
    )
    if not remove:
        for agent in changed:
            if agent.needs:
                yield "  " + _NEEDS[agent.needs].format(title=agent.title)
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
