"""Codex: all projects' conversations in one tree, each with its working folder in many records."""

import dataclasses
import os
from collections.abc import Callable, Iterator

from friendpack.agents.layout import AT_ROOT, ForkPoint, Found, Layout
from friendpack.agents.origins import Origin, attribute, first_in, folders_named, mentions
from friendpack.agents.records import (
    Record,
    encode_record,
    parse_record,
    table,
)
from friendpack.agents.skills import SKILL_FILES
from friendpack.context.agent_paths import CONVERSATIONS

_ARCHIVED = "archived/"


class CodexLayout(Layout):
    kept = r"conversations/(?:[^/]+/)*rollout-[^/]+\.jsonl(?:\.zst)?"
    user_wide = rf"AGENTS(?:\.override)?\.md|(?:memories|prompts)/.+\.md|{SKILL_FILES}"
    user_folders = ("memories", "prompts", "skills")
    one_for_all = True
    branch_digits = slice(-12, None)  # The first ones are its time.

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

    def working_folders(self) -> Iterator[str]:
        for lead in (CONVERSATIONS, CONVERSATIONS + _ARCHIVED):
            home = self.disk("", lead)
            yield from folders_named(home, self._rollouts(home, lead, ""), _origin)

    def disk(self, sub: str, inner: str) -> str:
        rest = inner.removeprefix(CONVERSATIONS)
        folder = "archived_sessions" if rest.startswith(_ARCHIVED) else "sessions"
        return os.path.join(self.folder, folder, rest.removeprefix(_ARCHIVED))

    def rewrite(self, inner: str, lines: Iterator[bytes]) -> Iterator[bytes]:
        """Move every record: with only the first changed, commands would run in the old folder."""
        for line in lines:
            record = _if_naming_a_folder(line)
            if not record:
                yield line
                continue
            payload = table(record.get("payload"))
            moved_payload = self._move(payload)
            moved_thread = self._move(table(payload.get("thread_settings")))
            yield encode_record(record) if moved_payload or moved_thread else line

    @staticmethod
    def records(inner: str, lines: Iterator[bytes]) -> Iterator[bytes]:
        for line in lines:
            record = _if_naming_a_folder(line)
            if not record:
                yield line
                continue
            payload = table(record.get("payload"))
            for settings in (payload, table(payload.get("thread_settings"))):
                for name in ("cwd", "runtime_workspace_roots", "history_base"):
                    settings.pop(name, None)
            yield encode_record(record)

    def lasting_name(self, inner: str) -> str:
        return inner.rpartition("/")[2].removesuffix(".zst")

    def with_fork_point(
        self, lines: Iterator[bytes], moved: Callable[[ForkPoint], ForkPoint]
    ) -> Iterator[bytes]:
        first = next(lines, b"")
        record = parse_record(first) or {}
        base = table(table(record.get("payload")).get("history_base"))
        parent, offset = base.get("thread_id"), base.get("end_byte_offset")
        if isinstance(parent, str) and isinstance(offset, int):
            point = moved(ForkPoint(parent, offset))
            if point != (parent, offset):
                base.update(thread_id=point.parent, end_byte_offset=point.offset)
                first = encode_record(record)
        if first:
            yield first
        yield from lines

    def _move(self, settings: Record) -> bool:
        """Put today's folders in the settings, and tell whether that changed them."""
        before = dict(settings)
        if isinstance(folder := settings.get("cwd"), str):
            settings["cwd"] = self.place.moved(folder)
        if isinstance(roots := settings.get("runtime_workspace_roots"), list):
            settings["runtime_workspace_roots"] = [self.place.moved(str(root)) for root in roots]
        return settings != before


def _if_naming_a_folder(line: bytes) -> Record | None:
    return parse_record(line) if b'"cwd"' in line or b"workspace_roots" in line else None


def _origin(rollout: str) -> Origin | None:
    folder = first_in(rollout, lambda record: table(record.get("payload")).get("cwd"))
    return Origin(folder) if folder else None


LAYOUT = CodexLayout
