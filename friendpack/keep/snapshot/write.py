"""Write today's files into a snapshot's archive, starting again if the output is spoilt."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import Format
from friendpack.archive.frames import Frames, read_index
from friendpack.archive.manifest import Header, Scope, complete
from friendpack.archive.write import head_start
from friendpack.archive.write.framed import StaleFramesError
from friendpack.archive.write.head_start import HeadStart
from friendpack.archive.write.live_files import ATTEMPTS, TornError
from friendpack.archive.write.write import Written, write_archive
from friendpack.crypto.age import encrypting
from friendpack.entry import Entry, Progress, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.project.files import context_files, project_files
from friendpack.project.model import Project
from friendpack.sources.live_sqlite import Consistent
from friendpack.store.moment import Moment
from friendpack.store.snapshot import Snapshot, snapshot_from_manifest
from friendpack.streams.hashing import Hashing


@dataclass(frozen=True)
class Saved:
    snapshot: Moment
    entries: list[Entry]
    skipped: list[Skip]
    damaged: list[Snapshot] = field(default_factory=list)
    """An earlier snapshot that turned out to be damaged when its frames were copied."""

    @property
    def unread(self) -> list[Skip]:
        return [skip for skip in self.skipped if skip.why is Why.UNREAD]


def head_starts_on(project: Project) -> AbstractContextManager[dict[str, HeadStart]]:
    """Begin to hash the logs that were long in the last snapshot."""
    with suppress(FriendpackError, OSError):  # The snapshot itself will meet these, and say so.
        last = next(iter(_readable(project.store.snapshots())), None)
        index = read_index(last.path) if last else None
        if last and index and any(frame.prefix for frame in index.frames):
            entries = head_start.long_among(Frames(last.path, index).manifest.entries)
            earlier = context_files(project, entries)
            return head_start.on_each(project_files(project).listing(earlier), earlier)
    return nullcontext({})


def _readable(snapshots: list[Snapshot]) -> list[Snapshot]:
    return [each for each in snapshots if not (each.safety or each.encrypted or each.unreadable)]


def write_snapshot(
    plan: SnapshotPlan,
    header: Header,
    path: Path,
    earlier: list[Snapshot],
    head_starts: dict[str, HeadStart],
    progress: Progress | None,
) -> Saved:
    """Write the archive, copying unchanged frames from the newest of `earlier` that has any.

    A big file that changes while it is read spoils the output, and so does a damaged frame. The
    archive is then begun again, in the end without that file or those frames.
    """
    readable = _readable(earlier)
    frame_source, frames = _frame_source(readable, header)
    last_context = {}
    if readable:
        last = readable[0]
        last_context = _context_in(last, frames if frame_source is last else None, plan.context)
    items = plan.items
    tears = Counter[str]()
    damaged = []
    while True:
        try:
            snapshot, written = _attempt(
                plan, header, path, items, last_context, frames, head_starts, progress
            )
        except StaleFramesError:
            frames = None
            damaged = [frame_source] if frame_source else []
        except TornError as torn:
            tears[torn.skip.path] += 1
            items = _after_tear(items, torn.skip, give_up=tears[torn.skip.path] >= ATTEMPTS)
        else:
            return Saved(snapshot, written.entries, written.skipped, damaged)


def _frame_source(
    readable: list[Snapshot], header: Header
) -> tuple[Snapshot | None, Frames | None]:
    """Find the newest snapshot whose frames can be copied into this one."""
    if header.format is not Format.TAR_ZST or header.safety:
        return None, None
    for snapshot in readable:
        if snapshot.scope not in (Scope.PROJECT, header.scope):
            continue
        with suppress(FriendpackError, OSError):
            if index := read_index(snapshot.path):
                frames = Frames(snapshot.path, index)
                if frames.manifest.project != header.project:
                    return None, None  # Its frames name another top folder.
                return snapshot, frames
    return None, None


def _context_in(snapshot: Snapshot, frames: Frames | None, context: set[str]) -> dict[str, Entry]:
    """Return a snapshot's context entries. Its frames, if open, save decoding the manifest."""
    with suppress(FriendpackError, OSError):
        entries = frames.manifest.entries if frames else snapshot.open().entries.values()
        return {entry.path: entry for entry in entries if entry.path in context}
    return {}


def _after_tear(items: list[Entry | Skip], torn: Skip, *, give_up: bool) -> list[Entry | Skip]:
    """Return the items for the next attempt, with the torn file listed again or left out."""
    if give_up:
        return [torn if item.path == torn.path else item for item in items]
    return [_listed_again(item) if item.path == torn.path else item for item in items]


def _listed_again(item: Entry | Skip) -> Entry | Skip:
    """Sizes only rise here, so that a file which shrinks is not taken for a log."""
    with suppress(OSError):
        if isinstance(item, Entry) and item.disk:
            return replace(item, size=max(item.size, os.lstat(item.disk).st_size), ctime_ns=0)
    return item


def _attempt(
    plan: SnapshotPlan,
    header: Header,
    path: Path,
    items: list[Entry | Skip],
    last_context: dict[str, Entry],
    frames: Frames | None,
    head_starts: dict[str, HeadStart],
    progress: Progress | None,
) -> tuple[Snapshot, Written]:
    encryption = plan.encryption
    scratch = None if encryption else plan.project.store.folder
    # Undo must give back the very bytes, so a safety snapshot keeps a database's files apart.
    source = Consistent(items, scratch, fold=not header.safety)
    with atomic.writing(path) as file:
        flushed = atomic.EarlyFlush(file)
        # Its checksum is how an encrypted archive is known to be whole without the key.
        hashed = Hashing(flushed)
        with encrypting(hashed if encryption else flushed, encryption) as sink:
            written = write_archive(
                source,
                sink,
                plan.format,
                top=header.project,
                header=header,
                earlier=last_context,
                previous=frames,
                progress=progress,
                head_starts=head_starts,
            )
        manifest = complete(header, written.entries, written.skipped)
        snapshot = snapshot_from_manifest(path, file.tell(), manifest)
        if encryption:
            snapshot = replace(snapshot, sha256=hashed.sha256)
            # A file that could not be read this time may be readable the next.
            if _unread_paths(written.skipped) == _unread_paths(plan.skipped):
                states = plan.present.states(header.created, written.entries)
                snapshot = replace(snapshot, states=states)
        if not plan.output:
            # First, because an encrypted archive cannot give its card back without the key.
            snapshot.save_card()
    return snapshot, written


def _unread_paths(skips: Iterable[Skip]) -> set[str]:
    return {skip.path for skip in skips if skip.why is Why.UNREAD}
