"""Bring conversations back, in the form in which their agent can resume them in today's folder."""

import dataclasses
import hashlib
import itertools
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from msgspec.structs import replace

from friendpack.agents.branches import Standing, branch_id, can_branch, standing_of
from friendpack.agents.layout import ForkPoint
from friendpack.archive.read.open import Archive, Contents
from friendpack.change import Change, How, same_contents
from friendpack.context.agent_paths import AgentPath
from friendpack.entry import Entry, Skip, Why
from friendpack.errors import DamagedError
from friendpack.history.comparison import Comparison
from friendpack.keep.restore.copies import (
    COMPRESSED,
    CopiesOnDisk,
    conversation_files,
    entry_on_disk,
    lines_of,
    lines_on_disk,
    starts_with,
)
from friendpack.project.home import HomeRoot, id_here
from friendpack.reason import Reason
from friendpack.streams.compression import chunks_of, stream_of
from friendpack.streams.hashing import hash_of

_Read = Callable[[], Iterator[bytes]]
"""Yields a file's bytes, from the start each time it is called."""

_Conversation = tuple[str, str, str]
"""Its profile, subfolder and id."""


@dataclass
class ConversationPlanner:
    """Plans the files whose bytes are computed, and adds them to the archive that is restored."""

    comparison: Comparison
    archive: Archive
    home: HomeRoot
    _entries: dict[str, Entry] = field(default_factory=dict)
    _readers: dict[str, _Read] = field(default_factory=dict)
    _ids: dict[_Conversation, str | None] = field(default_factory=dict)
    _branched: set[_Conversation] = field(default_factory=set)
    _following: set[_Conversation] = field(default_factory=set)
    """The parents of forks that are being read, so that a circle of them ends."""
    _standings: dict[tuple[AgentPath, str], Standing] = field(default_factory=dict)

    def bring_back(self, chosen: Iterable[AgentPath]) -> tuple[list[Change], list[Skip]]:
        """Plan these saved files. Also return the files on disk that differ and stay as they are.

        A conversation that has diverged from the one on disk comes back whole, as a branch.
        """
        chosen_keys: dict[_Conversation, set[AgentPath]] = {}
        for file in chosen:
            chosen_keys.setdefault(_conversation_of(file), set()).add(self._copies.key(file))
        changes: list[Change] = []
        left_alone = []
        for conversation, keys in chosen_keys.items():
            files = self._files_of(conversation)
            new_id = self._id_for(conversation)
            if new_id is None:
                left_alone.append(Skip(str(files[0]), Why.EXCLUDED, Reason.DIVERGED))
                continue
            if conversation in self._branched:
                left_alone.append(Skip(str(files[0]), Why.EXCLUDED, Reason.BRANCHED, new_id))
            else:
                files = [file for file in files if self._copies.key(file) in keys]
            changes += filter(None, (self._plan_file(file, new_id) for file in files))
        return changes, left_alone

    def add_companions(self, saved_paths: Iterable[AgentPath]) -> list[Change]:
        """Plan the files that an agent needs beside the saved ones, where they are missing."""
        changes = []
        for profile, subfolder in {(path.profile, path.sub) for path in saved_paths}:
            for inner, data in self.home.layouts[profile].companions(subfolder).items():
                path = str(AgentPath(profile, subfolder, inner))
                if not entry_on_disk(self.comparison.files, path):
                    changes.append(self._add_companion(path, data))
        return changes

    def archive_to_restore(self) -> Archive:
        """Return the archive with all the files that were planned here."""
        if not self._entries:
            return self.archive
        entries = self.archive.entries | self._entries
        return dataclasses.replace(self.archive, entries=entries, _contents=self._contents)

    def _add(self, entry: Entry, read: _Read) -> None:
        self._entries[entry.path] = entry
        self._readers[entry.path] = read

    def _add_companion(self, path: str, data: bytes) -> Change:
        sha256 = hash_of([data]).sha256
        entry = Entry(path, size=len(data), sha256=sha256, mtime_ns=time.time_ns())
        self._add(entry, lambda: iter([data]))
        return Change(path, How.ADDED, None, entry)

    def _contents(self, paths: Collection[str]) -> Contents:
        yield from self.archive.files([path for path in paths if path not in self._readers])
        for path in paths:
            if path in self._readers:
                yield self._entries[path], self._readers[path]()

    @cached_property
    def _copies(self) -> CopiesOnDisk:
        return CopiesOnDisk(self.comparison, self.home)

    @cached_property
    def _saved(self) -> dict[_Conversation, list[AgentPath]]:
        saved: dict[_Conversation, list[AgentPath]] = {}
        for file in conversation_files(self.home, self.archive.entries.values()):
            saved.setdefault(_conversation_of(file), []).append(file)
        return saved

    def _files_of(self, conversation: _Conversation) -> list[AgentPath]:
        """List the saved files, the main one first. Of two copies of one, take the longer."""
        files: dict[AgentPath, AgentPath] = {}
        for file in self._saved[conversation]:
            key = self._copies.key(file)
            files[key] = max(files[key], file, key=self._plain_size) if key in files else file
        return sorted(
            files.values(), key=lambda file: (file.inner.count("/"), not self._is_log(file))
        )

    def _plain_size(self, file: AgentPath) -> int:
        return sum(map(len, self._saved_lines(file)))

    def _is_log(self, file: AgentPath) -> bool:
        return self.home.layouts[file.profile].is_log(file.inner)

    def _id_for(self, conversation: _Conversation) -> str | None:
        """Return the id under which it belongs on disk, or None if it cannot come back."""
        if conversation not in self._ids:
            files = self._files_of(conversation)
            usual_id = self._usual_id(files[0])
            self._ids[conversation] = usual_id
            logs = [file for file in files if self._is_log(file)]
            if self._has_diverged(logs, usual_id):
                self._branched.add(conversation)
                self._ids[conversation] = self._branch_id(logs)
        return self._ids[conversation]

    def _usual_id(self, file: AgentPath) -> str:
        """Some agents keep the conversations of all folders in one place.

        There, a conversation gets a new id if its own is taken by its copy for another folder.
        """
        old_id = file.conversation
        if not self.home.layouts[file.profile].one_for_all or self._copies.has_conversation(file):
            return old_id
        new_id = id_here(old_id, self.comparison.files.project)
        place = self.home.disk(str(file)).removesuffix(COMPRESSED)
        before_id, matched_id, _rest = place.rpartition(old_id)
        is_taken = os.path.lexists(place) or os.path.lexists(place + COMPRESSED)
        is_taken = is_taken or os.path.isdir(before_id + matched_id)
        return new_id if is_taken or self._copies.has(_renamed(file, new_id)) else old_id

    def _has_diverged(self, logs: list[AgentPath], new_id: str) -> bool:
        return any(self._standing(log, new_id) is Standing.DIVERGED for log in logs)

    def _branch_id(self, logs: list[AgentPath]) -> str | None:
        """Prefer a branch that is on disk, so that machines which take turns make no more."""
        main = logs[0]
        digits = self.home.layouts[main.profile].branch_digits
        if not can_branch(main.conversation, digits):
            return None
        for other in self._copies.branches_of(main):
            if self._copies.has(_renamed(main, other)) and not self._has_diverged(logs, other):
                return other
        digests = [self.archive.entries[str(log)].sha256 for log in logs]
        seeds = (f"{digests} {attempt}".encode() for attempt in itertools.count())
        ids = (
            branch_id(main.conversation, digits, hashlib.sha256(seed).hexdigest()) for seed in seeds
        )
        return next(new_id for new_id in ids if not self._has_diverged(logs, new_id))

    def _standing(self, file: AgentPath, new_id: str) -> Standing:
        if (file, new_id) not in self._standings:
            existing = self._copies.find(_renamed(file, new_id))
            try:
                standing = self._compare(existing, file, new_id) if existing else Standing.BEHIND
            except (DamagedError, PermissionError):
                # Nothing replaces a copy that cannot be read, and the saved one is still wanted.
                standing = Standing.DIVERGED
            self._standings[file, new_id] = standing
        return self._standings[file, new_id]

    def _compare(self, existing: Entry, file: AgentPath, new_id: str) -> Standing:
        saved = self.archive.entries[str(file)]
        if same_contents(existing, saved) or starts_with(existing, saved):
            return Standing.WHOLE
        by_bytes = standing_of(lines_on_disk(existing), self._rewritten(file, new_id))
        if by_bytes is not Standing.DIVERGED or not self._is_log(file):
            return by_bytes
        layout = self.home.layouts[file.profile]
        by_records = standing_of(
            layout.records(file.inner, lines_on_disk(existing)),
            layout.records(file.inner, self._rewritten(file, new_id)),
        )
        if by_records is Standing.BEHIND and not layout.reads_its_files:
            return Standing.DIVERGED
        return by_records

    def _plan_file(self, file: AgentPath, new_id: str) -> Change | None:
        """Return None if the file on disk must stay as it is."""
        if self._standing(file, new_id) is not Standing.BEHIND:
            return None
        renamed = _renamed(file, new_id)
        existing = self._copies.find(renamed)
        target = existing.path if existing else str(renamed)
        read: _Read = partial(self._read_saved, file)
        if existing or not self._stays_compressed(file, new_id):
            target = target.removesuffix(COMPRESSED)
            read = partial(self._read_rewritten, file, new_id)
        if existing and existing.path != target:
            existing = None  # The compressed copy stays, and its agent prefers the whole one.
        hashed = hash_of(read())
        entry = replace(
            self.archive.entries[str(file)],
            path=target,
            size=hashed.size,
            sha256=hashed.sha256,
            mtime_ns=time.time_ns(),  # An agent's retention goes by the time of the file.
            twin=None,
        )
        self._add(entry, read)
        return Change(target, How.MODIFIED if existing else How.ADDED, existing, entry)

    def _stays_compressed(self, file: AgentPath, new_id: str) -> bool:
        """A compressed file comes back as it was, unless something in it has to change."""
        if not file.inner.endswith(COMPRESSED) or new_id != file.conversation:
            return False
        manifest = self.archive.manifest
        if manifest and manifest.roots[:1] != (str(self.comparison.files.project.root),):
            return False
        try:
            return next(self._saved_lines(file), b"") == next(self._rewritten(file, new_id), b"")
        except DamagedError:
            return True

    def _read_rewritten(self, file: AgentPath, new_id: str) -> Iterator[bytes]:
        return chunks_of(stream_of(self._rewritten(file, new_id)))

    def _rewritten(self, file: AgentPath, new_id: str) -> Iterator[bytes]:
        """Return a saved file's lines, with its new id and today's folder."""
        layout = self.home.layouts[file.profile]
        lines = self._saved_lines(file)
        if new_id != file.conversation:
            lines = (layout.with_id(line, file.conversation, new_id) for line in lines)
        lines = layout.with_fork_point(lines, partial(self._fork_point_here, file))
        return layout.rewrite(file.inner, lines) or lines

    def _fork_point_here(self, fork: AgentPath, point: ForkPoint) -> ForkPoint:
        """Find the same line's end in the parent, as the parent will be on disk."""
        conversation = (fork.profile, fork.sub, point.parent)
        if conversation not in self._saved or conversation in self._following:
            return point
        self._following.add(conversation)
        try:
            parent = self._files_of(conversation)[0]
            new_id = self._id_for(conversation) or point.parent
            ends = itertools.accumulate(map(len, self._saved_lines(parent)))
            count = sum(1 for _end in itertools.takewhile(lambda end: end <= point.offset, ends))
            existing = self._copies.find(_renamed(parent, new_id))
            if existing and self._standing(parent, new_id) is Standing.WHOLE:
                lines = lines_on_disk(existing)
            else:
                lines = self._rewritten(parent, new_id)
            return ForkPoint(new_id, sum(map(len, itertools.islice(lines, count))))
        finally:
            self._following.remove(conversation)

    def _saved_lines(self, file: AgentPath) -> Iterator[bytes]:
        return lines_of(file.inner, self._read_saved(file))

    def _read_saved(self, file: AgentPath) -> Iterator[bytes]:
        return (chunk for _entry, chunks in self.archive.files([str(file)]) for chunk in chunks)


def _conversation_of(file: AgentPath) -> _Conversation:
    return file.profile, file.sub, file.conversation


def _renamed(file: AgentPath, new_id: str) -> AgentPath:
    return file._replace(inner=file.inner.replace(file.conversation, new_id))
