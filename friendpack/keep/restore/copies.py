"""Read the copies of a conversation's files, and find those on disk under any of their names."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from friendpack.agents.branches import can_branch
from friendpack.context.agent_paths import AgentPath
from friendpack.entry import Entry, Kind, Skip, open_file
from friendpack.history.comparison import Comparison
from friendpack.project.files import ProjectFiles
from friendpack.project.home import HomeRoot
from friendpack.streams.compression import Codec, decompress, stream_of
from friendpack.streams.hashing import Hashing

COMPRESSED = ".zst"
_CHUNK = 1 << 20


@dataclass
class CopiesOnDisk:
    """An agent may have compressed, archived or moved a conversation since it was saved."""

    comparison: Comparison
    home: HomeRoot

    def find(self, file: AgentPath) -> Entry | None:
        """Return the copy that the agent would go on with. It prefers one that is plain."""
        namesakes = self._by_key.get(self.key(file), [])
        if not namesakes:
            return entry_on_disk(self.comparison.files, str(file))
        return min(
            namesakes, key=lambda entry: (entry.path.endswith(COMPRESSED), entry.path != str(file))
        )

    def has(self, file: AgentPath) -> bool:
        """Tell whether the project lists a copy of the file."""
        return self.key(file) in self._by_key

    def has_conversation(self, file: AgentPath) -> bool:
        return file.conversation in self._ids.get(file.profile, ())

    def key(self, file: AgentPath) -> AgentPath:
        """Return what all names of a file have in common."""
        layout = self.home.layouts[file.profile]
        # A name that the user chose, unlike an id, may be used again in another subfolder.
        has_id = can_branch(file.conversation, layout.branch_digits)
        return AgentPath(file.profile, "" if has_id else file.sub, layout.lasting_name(file.inner))

    @cached_property
    def _files(self) -> dict[AgentPath, Entry]:
        return conversation_files(self.home, self.comparison.now.values())

    @cached_property
    def _by_key(self) -> dict[AgentPath, list[Entry]]:
        by_key: dict[AgentPath, list[Entry]] = {}
        for file, entry in self._files.items():
            by_key.setdefault(self.key(file), []).append(entry)
        return by_key

    @cached_property
    def _ids(self) -> dict[str, set[str]]:
        ids: dict[str, set[str]] = {}
        for file in self._files:
            ids.setdefault(file.profile, set()).add(file.conversation)
        return ids


def conversation_files(home: HomeRoot, entries: Iterable[Entry]) -> dict[AgentPath, Entry]:
    files = {}
    for entry in entries:
        file = home.allowed(entry.path)
        if file and file.is_conversation and entry.kind is Kind.FILE:
            files[file] = entry
    return files


def entry_on_disk(files: ProjectFiles, path: str) -> Entry | None:
    """Look at one path on disk, whether or not the project lists it."""
    return next((item for item in files.listing([path]) if not isinstance(item, Skip)), None)


def lines_of(path: str, chunks: Iterator[bytes]) -> Iterator[bytes]:
    stream = stream_of(chunks)
    return iter(decompress(stream, Codec.ZSTD) if path.endswith(COMPRESSED) else stream)


def lines_on_disk(entry: Entry) -> Iterator[bytes]:
    return lines_of(entry.path, _chunks_on_disk(entry))


def starts_with(existing: Entry, saved: Entry) -> bool:
    """Tell from its digest whether the saved file is the start of the one on disk."""
    if existing.size < saved.size:
        return False
    hashed = Hashing()
    for chunk in _chunks_on_disk(existing):
        hashed.write(chunk[: saved.size - hashed.size])
        if hashed.size == saved.size:
            break
    return hashed.sha256 == saved.sha256


def _chunks_on_disk(entry: Entry) -> Iterator[bytes]:
    with open_file(entry.disk or "") as file:
        while chunk := file.read(_CHUNK):
            yield chunk
