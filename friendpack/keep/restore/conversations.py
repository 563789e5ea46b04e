"""Bring conversations back, in the form in which their agent can resume them in today's folder."""

import dataclasses
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from msgspec.structs import replace

from friendpack.agents.branches import Standing
from friendpack.archive.read.open import Archive, Contents
from friendpack.change import Change, How
from friendpack.context.agent_paths import AgentPath
from friendpack.entry import Entry, Skip, Why
from friendpack.errors import DamagedError
from friendpack.history.comparison import Comparison
from friendpack.keep.restore.copies import (
    COMPRESSED,
    entry_on_disk,
)
from friendpack.keep.restore.placement import Conversation, Placement, conversation_of, renamed
from friendpack.project.home import HomeRoot
from friendpack.reason import Reason
from friendpack.streams.compression import chunks_of, stream_of
from friendpack.streams.hashing import hash_of

_Read = Callable[[], Iterator[bytes]]
"""Yields a file's bytes, from the start each time it is called."""


@dataclass
class ConversationPlanner:
    """Plans the files whose bytes are computed, and adds them to the archive that is restored."""

    comparison: Comparison
    archive: Archive
    home: HomeRoot
    _entries: dict[str, Entry] = field(default_factory=dict)
    _readers: dict[str, _Read] = field(default_factory=dict)

    def bring_back(self, chosen: Iterable[AgentPath]) -> tuple[list[Change], list[Skip]]:
        """Plan these saved files. Also return the files on disk that differ and stay as they are.

        A conversation that has diverged from the one on disk comes back whole, as a branch.
        """
        chosen_keys: dict[Conversation, set[AgentPath]] = {}
        for file in chosen:
            chosen_keys.setdefault(conversation_of(file), set()).add(
                self._placement.copies.key(file)
            )
        changes: list[Change] = []
        left_alone = []
        for conversation, keys in chosen_keys.items():
            files = self._placement.files_of(conversation)
            new_id = self._placement.id_for(conversation)
            if new_id is None:
                left_alone.append(Skip(str(files[0]), Why.EXCLUDED, Reason.DIVERGED))
                continue
            if self._placement.is_branched(conversation):
                left_alone.append(Skip(str(files[0]), Why.EXCLUDED, Reason.BRANCHED, new_id))
            else:
                files = [file for file in files if self._placement.copies.key(file) in keys]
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
    def _placement(self) -> Placement:
        return Placement(self.comparison, self.archive, self.home)

    def _plan_file(self, file: AgentPath, new_id: str) -> Change | None:
        """Return None if the file on disk must stay as it is."""
        if self._placement.standing(file, new_id) is not Standing.BEHIND:
            return None
        placed = renamed(file, new_id)
        existing = self._placement.copies.find(placed)
        target = existing.path if existing else str(placed)
        read: _Read = partial(self._placement.read_saved, file)
        if existing or not self._stays_compressed(file, new_id):
            target = target.removesuffix(COMPRESSED)
            read = partial(self._read_rewritten, file, new_id)
        if existing and existing.path != target:
            existing = None  # The compressed copy stays, and its agent prefers the whole one.
        if target in self._entries:
            return None  # Two saved branches that are both here already share this side file.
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
            return next(self._placement.saved_lines(file), b"") == next(
                self._placement.rewritten(file, new_id), b""
            )
        except DamagedError:
            return True

    def _read_rewritten(self, file: AgentPath, new_id: str) -> Iterator[bytes]:
        return chunks_of(stream_of(self._placement.rewritten(file, new_id)))
