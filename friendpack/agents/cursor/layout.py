"""Cursor: transcripts that name no working folder, in a folder named after the project's path.

That name keeps only ASCII letters and digits, so `~/家計`, `~/日記` and `~` all share one.
"""

import hashlib
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from friendpack import jsonio
from friendpack.agents.layout import AT_ROOT, Found, Layout, LeftOut, names_in
from friendpack.agents.origins import mentions
from friendpack.agents.skills import SKILL_FILES
from friendpack.context.agent_paths import CONVERSATIONS
from friendpack.entry import Why
from friendpack.reason import Reason
from friendpack.system.state import read_state, write_state

_TRANSCRIPTS = "agent-transcripts"


class CursorLayout(Layout):
    kept = r"conversations/.+\.(?:jsonl|txt)"
    user_wide = rf"(?:agents|commands)/.+\.md|{SKILL_FILES}"
    user_folders = ("agents", "commands", "skills")

    def files(self) -> Iterator[Found]:
        slug = slug_of(self.place.root)
        for sub, inner, disk in self.files_below(self._transcripts(slug), "", CONVERSATIONS):
            owner = self._owner(_conversation_of(inner), disk)
            if owner == self.place.root:
                yield sub, inner, disk
            elif owner is None:
                unsure = LeftOut(AT_ROOT, inner, Why.EXCLUDED, Reason.AMBIGUOUS, self._twins[0])
                self.left_out.append(unsure)
        # A workspace of several folders keeps its conversations under a name of its own.
        for name in set(self._noted.values()) - {slug, ""}:
            for sub, inner, disk in self.files_below(self._transcripts(name), "", CONVERSATIONS):
                if self._noted.get(_conversation_of(inner)) == name:
                    yield sub, inner, disk

    def working_folders(self) -> Iterator[str]:
        """Where several folders fit a name, only those count that Cursor has chats filed for."""
        near = self.place.root
        for name in names_in(os.path.join(self.folder, "projects")):
            if not os.path.isdir(self._transcripts(name)):
                continue
            alike = list(_named_alike(Path(near).anchor, name.lower(), near))
            for folder in alike:
                if len(alike) == 1 or os.path.isdir(self._chats(folder)):
                    yield folder

    def _chats(self, folder: str) -> str:
        """Cursor's command line files each chat under a digest of its working folder."""
        digest = hashlib.md5(os.fsencode(folder), usedforsecurity=False).hexdigest()
        return os.path.join(self.user_folder, "chats", digest)

    def disk(self, sub: str, inner: str) -> str:
        name = self._noted.get(_conversation_of(inner)) or slug_of(self.place.root)
        return os.path.join(self._transcripts(name), inner.removeprefix(CONVERSATIONS))

    @staticmethod
    def is_log(inner: str) -> bool:
        return True

    def note_conversation(self, conversation: str, transcript: str) -> None:
        parts = Path(transcript).parts
        name = parts[parts.index(_TRANSCRIPTS) - 1] if _TRANSCRIPTS in parts else ""
        if conversation not in self._noted or (name and self._noted[conversation] != name):
            self._noted[conversation] = name
            write_state(_note_name(self.place.root), jsonio.dumps(self._noted))

    def forget(self) -> None:
        write_state(_note_name(self.place.root), None)

    def _transcripts(self, name: str) -> str:
        return os.path.join(self.folder, "projects", name, _TRANSCRIPTS)

    def _owner(self, conversation: str, disk: str) -> str | None:
        """Name the project that a conversation in the shared folder belongs to, if it is clear."""
        root = self.place.root
        if conversation in self._noted or not self._twins:
            return root
        for twin, noted in self._noted_by_twins.items():
            if conversation in noted:
                return twin
        candidates = [root, *self._twins]
        for folder in candidates:
            if os.path.isdir(os.path.join(self._chats(folder), conversation)):
                return folder
        with suppress(OSError):
            named = [folder for folder in candidates if mentions(disk, folder + os.sep)]
            # A path below `~/work/家計` is a path below `~/work` too.
            deepest = [folder for folder in named if not _holds_any(folder, named)]
            if len(deepest) == 1:
                return deepest[0]
        return None

    @cached_property
    def _noted(self) -> dict[str, str]:
        return _read_note(self.place.root)

    @cached_property
    def _noted_by_twins(self) -> dict[str, dict[str, str]]:
        return {twin: _read_note(twin) for twin in self._twins}

    @cached_property
    def _twins(self) -> list[str]:
        """The other projects whose conversations go to the same folder."""
        root = self.place.root
        alike = _named_alike(Path(root).anchor, slug_of(root).lower(), root)
        return sorted(
            folder
            for folder in alike
            if not _is_same_folder(folder, root)
            and (self.place.is_project(folder) or _read_note(folder))
        )


def slug_of(folder: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", folder).strip("-")


def _named_alike(folder: str, wanted: str, root: str, spare_depth: int = 2) -> Iterator[str]:
    """Find the folders below `folder` that have the slug `wanted`.

    A name with no letter or digit adds nothing to a slug, so only a few levels of those are tried
    away from the root's own path.
    """
    with suppress(OSError):
        for name in names_in(folder):
            path = os.path.join(folder, name)
            slug = slug_of(path).lower()
            if slug and not f"{wanted}-".startswith(f"{slug}-"):
                continue
            if os.path.islink(path) or not os.path.isdir(path):
                continue
            if slug == wanted:
                yield path
            if slug_of(name) or root.startswith(path + os.sep):
                yield from _named_alike(path, wanted, root, spare_depth)
            elif spare_depth:
                yield from _named_alike(path, wanted, root, spare_depth - 1)


def _holds_any(folder: str, others: list[str]) -> bool:
    return any(other.startswith(folder + os.sep) for other in others)


def _is_same_folder(first: str, second: str) -> bool:
    return os.path.isdir(second) and os.path.samefile(first, second)


def _conversation_of(inner: str) -> str:
    """Return the id of a conversation, whose file is `ID/ID.jsonl`, or formerly `ID.txt`."""
    return inner.removeprefix(CONVERSATIONS).partition("/")[0].partition(".")[0]


def _note_name(root: str) -> str:
    return f"cursor-{hashlib.sha256(os.fsencode(root)).hexdigest()[:16]}"


def _read_note(root: str) -> dict[str, str]:
    """Read which conversations hooks saw in a project, each with the folder of its transcript."""
    with suppress(ValueError):
        return jsonio.loads(read_state(_note_name(root)), dict[str, str])
    return {}


LAYOUT = CursorLayout
