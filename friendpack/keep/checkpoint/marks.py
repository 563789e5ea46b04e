"""Tell what changed between two checkpoints from short digests, with no key and no file's name."""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from enum import Enum, StrEnum

from msgspec.structs import replace

from friendpack.archive.manifest import Tally
from friendpack.archive.write.pooled import Section
from friendpack.context.agent_paths import is_conversation
from friendpack.entry import Entry, Kind, in_git_folder
from friendpack.sources.git.index_file import is_index, staged_on_disk

_DIGEST, _MARK = 7, 15
_NAMED = 3
# A deletion is a mass deletion from this many files on, or from a few that are much of the whole.
_MANY, _FEW, _SHARE = 20, 3, 0.25


class Sort(bytes, Enum):
    WORK = b"w"
    LOG = b"l"
    CONVERSATION = b"c"
    GIT = b"g"
    GIT_HEAD = b"h"
    FOLDER = b"d"


class Loss(StrEnum):
    """Why the checkpoint before is kept, as users read it."""

    FILES = "before a mass deletion"
    NOTES = "the context got worse after it"
    CONVERSATION = "last copy of a conversation"


@dataclass
class Marker:
    """A mark is an entry's sort, a digest of its path, and a digest of what it holds."""

    secret: bytes
    logs: Collection[str]
    disk: Callable[[str], str]
    paths: dict[bytes, str] = field(default_factory=dict)
    """Of the entries marked so far."""

    def __call__(self, entry: Entry) -> bytes:
        held = entry.sha256 or entry.target
        if is_index(entry):
            held = staged_on_disk(replace(entry, disk=self.disk(entry.path))) or held
        name = self._sort(entry).value + self._digest(entry.path)
        self.paths[name] = entry.path
        return name + self._digest(f"{entry.path} {entry.mode} {held}")

    def _sort(self, entry: Entry) -> Sort:
        if entry.kind is Kind.DIR:
            return Sort.FOLDER
        if in_git_folder(entry.path):
            return Sort.GIT_HEAD if f"/{entry.path}".endswith("/.git/HEAD") else Sort.GIT
        if entry.path in self.logs:
            return Sort.CONVERSATION if is_conversation(entry.path) else Sort.LOG
        return Sort.WORK

    def _digest(self, words: str) -> bytes:
        data = words.encode("utf-8", "surrogatepass")
        return hashlib.blake2b(data, digest_size=_DIGEST, key=self.secret).digest()

    def compare(self, old: list[Section], new: list[Section]) -> tuple[Tally, Loss | None] | None:
        """None if nothing changed but times."""
        shared = {section.marks for section in old} & {section.marks for section in new}
        before, after = (
            _marks(s.marks for s in side if s.marks not in shared) for side in (old, new)
        )
        if before == after:
            return None
        gone = Counter(Sort(name[:1]) for name in before.keys() - after.keys())
        changed = [n for n, held in after.items() if n[:1] == Sort.WORK and before.get(n) != held]
        added, removed = sum(name not in before for name in changed), gone[Sort.WORK]
        paths = sorted(self.paths[name] for name in changed if name in self.paths)[:_NAMED]
        files = sum(section.marks[::_MARK].count(Sort.WORK) for section in old)
        loss = None
        if gone[Sort.CONVERSATION]:
            loss = Loss.CONVERSATION
        elif gone[Sort.GIT_HEAD] or removed >= min(_MANY, max(_FEW, files * _SHARE)):
            loss = Loss.FILES
        return Tally(added, removed, len(changed) - added, tuple(paths)), loss


def _marks(runs: Iterable[bytes]) -> dict[bytes, bytes]:
    data = b"".join(runs)
    marks = (data[start : start + _MARK] for start in range(0, len(data), _MARK))
    return {mark[:-_DIGEST]: mark[-_DIGEST:] for mark in marks}
