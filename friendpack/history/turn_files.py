"""Find the versions of a turn's files in the moments that remain, and compare them."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import NamedTuple

from friendpack.archive.manifest import Manifest, Scope
from friendpack.archive.read.open import Archive, Contents
from friendpack.entry import Entry, Kind, within
from friendpack.errors import DamagedError
from friendpack.history.difference import Difference
from friendpack.history.index import Delta
from friendpack.history.turns import TurnChanges, TurnReader, change_of, is_same
from friendpack.project.files import context_of, spellings
from friendpack.store.moment import Moment
from friendpack.text import nfc

_MOST_TRIED = 8


class Held(NamedTuple):
    """Where a version of a file is."""

    moment: Moment
    archive: Archive


class VersionFinder:
    def __init__(self, reader: TurnReader) -> None:
        self._reader = reader
        self._opened: dict[str, Archive | None] = {}

    def find(self, version: Entry, number: int) -> Held | None:
        """Look in the checkpoint of that number or, if it is gone, in the moments around it."""
        for moment in self._around(number):
            archive = self._open(moment)
            if archive and is_same(archive.entries.get(version.path), version):
                return Held(moment, archive)
        return None

    @cached_property
    def _moments(self) -> list[Moment]:
        return [m for m in self._reader.history.moments if m.scope is not Scope.CONTEXT]

    def _around(self, number: int) -> Iterator[Moment]:
        if exact := self._reader.whole_moments.get(number):
            yield exact
        nearest = sorted(self._moments, key=lambda moment: abs((moment.number or 0) - number))
        yield from nearest[:_MOST_TRIED]

    def _open(self, moment: Moment) -> Archive | None:
        if moment.name not in self._opened:
            try:
                self._opened[moment.name] = moment.open(self._reader.keys)
            except (DamagedError, FileNotFoundError):
                self._opened[moment.name] = None
        return self._opened[moment.name]


def composed(
    path: Path,
    manifest: Manifest | None,
    entries: dict[str, Entry],
    sources: Mapping[str, Archive | bytes],
) -> Archive:
    """Make an archive in memory, each of whose files comes from another archive, or is given."""

    def contents(paths: Collection[str]) -> Contents:
        by_archive: dict[int, tuple[Archive, list[str]]] = {}
        for wanted in paths:
            source = sources[wanted]
            if isinstance(source, bytes):
                yield entries[wanted], iter([source])
            else:
                by_archive.setdefault(id(source), (source, []))[1].append(wanted)
        for archive, own in by_archive.values():
            for entry, chunks in archive.files(own):
                yield entries[entry.path], chunks

    return Archive(path, manifest, entries, [], contents, lambda: None)


def turn_differences(
    reader: TurnReader, turn: TurnChanges, only: Sequence[str] = ()
) -> list[Difference]:
    """Give one difference, and more where someone else changed a file in the middle of the turn.

    A file whose versions have been thinned out is among `unread`.
    """
    finder, is_wanted = VersionFinder(reader), path_filter(reader, only)
    runs = {path: own for path, own in turn.runs.items() if is_wanted(path)}
    context = context_of(reader.project, [Entry(path) for path in runs])
    differences = []
    for position in count():
        current = {path: own[position] for path, own in runs.items() if position < len(own)}
        if not current:
            break
        old = _side(finder, {path: (run.before, run.first) for path, run in current.items()})
        new = _side(finder, {path: (run.after, run.last) for path, run in current.items()})
        gone = old.missing | new.missing
        changes = [change_of(p, r.before, r.after) for p, r in current.items() if p not in gone]
        differences.append(Difference(old.archive, new.archive, changes, context, sorted(gone)))
    return differences


def step_difference(
    reader: TurnReader, older: Moment | None, newer: Moment, is_wanted: Callable[[str], bool]
) -> Difference:
    """Compare some paths of two moments. Neither is opened until its files are read."""
    if older:
        deltas = reader.history.deltas(older, newer)
    else:
        deltas = [Delta(entry.path, None, entry) for entry in reader.history.entries_of(newer)]
    deltas = [delta for delta in deltas if is_wanted(delta.path)]

    def side(moment: Moment, entries: list[Entry | None]) -> Archive:
        def contents(paths: Collection[str]) -> Contents:
            return moment.open(reader.keys).files(paths) if paths else iter(())

        by_path = {entry.path: entry for entry in entries if entry}
        return Archive(moment.path, None, by_path, [], contents, lambda: None)

    old = side(older or newer, [delta.before for delta in deltas])
    new = side(newer, [delta.after for delta in deltas])
    changes = [change_of(each.path, each.before, each.after) for each in deltas if each.is_certain]
    return Difference(old, new, changes, set(), [])


def path_filter(reader: TurnReader, typed: Sequence[str]) -> Callable[[str], bool]:
    folders = [form for word in typed for form in spellings(reader.project, word)]
    return lambda path: not folders or any(within(nfc(path), folder) for folder in folders)


class _Side(NamedTuple):
    archive: Archive
    missing: set[str]


def _side(finder: VersionFinder, versions: Mapping[str, tuple[Entry | None, int]]) -> _Side:
    entries, sources, missing = {}, {}, set()
    for path, (entry, number) in versions.items():
        if entry is None:
            continue
        entries[path] = entry
        if entry.kind is Kind.FILE:
            if held := finder.find(entry, number):
                sources[path] = held.archive
            else:
                missing.add(path)
    return _Side(composed(Path(), None, entries, sources), missing)
