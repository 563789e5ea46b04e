"""Gemini CLI: a folder for each starting folder, which names that folder in a marker file."""

import hashlib
import itertools
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path

from friendpack.agents.layout import Found, Layout, Place, names_in
from friendpack.agents.profile import Profile
from friendpack.agents.records import (
    encode_record,
    parse_record,
    table,
    tables,
)
from friendpack.agents.skills import SKILL_FILES
from friendpack.context.agent_paths import CONVERSATIONS, MEMORY
from friendpack.text import path_text

_MARKER = ".project_root"
# What `/chat save TAG` writes lies beside the folder of the other conversations.
_SAVED_BY_NAME = "checkpoint-"
_BRANCH_OF_NAMED = re.compile(r"-branch-[0-9a-f]{8}$")
_UPDATED = re.compile(rb'("lastUpdated"\s*:\s*")([^"]*)')
_RENEWAL = re.compile(rb'\{"\$set":\s*\{"lastUpdated":\s*"[^"]*"\}\}\s*')
_FRESH = timedelta(hours=12)


class GeminiLayout(Layout):
    kept = r"conversations/.+\.jsonl?|memory/.+\.(?:md|txt)|\.project_root"
    branch_digits = slice(-8, None)  # A file's name ends with the start of its session's id.
    user_wide = rf"GEMINI\.md|agents/.+\.md|commands/.+\.toml|{SKILL_FILES}"
    user_folders = ("agents", "commands", "skills")

    def __init__(self, place: Place, profile: Profile) -> None:
        super().__init__(place, profile)
        self._now = datetime.now(UTC)

    def files(self) -> Iterator[Found]:
        for sub in list(self._names):
            for lead in (CONVERSATIONS, MEMORY):
                yield from self.files_below(self.disk(sub, lead), sub, lead)
            own = self.disk(sub, "")
            for name in self.names_in(own, sub, ""):
                if name.startswith(_SAVED_BY_NAME) and name.endswith(".json"):
                    yield sub, CONVERSATIONS + name, os.path.join(own, name)

    def working_folders(self) -> Iterator[str]:
        return (folder for folder, _name in self._claims() if folder)

    def disk(self, sub: str, inner: str) -> str:
        if sub not in self._names:
            # Gemini adopts any unused folder whose marker names the working folder.
            self._names[sub] = self._unused_name(self.place.folder(sub))
        if inner.startswith(CONVERSATIONS + _SAVED_BY_NAME):
            inner = inner.removeprefix(CONVERSATIONS)
        elif inner.startswith(CONVERSATIONS):
            inner = "chats/" + inner.removeprefix(CONVERSATIONS)
        return os.path.join(self._tmp, self._names[sub], inner)

    def _unused_name(self, folder: str) -> str:
        slug = re.sub(r"[^a-z0-9]+", "-", os.path.basename(folder).lower()).strip("-") or "project"
        taken = {*names_in(self._tmp), *self._registry.values(), *self._names.values()}
        numbered = (f"{slug}-{number}" for number in itertools.count(1))
        return next(name for name in itertools.chain([slug], numbered) if name not in taken)

    def companions(self, sub: str) -> dict[str, bytes]:
        return {_MARKER: os.fsencode(os.path.normcase(self.place.folder(sub)))}

    def rewrite(self, inner: str, lines: Iterator[bytes]) -> Iterator[bytes]:
        """Renew an old `lastUpdated`, for which Gemini would delete the conversation at once."""
        now = self._now.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        recently = f"{self._now - _FRESH:%Y-%m-%dT%H}".encode()
        is_old, line = False, b"\n"
        for line in lines:
            if times := _UPDATED.findall(line):
                _key, last_updated = times[-1]
                is_old = last_updated < recently
                if is_old and inner.endswith(".json"):
                    line = _UPDATED.sub(rb"\g<1>" + now.encode(), line)
            yield line
        if is_old and inner.endswith(".jsonl"):
            renewal = encode_record({"$set": {"lastUpdated": now}})
            yield renewal if line.endswith(b"\n") else b"\n" + renewal

    @staticmethod
    def is_log(inner: str) -> bool:
        return inner.endswith((".jsonl", ".json"))

    @staticmethod
    def records(inner: str, lines: Iterator[bytes]) -> Iterator[bytes]:
        if inner.endswith(".jsonl"):
            return (line for line in lines if not _RENEWAL.fullmatch(line))
        # This form is one document, which is written anew after each message.
        data = b"".join(lines)
        document = parse_record(data) or {}
        messages = tables(document.get("messages") or document.get("history"))
        return map(encode_record, messages) if messages else iter([data])

    def family_of(self, conversation: str) -> str | None:
        if conversation.startswith(_SAVED_BY_NAME):
            return _BRANCH_OF_NAMED.sub("", conversation)
        return super().family_of(conversation)

    def branch_id(self, conversation: str, digest: str) -> str:
        if conversation.startswith(_SAVED_BY_NAME):
            return f"{self.family_of(conversation)}-branch-{digest[:8]}"
        return super().branch_id(conversation, digest)

    @classmethod
    def with_id(cls, line: bytes, old_id: str, new_id: str) -> bytes:
        old_start, new_start = (os.fsencode(name[cls.branch_digits]) for name in (old_id, new_id))
        session = rb'("sessionId"\s*:\s*")' + re.escape(old_start)
        return re.sub(session, lambda match: match[1] + new_start, line)

    @property
    def _tmp(self) -> str:
        return os.path.join(self.folder, "tmp")

    @cached_property
    def _registry(self) -> dict[str, str]:
        """The name of Gemini's folder for each working folder, as projects.json has it."""
        registry = parse_record(_read(self.folder, "projects.json")) or {}
        projects = table(registry.get("projects"))
        return {
            folder: name for folder, name in projects.items() if re.fullmatch(r"[\w-]+", str(name))
        }

    @cached_property
    def _names(self) -> dict[str, str]:
        """The name of Gemini's folder for each subfolder of the project that has one."""
        names = {}
        for folder, name in self._claims():
            sub = self.place.sub_of(folder) if folder else None
            if sub is not None and self.place.sub_of(self._marked(name) or folder) == sub:
                names[sub] = name
        return names

    def _claims(self) -> Iterator[tuple[str, str]]:
        """Yield working folders with the names that they may have, the most trusted last."""
        present = names_in(self._tmp)
        # Older versions named the folder by a digest, and wrote no marker.
        digest = hashlib.sha256(os.fsencode(self.place.root)).hexdigest()
        if digest in present:
            yield self.place.root, digest
        registered = set(self._registry.values())
        for name in present:
            if name not in registered:
                yield self._marked(name), name
        yield from self._registry.items()

    def _marked(self, name: str) -> str:
        """Return the working folder that a folder's marker names. It is empty without one."""
        return path_text(_read(self._tmp, name, _MARKER)).strip()


def _read(*parts: str) -> bytes:
    """The registry and the markers say the same, so one that cannot be read is done without."""
    with suppress(OSError):
        return Path(*parts).read_bytes()
    return b""


LAYOUT = GeminiLayout
