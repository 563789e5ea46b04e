"""Codex: all projects' conversations in one tree, each with its working folder in many records."""

import dataclasses
import os
from collections.abc import Iterator

from friendpack.agents.layout import AT_ROOT, Found, Layout
from friendpack.agents.origins import Origin, attribute, first_in, mentions
from friendpack.agents.records import (
    Record,
    encode_record,
    parse_record,
    table,
)
from friendpack.context.agent_paths import CONVERSATIONS

_ARCHIVED = "archived/"


class CodexLayout(Layout):
    kept = r"conversations/(?:[^/]+/)*rollout-[^/]+\.jsonl(?:\.zst)?"
    user_wide = r"AGENTS(?:\.override)?\.md|memories/.+\.md"
    user_folders = ("memories",)
    one_for_all = True

    def files(self) -> Iterator[Found]:
        place = dataclasses.replace(self.place, former=())
        for lead in (CONVERSATIONS, CONVERSATIONS + _ARCHIVED):
            home = self.disk("", lead)
            rollouts = attribute(place, home, self._rollouts(home, lead, ""), _origin)
            for name in rollouts.own:
                yield AT_ROOT, lead + name, os.path.join(home, name)
            for name, error in rollouts.unreadable.items():
                self.leave_unread(AT_ROOT, lead + name, error)
            for name in rollouts.unplaced:
                if mentions(os.path.join(home, name), place.root):
                    self.leave_unknown(AT_ROOT, lead + name)

    def _rollouts(self, home: str, lead: str, below: str) -> Iterator[str]:
        """Yield the conversations' paths from `home`, whose folders go by year, month and day."""
        for name in self.names_in(os.path.join(home, below), "", lead + below):
            if name.startswith("rollout-"):
                yield below + name
            elif name.isdecimal() and below.count("/") < 3:
                yield from self._rollouts(home, lead, f"{below}{name}/")

    def disk(self, sub: str, inner: str) -> str:
        rest = inner.removeprefix(CONVERSATIONS)
        folder = "archived_sessions" if rest.startswith(_ARCHIVED) else "sessions"
        return os.path.join(self.folder, folder, rest.removeprefix(_ARCHIVED))

    def rewrite(self, inner: str, lines: Iterator[bytes]) -> Iterator[bytes]:
        """Move every record: with only the first changed, commands would run in the old folder."""
        for line in lines:
            names_a_folder = b'"cwd"' in line or b"workspace_roots" in line
            record = parse_record(line) if names_a_folder else None
            if not record:
                yield line
                continue
            payload = table(record.get("payload"))
            moved_payload = self._move(payload)
            moved_thread = self._move(table(payload.get("thread_settings")))
            yield encode_record(record) if moved_payload or moved_thread else line

    def _move(self, settings: Record) -> bool:
        """Put today's folders in the settings, and tell whether that changed them."""
        before = dict(settings)
        if isinstance(folder := settings.get("cwd"), str):
            settings["cwd"] = self.place.moved(folder)
        if isinstance(roots := settings.get("runtime_workspace_roots"), list):
            settings["runtime_workspace_roots"] = [self.place.moved(str(root)) for root in roots]
        return settings != before


def _origin(rollout: str) -> Origin | None:
    folder = first_in(rollout, lambda record: table(record.get("payload")).get("cwd"))
    return Origin(folder) if folder else None


LAYOUT = CodexLayout
