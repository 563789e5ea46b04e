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
from friendpack.keep.snapshot.unchanged import states_of
from friendpack.project.files import saved_context
from friendpack.project.home import former_roots
from friendpack.project.model import Project
from friendpack.project.moved import signs_of
from friendpack.sources.combined import Whole
from friendpack.sources.live_sqlite import Consistent
from friendpack.sources.tree import Listing
from friendpack.store.cards import Card
from friendpack.store.moment import Moment, Snapshot, snapshot_from_manifest
from friendpack.store.names import free_name, slug
from friendpack.streams.hashing import Hashing

_OF_THE_MOMENT = (
    "format_version",
    "created",
    "exclusions",
    "context_link",
    "root",
    "agents",
    "profiles",
    "roots",
    "catalogue",
)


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
    with store.locked():
        earlier = store.moments()
        header = header_for(plan, earlier)
        path = _free_path(plan, header.created)
        atomic.sweep(path.parent)
        require_space(path.parent, plan.entries, plan.format)
        if plan.output and (inside := plan.files.path_of(path)):
            store.update(outputs=tuple({*store.record().outputs, inside}))
        saved = _write(plan, header, path, [] if rehash or plan.origin else earlier, progress)
        if not plan.output:
            # The archive is safe by now, and all of this can be read from it again.
            with suppress(OSError):
                store.update(last_number=header.number)
            if not plan.lock:
                store.cards.cache(path.name, Card.CONTEXT, saved_context_files(plan, saved))
    return saved


def saved_context_files(plan: SnapshotPlan, saved: Saved) -> list[Entry]:
    return [e for e in saved.entries if e.path in plan.context and e.kind is Kind.FILE]


def header_for(plan: SnapshotPlan, earlier: list[Moment]) -> Header:
    project = plan.project
    project_id = project.store.project_id() or os.urandom(16).hex()
    places = {root.name: root.place for root in plan.files.roots}
    (root,) = Listing(project.root, [""])
    assert isinstance(root, Entry)
    is_now = plan.scope is not Scope.PATHS and not plan.origin
    signs = signs_of(project.root, [root, *plan.entries]) if is_now else {}
    project.store.update(**{"id": project_id, "root": str(project.root), **signs})
    home = plan.files.home
    has_agents = bool(home) and any(
        map(is_in_home, chain(plan.paths, (i.path for i in plan.items)))
    )
    if home and has_agents and is_now:
        remembered = project.store.record().profiles
        paths = (entry.path for entry in plan.entries if entry.kind is Kind.FILE)
        project.store.update(profiles=home.remembering(remembered, paths))
    header = Header(
        format_version=FORMAT_VERSION if has_agents else 1,
        format=plan.format,
        project_id=project_id,
        project=top_folder_of(project),
        number=plan.number if plan.output else project.store.next_number(earlier),
        created=datetime.now().astimezone(),
        label=plan.label,
        note=plan.note,
        level=plan.level,
        safety=plan.scope is Scope.PATHS,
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
    if plan.origin and (then := plan.origin.manifest):
        return replace(
            header, **{name: getattr(then, name) for name in _OF_THE_MOMENT}, copy_of=plan.copy_of
        )
    return header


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
    earlier: list[Moment],
    progress: Progress | None,
) -> Saved:
    """A big file that tears, or a bad frame to copy, spoils the output: start again without it."""
    plain = (moment for moment in earlier if not (moment.safety or moment.encrypted))
    readable = [
        moment for moment in plain if isinstance(moment, Snapshot) and not moment.unreadable
    ]
    source, frames = _frame_source(readable, header)
    context: dict[str, Entry] = {}
    with suppress(FriendpackError, OSError):
        context = saved_context(plan.project, readable[0]) if readable else {}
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
    source = (
        Whole(plan.origin) if plan.origin else Consistent(items, scratch, fold=not header.safety)
    )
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
            if not plan.origin and _unread(written.skipped) == _unread(plan.items):
                card = replace(card, states=states_of(plan, header.created, written.entries))
        if not plan.output:
            # First, because an encrypted archive cannot give its card back without the key.
            plan.project.store.save_facts(card)
    return card, written


def _unread(items: Iterable[Entry | Skip]) -> set[str]:
    return {item.path for item in items if isinstance(item, Skip) and item.why is Why.UNREAD}


def top_folder_of(project: Project) -> str:
    return project.root.name or project.name
