"""Cursor: transcripts in a folder named after the project, which name no working folder."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from friendpack.agents.layout import Found, Layout, files_below, names_in, slug_of
from friendpack.agents.records import Record, Turn, block_turns, table
from friendpack.context.agent_paths import CONVERSATIONS


class Cursor(Layout):
    name = "cursor"
    kept = r"conversations/.+\.(?:jsonl|txt)"

    def files(self) -> Iterator[Found]:
        found = list(files_below(self.disk("", CONVERSATIONS), "", CONVERSATIONS))
        if found:
            root = self.place.root
            twins = _named_alike(Path(root).anchor, slug_of(root))
            self.ambiguous = next(
                (twin for twin in twins if not os.path.samefile(twin, root)), None
            )
        return iter([] if self.ambiguous else found)

    def disk(self, sub: str, inner: str) -> str:
        name, rest = slug_of(self.place.root).removeprefix("-"), inner.removeprefix(CONVERSATIONS)
        return os.path.join(self.folder, "projects", name, "agent-transcripts", rest)


def _named_alike(folder: str, wanted: str) -> Iterator[str]:
    with suppress(PermissionError):
        for path in (os.path.join(folder, name) for name in names_in(folder)):
            if slug_of(path) == wanted and os.path.isdir(path):
                yield path
            elif wanted.startswith(slug_of(path) + "-"):
                yield from _named_alike(path, wanted)


def turns(record: Record) -> list[Turn] | None:
    if record.get("role") not in ("user", "assistant") or "type" in record:
        return None
    found = block_turns(record["role"], table(record.get("message", record)).get("content"))
    return [turn._replace(text=re.sub(r"\s*</?user_query>\s*", "", turn.text)) for turn in found]
