"""Write a planned snapshot, whole or not at all."""

import os
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from friendpack import atomic
from friendpack.agents.profiles import profiles_as_variables
from friendpack.archive.formats import Format
from friendpack.archive.frames import Frames, read_index
from friendpack.archive.manifest import FORMAT_VERSION, Header, Scope, complete
from friendpack.archive.write.framed import StaleFramesError
from friendpack.archive.write.live_files import ATTEMPTS, TornError, stored
from friendpack.archive.write.write import Written, write_archive
from friendpack.context import CONTEXT_FOLDER
from friendpack.context.agent_paths import is_in_home
from friendpack.context.catalogue import CATALOGUE
from friendpack.crypto.age import encrypting
from friendpack.entry import Entry, Kind, Progress, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.keep.snapshot.space import require_space
from friendpack.project.home import former_roots
from friendpack.project.model import Project
from friendpack.project.moved import signs_of
from friendpack.sources.live_sqlite import Consistent
from friendpack.sources.tree import Listing
from friendpack.store.moment import Moment
from friendpack.store.names import free_name, slug
from friendpack.store.record import RecordChanges, path_digest
from friendpack.store.rewrite import NewSnapshot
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


def save(plan: SnapshotPlan, *, rehash: bool = False, progress: Progress | None = None) -> Saved:
    """Write the planned snapshot. Unless `rehash`, unchanged frames are copied from the last."""
    store = plan.project.store
    with store.locked():
        header = header_for(plan, store.moments())
        path = _free_path(plan, plan.source.created if plan.source else header.created)
        atomic.sweep(path.parent)
        require_space(path.parent, plan.entries, plan.format)
        if plan.output and (inside := plan.files.path_of(path)):
            store.update(outputs=tuple({*store.record().outputs, path_digest(inside)}))
        if plan.source:
            saved = _copy(plan, plan.source, path, header.number, progress)
        else:
            saved = _write(plan, header, path, [] if rehash else store.snapshots(), progress)
        if header.number:
            # The archive is safe by now, and its number can be read from it again.
            with suppress(OSError):
                store.update(last_number=header.number)
    return saved


def _copy(
    plan: SnapshotPlan, source: Moment, path: Path, number: int | None, progress: Progress | None
) -> Saved:
    into = NewSnapshot(
        path=path,
        format=plan.format,
        encryption=plan.lock,
        number=number,
        label=plan.label,
        note=plan.note,
        level=plan.level,
        copy_of=source.copy_of or source.number,
        has_card=not plan.output,
    )
    return Saved(*plan.project.store.rewrite(source, keys=plan.keys, into=into, progress=progress))


def saved_context_files(plan: SnapshotPlan, saved: Saved) -> list[Entry]:
    return [e for e in saved.entries if e.path in plan.context and e.kind is Kind.FILE]


def header_for(plan: SnapshotPlan, earlier: list[Moment]) -> Header:
    project = plan.project
    project_id = project.store.project_id() or os.urandom(16).hex()
    places = {root.name: root.place for root in plan.files.roots}
    (root,) = Listing(project.root, [""])
    assert isinstance(root, Entry)
    is_now = plan.scope is not Scope.PATHS and not plan.source
    changes = RecordChanges(id=project_id, root=str(project.root))
    if is_now:
        changes.update(signs_of(project.root, [root, *plan.entries]))
    home = plan.files.home
    has_agents = bool(home) and any(
        map(is_in_home, chain(plan.paths, (i.path for i in plan.items)))
    )
    if home and has_agents and is_now:
        remembered = project.store.record().profiles
        paths = (entry.path for entry in plan.entries if entry.kind is Kind.FILE)
        changes["profiles"] = home.remembering(remembered, paths)
    project.store.update(**changes)
    return Header(
        format_version=FORMAT_VERSION if has_agents else 1,
        format=plan.format,
        project_id=project_id,
        project=top_folder_of(project),
        number=None if plan.output else project.store.next_number(earlier),
        created=datetime.now().astimezone(),
        label=plan.label,
        note=plan.note,
        level=plan.level,
        safety=plan.scope is Scope.PATHS,
        before_restoring=plan.before_restoring,
        scope=plan.scope,
        paths=plan.paths,
        exclusions=tuple(line for one in plan.files.exclusions for line in one.lines),
        context_link=places.get(CONTEXT_FOLDER),
        recipients=plan.lock.recipients if plan.lock else (),
        agents=tuple(home.layouts) if home else (),
        profiles=profiles_as_variables(home.profiles) if home else {},
        roots=(str(project.root), *former_roots(project)) if has_agents else (),
        catalogue=CATALOGUE,
        root=stored(root),
    )


def _free_path(plan: SnapshotPlan, created: datetime) -> Path:
    if plan.output and not plan.output.is_dir():
        return plan.output
    project, label = slug(plan.project.name, 80) or "project", slug(plan.label or "", 100)
    stem = "-".join(filter(None, (project, f"{created:%Y%m%d-%H%M%S}", label)))
    return free_name(
        plan.output or plan.project.store.folder, stem, plan.format, encrypted=bool(plan.lock)
    )


def _write(
    plan: SnapshotPlan,
    header: Header,
    path: Path,
    earlier: list[Snapshot],
    progress: Progress | None,
) -> Saved:
    """A big file that tears, or a bad frame to copy, spoils the output: start again without it."""
    readable = [s for s in earlier if not (s.safety or s.encrypted or s.unreadable)]
    source, frames = _frame_source(readable, header)
    context: dict[str, Entry] = {}
    with suppress(FriendpackError, OSError):
        if readable:
            is_decoded = frames and source is readable[0]
            last = (
                frames.manifest.entries
                if frames and is_decoded
                else readable[0].open().entries.values()
            )
            context = {entry.path: entry for entry in last if entry.path in plan.context}
    items, tears, damaged = plan.items, Counter[str](), []
    while True:
        try:
            card, written = _attempt(plan, header, path, items, context, frames, progress)
        except StaleFramesError:
            frames, damaged = None, [source] if source else []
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


def _frame_source(
    readable: list[Snapshot], header: Header
) -> tuple[Snapshot | None, Frames | None]:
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
    scratch = None if plan.lock else plan.project.store.folder
    source = Consistent(items, scratch, fold=not header.safety)
    with atomic.writing(path) as file:
        # Its checksum is how an encrypted archive is known to be whole without the key.
        hashed = Hashing(disk := atomic.EarlyFlush(file))
        with encrypting(hashed if plan.lock else disk, plan.lock) as sink:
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
        card = snapshot_from_manifest(
            path, file.tell(), complete(header, written.entries, written.skipped)
        )
        if plan.lock:
            card = replace(card, sha256=hashed.sha256)
            # A file that could not be read this time may be readable the next.
            if _unread(written.skipped) == _unread(plan.items):
                card = replace(card, states=plan.present.states(header.created, written.entries))
        if not plan.output:
            # First, because an encrypted archive cannot give its card back without the key.
            card.save_card()
    return card, written


def _unread(items: Iterable[Entry | Skip]) -> set[str]:
    return {item.path for item in items if isinstance(item, Skip) and item.why is Why.UNREAD}


def top_folder_of(project: Project) -> str:
    return project.root.name or project.name
