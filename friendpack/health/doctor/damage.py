"""Notice damage to the context, and find the last snapshot from before it."""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

from msgspec.structs import replace

from friendpack import text
from friendpack.change import digest
from friendpack.context.agent_paths import is_conversation, is_plan
from friendpack.context.catalogue import UNSYNCED
from friendpack.context.copies import in_conflict_with
from friendpack.entry import Entry
from friendpack.errors import DamagedError, cause
from friendpack.finding import Category
from friendpack.health.doctor import garbling
from friendpack.health.doctor.diagnosis import Check, Diagnosis, enabled, unreadable
from friendpack.health.doctor.past import Past, Version
from friendpack.health.ledger.markdown import FRONT_MATTER
from friendpack.health.notes import MAX_NOTE, Role, roles
from friendpack.project.find import nested_folders, project_at
from friendpack.project.model import Project
from friendpack.streams.compression import Codec, chunks_of, decompress
from friendpack.streams.hashing import hash_of

# The share of a note that must be gone at one stroke, and the least bytes. Summaries vary more.
_SHARP = {Category.MEMORY: (0.3, 400), Category.SUMMARY: (0.15, 1000)}
_RECOVERED = 0.8

_FEWEST_ENTRIES = 8

_ENTRIES_LEFT = 0.4

_COUNTED = 5


def find_damage(project: Project, now: Mapping[str, Entry], past: Past) -> list[Diagnosis]:
    """At most one diagnosis for each file. `now` is the context files on disk."""
    former = {path: versions[0].entry for path, versions in past.versions.items()}
    damage, inner = [], nested_folders(project, former.keys() | now.keys())
    has_own_doctor = cache(partial(_has_own_doctor, project))
    for path, role in sorted(roles(project, (former | dict(now)).values(), nested=True).items()):
        if (nested := inner.get(path)) and has_own_doctor(nested):
            continue
        checks = _FileCheck(path, role, now, past)
        try:
            found = enabled(list(checks.diagnoses()), project.settings)
        except OSError as error:
            found = enabled([unreadable(path, cause(error))], project.settings)
        # Several checks may see one accident. The oldest way back is before all of them.
        if found:
            damage.append(replace(min(found, key=_how_far_back), is_nested=bool(nested)))
    return damage


def _has_own_doctor(project: Project, nested: str) -> bool:
    """A nested project is its parent's concern while it exists and has no snapshots of its own."""
    root = project.root / nested
    return not root.is_dir() or project_at(root).store.has_moments()


def _how_far_back(found: Diagnosis) -> float:
    return found.last_good.created.timestamp() if found.last_good else float("inf")


@dataclass(frozen=True)
class _FileCheck:
    path: str
    role: Role
    now: Mapping[str, Entry]
    past: Past

    @property
    def versions(self) -> list[Version]:
        return self.past.versions.get(self.path, [])

    def damage(
        self, check: Check, message: str, good: Version | None, line: int | None = None
    ) -> Diagnosis:
        return Diagnosis(
            check=check,
            path=self.path,
            line=line,
            message=message,
            advice="" if good else "No snapshot has a good copy, so mend it by hand.",
            is_damage=True,
            last_good=good.moment if good else None,
            restores=(self.path,),
        )

    def diagnoses(self) -> Iterator[Diagnosis]:
        entry = self.now.get(self.path)
        if is_conversation(self.path):
            yield from self._cut_short(entry)
            return
        if is_plan(self.path):
            return  # Its agent rewrites it, and deletes it with its conversation.
        if entry is None:
            yield from self._missing()
            return
        yield from self._conflict_files(entry)
        if self.role.is_note:
            data = self.past.read_present(entry)
            if len(data) <= MAX_NOTE and not _is_blank(data):
                yield from self._garbled(data)
            yield from self._lost(entry, data)
        elif self.role.category is Category.STATE and self.path.lower().endswith(".json"):
            yield from self._state(entry)
        if self.role.append_only:
            yield from self._rewritten(entry)

    def _missing(self) -> Iterator[Diagnosis]:
        is_kept = self.role.append_only or (self.role.is_note and "/plans/" not in self.path)
        held = [version for version in self.versions if version.entry.size]
        if not is_kept or not held:
            return
        old, name = held[0].entry, self.path.rpartition("/")[2]
        was_there = self.past.held_with(held[0])
        # A note that was renamed or moved is not lost. A stray backup of it is no such move.
        new = [
            entry
            for path, entry in self.now.items()
            if not (was_there(path) or path.startswith(self.path) or in_conflict_with(path))
        ]
        moved = any(entry.size == old.size and digest(entry) == old.sha256 for entry in new)
        if not moved and not any(entry.path.rpartition("/")[2] == name for entry in new):
            good = self._before_shrinking(0) or held[0]
            yield self.damage(Check.MISSING, "is gone", good)

    def _lost(self, entry: Entry, data: bytes) -> Iterator[Diagnosis]:
        if _is_blank(data):
            good = self._before_shrinking(entry.size)
            if good := good or self.past.last_good(self.path, lambda old: not _is_blank(old)):
                message = f"is empty; it had {text.size(good.entry.size)}"
                yield self.damage(Check.EMPTIED, message, good)
        elif good := self._before_shrinking(entry.size):
            message = f"shrank from {text.size(good.entry.size)} to {text.size(entry.size)}"
            yield self.damage(Check.SHRUNK, message, good)
        elif self.role.category is Category.MEMORY and len(data) <= MAX_NOTE:
            yield from self._fewer_entries(entry, data)

    def _fewer_entries(self, entry: Entry, data: bytes) -> Iterator[Diagnosis]:
        """A few long entries may hide that most are gone. Entries that were merged keep
        their bytes.
        """
        now = following = _entries(data)
        larger = (v for v in self.versions if entry.size < v.entry.size * _RECOVERED <= MAX_NOTE)
        for version in islice(larger, _COUNTED):
            then = _entries(self.past.read(version) or b"")
            if then >= _FEWEST_ENTRIES and max(now, following) < then * _ENTRIES_LEFT:
                yield self.damage(Check.SHRUNK, f"went from {then} entries to {now}", version)
                return
            following = max(following, then)

    def _cut_short(self, entry: Entry | None) -> Iterator[Diagnosis]:
        """Agents delete conversations, and some rewrite them. Neither is damage."""
        longest = max(self.versions, key=lambda version: version.entry.size, default=None)
        if entry and longest and entry.size < longest.entry.size and self.path.endswith(".jsonl"):
            with self.past.open_present(entry) as file:
                now = hash_of(chunks_of(file)).sha256
            if now == self.past.start_digest(longest, entry.size):
                sizes = f"{text.size(longest.entry.size)} to {text.size(entry.size)}"
                yield self.damage(Check.APPEND_ONLY, f"was cut from {sizes}", longest)

    def _before_shrinking(self, size: int) -> Version | None:
        """The largest version that fell sharply and has not been made up for since."""
        share, least = _SHARP.get(self.role.category, (0, 0))
        fallen, following, most_since = [], size, size
        for version in self.versions:
            old = version.entry.size
            if (
                following < old * share
                and old - following >= least
                and most_since < old * _RECOVERED
            ):
                fallen.append(version)
            following, most_since = old, max(most_since, old)
        return fallen[-1] if fallen else None

    def _garbled(self, data: bytes) -> Iterator[Diagnosis]:
        def good(test: Callable[[bytes], int | None]) -> Version | None:
            return self.past.last_good(self.path, lambda old: not test(old) and not _is_blank(old))

        if line := garbling.not_utf8(data):
            if before := good(garbling.not_utf8):
                yield self.damage(Check.ENCODING, "was valid UTF-8 and no longer is", before, line)
            data = (text.decode(data) or "").encode()
        if line := garbling.double_encoded(data):
            message = "is garbled: UTF-8 was read in another encoding and saved again"
            yield self.damage(Check.DOUBLE_ENCODING, message, good(garbling.double_encoded), line)
        if line := garbling.question_marks(data):
            is_whole = partial(garbling.lost_characters, new=data)
            if before := self.past.last_good(self.path, is_whole):
                message = "has characters that were turned into question marks"
                yield self.damage(Check.QUESTION_MARKS, message, before, line)
        if line := garbling.conflict_markers(data):
            message = "has the markers of an unresolved conflict"
            yield self.damage(
                Check.CONFLICT_MARKERS, message, good(garbling.conflict_markers), line
            )

    def _state(self, entry: Entry) -> Iterator[Diagnosis]:
        if entry.size <= MAX_NOTE and (
            line := garbling.broken_json(data := self.past.read_present(entry))
        ):
            before = self.past.last_good(self.path, lambda old: not garbling.broken_json(old))
            # Other tools allow comments in their JSON, so there only a change counts.
            if before or ("ai-interaction" in self.path and data.lstrip().startswith(b"{")):
                yield self.damage(Check.STATE, "no longer parses as JSON", before, line)

    def _rewritten(self, entry: Entry) -> Iterator[Diagnosis]:
        kept = unchanged_prefixes(entry, self.versions, self.past)
        for path, other in self.now.items():
            if path.startswith(self.path + ".") and len(kept) < len(self.versions):
                kept |= unchanged_prefixes(other, self.versions, self.past)  # The log was rotated.
        longest_kept = 0
        lost = []
        for version in reversed(self.versions):
            if version.entry.sha256 in kept:
                longest_kept = max(longest_kept, version.entry.size)
            # One no longer than what is still there was itself damaged, and has been mended.
            elif version.entry.size > longest_kept and not self._body_kept(entry, version):
                lost.append(version)
        if lost:
            good = max(reversed(lost), key=lambda version: version.entry.size)
            yield self.damage(
                Check.APPEND_ONLY, "should only grow, but its earlier part changed", good
            )

    def _body_kept(self, entry: Entry, version: Version) -> bool:
        """A dated note's front matter is meant to change: it says when the note was reviewed."""
        if not self.role.is_note or max(entry.size, version.entry.size) > MAX_NOTE:
            return False
        old, new = (
            _body(data) for data in (self.past.read(version) or b"", self.past.read_present(entry))
        )
        return new.startswith(old)

    def _conflict_files(self, entry: Entry) -> Iterator[Diagnosis]:
        folder, slash, name = self.path.rpartition("/")
        if other := in_conflict_with(name):
            original = folder + slash + other
            check = Check.CONFLICT_COPY
            message = f"is a sync client's conflicting copy of {original}"
            advice = "Merge the two by hand and delete the copy."
            restores = (original, self.path) if original in self.past.versions else (self.path,)
        elif name == UNSYNCED and not _is_blank(self.past.read_present(entry)):
            check, message = Check.UNSYNCED_EDITS, "holds edits that were never synced"
            advice, restores = "Make those edits by hand and delete it.", (self.path,)
        else:
            return
        yield Diagnosis(
            check=check,
            path=self.path,
            message=message,
            advice=advice,
            is_damage=True,
            last_good=self.past.timeline.newest_without(self.path),
            restores=restores,
        )


def _is_blank(data: bytes) -> bool:
    return not data.removeprefix(b"\xef\xbb\xbf").strip(b"\0\xff\xfe \t\r\n")


def _body(data: bytes) -> str:
    note = FRONT_MATTER.sub("", data.decode("utf-8-sig", "replace"))
    return "\n".join(line.rstrip() for line in note.strip().splitlines())


def unchanged_prefixes(entry: Entry, versions: list[Version], past: Past) -> set[str | None]:
    """The digests of the versions that the file still begins with, in at most one pass over it."""
    kept = {entry.sha256, entry.extends} - {None}
    for version in versions:
        old = version.entry
        if old.sha256 in kept or (old.ctime_ns and old.stamp == entry.stamp):
            kept |= {old.sha256, old.extends} - {None}
    open_sizes = sorted({old.entry.size for old in versions if old.entry.sha256 not in kept})
    hasher, position = hashlib.sha256(), 0
    rotated = entry.path.endswith(".gz")
    with past.open_present(entry) as stored, suppress(DamagedError):
        file = decompress(stored, Codec.GZIP) if rotated else stored
        for size in (size for size in open_sizes if rotated or size <= entry.size):
            while position < size and (chunk := file.read(min(1 << 20, size - position))):
                hasher.update(chunk)
                position += len(chunk)
            kept.add(hasher.hexdigest())
    return kept & {version.entry.sha256 for version in versions}


def _entries(data: bytes) -> int:
    lines = (text.decode(data) or "").splitlines()
    return sum(bool(line.strip()) and not line.lstrip().startswith("#") for line in lines)
