"""Read a project's moments as a series of differences."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from friendpack.archive.manifest import Scope
from friendpack.change import How, compare
from friendpack.context import AGENTS_FOLDER
from friendpack.entry import Entry, Kind, ancestors
from friendpack.errors import DamagedError, EncryptedError, FriendpackError
from friendpack.history.index import Delta, Index
from friendpack.history.timeline import Timeline
from friendpack.project.files import context_files
from friendpack.project.model import Project
from friendpack.store.moment import Contents, Moment

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys


class _Older(NamedTuple):
    """A moment, as it differs from the one after it."""

    moment: Moment
    entries: dict[str, Entry | None]
    is_whole: bool
    """`entries` is all that it holds, for want of a newer moment to compare with."""


@dataclass
class History:
    """It lives for one command, and does not see moments that are saved meanwhile."""

    project: Project
    keys: "Keys | None" = None
    _opened: dict[str, Contents] = field(default_factory=dict)

    @cached_property
    def moments(self) -> list[Moment]:
        """Newest first."""
        return self.project.store.moments()

    def entries_of(self, moment: Moment) -> list[Entry]:
        return [entry for read in self._contents(moment).groups.values() for entry in read()]

    def context_of(self, moment: Moment) -> dict[str, Entry]:
        return context_files(self.project, self.entries_of(moment))

    def deltas(self, older: Moment, newer: Moment) -> list[Delta]:
        """What differs. If their scopes differ too, only their context is compared."""
        cached = self._index.get(older, newer)
        return self.compare(older, newer) if cached is None else cached

    def compare(self, older: Moment, newer: Moment) -> list[Delta]:
        """As `deltas`, but from the moments themselves. The index keeps the answer."""
        new, old = self._contents(newer), self._contents(older)
        if older.scope is newer.scope:
            before, after = _entries_not_in(old, new), _entries_not_in(new, old)
        else:
            before, after = self.context_of(older), self.context_of(newer)
        left_out = _left_out_by(old) | _left_out_by(new)
        deltas = [
            Delta(
                change.path,
                _without_stamp(change.before),
                _without_stamp(change.after),
                is_certain=left_out.isdisjoint((change.path, *ancestors(change.path))),
            )
            for change in compare(before, after)
            if change.how is not How.TIME
        ]
        if old.is_complete and new.is_complete:
            self._index.add(older, newer, deltas)
        return deltas

    def timeline(self, moments: Sequence[Moment], *, context_only: bool) -> Timeline:
        """The versions in `moments`, which are newest first.

        Unless only their context files are asked for, they all have one scope. Remnants are passed
        over, since they would seem to have lost all that they lack.
        """
        whole = [moment for moment in moments if not moment.is_remnant]
        return self._walk(whole, context_only=context_only)

    def remnants(self, *, context_only: bool) -> Timeline:
        """What the remnants hold. Each run is of one remnant."""
        remnants = [moment for moment in self.moments if moment.is_remnant]
        return self._walk(remnants, context_only=context_only)

    def _walk(self, moments: Sequence[Moment], *, context_only: bool) -> Timeline:
        timeline, walked = Timeline(), list[_Older]()
        for moment in moments:
            newer = walked[-1].moment if walked and not moment.is_remnant else None
            try:
                walked.append(self._step_back(newer, moment))
            except FriendpackError as error:
                timeline.unread.append((moment, error))
            except FileNotFoundError:
                continue  # It was thinned out meanwhile.
        if context_only:
            walked = self._only_context(walked)
        for moment, entries, is_whole in walked:
            if is_whole:
                timeline.add_whole(moment, filter(None, entries.values()))
            else:
                timeline.add_older(moment, entries)
        return timeline.finish()

    def timelines(self, *, context_only: bool) -> list[Timeline]:
        """Each moment is in one of these. Safety snapshots and remnants each have their own."""
        series = [[Scope.PROJECT], [Scope.CONTEXT], [Scope.PATHS]]
        if context_only:
            series = [[Scope.PROJECT, Scope.CONTEXT], [Scope.PATHS]]
        timelines = [
            self.timeline([m for m in self.moments if m.scope in scopes], context_only=context_only)
            for scopes in series
        ]
        return [*timelines, self.remnants(context_only=context_only)]

    def delete(self, moments: Iterable[Moment]) -> None:
        """Delete moments, and what the index says of them. The caller holds the store's lock."""
        store = self.project.store
        store.delete(moments)
        Index(store.index).keep_only(store.moments())

    @cached_property
    def _index(self) -> Index:
        return Index(self.project.store.index)

    def _contents(self, moment: Moment) -> Contents:
        """The last two are kept, since a walk compares each moment with both its neighbours."""
        contents = self._opened.pop(moment.name, None) or moment.contents(self.keys)
        if len(self._opened) >= 2:
            del self._opened[next(iter(self._opened))]
        self._opened[moment.name] = contents
        return contents

    def _step_back(self, newer: Moment | None, moment: Moment) -> _Older:
        if newer:
            try:
                deltas = self.deltas(moment, newer)
                return _Older(moment, {delta.path: delta.before for delta in deltas}, False)
            except (DamagedError, EncryptedError, FileNotFoundError):
                pass  # It may be the newer one that cannot be read.
        return _Older(moment, {entry.path: entry for entry in self.entries_of(moment)}, True)

    def _only_context(self, walked: list[_Older]) -> list[_Older]:
        """Each path is classified once, however many moments it changes in."""
        seen: dict[str, Entry] = {}
        for step in walked:
            for entry in filter(None, step.entries.values()):
                if entry.kind is Kind.FILE and (entry.path not in seen or entry.vault_note):
                    seen[entry.path] = entry
        context = context_files(self.project, seen.values())

        def files_of(step: _Older) -> dict[str, Entry | None]:
            return {
                path: entry if entry and entry.kind is Kind.FILE else None
                for path, entry in step.entries.items()
                if path in context
            }

        return [_Older(step.moment, files_of(step), step.is_whole) for step in walked]


def _entries_not_in(contents: Contents, other: Contents) -> dict[str, Entry]:
    """Those of the groups that the other moment does not share."""
    groups = (read for name, read in contents.groups.items() if name not in other.groups)
    return {entry.path: entry for read in groups for entry in read()}


def _left_out_by(contents: Contents) -> set[str]:
    header = contents.header
    paths = {skip.path for skip in header.skipped} if header else set()
    return paths if header and header.agents else paths | {AGENTS_FOLDER}


def _without_stamp(entry: Entry | None) -> Entry | None:
    return entry and replace(entry, ctime_ns=0, inode=0, twin=None)
