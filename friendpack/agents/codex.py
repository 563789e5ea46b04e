"""Codex: all projects' conversations in one tree, each with its working folder in many records."""

import dataclasses
import os
from collections.abc import Iterator

from friendpack.agents.layout import Found, Layout, names_in
from friendpack.agents.origins import first_in, owned
from friendpack.agents.records import (
    Record,
    Speaker,
    Turn,
    called,
    encode_record,
    parse_record,
    spoken,
    table,
)
from friendpack.context.agent_paths import CONVERSATIONS

_ARCHIVED = "archived/"
_BOOKKEEPING = ("session_meta", "event_msg", "turn_context", "world_state", "token_usage_record")


class Codex(Layout):
    name = "codex"
    kept = r"conversations/(?:[^/]+/)*rollout-[^/]+\.jsonl(?:\.zst)?"
    user_wide = r"AGENTS(?:\.override)?\.md|memories/.+\.md"
    user_folders = ("memories",)
    one_for_all = True

    def files(self) -> Iterator[Found]:
        place = dataclasses.replace(self.place, former=())
        for lead in (CONVERSATIONS, CONVERSATIONS + _ARCHIVED):
            home = self.disk("", lead)
            found, _ = owned(place, home, _rollouts(home, ""), lambda disk: first_in(disk, _cwd))
            yield from (("", lead + name, os.path.join(home, name)) for name in found)

    def disk(self, sub: str, inner: str) -> str:
        rest = inner.removeprefix(CONVERSATIONS)
        folder = "archived_sessions" if rest.startswith(_ARCHIVED) else "sessions"
        return os.path.join(self.folder, folder, rest.removeprefix(_ARCHIVED))

    def rewrite(self, inner: str, lines: Iterator[bytes]) -> Iterator[bytes]:
        """With only the first record changed, commands would still run in the old folder."""
        for line in lines:
            record = parse_record(line) if b'"cwd"' in line or b"workspace_roots" in line else None
            payload = table(table(record).get("payload"))
            moved = [self._move(part) for part in (payload, table(payload.get("thread_settings")))]
            yield encode_record(record) if record and any(moved) else line

    def _move(self, settings: Record) -> bool:
        before = dict(settings)
        if isinstance(folder := settings.get("cwd"), str):
            settings["cwd"] = self.place.moved(folder)
        if isinstance(roots := settings.get("runtime_workspace_roots"), list):
            settings["runtime_workspace_roots"] = [self.place.moved(str(root)) for root in roots]
        return settings != before


def _rollouts(home: str, below: str) -> Iterator[str]:
    for name in names_in(os.path.join(home, below)):
        if name.startswith("rollout-"):
            yield below + name
        elif name.isdecimal() and below.count("/") < 3:
            yield from _rollouts(home, f"{below}{name}/")


def _cwd(record: Record) -> object:
    return table(record.get("payload")).get("cwd")


def turns(record: Record) -> list[Turn] | None:
    """Before it had `payload`, each record was the item itself."""
    kind = record.get("type")
    if "record_type" in record or (kind is None and {"id", "instructions"} <= record.keys()):
        return []
    if "payload" in record and kind != "response_item":
        summary = table(record["payload"]).get("message") if kind == "compacted" else None
        return spoken(Speaker.SUMMARY, summary) if kind in (*_BOOKKEEPING, "compacted") else None
    item = table(record.get("payload", record))
    match item.get("type"):
        case "message" if item.get("role") in ("user", "assistant"):
            return spoken(Speaker(item["role"]), item.get("content"))
        case "message" | "reasoning":
            return []
        case "function_call" | "custom_tool_call" | "local_shell_call" | "web_search_call":
            given = item.get("arguments") or item.get("input") or item.get("action")
            return [called(item.get("name") or item["type"], given)]
        case "function_call_output" | "custom_tool_call_output":
            return spoken(Speaker.RESULT, item.get("output"))
    return None
