"""Notice damage to the context, and find the last moment from before it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from itertools import islice

from msgspec.structs import replace

from friendpack import text
from friendpack.change import digest
from friendpack.context.agent_paths import is_conversation, is_plan
from friendpack.context.catalogue import UNSYNCED
from friendpack.context.copies import in_conflict_with
from friendpack.entry import Entry, failed
from friendpack.finding import Category
from friendpack.health.doctor import garbling
from friendpack.health.doctor.diagnosis import Diagnosis, Evidence, Symptom, enabled, unreadable
from friendpack.health.doctor.past import Past, Version
from friendpack.health.doctor.prefixes import unchanged_prefixes
from friendpack.health.doctor.replaced import was_replaced
from friendpack.health.ledger.markdown import FRONT_MATTER
from friendpack.health.notes import MAX_NOTE, Role, roles
from friendpack.project.find import nested_folders, project_at
from friendpack.project.model import Project
from friendpack.streams.compression import chunks_of
from friendpack.streams.hashing import hash_of

# A note has fallen sharply if less than this share of it is left after one stroke, and at least
# so many bytes are gone. Summaries vary more.
_SHARP_FALL = {Category.MEMORY: (0.3, 400), Category.SUMMARY: (0.15, 1000)}
# A note that has grown back to this share of its former size has recovered.
_RECOVERED_SHARE = 0.8

# A memory has lost entries if it had at least so many, and less than this share of them is left.
_FEWEST_ENTRIES = 8
_ENTRIES_LEFT_SHARE = 0.4
_MOST_VERSIONS_COUNTED = 5


def find_damage(project: Project, now: Mapping[str, Entry], past: Past) -> list[Diagnosis]:
    """Return at most one diagnosis for each file. `now` is the context files as they are."""
    former = {path: versions[0].entry for path, versions in past.versions.items()}
    entries = former | dict(now)
    nested_folder_of = nested_folders(project, entries.keys())
    has_own_doctor = cache(partial(_has_own_doctor, project))
    damage = []
    for path, role in sorted(roles(project, entries.values(), nested=True).items()):
        nested_folder = nested_folder_of.get(path)
        if nested_folder and has_own_doctor(nested_folder):
            continue
        try:
            diagnoses = list(_FileCheck(project, path, role, now, past).diagnoses())
        except OSError as error:
            diagnoses = [unreadable(failed(path, error))]
        diagnoses = enabled(diagnoses, project.settings)
        if diagnoses:
            # Several checks may see one accident. The oldest way back is before all of them.
            oldest = min(diagnoses, key=_time_of_last_good)
            damage.append(replace(oldest, is_nested=bool(nested_folder)))
    return damage


def _has_own_doctor(project: Project, nested_folder: str) -> bool:
    """A nested project is its parent's concern while it exists and has no snapshots of its own."""
    root = project.root / nested_folder
    return not root.is_dir() or project_at(root).store.has_moments()


def _time_of_last_good(diagnosis: Diagnosis) -> float:
    return diagnosis.last_good.created.timestamp() if diagnosis.last_good else float("inf")


@dataclass(frozen=True)
class _FileCheck:
    """The checks of one context file, which may be gone."""

    project: Project
    path: str
    role: Role
    now: Mapping[str, Entry]
    past: Past

    @property
    def versions(self) -> list[Version]:
        """The file's saved versions, the newest first."""
        return self.past.versions.get(self.path, [])

    def diagnoses(self) -> Iterator[Diagnosis]:
        entry = self.now.get(self.path)
        if is_conversation(self.path):
            yield from self._lost_turns(entry)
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
            has_changed = any(old.entry.sha256 != entry.sha256 for old in self.versions)
            if has_changed or _is_blank(data):
                yield from self._lost_content(entry, data)
        elif self.role.category is Category.STATE and self.path.lower().endswith(".json"):
            yield from self._broken_state(entry)
        if self.role.append_only:
            yield from self._rewritten(entry)

    def _damage(self, symptom: Symptom, good: Version | None, line: int | None = None) -> Diagnosis:
        last_good = good.moment if good else None
        return Diagnosis(symptom, self.path, line=line, last_good=last_good, restores=(self.path,))

    def _lost_bytes(self, symptom: Symptom, good: Version, entry: Entry) -> Diagnosis:
        evidence = Evidence(former_size=good.entry.size, size=entry.size)
        return replace(self._damage(symptom, good), evidence=evidence)

    def _missing(self) -> Iterator[Diagnosis]:
        should_stay = self.role.append_only or (self.role.is_note and "/plans/" not in self.path)
        last_seen = next((version for version in self.versions if version.entry.size), None)
        if should_stay and last_seen and not self._has_moved(last_seen):
            yield self._damage(Symptom.GONE, self._before_shrinking(0) or last_seen)

    def _has_moved(self, last_seen: Version) -> bool:
        """A note that was renamed or moved is not lost. A stray backup of it is no such move."""
        was_there = self.past.held_with(last_seen)
        new_files = [
            entry
            for path, entry in self.now.items()
            if not (was_there(path) or path.startswith(self.path) or in_conflict_with(path))
        ]
        old = last_seen.entry
        if any(entry.size == old.size and digest(entry) == old.sha256 for entry in new_files):
            return True
        name = self.path.rpartition("/")[2]
        return any(entry.path.rpartition("/")[2] == name for entry in new_files)

    def _lost_content(self, entry: Entry, data: bytes) -> Iterator[Diagnosis]:
        good = self._before_shrinking(entry.size)
        if _is_blank(data):
            good = good or self.past.last_good(self.path, lambda old: not _is_blank(old))
            if good:
                yield self._lost_bytes(Symptom.EMPTIED, good, entry)
        elif good:
            yield self._lost_bytes(Symptom.SHRUNK, good, entry)
        elif self.role.category is Category.MEMORY and len(data) <= MAX_NOTE:
            yield from self._fewer_entries(entry, data)

    def _fewer_entries(self, entry: Entry, data: bytes) -> Iterator[Diagnosis]:
        """A few long entries may hide that most are gone.

        Only larger versions count, because entries that were merged keep their bytes.
        """
        count = _count_entries(data)
        most_since = count
        larger_versions = (
            version
            for version in self.versions
            if entry.size < version.entry.size * _RECOVERED_SHARE <= MAX_NOTE
        )
        for version in islice(larger_versions, _MOST_VERSIONS_COUNTED):
            former_count = _count_entries(self.past.read(version) or b"")
            if former_count >= _FEWEST_ENTRIES and most_since < former_count * _ENTRIES_LEFT_SHARE:
                evidence = Evidence(former_count=former_count, count=count)
                yield replace(self._damage(Symptom.FEWER_ENTRIES, version), evidence=evidence)
                return
            most_since = max(most_since, former_count)

    def _lost_turns(self, entry: Entry | None) -> Iterator[Diagnosis]:
        """Agents delete conversations, and some rewrite the last records. Neither is damage."""
        if entry is None or not self.versions or not self.path.endswith(".jsonl"):
            return
        longest = max(self.versions, key=lambda version: version.entry.size)
        if entry.size < longest.entry.size:
            with self.past.open_present(entry) as file:
                present_digest = hash_of(chunks_of(file)).sha256
            if present_digest == self.past.start_digest(longest, entry.size):
                yield self._lost_bytes(Symptom.CUT_SHORT, longest, entry)
                return
        if was_replaced(entry, longest, self.now, self.past):
            # A `last_good` would keep the whole moment from thinning, and its remnant is enough.
            command = (
                "restore",
                self.project.store.ref_to_type(longest.moment),
                "--only",
                self.path,
            )
            yield Diagnosis(Symptom.REPLACED, self.path, command=command)

    def _before_shrinking(self, size: int) -> Version | None:
        """Find the largest version that fell sharply and has not been made up for since."""
        share_left, least_lost = _SHARP_FALL.get(self.role.category, (0, 0))
        fallen = None
        next_size = largest_since = size
        for version in self.versions:
            old_size = version.entry.size
            fell_sharply = next_size < old_size * share_left and old_size - next_size >= least_lost
            if fell_sharply and largest_since < old_size * _RECOVERED_SHARE:
                fallen = version
            next_size = old_size
            largest_since = max(largest_since, old_size)
        return fallen

    def _garbled(self, data: bytes) -> Iterator[Diagnosis]:
        if line := garbling.not_utf8(data):
            if good := self._last_without(garbling.not_utf8):
                yield self._damage(Symptom.NOT_UTF8, good, line)
            data = (text.decode(data) or "").encode()
        if line := garbling.double_encoded(data):
            good = self._last_without(garbling.double_encoded)
            yield self._damage(Symptom.DOUBLE_ENCODED, good, line)
        if line := garbling.question_marks(data):
            good = self.past.last_good(self.path, partial(garbling.lost_characters, new=data))
            if good:
                yield self._damage(Symptom.QUESTION_MARKS, good, line)
        if line := garbling.conflict_markers(data):
            good = self._last_without(garbling.conflict_markers)
            yield self._damage(Symptom.CONFLICT_MARKERS, good, line)

    def _last_without(self, find_flaw: Callable[[bytes], int | None]) -> Version | None:
        return self.past.last_good(self.path, lambda old: not find_flaw(old) and not _is_blank(old))

    def _broken_state(self, entry: Entry) -> Iterator[Diagnosis]:
        if entry.size > MAX_NOTE:
            return
        data = self.past.read_present(entry)
        line = garbling.broken_json(data)
        if not line:
            return
        good = self.past.last_good(self.path, lambda old: not garbling.broken_json(old))
        # Other tools allow comments in their JSON, so there only a change counts.
        must_be_json = "ai-interaction" in self.path and data.lstrip().startswith(b"{")
        if good or must_be_json:
            yield self._damage(Symptom.BROKEN_JSON, good, line)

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
            elif version.entry.size > longest_kept and not self._is_body_kept(entry, version):
                lost.append(version)
        if lost:
            good = max(reversed(lost), key=lambda version: version.entry.size)
            yield self._damage(Symptom.REWRITTEN, good)

    def _is_body_kept(self, entry: Entry, version: Version) -> bool:
        """A dated note's front matter is meant to change: it says when the note was reviewed."""
        if not self.role.is_note or max(entry.size, version.entry.size) > MAX_NOTE:
            return False
        old_body = _body(self.past.read(version) or b"")
        return _body(self.past.read_present(entry)).startswith(old_body)

    def _conflict_files(self, entry: Entry) -> Iterator[Diagnosis]:
        folder, slash, name = self.path.rpartition("/")
        restores = [self.path]
        if original_name := in_conflict_with(name):
            original = folder + slash + original_name
            symptom, evidence = Symptom.CONFLICT_COPY, Evidence(place=original)
            if original in self.past.versions:
                restores.insert(0, original)
        elif name == UNSYNCED and not _is_blank(self.past.read_present(entry)):
            symptom, evidence = Symptom.UNSYNCED_EDITS, Evidence()
        else:
            return
        last_good = self.past.timeline.newest_without(self.path)
        yield Diagnosis(symptom, self.path, evidence, last_good=last_good, restores=tuple(restores))


def _is_blank(data: bytes) -> bool:
    return not text.without_bom(data).strip(b"\0\xff\xfe \t\r\n")


def _body(data: bytes) -> str:
    """Return a note without its front matter, and without the spaces at its lines' ends."""
    note = FRONT_MATTER.sub("", data.decode("utf-8-sig", "replace"))
    return "\n".join(line.rstrip() for line in note.strip().splitlines())


def _count_entries(data: bytes) -> int:
    """Count the lines that are neither blank nor headings."""
    lines = [line.strip() for line in (text.decode(data) or "").splitlines()]
    return len([line for line in lines if line and not line.startswith("#")])
