"""The earlier versions of a project's context files."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from friendpack.archive.read.open import Archive
from friendpack.crypto.keys import Keys, NoKeyError
from friendpack.entry import Entry, open_file
from friendpack.errors import DamagedError
from friendpack.health.ledger.markdown import MAX_NOTE
from friendpack.project.files import saved_context
from friendpack.project.model import Project
from friendpack.store.moment import Checkpoint, Moment
from friendpack.streams.compression import stream_of
from friendpack.streams.hashing import Hashing


class Version(NamedTuple):
    snapshot: Moment
    """The newest of a run of snapshots that have these bytes."""
    entry: Entry


@dataclass
class Past:
    keys: Keys | None
    listings: list[tuple[Moment, dict[str, Entry]]] = field(default_factory=list)
    versions: dict[str, list[Version]] = field(default_factory=dict)
    """By path, the newest first."""
    locked: list[Moment] = field(default_factory=list)
    """Encrypted snapshots that were not looked into."""
    present: Archive | None = None
    """The moment that is being judged, if that is not the project on disk."""
    _opened: Archive | None = None

    def open_present(self, entry: Entry) -> IO[bytes]:
        if self.present is None:
            return open_file(entry.disk or "")
        return stream_of(
            chunk for _, chunks in self.present.files([entry.path]) for chunk in chunks
        )

    def read_present(self, entry: Entry) -> bytes:
        with self.open_present(entry) as file:
            return file.read(MAX_NOTE + 1)

    def read(self, version: Version) -> bytes | None:
        """None if that copy is itself damaged."""
        try:
            if self._opened is None or self._opened.path != version.snapshot.path:
                self._opened = version.snapshot.open(self.keys)
            return self._opened.read(version.entry.path)
        except (DamagedError, KeyError):
            return None

    def start_digest(self, version: Version, size: int) -> str | None:
        """Of a version's first bytes. None if that copy is damaged."""
        hashed = Hashing()
        with suppress(DamagedError, KeyError):
            for _, chunks in version.snapshot.open(self.keys).files([version.entry.path]):
                for chunk in chunks:
                    hashed.write(chunk[: size - hashed.size])
            return hashed.sha256
        return None

    def last_good(self, path: str, is_good: Callable[[bytes], bool]) -> Version | None:
        """Damage stays until it is mended, so a long history is bisected rather than read."""

        def good(version: Version) -> bool:
            data = self.read(version)
            return data is not None and is_good(data)

        return _first(self.versions.get(path, []), good)

    def last_without(self, path: str) -> Moment | None:
        return next((snapshot for snapshot, files in self.listings if path not in files), None)


def _first(versions: Sequence[Version], good: Callable[[Version], bool]) -> Version | None:
    low, high = 0, 0
    while high < len(versions) and not good(versions[high]):
        low = high + 1
        high = low if low < 8 or low == len(versions) else min(2 * low, len(versions) - 1)
    while low < high < len(versions):
        middle = (low + high) // 2
        low, high = (low, middle) if good(versions[middle]) else (middle + 1, high)
    return versions[high] if high < len(versions) else None


def load_past(
    project: Project,
    keys: Keys | None = None,
    moments: Sequence[Moment] | None = None,
    known: Mapping[str, dict[str, Entry]] | None = None,
) -> Past:
    """Of `moments`, newest first, or of all. `known` has the context of some of them, by name.

    What a restore gave up on purpose is no part of a file's past.
    """
    past = Past(keys)
    rewinds = project.store.record().rewinds
    known = project.store.pool.contexts.read() if known is None else known
    following: dict[str, Entry] = {}
    for snapshot in project.store.moments() if moments is None else moments:
        if snapshot.safety or snapshot.unreadable:
            continue
        # To open thousands of encrypted checkpoints would take minutes.
        is_far = (
            isinstance(snapshot, Checkpoint)
            and not snapshot.kept_for
            and len(past.listings) > _OPENED
        )
        if snapshot.encrypted and (keys is None or is_far):
            past.locked += [] if keys else [snapshot]
            continue
        try:
            files = known.get(snapshot.name) or saved_context(project, snapshot, keys)
        except NoKeyError:
            past.locked.append(snapshot)
            continue
        except DamagedError:
            continue
        past.listings.append((snapshot, files))
        given_up = {
            path
            for rewind in rewinds
            if rewind.to < snapshot.created < rewind.at
            for path in rewind.paths
        }
        for path, entry in files.items():
            if entry is not following.get(path) and path not in given_up:
                versions = past.versions.setdefault(path, [])
                if not versions or versions[-1].entry.sha256 != entry.sha256:
                    versions.append(Version(snapshot, entry))
        following = {} if given_up else files
    return past


_OPENED = 20
