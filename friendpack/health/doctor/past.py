"""The earlier versions of a project's context files, as the doctor's checks need them."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import IO, NamedTuple

from friendpack.archive.read.open import Archive
from friendpack.crypto.errors import NoKeyError
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, open_file
from friendpack.errors import DamagedError
from friendpack.health.notes import MAX_NOTE
from friendpack.history.history import History
from friendpack.history.timeline import Run, Timeline
from friendpack.project.model import Project
from friendpack.store.moment import Moment
from friendpack.store.record import Rewind, path_digest
from friendpack.streams.compression import stream_of
from friendpack.streams.hashing import Hashing

# The index has nothing of encrypted checkpoints, and to open thousands would take seconds.
_MOST_ENCRYPTED_CHECKPOINTS = 21
# So many versions are tried one by one, before the search for a good one begins to leap.
_TRIED_IN_TURN = 8


class Version(NamedTuple):
    moment: Moment
    """The newest of a run of moments that have these bytes."""
    entry: Entry


@dataclass
class Past:
    keys: Keys | None
    timeline: Timeline = field(default_factory=Timeline)
    versions: dict[str, list[Version]] = field(default_factory=dict)
    """By path, the newest first."""
    unopened: list[Moment] = field(default_factory=list)
    """Encrypted moments that were not looked into."""
    present: Archive | None = None
    """The moment that is being judged, if that is not the project on disk."""
    _opened: Archive | None = None

    def open_present(self, entry: Entry) -> IO[bytes]:
        if self.present is None:
            return open_file(entry.disk or "")
        files = self.present.files([entry.path])
        return stream_of(chunk for _, chunks in files for chunk in chunks)

    def read_present(self, entry: Entry) -> bytes:
        with self.open_present(entry) as file:
            return file.read(MAX_NOTE + 1)

    def read(self, version: Version) -> bytes | None:
        """Return a version's bytes, or None if that copy is itself damaged."""
        try:
            if self._opened is None or self._opened.path != version.moment.path:
                self._opened = version.moment.open(self.keys)
            return self._opened.read(version.entry.path)
        except (DamagedError, KeyError):
            return None

    def start_digest(self, version: Version, size: int) -> str | None:
        """Hash a version's first bytes. Return None if that copy is damaged."""
        hashed = Hashing()
        with suppress(DamagedError, KeyError):
            for _, chunks in version.moment.open(self.keys).files([version.entry.path]):
                for chunk in chunks:
                    hashed.write(chunk[: size - hashed.size])
            return hashed.sha256
        return None

    def last_good(self, path: str, is_good: Callable[[bytes], bool]) -> Version | None:
        """Damage stays until it is mended, so a long history is bisected rather than read."""

        def is_good_version(version: Version) -> bool:
            data = self.read(version)
            return data is not None and is_good(data)

        return _first_good(self.versions.get(path, []), is_good_version)

    def held_with(self, version: Version) -> Callable[[str], bool]:
        """Return a test of whether the version's moment has a given path too."""
        position = self.timeline.moments.index(version.moment)
        return lambda path: self.timeline.entry_at(position, path) is not None


def load_past(
    project: Project, keys: Keys | None = None, moments: Sequence[Moment] | None = None
) -> Past:
    """Read the past in `moments`, which are newest first, or in all of the project's."""
    history = History(project, keys)
    usable = [
        moment
        for moment in (_leading_here(history) if moments is None else moments)
        if not (moment.safety or moment.unreadable)
    ]
    locked = [moment for moment in usable if moment.encrypted and keys is None]
    passed_over = {moment.name for moment in locked} | _distant_checkpoints(project, usable)
    opened = [moment for moment in usable if moment.name not in passed_over]
    past = past_in(project, history.timeline(opened, context_only=True), keys)
    without_key = [
        moment for moment, error in past.timeline.unread if isinstance(error, NoKeyError)
    ]
    past.unopened = locked + without_key
    return past


def _leading_here(history: History) -> list[Moment]:
    """What another machine has done since the two agreed is no part of these files' past."""
    moments, agreed = history.moments, history.project.store.record().agreed
    if all(moment.machine for moment in moments):
        return moments
    return [each for each in moments if not each.machine or (agreed and each.created <= agreed)]


def past_in(project: Project, timeline: Timeline, keys: Keys | None = None) -> Past:
    """What a restore gave up on purpose is no part of a file's past."""
    rewinds: dict[str, list[Rewind]] = {}
    for rewind in project.store.record().rewinds:
        for digest in rewind.paths:
            rewinds.setdefault(digest, []).append(rewind)
    past = Past(keys, timeline)
    for path, runs in timeline.runs.items():
        own_rewinds = rewinds.get(path_digest(path), []) if rewinds else []
        versions: list[Version] = []
        for run in runs:
            moment = _newest_kept(timeline, run, own_rewinds)
            if moment and (not versions or versions[-1].entry.sha256 != run.entry.sha256):
                versions.append(Version(moment, run.entry))
        if versions:
            past.versions[path] = versions
    return past


def _newest_kept(timeline: Timeline, run: Run, rewinds: Sequence[Rewind]) -> Moment | None:
    for position in range(run.newest, run.oldest + 1):
        moment = timeline.moments[position]
        if not any(rewind.to < moment.created < rewind.at for rewind in rewinds):
            return moment
    return None


def _distant_checkpoints(project: Project, moments: Sequence[Moment]) -> set[str]:
    """Name the encrypted checkpoints that are neither recent nor from just before a loss."""
    distant = {moment.name for moment in moments[_MOST_ENCRYPTED_CHECKPOINTS:] if moment.encrypted}
    checkpoints = project.store.checkpoints() if distant else []
    return distant & {checkpoint.name for checkpoint in checkpoints if not checkpoint.kept_for}


def _first_good(versions: Sequence[Version], is_good: Callable[[Version], bool]) -> Version | None:
    """All before `low` are bad, and the one at `high` is the first that is known to be good."""
    low, high = 0, 0
    while high < len(versions) and not is_good(versions[high]):
        low = high + 1
        if low < _TRIED_IN_TURN or low == len(versions):
            high = low
        else:
            high = min(2 * low, len(versions) - 1)
    if high == len(versions):
        return None
    while low < high:
        middle = (low + high) // 2
        if is_good(versions[middle]):
            high = middle
        else:
            low = middle + 1
    return versions[high]
