"""Claude Code: a folder for each starting folder, whose name other projects may share."""

import dataclasses
import os
import string
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from friendpack.agents.layout import Found, Layout, files_below, names_in, slug_of
from friendpack.agents.origins import first_in, owned
from friendpack.agents.records import (
    Record,
    Speaker,
    Turn,
    block_turns,
    parse_record,
    spoken,
    table,
)
from friendpack.context.agent_paths import CONVERSATIONS, MEMORY
from friendpack.entry import open_file

_LONGEST = 200
_REPEATS = ("queue-operation", "last-prompt", "attachment", "system", "summary", "progress")
_BOOKKEEPING = (
    "api-request",
    "file-history",
    "tools-used",
    "atis-latch",
    "cost-state",
    "custom-title",
    "ai-title",
)


class Claude(Layout):
    name = "claude"
    kept = (
        r"memory/.+\.(?:md|txt)|conversations/[^/]+\.jsonl"
        r"|conversations/[^/]+/(?:subagents/.+\.jsonl?|tool-results/[^/.][^/]*)"
    )
    user_wide = r"CLAUDE\.md|(?:rules|agent-memory)/.+\.md"
    user_folders = ("rules", "agent-memory")

    def files(self) -> Iterator[Found]:
        place, projects = self.place, os.path.join(self.folder, "projects")
        own = self._name(place.root)
        # A former root counts unless another project is there now, whose conversations lie here
        # too.
        former = [r for r in place.former if not (os.path.isdir(r) and self._name(r) == own)]
        place = dataclasses.replace(place, former=tuple(former))
        for name in names_in(projects):
            if name != own and not name.startswith(f"{own}-"[:_LONGEST]):
                continue
            folder = os.path.join(projects, name)
            logs = [log for log in names_in(folder) if log.endswith(".jsonl")]
            found, others = owned(place, folder, logs, lambda disk: first_in(disk, _cwd))
            if name == own and others:
                self.shared_with = min(others)
            for log, sub in found.items():
                if self._name(place.folder(sub)) == name:
                    stem = log.removesuffix(".jsonl")
                    yield sub, CONVERSATIONS + log, os.path.join(folder, log)
                    yield from files_below(
                        os.path.join(folder, stem), sub, f"{CONVERSATIONS}{stem}/"
                    )
        if self._chosen_memory:
            self.shared_with = "every project"
        elif place.repository not in (None, place.root):
            self.shared_with = place.repository
        yield from files_below(self.disk("", MEMORY), "", MEMORY)

    def disk(self, sub: str, inner: str) -> str:
        kind, _, rest = inner.partition("/")
        if f"{kind}/" == CONVERSATIONS:
            return os.path.join(self.folder, "projects", self._name(self.place.folder(sub)), rest)
        own = os.path.join(
            self.folder, "projects", self._name(self.place.repository or self.place.root)
        )
        return os.path.join(self._chosen_memory or os.path.join(own, "memory"), rest)

    @cached_property
    def _chosen_memory(self) -> str | None:
        """Only the user's own settings count: a project's may come from an archive."""
        with suppress(OSError), open_file(os.path.realpath(f"{self.folder}/settings.json")) as file:
            chosen = (parse_record(file.read(1 << 20)) or {}).get("autoMemoryDirectory")
            if isinstance(chosen, str) and os.path.isabs(folder := os.path.expanduser(chosen)):
                return folder
        return None

    def _name(self, folder: str) -> str:
        if os.getenv("CLAUDE_CONFIG_DIR") and (chosen := os.getenv("CLAUDE_CODE_PROJECT_DIR_NAME")):
            return chosen
        name = slug_of(folder)
        return name if len(name) <= _LONGEST else f"{name[:_LONGEST]}-{_checksum(folder)}"


def _cwd(record: Record) -> object:
    return record.get("cwd")


def _checksum(folder: str) -> str:
    """Java's hash of a string, without its sign, in base 36."""
    value = 0
    for unit in memoryview(folder.encode("utf-16", "surrogatepass")).cast("H")[1:]:
        value = (value * 31 + unit) % 2**32
    value, digits = min(value, 2**32 - value), ""
    while value or not digits:
        value, digit = divmod(value, 36)
        digits = (string.digits + string.ascii_lowercase)[digit] + digits
    return digits


def turns(record: Record) -> list[Turn] | None:
    kind = str(record.get("type"))
    if kind not in ("user", "assistant") or "message" not in record:
        return [] if kind in _REPEATS or kind.startswith(_BOOKKEEPING) else None
    content = table(record["message"]).get("content")
    if record.get("isCompactSummary"):
        return spoken(Speaker.SUMMARY, content)
    return [] if record.get("isMeta") else block_turns(kind, content)
