"""The `search` verb. Each version of a file is read once, and a log that only grew once in all."""

import hashlib
import operator
import os
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import accumulate
from typing import NamedTuple

from friendpack import text
from friendpack.context.agent_paths import is_conversation
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, Progress, in_git_folder, open_file
from friendpack.errors import DamagedError, FriendpackError, explain
from friendpack.history.history import History
from friendpack.history.timeline import Timeline, require_any_read
from friendpack.keep.search import holders
from friendpack.keep.search.holders import Holders
from friendpack.keep.search.lines import Line, Piece, Query
from friendpack.language import _
from friendpack.project.files import context_files, logs_among, project_files
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.review.reading import Screen, admit_reading
from friendpack.store.moment import Moment
from friendpack.streams.compression import Codec, chunks_of, decompress, stream_of

_HALF_LIFE_DAYS = 30


@dataclass
class Match:
    """One distinct line of one file. `line` is its number in the newest version that has it."""

    path: str
    line: int
    text: str
    exact: bool
    """False if it only has all the words."""
    held_by: Holders = holders.NONE

    @property
    def is_current(self) -> bool:
        return bool(self.held_by & holders.TODAY)


class SearchResult(NamedTuple):
    matches: list[Match]
    """The exact ones first, and within each kind those that are recent or labelled."""
    unread: list[str]
    """Why some files or moments could not be searched."""
    moments: list[Moment]

    def holding(self, match: Match) -> Iterator[Moment]:
        """The moments that have the line, newest first."""
        return (self.moments[position] for position in holders.positions(match.held_by))

    def oldest_holding(self, match: Match) -> Moment:
        return self.moments[holders.oldest(match.held_by)]


@dataclass
class _Version:
    entry: Entry
    held_by: Holders = holders.NONE


_Versions = dict[str | None, _Version]
"""Those of one path, by their checksums. Today's has none."""


def search(
    project: Project,
    wanted: str,
    *,
    all_files: bool = False,
    reveal: bool = False,
    keys: Keys | None = None,
    progress: Progress | None = None,
    own_eyes: bool = True,
) -> SearchResult:
    if not wanted.strip() or "\n" in wanted:
        raise FriendpackError(
            _("the text to search for is empty or has several lines"), _("Give one line.")
        )
    admit_reading(project, [], "search", own_eyes=own_eyes)
    history = History(project, keys)
    timelines = history.timelines(context_only=not all_files)
    unread = require_any_read(timelines)
    waiting: dict[str, _Versions] = {}
    for entry in _readable_today(project, all_files, unread):
        waiting[entry.path] = {None: _Version(entry, holders.TODAY)}
    for timeline in timelines:
        _add_versions(waiting, timeline, history.moments)
    unread += _withhold(waiting, history.moments, Screen(project, own_eyes=own_eyes))
    query = Query(text.fold(wanted), _as_it_is if reveal else Masker(project).mask)
    growing = _growing_files(project, waiting)
    matches: dict[tuple[str, str], Match] = {}
    while batches := _next_round(waiting, growing):
        for position, batch in batches.items():
            moment = None if position == holders.TODAYS_POSITION else history.moments[position]
            try:
                for path, chunks in _contents(moment, batch, keys):
                    shorter = waiting[path] if path in growing else {}
                    _merge(matches, path, _read(batch[path], shorter, chunks, query))
                    if progress:
                        progress(batch[path].entry.size)
            except DamagedError as error:
                unread.append(error.message)
            except OSError as error:
                unread.append(explain(error).message)
    return SearchResult(_ranked(matches.values(), history.moments), unread, history.moments)


def _withhold(waiting: dict[str, _Versions], moments: list[Moment], screen: Screen) -> list[str]:
    """Take out of `waiting` what lies under a stricter level than the project's, and say so."""
    closed_paths = screen.closed_paths(waiting)
    for path in closed_paths:
        del waiting[path]
    closed = holders.of(at for at, moment in enumerate(moments) if not screen.allows(moment.level))
    if closed:
        for versions in waiting.values():
            for digest, version in list(versions.items()):
                version.held_by &= ~closed
                if not version.held_by:
                    del versions[digest]
    if closed_paths or closed:
        return [_("what is confidential or isolated is printed only to your own terminal")]
    return []


def _add_versions(waiting: dict[str, _Versions], timeline: Timeline, moments: list[Moment]) -> None:
    position_of = {moment.name: position for position, moment in enumerate(moments)}
    positions = [position_of[moment.name] for moment in timeline.moments]
    in_timeline = holders.of(positions)
    for path, runs in timeline.runs.items():
        for run in runs:
            if _is_searched(run.entry):
                versions = waiting.setdefault(path, {})
                version = versions.setdefault(run.entry.sha256, _Version(run.entry))
                between = holders.between(positions[run.newest], positions[run.oldest])
                version.held_by |= between & in_timeline


def _readable_today(project: Project, all_files: bool, unread: list[str]) -> Collection[Entry]:
    items = project_files(project).items() if project.root.is_dir() else []
    files = [item for item in items if isinstance(item, Entry)]
    if not all_files:
        files = list(context_files(project, files).values())
    files = list(filter(_is_searched, files))
    closed = {entry.path for entry in files if not os.access(entry.disk or "", os.R_OK)}
    unread += (_("{path} cannot be read").format(path=path) for path in sorted(closed))
    return [entry for entry in files if entry.path not in closed]


def _is_searched(entry: Entry) -> bool:
    return entry.kind is Kind.FILE and not in_git_folder(entry.path)


def _growing_files(project: Project, waiting: dict[str, _Versions]) -> set[str]:
    """The logs, and any other file that a snapshot has seen only grow."""
    growing = logs_among(project, waiting)
    for path, versions in waiting.items():
        if any(version.entry.extends for version in versions.values()):
            growing.add(path)
    return growing


def _next_round(waiting: dict[str, _Versions], growing: set[str]) -> dict[int, dict[str, _Version]]:
    """Take versions out of `waiting`, by the position of the moment to read them from.

    Of a growing file only the longest is taken, since reading it will settle most of the others.
    """
    batches: dict[int, dict[str, _Version]] = {}
    for path, versions in waiting.items():
        longest_first = sorted(versions, key=lambda digest: -versions[digest].entry.size)
        for digest in longest_first[:1] if path in growing else longest_first:
            version = versions.pop(digest)
            batches.setdefault(holders.newest(version.held_by), {})[path] = version
    return dict(sorted(batches.items()))


def _contents(
    moment: Moment | None, batch: dict[str, _Version], keys: Keys | None
) -> Iterator[tuple[str, Iterator[bytes]]]:
    if moment:
        yield from ((entry.path, chunks) for entry, chunks in moment.open(keys).files(batch))
        return
    for path, version in batch.items():
        with open_file(version.entry.disk or "") as file:
            yield path, chunks_of(file)


def _read(
    version: _Version, shorter: _Versions, chunks: Iterator[bytes], query: Query
) -> Iterator[tuple[Line, Holders]]:
    """Each matching line with its holders. `shorter` loses the versions that this starts with."""
    path = version.entry.path
    if is_conversation(path) and path.endswith(".zst"):
        chunks, shorter = chunks_of(decompress(stream_of(chunks), Codec.ZSTD)), {}
    ends: list[tuple[int, Holders]] = []
    pieces = _cut_at_versions(version, shorter, chunks, ends)
    lines = list(query.lines((piece for piece in pieces if any(piece)), path))
    sizes = [size for size, held_by in ends]
    # A line that one version has is in every longer one too.
    held_from = list(accumulate((held_by for size, held_by in reversed(ends)), operator.or_))[::-1]
    return ((line, held_from[bisect_left(sizes, line.known_by)]) for line in lines)


def _cut_at_versions(
    version: _Version, shorter: _Versions, chunks: Iterator[bytes], ends: list[tuple[int, Holders]]
) -> Iterator[Piece]:
    """The file in pieces that end where a shorter version does. Each such end goes to `ends`."""
    sizes = sorted({other.entry.size for other in shorter.values()}, reverse=True)
    hasher, position, pending = hashlib.sha256(), 0, b""
    for chunk in chunks:
        while sizes and sizes[-1] <= position + len(chunk):
            cut = sizes[-1] - position
            part, chunk = chunk[:cut], chunk[cut:]
            hasher.update(part)
            pending, position = pending + part, sizes.pop()
            if start := shorter.pop(hasher.hexdigest(), None):
                ends.append((position, start.held_by))
                yield Piece(pending, True)
                pending = b""
        if sizes:
            hasher.update(chunk)
        position += len(chunk)
        yield Piece(pending + chunk, False)
        pending = b""
    ends.append((position, version.held_by))
    yield Piece(b"", True)


def _merge(
    matches: dict[tuple[str, str], Match], path: str, lines: Iterable[tuple[Line, Holders]]
) -> None:
    for line, held_by in lines:
        new = Match(path, line.number, line.shown, line.exact, held_by)
        match = matches.setdefault((path, line.raw), new)
        if holders.newest(held_by) < holders.newest(match.held_by):
            match.line = line.number
        match.held_by |= held_by


def _ranked(matches: Iterable[Match], moments: list[Moment]) -> list[Match]:
    now = datetime.now(UTC)
    labelled = holders.of(at for at, m in enumerate(moments) if m.label and not m.safety)

    def weight(held_by: Holders) -> float:
        """Halves with the age of the newest holder. A labelled holder outweighs any age."""
        position = holders.newest(held_by & labelled or held_by)
        days = 0.0
        if position != holders.TODAYS_POSITION:
            days = max(0, (now - moments[position].created).total_seconds()) / 86400
        freshness = float(0.5 ** (days / _HALF_LIFE_DAYS))
        return freshness + 1 if held_by & labelled else freshness

    return sorted(matches, key=lambda match: (not match.exact, -weight(match.held_by)))


def _as_it_is(words: str, path: str) -> str:
    return words
