"""Whether a whole snapshot already holds what a new one would."""

import hashlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime

from friendpack import jsonio
from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive
from friendpack.archive.write.live_files import is_settled
from friendpack.change import Change, How, compare, digest
from friendpack.entry import Entry, Kind, with_ancestors
from friendpack.errors import FriendpackError
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.project.files import context_of
from friendpack.sources.git.index_file import is_index, staged, staged_on_disk
from friendpack.store.integrity import inspect
from friendpack.store.moment import Snapshot


def unchanged_since(plan: SnapshotPlan) -> Snapshot | None:
    """The newest snapshot that covers the plan's scope, if it is whole and holds the same files."""
    store = plan.project.store
    covering = (
        snapshot
        for snapshot in store.snapshots()
        if not snapshot.safety and snapshot.scope in (Scope.PROJECT, plan.scope)
    )
    last = next(covering, None)
    if last is None or last.unreadable or last.encrypted != bool(plan.lock):
        return None
    if plan.label not in (None, last.label):
        return None
    try:
        if last.encrypted:
            same = last.states.get(plan.scope) == states_of(plan, last.created)[plan.scope]
        else:
            same = _holds(last.open(), plan)
    except FriendpackError:
        return None
    return last if same and inspect(store, last).is_whole else None


def _holds(archive: Archive, plan: SnapshotPlan) -> bool:
    before, now = archive.entries, {entry.path: entry for entry in plan.entries}
    if plan.scope is Scope.CONTEXT:
        kept = with_ancestors(context_of(plan.project, before.values()))
        before = {path: entry for path, entry in before.items() if path in kept}
    return all(is_trivial(change, archive.read) for change in compare(before, now))


def is_trivial(change: Change, read: Callable[[str], bytes]) -> bool:
    """A new time, or an index that `git status` refreshed. `read` gives a file's saved bytes."""
    old, new = change.before, change.after
    if change.how is How.MODIFIED and old and new and is_index(old) and is_index(new):
        return (now := staged_on_disk(new)) is not None and now == staged(read(change.path))
    return change.how is How.TIME


def states_of(plan: SnapshotPlan, taken: datetime, saved: Iterable[Entry] = ()) -> dict[Scope, str]:
    """For each scope that the plan covers, a digest of its files, as at a snapshot then `taken`.

    A file counts by its stamp or, if that could not vouch for it then, by its bytes.
    """
    taken_ns, known = int(taken.timestamp()) * 10**9, {entry.path: entry for entry in saved}

    def stamp(entry: Entry) -> object:
        if is_index(entry) and (staging := staged_on_disk(entry)):
            return staging
        if entry.kind is not Kind.FILE or is_settled(entry, taken_ns):
            return entry.ctime_ns and entry.stamp
        with suppress(OSError):
            return digest(known.get(entry.path, entry))
        return entry.stamp

    def state(entries: list[Entry]) -> str:
        facts = [(entry.path, entry.mode, entry.target, stamp(entry)) for entry in entries]
        return hashlib.sha256(jsonio.dumps(facts)).hexdigest()

    entries = plan.entries
    context = {Scope.CONTEXT: state([entry for entry in entries if entry.path in plan.context])}
    return context | {Scope.PROJECT: state(entries)} if plan.scope is Scope.PROJECT else context
