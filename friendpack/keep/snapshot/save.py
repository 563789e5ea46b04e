"""Write a planned snapshot, whole or not at all."""

import os
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import Format
from friendpack.archive.frames import Frames, read_index
from friendpack.archive.manifest import Header, Scope
from friendpack.archive.write.framed import StaleFramesError
from friendpack.archive.write.live_files import ATTEMPTS, TornError
from friendpack.archive.write.write import Written, write_archive
from friendpack.crypto.age import encrypting
from friendpack.entry import Entry, Kind, Progress, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.keep.snapshot.plan import SnapshotPlan, states_of
from friendpack.keep.snapshot.space import require_space
from friendpack.sources.live_sqlite import Consistent
from friendpack.store import snapshots
from friendpack.store.names import free_name
from friendpack.store.record import locked, read_record, slug, update_record
from friendpack.store.snapshots import Snapshot


@dataclass(frozen=True)
class Saved:
    snapshot: Snapshot
    entries: list[Entry]
    skipped: list[Skip]
    damaged: list[Snapshot] = field(default_factory=list)
    """An earlier snapshot that turned out to be damaged when its frames were copied."""

    @property
    def unread(self) -> list[Skip]:
        return [skip for skip in self.skipped if skip.why is Why.UNREAD]


def save(plan: SnapshotPlan, *, rehash: bool = False, progress: Progress | None = None) -> Saved:
    """Write the planned snapshot. Unless `rehash`, unchanged frames are copied from the last."""
    store = plan.project.store
    with locked(store):
        earlier = snapshots.snapshots(store)
        header = _header(plan, earlier)
        path = _free_path(plan, header.created)
        atomic.sweep(path.parent)
        require_space(path.parent, plan.entries, plan.format)
        if plan.output and (inside := plan.working.path_of(path)):
            update_record(store, outputs=tuple({*read_record(store).outputs, inside}))
        saved = _write(plan, header, path, [] if rehash else earlier, progress)
        if not plan.output:
            # The archive is safe by now, and all of this can be read from it again.
            with suppress(OSError):
                update_record(store, last_number=header.number)
            files = (e for e in saved.entries if e.path in plan.context and e.kind is Kind.FILE)
            snapshots.save_context(saved.snapshot, files)
    return saved


def _header(plan: SnapshotPlan, earlier: list[Snapshot]) -> Header:
    project = plan.project
    known = (read_record(project.store).id, *(one.project_id for one in earlier))
    project_id = next(filter(None, known), os.urandom(16).hex())
    update_record(project.store, id=project_id, root=str(project.root))
    status = project.root.stat()
    return Header(
        format=plan.format,
        project_id=project_id,
        project=project.root.name or project.name,
        number=None if plan.output else snapshots.next_number(project.store, earlier),
        created=datetime.now().astimezone(),
        label=plan.label,
        note=plan.note,
        level=plan.level,
        safety=plan.scope is Scope.PATHS,
        scope=plan.scope,
        paths=plan.paths,
        exclusions=tuple(line for one in plan.working.exclusions for line in one.lines),
        context_link=plan.working.link,
        recipients=plan.lock.recipients if plan.lock else (),
        root=Entry("", Kind.DIR, mode=status.st_mode & 0o7777, mtime_ns=status.st_mtime_ns),
    )


def _free_path(plan: SnapshotPlan, created: datetime) -> Path:
    if plan.output and not plan.output.is_dir():
        return plan.output
    project, label = slug(plan.project.name, 80) or "project", slug(plan.label or "", 100)
    stem = "-".join(filter(None, (project, f"{created:%Y%m%d-%H%M%S}", label)))
    return free_name(
        plan.output or plan.project.store, stem, plan.format, encrypted=bool(plan.lock)
    )


def _write(
    plan: SnapshotPlan,
    header: Header,
    path: Path,
    earlier: list[Snapshot],
    progress: Progress | None,
) -> Saved:
    """A big file that tears, or a bad frame to copy, spoils the output: start again without it."""
    readable = [one for one in earlier if not (one.safety or one.encrypted or one.unreadable)]
    lender, frames = _lender(readable, header)
    context: dict[str, Entry] = {}
    with suppress(FriendpackError, OSError):
        context = snapshots.context_entries(plan.project, readable[0]) if readable else {}
    items, tears, damaged = plan.items, Counter[str](), []
    while True:
        try:
            card, written = _attempt(plan, header, path, items, context, frames, progress)
        except StaleFramesError:
            frames, damaged = None, [lender] if lender else []
        except TornError as torn:
            tears[torn.skip.path] += 1
            again = torn.skip if tears[torn.skip.path] >= ATTEMPTS else None
            items = [
                again or _listed_again(one) if one.path == torn.skip.path else one for one in items
            ]
        else:
            return Saved(card, written.entries, written.skipped, damaged)


def _listed_again(item: Entry | Skip) -> Entry | Skip:
    """Sizes only rise here, so that a file which shrinks is not taken for a log."""
    with suppress(OSError):
        if isinstance(item, Entry) and item.disk:
            return replace(item, size=max(item.size, os.lstat(item.disk).st_size), ctime_ns=0)
    return item


def _lender(readable: list[Snapshot], header: Header) -> tuple[Snapshot | None, Frames | None]:
    """The newest snapshot whose frames can be copied into this one."""
    if header.format is Format.TAR_ZST and not header.safety:
        for one in readable:
            with suppress(FriendpackError, OSError):
                if one.scope in (Scope.PROJECT, header.scope) and (index := read_index(one.path)):
                    frames = Frames(one.path, index)
                    return (
                        (one, frames) if frames.manifest.project == header.project else (None, None)
                    )
    return None, None


def _attempt(
    plan: SnapshotPlan,
    header: Header,
    path: Path,
    items: list[Entry | Skip],
    context: dict[str, Entry],
    frames: Frames | None,
    progress: Progress | None,
) -> tuple[Snapshot, Written]:
    # Undo must give back the very bytes, so a safety snapshot keeps a database's files apart.
    source = Consistent(items, None if plan.lock else plan.project.store, fold=not header.safety)
    with atomic.writing(path) as file:
        with encrypting(atomic.Eager(file), plan.lock) as sink:
            written = write_archive(
                source,
                sink,
                plan.format,
                top=header.project,
                header=header,
                earlier=context,
                previous=frames,
                progress=progress,
            )
        card = snapshots.card_for(path, file.tell(), header, written.entries)
        card = replace(card, states=states_of(plan))
        if not plan.output:
            # First, because an encrypted archive cannot give its card back without the key.
            snapshots.save_card(card)
    return card, written
