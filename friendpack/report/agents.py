"""Agent context and agents' hooks, in words."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack.agents.agent import APPROVED_HOOK, TRUSTED_FOLDER
from friendpack.agents.registry import title_of
from friendpack.context.agent_paths import PROFILE_MARK, AgentPath, agent_path
from friendpack.entry import Entry, Kind
from friendpack.language import N_, _, all_of, ngettext
from friendpack.project.files import ProjectFiles
from friendpack.report import style
from friendpack.report.snapshots import when
from friendpack.text import printable

if TYPE_CHECKING:
    from friendpack.agents.install import SettingsEdit
    from friendpack.history.conversations import Conversation

# A JSON string that runs friendpack's hook.
_HOOK_COMMAND = re.compile(r'"((?:[^"\\\n]|\\.)*friendpack-hook(?:[^"\\\n]|\\.)*)"')
_TITLE_WIDTH = 60
_NEEDS = {
    TRUSTED_FOLDER: N_("{title} runs hooks once you have trusted the folder."),
    APPROVED_HOOK: N_(
        "{title} needs your approval: start it and open /hooks. Until then it skips the hook."
    ),
}


def agent_lines(files: ProjectFiles, entries: Iterable[Entry]) -> list[str]:
    """`with Claude Code's memory and 3 conversations`."""
    phrases = agent_phrases(files, entries)
    return [_("with {agent_context}").format(agent_context=phrase) for phrase in phrases]


def agent_phrases(files: ProjectFiles, entries: Iterable[Entry]) -> list[str]:
    """`Claude Code's memory and 3 conversations`, once for each profile of each agent."""
    if not files.home:
        return []
    by_profile: dict[str, list[AgentPath]] = {}
    for entry in entries:
        if entry.kind is Kind.FILE and (path := agent_path(entry.path)):
            by_profile.setdefault(path.profile, []).append(path)
    has_extra_profile = any(PROFILE_MARK in name for name in by_profile)
    phrases = []
    for name, paths in by_profile.items():
        memory = _memory_phrase(files.home.shared.get(name), is_global=files.project.is_global)
        agent = printable(title_of(paths[0].agent))
        contents = _contents_phrase(paths, memory)
        profile = files.home.profiles.get(name)
        if profile and has_extra_profile:
            phrase = _("{agent}'s {contents}, in {place}").format(
                agent=agent, contents=contents, place=style.place(profile.place)
            )
        else:
            phrase = _("{agent}'s {contents}").format(agent=agent, contents=contents)
        phrases.append(phrase)
    return phrases


def _memory_phrase(shared_with: Path | str | None, *, is_global: bool) -> str:
    memory = _("instructions and memory") if is_global else _("memory")
    if not shared_with:
        return memory
    return _("{memory} (shared with {place})").format(memory=memory, place=style.place(shared_with))


def _contents_phrase(paths: list[AgentPath], memory: str) -> str:
    parts = []
    if any(not (path.is_conversation or path.is_plan) for path in paths):
        parts.append(memory)
    conversations = len({path.conversation for path in paths if path.is_conversation})
    if conversations:
        phrase = ngettext("{count:,} conversation", "{count:,} conversations", conversations)
        parts.append(phrase.format(count=conversations))
    plans = len([path for path in paths if path.is_plan])
    if plans:
        parts.append(ngettext("{count:,} plan", "{count:,} plans", plans).format(count=plans))
    return all_of(parts)


def edit_lines(edits: Iterable["SettingsEdit"]) -> Iterator[str]:
    """Only friendpack's own lines are shown: the rest of a settings file may hold keys."""
    for edit in edits:
        if not edit.changed:
            continue
        yield style.bold(style.place(edit.path)) + style.dim(_file_state(edit))
        if edit.agent.has_plugin:
            yield "  " + _("a plugin that runs friendpack-hook at each turn and around each tool")
            continue
        old_commands = _hook_commands(edit.before)
        new_commands = _hook_commands(edit.after)
        for command in old_commands:
            if command not in new_commands:
                yield style.bad(f"  - {_event_name(edit, command)}: {printable(command)}")
        for command in new_commands:
            if command not in old_commands:
                yield style.good(f"  + {_event_name(edit, command)}: {printable(command)}")


def _file_state(edit: "SettingsEdit") -> str:
    if edit.before is None:
        return " " + _("(new)")
    if edit.after is None:
        return " " + _("(deleted)")
    return ""


def _hook_commands(settings: str | None) -> list[str]:
    return list(dict.fromkeys(_HOOK_COMMAND.findall(settings or "")))


def _event_name(edit: "SettingsEdit", command: str) -> str:
    """The agent's own name for the event at which it runs the command."""
    for event, agents_name in edit.agent.events.items():
        if f"{edit.agent.name} {event}" in command:
            return agents_name
    return _("hook")


def outcome_lines(edits: Sequence["SettingsEdit"], *, remove: bool) -> Iterator[str]:
    agents = list(dict.fromkeys(edit.agent for edit in edits if edit.changed))
    if not agents:
        yield _("No such hook is installed.") if remove else _("Already installed.")
        return
    titles = all_of(agent.title for agent in agents)
    if remove:
        yield style.highlight(_("*Removed* for {agents}."), style.good).format(agents=titles)
        return
    yield style.highlight(_("*Installed* for {agents}."), style.good).format(agents=titles)
    for agent in agents:
        if agent.needs:
            yield "  " + _(_NEEDS[agent.needs]).format(title=agent.title)
    yield _("It holds from each agent's next start. `friendpack status` shows when it last ran.")


def short_id(conversation: str) -> str:
    """Enough of a UUID to type. Codex's start with the time, so two groups are kept."""
    if re.fullmatch(r"[0-9a-f-]{36}", conversation):
        return conversation[:13]
    return printable(re.sub(r"^session-.*-(?=[0-9a-f]{8}$)", "", conversation))


def conversation_lines(conversations: Sequence["Conversation"]) -> list[str]:
    """A table with a row for each conversation. An id is cut short only if it stays unique."""
    short_id_counts = Counter(short_id(conversation.id) for conversation in conversations)
    rows = []
    for conversation in conversations:
        shown_id = short_id(conversation.id)
        if short_id_counts[shown_id] > 1:
            shown_id = printable(conversation.id)
        started, opening_words = conversation.heading
        title = style.clip(printable(opening_words or ""), _TITLE_WIDTH)
        if conversation.moment:
            ref = conversation.moment.shown_ref
            title = _("{title} (only in {ref})").format(title=title, ref=ref)
        rows.append([shown_id, when(started), conversation.agent, title])
    return style.table(rows)
