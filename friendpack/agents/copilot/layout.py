"""Copilot CLI: a folder for each conversation, whose workspace.yaml names the working folder."""

import dataclasses
import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from friendpack import jsonio
from friendpack.agents.layout import AT_ROOT, Found, Layout, names_in
from friendpack.agents.origins import Origin, attribute, folders_named, mentions
from friendpack.agents.skills import SKILL_FILES
from friendpack.context.agent_paths import CONVERSATIONS
from friendpack.text import path_text

_WORKSPACE = "workspace.yaml"
# It writes one plain or quoted scalar a line.
_FOLDER = re.compile(rb"^(cwd|git_root): *(.*?)\r?$", re.MULTILINE)


class CopilotLayout(Layout):
    kept = r"conversations/[^/]+/(?:events\.jsonl|workspace\.yaml|plan\.md|checkpoints/[^/]+\.md)"
    user_wide = rf"copilot-instructions\.md|(?:instructions|agents)/.+\.md|{SKILL_FILES}"
    user_folders = ("instructions", "agents", "skills")
    one_for_all = True

    def files(self) -> Iterator[Found]:
        place = dataclasses.replace(self.place, former=())
        home = self.disk("", CONVERSATIONS)
        sessions = attribute(place, home, names_in(home), _origin)
        for name, error in sessions.unreadable.items():
            self.leave_unread(AT_ROOT, CONVERSATIONS + name, error)
        for name in sessions.unplaced:
            with suppress(OSError):
                if mentions(os.path.join(home, name, _WORKSPACE), place.root):
                    self.leave_unknown(AT_ROOT, CONVERSATIONS + name)
        for name in sessions.own:
            yield from self.files_below(os.path.join(home, name), "", f"{CONVERSATIONS}{name}/")

    def working_folders(self) -> Iterator[str]:
        home = self.disk("", CONVERSATIONS)
        return folders_named(home, names_in(home), _origin)

    def disk(self, sub: str, inner: str) -> str:
        return os.path.join(self.folder, "session-state", inner.removeprefix(CONVERSATIONS))

    def rewrite(self, inner: str, lines: Iterator[bytes]) -> Iterator[bytes] | None:
        if not inner.endswith(_WORKSPACE):
            return None
        return (_FOLDER.sub(self._moved, line) for line in lines)

    def _moved(self, setting: re.Match[bytes]) -> bytes:
        """Write a setting again with today's form of its folder."""
        key, written = setting.groups()
        before = _scalar(written)
        folder = self.place.moved(before)
        if folder == before:
            return setting[0]
        is_plain = re.fullmatch(r"[\w/.@+-]+", folder)
        value = os.fsencode(folder) if is_plain else jsonio.dumps(folder)
        return key + b": " + value


def _origin(folder: str) -> Origin | None:
    with suppress(FileNotFoundError, NotADirectoryError):
        settings = dict(_FOLDER.findall(Path(folder, _WORKSPACE).read_bytes()))
        if settings.get(b"cwd"):
            return Origin(_scalar(settings[b"cwd"]))
    return None


def _scalar(written: bytes) -> str:
    """Read a YAML string that is plain, or in either kind of quotes."""
    value = path_text(written)
    with suppress(ValueError):
        if value.startswith('"'):
            return str(json.loads(value))
    return value[1:-1].replace("''", "'") if value.startswith("'") else value


LAYOUT = CopilotLayout
