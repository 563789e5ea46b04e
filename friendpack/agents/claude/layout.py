"""Claude Code: a folder for each starting folder, whose name other projects may share."""

import dataclasses
import os
import string
import struct
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from friendpack.agents.claude.plans import named_plans
from friendpack.agents.layout import AT_ROOT, EVERY_PROJECT, Found, Layout, Place, names_in, slug_of
from friendpack.agents.origins import Origin, attribute, first_in, folders_named, mentions
from friendpack.agents.records import (
    parse_record,
)
from friendpack.agents.skills import SKILL_FILES
from friendpack.context.agent_paths import CONVERSATIONS, MEMORY, PLANS
from friendpack.entry import open_file

_LONGEST_NAME = 200
_LONGEST_LINE = 1 << 20


class ClaudeLayout(Layout):
    kept = (
        r"memory/.+\.(?:md|txt)|plans/[^/]+\.md|conversations/[^/]+\.jsonl"
        r"|conversations/[^/]+/(?:subagents/.+\.jsonl?|tool-results/[^/.][^/]*)"
    )
    user_wide = rf"CLAUDE\.md|(?:rules|agent-memory|agents|commands)/.+\.md|{SKILL_FILES}"
    user_folders = ("rules", "agent-memory", "agents", "commands", "skills")

    def files(self) -> Iterator[Found]:
        projects = os.path.join(self.folder, "projects")
        root_name = self._name(self.place.root)
        conversations: list[Found] = []
        for name in names_in(projects):
            if name == root_name or name.startswith(f"{root_name}-"[:_LONGEST_NAME]):
                conversations += self._conversations_in(os.path.join(projects, name))
        yield from conversations
        transcripts = [disk for _, _, disk in conversations if disk.endswith(".jsonl")]
        plans = self.disk("", PLANS)
        for name in named_plans(self.place.root, transcripts, self.names_in(plans, "", PLANS)):
            yield AT_ROOT, PLANS + name, os.path.join(plans, name)
        if self._chosen_memory:
            self.shared_with = EVERY_PROJECT
        elif self.place.repository not in (None, self.place.root):
            self.shared_with = self.place.repository
        yield from self.files_below(self.disk("", MEMORY), "", MEMORY)

    def _place_without_reused_roots(self) -> Place:
        """Drop each former root where another project is now, if Claude names the two alike."""
        root_name = self._name(self.place.root)
        reused = {
            root
            for root in self.place.former
            if os.path.isdir(root) and self._name(root) == root_name
        }
        former = tuple(root for root in self.place.former if root not in reused)
        return dataclasses.replace(self.place, former=former)

    def _conversations_in(self, folder: str) -> Iterator[Found]:
        name = os.path.basename(folder)
        root_name = self._name(self.place.root)
        place = self._place_without_reused_roots()
        try:
            logs = [log for log in names_in(folder) if log.endswith(".jsonl")]
        except OSError as error:
            if name == root_name:
                self.leave_unread(AT_ROOT, CONVERSATIONS, error)
            return
        attribution = attribute(place, folder, logs, self._origin)
        if name == root_name:
            for log, failure in attribution.unreadable.items():
                self.leave_unread(AT_ROOT, CONVERSATIONS + log, failure)
            if attribution.other_folders:
                self.shared_with = min(attribution.other_folders)
            for log in attribution.unplaced:
                if mentions(os.path.join(folder, log), place.root):
                    attribution.own[log] = AT_ROOT
        for log, sub in attribution.own.items():
            if self._name(place.folder(sub)) == name:
                stem = log.removesuffix(".jsonl")
                yield sub, CONVERSATIONS + log, os.path.join(folder, log)
                parts = os.path.join(folder, stem)
                yield from self.files_below(parts, sub, f"{CONVERSATIONS}{stem}/")

    def _origin(self, transcript: str) -> Origin | None:
        """Find the folder where a conversation began, or the work tree that it moved into."""
        first = first_in(transcript, lambda record: record.get("cwd"))
        name = os.path.basename(os.path.dirname(transcript))
        if first is None:
            return None
        if self._name(first) == name:
            return Origin(first)
        latest = _last_relocation(transcript) or first
        # The file is moved before its record of the move is written.
        return Origin(latest, is_final=self._name(latest) == name)

    def working_folders(self) -> Iterator[str]:
        projects = os.path.join(self.folder, "projects")
        for name in names_in(projects):
            folder = os.path.join(projects, name)
            names = self.names_in(folder, AT_ROOT, CONVERSATIONS)
            logs = [log for log in names if log.endswith(".jsonl")]
            yield from folders_named(folder, logs, self._origin)

    def disk(self, sub: str, inner: str) -> str:
        kind, _, rest = inner.partition("/")
        if f"{kind}/" == PLANS:
            return os.path.join(self.folder, "plans", rest)
        if f"{kind}/" == CONVERSATIONS:
            return os.path.join(self.folder, "projects", self._name(self.place.folder(sub)), rest)
        if self._chosen_memory:
            return os.path.join(self._chosen_memory, rest)
        name = self._name(self.place.repository or self.place.root)
        return os.path.join(self.folder, "projects", name, "memory", rest)

    @cached_property
    def _chosen_memory(self) -> str | None:
        """The memory folder that the user's settings name. A project's may come from an archive."""
        with suppress(OSError), open_file(os.path.realpath(f"{self.folder}/settings.json")) as file:
            settings = parse_record(file.read(1 << 20)) or {}
            chosen = settings.get("autoMemoryDirectory")
            if isinstance(chosen, str):
                folder = os.path.expanduser(chosen)
                return folder if os.path.isabs(folder) else None
        return None

    def _name(self, folder: str) -> str:
        """Name Claude's folder for the conversations that start in `folder`."""
        variables = self.profile.variables
        chosen = variables.get("CLAUDE_CODE_PROJECT_DIR_NAME")
        if chosen and "CLAUDE_CONFIG_DIR" in variables:
            return os.path.basename(chosen)
        name = slug_of(folder)
        return name if len(name) <= _LONGEST_NAME else f"{name[:_LONGEST_NAME]}-{_checksum(folder)}"


def _last_relocation(transcript: str) -> str | None:
    folder = None
    with suppress(FileNotFoundError), open_file(os.path.realpath(transcript)) as file:
        while line := file.readline(_LONGEST_LINE):
            if b'"relocatedCwd"' in line:
                folder = (parse_record(line) or {}).get("relocatedCwd", folder)
    return folder if isinstance(folder, str) else None


def _checksum(folder: str) -> str:
    """Compute Java's hash of a string, without its sign, in base 36."""
    value = 0
    for (unit,) in struct.iter_unpack("<H", folder.encode("utf-16-le", "surrogatepass")):
        value = (value * 31 + unit) % 2**32
    magnitude = min(value, 2**32 - value)
    digits = ""
    while magnitude:
        magnitude, digit = divmod(magnitude, 36)
        digits = (string.digits + string.ascii_lowercase)[digit] + digits
    return digits or "0"


LAYOUT = ClaudeLayout
