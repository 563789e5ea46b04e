"""Bring conversations back, in the form in which their agent can resume them in today's folder."""

import dataclasses
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, partial

from msgspec.structs import replace

from friendpack.agents.layout import Layout
from friendpack.archive.read.open import Archive, Contents
from friendpack.change import Change, How, digest, same_contents
from friendpack.context.agent_paths import AgentPath, is_conversation
from friendpack.entry import Entry, open_file
from friendpack.history.comparison import Comparison
from friendpack.project.files import ProjectFiles
from friendpack.project.home import HomeRoot, id_here
from friendpack.streams.compression import Codec, chunks_of, decompress, stream_of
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

    def bring_back(self, path: str, parsed: AgentPath) -> Change | None:
        """Plan one file of a conversation. Return None if the file on disk must stay as it is."""
        target = self._target(path, parsed)
        saved = self.archive.entries[path]
        existing = entry_on_disk(self.comparison.files, target)
        if existing and (existing.size > saved.size or same_contents(existing, saved)):
            return None
        read = partial(self._read_rewritten, path, parsed, self.home.allowed(target) or parsed)
        hashed = hash_of(read())
        if existing and (hashed.sha256 == digest(existing) or not _is_start_of(existing, read())):
            return None
        entry = replace(
            saved,
            path=target,
            size=hashed.size,
            sha256=hashed.sha256,
            mtime_ns=time.time_ns(),  # An agent's retention goes by the time of the file.
            twin=None,
        )
        self._add(entry, read)
        return Change(target, How.MODIFIED if existing else How.ADDED, existing, entry)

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

    def _target(self, path: str, parsed: AgentPath) -> str:
        """Choose the path to write.

        Some agents keep the conversations of all folders in one place. There, a conversation gets
        a new id if its own is taken by its copy for another folder.
        """
        on_disk = self.comparison.now
        if not self.home.layouts[parsed.profile].one_for_all or path in on_disk:
            return path
        project = self.comparison.files.project
        manifest = self.archive.manifest
        with_old_id = path
        if manifest and manifest.roots[:1] != (str(project.root),):
            with_old_id = path.removesuffix(".zst")  # It names another root, so it is rewritten.
        old_id = parsed.conversation
        with_new_id = with_old_id.replace(old_id, id_here(old_id, project))
        if with_new_id in on_disk or self._is_taken_by_another_folder(path, old_id):
            return with_new_id
        return with_old_id

    def _is_taken_by_another_folder(self, path: str, conversation_id: str) -> bool:
        if any(conversation_id in own for own in self._own_conversations):
            return False
        file = self.home.disk(path)
        before_id, matched_id, _rest = file.rpartition(conversation_id)
        return os.path.lexists(file) or os.path.isdir(before_id + matched_id)

    @cached_property
    def _own_conversations(self) -> list[str]:
        return [path for path in self.comparison.now if is_conversation(path)]

    def _read_rewritten(self, path: str, old: AgentPath, new: AgentPath) -> Iterator[bytes]:
        return _rewritten(self.home.layouts[old.profile], old, new, self._read_saved(path))

    def _read_saved(self, path: str) -> Iterator[bytes]:
        return (chunk for _entry, chunks in self.archive.files([path]) for chunk in chunks)


def entry_on_disk(files: ProjectFiles, path: str) -> Entry | None:
    """Look at one path on disk, whether or not the project lists it."""
    return next((item for item in files.listing([path]) if isinstance(item, Entry)), None)


def _rewritten(
    layout: Layout, old: AgentPath, new: AgentPath, chunks: Iterator[bytes]
) -> Iterator[bytes]:
    """Give a conversation its new id and today's folder. One that stays compressed is unchanged."""
    if new.inner.endswith(".zst"):
        return chunks
    stream = stream_of(chunks)
    is_compressed = old.inner.endswith(".zst")
    lines: Iterator[bytes] = iter(decompress(stream, Codec.ZSTD) if is_compressed else stream)
    if new.conversation != old.conversation:
        old_id = old.conversation.encode()
        new_id = new.conversation.encode()
        lines = (line.replace(old_id, new_id) for line in lines)
    return chunks_of(stream_of(layout.rewrite(new.inner, lines) or lines))


def _is_start_of(existing: Entry, chunks: Iterator[bytes]) -> bool:
    """Tell whether the file on disk has nothing that these bytes lack."""
    with open_file(existing.disk or "") as file:
        for chunk in chunks:
            on_disk = file.read(len(chunk))
            if not chunk.startswith(on_disk) and _differs_beyond_zeros(on_disk, chunk):
                return False
        return not file.read(1)


def _differs_beyond_zeros(on_disk: bytes, saved: bytes) -> bool:
    """A crash may have zeroed parts of the file, so a zero on disk matches any byte."""
    pairs = zip(on_disk, saved, strict=False)
    return any(byte != 0 and byte != saved_byte for byte, saved_byte in pairs)
