"""Gemini CLI: a folder for each starting folder, which names that folder in a marker file."""

import hashlib
import itertools
import os
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from friendpack.agents.layout import Found, Layout, Place, files_below, names_in
from friendpack.agents.records import (
    Record,
    Speaker,
    Turn,
    called,
    encode_record,
    parse_record,
    spoken,
    table,
    tables,
    words_of,
)
from friendpack.context.agent_paths import CONVERSATIONS, MEMORY
from friendpack.text import path_text

_MARKER = ".project_root"
_UPDATED = re.compile(rb'("lastUpdated"\s*:\s*")([^"]*)')
_FRESH = timedelta(hours=12)


class Gemini(Layout):
    name = "gemini"
    kept = r"conversations/.+\.jsonl?|memory/.+\.(?:md|txt)|\.project_root"
    user_wide = r"GEMINI\.md"

    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self._now = datetime.now(UTC)

    def files(self) -> Iterator[Found]:
        for sub in list(self._names):
            for lead in (CONVERSATIONS, MEMORY):
                yield from files_below(self.disk(sub, lead), sub, lead)

    def disk(self, sub: str, inner: str) -> str:
        if sub not in self._names:
            # Gemini adopts any unused folder whose marker names the working folder.
            base = re.sub(r"[^a-z0-9]+", "-", os.path.basename(self.place.folder(sub)).lower())
            base = base.strip("-") or "project"
            taken = {*names_in(self._tmp), *self._registry.values(), *self._names.values()}
            names = itertools.chain([base], (f"{base}-{n}" for n in itertools.count(1)))
            self._names[sub] = next(name for name in names if name not in taken)
        return os.path.join(
            self._tmp, self._names[sub], re.sub(f"^{CONVERSATIONS}", "chats/", inner)
        )

    def companions(self, sub: str) -> dict[str, bytes]:
        return {_MARKER: os.fsencode(os.path.normcase(self.place.folder(sub)))}

    def rewrite(self, inner: str, lines: Iterator[bytes]) -> Iterator[bytes]:
        """Gemini's retention goes by `lastUpdated`, and would delete an old one at its
        next start.
        """
        now = self._now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        recently = f"{self._now - _FRESH:%Y-%m-%dT%H}".encode()
        is_old, line = False, b"\n"
        for line in lines:
            if times := _UPDATED.findall(line):
                is_old = times[-1][1] < recently
                if is_old and inner.endswith(".json"):
                    line = _UPDATED.sub(rb"\g<1>" + now.encode(), line)
            yield line
        if is_old and inner.endswith(".jsonl"):
            yield b"\n" * (not line.endswith(b"\n")) + encode_record({"$set": {"lastUpdated": now}})

    @property
    def _tmp(self) -> str:
        return os.path.join(self.folder, "tmp")

    @cached_property
    def _registry(self) -> dict[str, str]:
        projects = table((parse_record(_read(self.folder, "projects.json")) or {}).get("projects"))
        return {
            folder: name for folder, name in projects.items() if re.fullmatch(r"[\w-]+", str(name))
        }

    @cached_property
    def _names(self) -> dict[str, str]:
        """By subfolder. Older versions named the folder by a digest, and wrote no marker."""
        present, known = names_in(self._tmp), set(self._registry.values())
        old = hashlib.sha256(os.fsencode(self.place.root)).hexdigest()
        pairs = [(self.place.root, old)] * (old in present)
        pairs += [(self._marked(name), name) for name in present if name not in known]
        found = {}
        for folder, name in [*pairs, *self._registry.items()]:
            sub = self.place.sub_of(folder) if folder else None
            if sub is not None and self.place.sub_of(self._marked(name) or folder) == sub:
                found[sub] = name
        return found

    def _marked(self, name: str) -> str:
        return path_text(_read(self._tmp, name, _MARKER)).strip()


def _read(*parts: str) -> bytes:
    with suppress(FileNotFoundError, NotADirectoryError):
        return Path(*parts).read_bytes()
    return b""


def replay(records: Callable[[], Iterator[Record]]) -> Iterator[Record]:
    """The messages as the log leaves them. It is read twice, so that little is held in memory."""
    final: dict[str, int] = {}
    patches: dict[str, Record] = {}
    for position, record in enumerate(_flattened(records())):
        if "$rewindTo" in record and (target := str(record["$rewindTo"])) in final:
            while final.popitem()[0] != target:
                pass
        for update in tables(table(record.get("$patch")).get("updates")):
            patches[str(update.get("id"))] = (
                {"content": words_of(update.get("content"))} if "content" in update else {}
            )
        if "id" in record:
            final[str(record["id"])] = position
            patches.pop(str(record["id"]), None)
    for position, record in enumerate(_flattened(records())):
        if "id" not in record:
            yield record
        elif final.get(str(record["id"])) == position:
            yield record | patches.get(str(record["id"]), {})


def _flattened(records: Iterator[Record]) -> Iterator[Record]:
    for record in records:
        yield record
        yield from tables(table(record.get("$set")).get("messages"))


def turns(record: Record) -> list[Turn] | None:
    kind = record.get("type")
    if kind not in ("user", "gemini") or "content" not in record:
        is_edit = not record.keys().isdisjoint(("$set", "$patch", "$rewindTo", "projectHash"))
        return [] if is_edit or kind in ("info", "warning", "error") else None
    found = spoken(Speaker.USER if kind == "user" else Speaker.ASSISTANT, record["content"])
    for call in tables(record.get("toolCalls")):
        found.append(called(call.get("name"), call.get("args")))
        for part in tables(call.get("result")):
            response = table(table(part.get("functionResponse")).get("response"))
            found += spoken(Speaker.RESULT, response.get("output") or response.get("error"))
    return found
