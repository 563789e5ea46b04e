"""The `search` verb. Each version of a file is read once, and a log that only grew only once in
all.
"""

import hashlib
import operator
import os
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate
from typing import NamedTuple

from friendpack import text
from friendpack.context.agent_paths import is_conversation
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind, Progress, in_git_folder, open_file
from friendpack.errors import DamagedError, FriendpackError, explain
from friendpack.keep.search.lines import Line, Piece, Query
from friendpack.project.files import context_files, logs_among, project_files, saved_context
from friendpack.project.model import Project
from friendpack.store.moment import Moment, readable
from friendpack.streams.compression import Codec, chunks_of, decompress, stream_of

_HALF_LIFE_DAYS = 30
_TODAY = 1
"""A set of moments is an integer: this bit is today's files, and bit N the Nth newest moment."""


@dataclass
class Match:
    """One distinct line of one file. `line` is its number in the newest version that has it."""

    path: str
    line: int
    text: str
    exact: bool
    """False if it only has all the words."""
    held_by: int = 0

    @property
    def is_current(self) -> bool:
        return bool(self.held_by & _TODAY)


class SearchResult(NamedTuple):
    matches: list[Match]
    """The exact ones first, and within each kind those that are recent or labelled."""
    unread: list[str]
    """Why some files or moments could not be searched."""
    moments: list[Moment]

    def holding(self, match: Match) -> Iterator[Moment]:
        """Newest first."""
        bits = match.held_by >> 1
        while bits:
            yield self.moments[(bits & -bits).bit_length() - 1]
            bits &= bits - 1


@dataclass
class _Version:
    entry: Entry
    held_by: int = 0

    @property
    def newest(self) -> int:
        return (self.held_by & -self.held_by).bit_length() - 1


_Versions = dict[str | None, _Version]
"""Of one path, by their checksums. Today's has none."""


def search(
    project: Project,
    wanted: str,
    *,
    all_files: bool = False,
    reveal: bool = False,
    keys: Keys | None = None,
    progress: Progress | None = None,
) -> SearchResult:
    if not wanted.strip() or "\n" in wanted:
        raise FriendpackError(
            "the text to search for is empty or has several lines", "Give one line."
        )
    listings, unread = readable(
        project.store.moments(), lambda m: _saved(project, m, all_files, keys)
    )
    moments = [moment for moment, _ in listings]
    waiting: dict[str, _Versions] = {}
    for bit, files in enumerate(
        [_today(project, all_files, unread), *(files for _, files in listings)]
    ):
        for entry in files:
            versions = waiting.setdefault(entry.path, {})
            if (digest := entry.sha256 if bit else None) not in versions:
                versions[digest] = _Version(entry)
            versions[digest].held_by |= 1 << bit
    query = Query(text.fold(wanted), partial(_masked, None if reveal else project))
    matches: dict[tuple[str, str], Match] = {}
    growing = logs_among(project, waiting) | {
        path
        for path, versions in waiting.items()
        if any(v.entry.extends for v in versions.values())
    }
    while batches := _next_round(waiting, growing):
        for bit, batch in batches.items():
            try:
                for path, chunks in _contents(moments[bit - 1] if bit else None, batch, keys):
                    found = _read(
                        batch[path], waiting[path] if path in growing else {}, chunks, query
                    )
                    _merge(matches, path, found)
                    if progress:
                        progress(batch[path].entry.size)
            except (DamagedError, OSError) as error:
                unread.append((explain(error) if isinstance(error, OSError) else error).message)
    return SearchResult(_ranked(matches.values(), moments), unread, moments)


def _saved(
    project: Project, moment: Moment, all_files: bool, keys: Keys | None
) -> Collection[Entry]:
    if all_files:
        return _ordinary(moment.open(keys).entries.values())
    return saved_context(project, moment, keys).values()


def _today(project: Project, all_files: bool, unread: list[str]) -> Collection[Entry]:
    items = project_files(project).items() if project.root.is_dir() else []
    entries = [item for item in items if isinstance(item, Entry)]
    files = _ordinary(entries) if all_files else context_files(project, entries).values()
    closed = {entry.path for entry in files if not os.access(entry.disk or "", os.R_OK)}
    unread += (f"{path} cannot be read" for path in sorted(closed))
    return [entry for entry in files if entry.path not in closed]


def _ordinary(entries: Iterable[Entry]) -> list[Entry]:
    return [e for e in entries if e.kind is Kind.FILE and not in_git_folder(e.path)]


def _next_round(waiting: dict[str, _Versions], growing: set[str]) -> dict[int, dict[str, _Version]]:
    """By the moment to read them from. Of a growing file, only the longest version is taken."""
    batches: dict[int, dict[str, _Version]] = {}
    for path, versions in waiting.items():
        longest = sorted(versions, key=lambda digest: -versions[digest].entry.size)
        for digest in longest[:1] if path in growing else longest:
            version = versions.pop(digest)
            batches.setdefault(version.newest, {})[path] = version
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
    version: _Version, others: _Versions, chunks: Iterator[bytes], query: Query
) -> Iterator[tuple[Line, int]]:
    """Each line with the moments that have it. `others` loses those that this one starts with."""
    path, covered = version.entry.path, []
    if is_conversation(path) and path.endswith(".zst"):
        chunks, others = chunks_of(decompress(stream_of(chunks), Codec.ZSTD)), {}

    def pieces() -> Iterator[Piece]:
        sizes = sorted({other.entry.size for other in others.values()}, reverse=True)
        hasher, position, held = hashlib.sha256(), 0, b""
        for chunk in chunks:
            while sizes and sizes[-1] <= position + len(chunk):
                part, chunk = chunk[: sizes[-1] - position], chunk[sizes[-1] - position :]
                hasher.update(part)
                held, position = held + part, sizes.pop()
                if prefix := others.pop(hasher.hexdigest(), None):
                    covered.append((position, prefix.held_by))
                    yield Piece(held, True)
                    held = b""
            hasher.update(chunk if sizes else b"")
            position += len(chunk)
            yield Piece(held + chunk, False)
            held = b""
        covered.append((position, version.held_by))
        yield Piece(b"", True)

    lines = list(query.lines((piece for piece in pieces() if any(piece)), path))
    ends = [end for end, _ in covered]
    held_by = list(accumulate((bits for _, bits in reversed(covered)), operator.or_))[::-1]
    return ((line, held_by[bisect_left(ends, line.known_by)]) for line in lines)


def _merge(
    matches: dict[tuple[str, str], Match], path: str, found: Iterable[tuple[Line, int]]
) -> None:
    for line, held_by in found:
        match = matches.setdefault(
            (path, line.raw), Match(path, line.number, line.shown, line.exact)
        )
        if held_by & -held_by < match.held_by & -match.held_by:
            match.line = line.number
        match.held_by |= held_by


def _ranked(matches: Iterable[Match], moments: list[Moment]) -> list[Match]:
    now = datetime.now(UTC)
    ages = [0, *(max(0, (now - moment.created).total_seconds()) / 86400 for moment in moments)]
    labelled = sum(
        2 << at for at, moment in enumerate(moments) if moment.label and not moment.safety
    )

    def weight(held_by: int) -> float:
        bits = held_by & labelled or held_by
        age = ages[(bits & -bits).bit_length() - 1]
        return float(0.5 ** (age / _HALF_LIFE_DAYS)) + bool(held_by & labelled)

    return sorted(matches, key=lambda match: (not match.exact, -weight(match.held_by)))


def _masked(project: Project | None, words: str, path: str) -> str:
    if project is None:
        return words
    from friendpack.scan.mask import mask
    from friendpack.scan.match.rules import load_rules

    return mask(words, load_rules(project.settings), name=path)
