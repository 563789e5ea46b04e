"""What differs between the last checkpoint and the disk, from digests that need no key.

A mark is an entry's sort, a digest of its path, and a digest of what it holds.
"""

import hashlib
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from friendpack.archive.manifest import Loss, Tally
from friendpack.archive.write.pooled import Section
from friendpack.entry import Entry
from friendpack.history.sorts import Sort, sort_of
from friendpack.sources.git.index_file import is_index, staged_on_disk

_DIGEST_SIZE, _MARK_SIZE = 7, 15
_MOST_NAMED = 3
# A deletion is a mass deletion from this many files on, or from a few that are much of the whole.
_MANY, _FEW, _SHARE = 20, 3, 0.25


@dataclass
class Marker:
    secret: bytes
    logs: Collection[str]
    disk: Callable[[str], str]
    """Where a path of the project is."""
    paths: dict[bytes, str] = field(default_factory=dict)
    """Those of the entries marked so far, by the first two parts of their marks."""

    def mark(self, entry: Entry) -> bytes:
        contents = entry.sha256 or entry.target
        if is_index(entry):
            contents = staged_on_disk(replace(entry, disk=self.disk(entry.path))) or contents
        key = self.key(entry)
        self.paths[key] = entry.path
        return key + self._digest(f"{entry.path} {entry.mode} {contents}")

    def key(self, entry: Entry) -> bytes:
        """The part of an entry's mark that stays while its contents change."""
        return sort_of(entry, self.logs).value + self._digest(entry.path)

    def compare(self, old: list[Section], new: list[Section]) -> tuple[Tally, Loss | None] | None:
        """None if nothing changed but times."""
        before, after = _unshared(old, new)
        if before == after:
            return None
        gone = Counter(Sort(key[:1]) for key in before.keys() - after.keys())
        changed = [key for key in after if key[:1] == Sort.WORK and before.get(key) != after[key]]
        added = len([key for key in changed if key not in before])
        paths = sorted(self.paths[key] for key in changed if key in self.paths)[:_MOST_NAMED]
        tally = Tally(added, gone[Sort.WORK], len(changed) - added, tuple(paths))
        files_before = sum(section.marks[::_MARK_SIZE].count(Sort.WORK) for section in old)
        return tally, _loss(gone, files_before)

    def differences(self, old: list[Section], new: list[Section]) -> tuple[set[bytes], set[Sort]]:
        """Give the keys of what was added or modified, and the sorts of what was removed."""
        before, after = _unshared(old, new)
        changed = {key for key in after if before.get(key) != after[key]}
        return changed, {Sort(key[:1]) for key in before.keys() - after.keys()}

    def _digest(self, words: str) -> bytes:
        data = words.encode("utf-8", "surrogatepass")
        return hashlib.blake2b(data, digest_size=_DIGEST_SIZE, key=self.secret).digest()


def _unshared(
    old: list[Section], new: list[Section]
) -> tuple[dict[bytes, bytes], dict[bytes, bytes]]:
    """Give each side's marks by their keys, without the sections that both have."""
    shared = {section.marks for section in old} & {section.marks for section in new}
    before = _by_key(section.marks for section in old if section.marks not in shared)
    after = _by_key(section.marks for section in new if section.marks not in shared)
    return before, after


def _loss(gone: Counter[Sort], files_before: int) -> Loss | None:
    if gone[Sort.GIT_HEAD] or gone[Sort.WORK] >= min(_MANY, max(_FEW, files_before * _SHARE)):
        return Loss.FILES
    return Loss.CONVERSATION if gone[Sort.CONVERSATION] else None


def sections_with_losses(
    old: list[Section], new: list[Section], shortened: Collection[bytes]
) -> dict[int, set[Sort]]:
    """By its place in `old`, each section that held what is gone, with the sorts of that.

    `shortened` has the keys of conversations that count as gone, since their ends are.
    """
    shared = {section.marks for section in old} & {section.marks for section in new}
    after = _by_key(section.marks for section in new if section.marks not in shared)
    losses = {}
    for place, section in enumerate(old):
        if section.marks not in shared:
            gone = (key for key in _by_key([section.marks]) if key not in after or key in shortened)
            losses[place] = {Sort(key[:1]) for key in gone}
    all_sorts = {sort for sorts in losses.values() for sort in sorts}
    if Sort.GIT_HEAD not in all_sorts:
        all_sorts.discard(Sort.GIT)  # Git has only packed its objects.
    if all_sorts <= {Sort.FOLDER}:
        return {}
    return {place: sorts for place, sorts in losses.items() if sorts & all_sorts}


def _by_key(joined_marks: Iterable[bytes]) -> dict[bytes, bytes]:
    data = b"".join(joined_marks)
    marks = (data[start : start + _MARK_SIZE] for start in range(0, len(data), _MARK_SIZE))
    return {mark[:-_DIGEST_SIZE]: mark[-_DIGEST_SIZE:] for mark in marks}
