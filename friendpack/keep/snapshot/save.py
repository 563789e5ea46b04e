"""Write a planned snapshot, whole or not at all."""

import os
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from friendpack import atomic
from friendpack.agents.profiles import profiles_as_variables
from friendpack.archive.manifest import FORMAT_VERSION, Header, Scope
from friendpack.archive.write.head_start import HeadStart
from friendpack.archive.write.live_files import stored
from friendpack.context import CONTEXT_FOLDER
from friendpack.context.agent_paths import is_in_home
from friendpack.context.catalogue import CATALOGUE
from friendpack.entry import Entry, Kind, Progress
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.keep.snapshot.space import require_space
from friendpack.keep.snapshot.write import Saved, write_snapshot
from friendpack.project.home import former_roots
from friendpack.project.model import Project
from friendpack.project.moved import signs_of
from friendpack.sources.tree import Listing
from friendpack.store.moment import Moment
from friendpack.store.names import free_name, slug
from friendpack.store.record import RecordChanges, path_digest
from friendpack.store.rewrite import NewSnapshot


def save(
    plan: SnapshotPlan,
    *,
    rehash: bool = False,
    head_starts: dict[str, HeadStart] | None = None,
    progress: Progress | None = None,
) -> Saved:
    """Write the planned snapshot. Unless `rehash`, unchanged frames are copied from the last."""
    store = plan.project.store
    with store.locked():
        header = header_for(plan, store.moments())
        path = _free_path(plan, plan.source.created if plan.source else header.created)
        atomic.sweep(path.parent)
        require_space(path.parent, plan.entries, plan.format)
        if plan.output and (path_in_project := plan.files.path_of(path)):
            store.update(outputs=tuple({*store.record().outputs, path_digest(path_in_project)}))
        if plan.source:
            saved = _copy(plan, plan.source, path, header.number, progress)
        else:
            earlier = [] if rehash else store.snapshots()
            saved = write_snapshot(plan, header, path, earlier, head_starts or {}, progress)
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
        encryption=plan.encryption,
        number=number,
        label=plan.label,
        note=plan.note,
        level=plan.level,
        copy_of=source.copy_of or source.number,
        has_card=not plan.output,
    )
    return Saved(*plan.project.store.rewrite(source, keys=plan.keys, into=into, progress=progress))


def header_for(plan: SnapshotPlan, earlier: list[Moment]) -> Header:
    """Describe a new moment, and bring the store's record of the project up to date."""
    project = plan.project
    project_id = project.store.project_id() or os.urandom(16).hex()
    (root_entry,) = Listing(project.root, [""])
    assert isinstance(root_entry, Entry)
    has_agents = _has_agent_files(plan)
    _update_record(plan, project_id, root_entry, has_agents=has_agents)
    home = plan.files.home
    root_places = {root.name: root.place for root in plan.files.roots}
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
        exclusions=tuple(line for patterns in plan.files.exclusions for line in patterns.lines),
        context_link=root_places.get(CONTEXT_FOLDER),
        recipients=plan.encryption.recipients if plan.encryption else (),
        agents=tuple(home.layouts) if home else (),
        profiles=profiles_as_variables(home.profiles) if home else {},
        roots=(str(project.root), *former_roots(project)) if has_agents else (),
        catalogue=CATALOGUE,
        agreed=project.store.record().agreed,
        root=stored(root_entry),
    )


def _has_agent_files(plan: SnapshotPlan) -> bool:
    if not plan.files.home:
        return False
    return any(map(is_in_home, plan.paths)) or any(is_in_home(item.path) for item in plan.items)


def _update_record(
    plan: SnapshotPlan, project_id: str, root_entry: Entry, *, has_agents: bool
) -> None:
    project = plan.project
    changes = RecordChanges(id=project_id, root=str(project.root))
    # A safety snapshot or a copy does not show the project as it is today.
    if plan.scope is not Scope.PATHS and not plan.source:
        changes.update(signs_of(project.root, [root_entry, *plan.entries]))
        if plan.files.home and has_agents:
            remembered = project.store.record().profiles
            paths = (entry.path for entry in plan.entries if entry.kind is Kind.FILE)
            changes["profiles"] = plan.files.home.remembering(remembered, paths)
    project.store.update(**changes)


def _free_path(plan: SnapshotPlan, created: datetime) -> Path:
    """Return the file that was asked for, or else a name that nothing in the folder has yet."""
    if plan.output and not plan.output.is_dir():
        return plan.output
    parts = [slug(plan.project.name, 80) or "project", f"{created:%Y%m%d-%H%M%S}"]
    if label := slug(plan.label or "", 100):
        parts.append(label)
    folder = plan.output or plan.project.store.folder
    return free_name(folder, "-".join(parts), plan.format, encrypted=bool(plan.encryption))


def top_folder_of(project: Project) -> str:
    """Name the folder that holds everything in the project's archives."""
    return project.root.name or project.name
