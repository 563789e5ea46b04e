"""Whether a whole snapshot already holds the files that are on disk."""

import hashlib
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from friendpack import jsonio
from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.archive.write.live_files import is_settled
from friendpack.change import Change, How, compare, digest
from friendpack.entry import Entry, Kind, with_ancestors
from friendpack.errors import FriendpackError
from friendpack.history.databases import unchanged_databases
from friendpack.project.files import context_of
from friendpack.project.model import Project
from friendpack.sources.git.index_file import is_index, staged, staged_on_disk
from friendpack.store.snapshot import Snapshot


@dataclass(frozen=True)
class Present:
    """The files that a snapshot taken now would hold."""

    project: Project
    entries: Sequence[Entry]
    context: Collection[str]
    scope: Scope

    def held_by(self, *, encrypted: bool) -> Snapshot | None:
        """The newest snapshot that covers the scope, if it is whole and holds the same files."""
        covering = (
            snapshot
            for snapshot in self.project.store.snapshots()
            if snapshot.scope in (Scope.PROJECT, self.scope)
        )
        last = next(covering, None)
        if last is None or last.unreadable or last.encrypted != encrypted:
            return None
        try:
            if last.encrypted:
                is_same = last.states.get(self.scope) == self.states(last.created)[self.scope]
            else:
                is_same = self._is_held_in(last.open())
        except FriendpackError:
            return None
        return last if is_same and last.check().is_whole else None

    def states(self, taken: datetime, saved: Iterable[Entry] = ()) -> dict[Scope, str]:
        """A digest of the files in each scope, which an encrypted snapshot's card can keep.

        A file counts by its stamp or, if that could not vouch for it when the snapshot was `taken`,
        by its bytes. `saved` spares reading those that were just written.
        """
        taken_ns, known = int(taken.timestamp()) * 10**9, {entry.path: entry for entry in saved}

        def version_of(entry: Entry) -> object:
            if is_index(entry) and (staging := staged_on_disk(entry)):
                return staging
            if entry.kind is not Kind.FILE or is_settled(entry, taken_ns):
                return entry.ctime_ns and entry.stamp
            with suppress(OSError):
                return digest(known.get(entry.path, entry))
            return entry.stamp

        def state_of(entries: Iterable[Entry]) -> str:
            facts = [(e.path, e.mode, e.target, version_of(e)) for e in entries]
            return hashlib.sha256(jsonio.dumps(facts)).hexdigest()

        states = {Scope.CONTEXT: state_of(e for e in self.entries if e.path in self.context)}
        if self.scope is Scope.PROJECT:
            states[Scope.PROJECT] = state_of(self.entries)
        return states

    def _is_held_in(self, archive: Archive) -> bool:
        before, now = archive.entries, {entry.path: entry for entry in self.entries}
        if self.scope is Scope.CONTEXT:
            kept = with_ancestors(context_of(self.project, before.values()))
            before = {path: entry for path, entry in before.items() if path in kept}
        databases = unchanged_databases(archive, now, self.project.store.folder)
        changes = (change for change in compare(before, now) if change.path not in databases)
        return all(_is_trivial(change, archive.read) for change in changes)


def _is_trivial(change: Change, read: Callable[[str], bytes]) -> bool:
    """A new time, or an index that `git status` refreshed. `read` gives a file's saved bytes."""
    old, new = change.before, change.after
    if change.how is How.MODIFIED and old and new and is_index(old) and is_index(new):
        staged_now = staged_on_disk(new)
        return staged_now is not None and staged_now == staged(read(change.path))
    return change.how is How.TIME
