"""Where a project stands."""

import os
from collections.abc import Mapping
from dataclasses import dataclass

from friendpack.agents.install import HookState, hook_states
from friendpack.archive.manifest import Scope
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry
from friendpack.errors import FriendpackError
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import examine
from friendpack.health.ledger.read import Ledger, read_ledger
from friendpack.health.notes import read_disk, roles
from friendpack.history.difference import Difference, difference
from friendpack.project.files import ProjectFiles, context_files, project_files
from friendpack.project.find import nested_projects
from friendpack.project.model import Project
from friendpack.project.stored import Stored, former_self
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.store.record import Record
from friendpack.system.synced_folders import Synced, synced_place


@dataclass(frozen=True)
class Status:
    project: Project
    files: ProjectFiles
    context: list[tuple[Entry, str]]
    """Each of the project's own context files, with its category."""
    nested: dict[str, Project]
    ledger: Ledger
    snapshots: list[Moment]
    last: Moment | None
    compared: Moment | None
    """The last full snapshot, or failing that the last one."""
    since: Difference | str | None
    """What changed since `compared`, or why that is not known."""
    record: Record
    synced: dict[str, Synced]
    adoption: Stored | None
    checkpoints: list[Checkpoint]
    size: int
    """On disk, of the snapshots and the checkpoints."""
    notes: list[Diagnosis]
    """The doctor's."""
    hooks: list[HookState]
    git_hooks: Mapping[str, bool]


def read_status(
    project: Project,
    keys: Keys | None = None,
    *,
    reveal: bool = False,
    git_hooks: Mapping[str, bool] | None = None,
) -> Status:
    files = project_files(project)
    items = files.items() if project.root.is_dir() else []
    context = context_files(project, [item for item in items if isinstance(item, Entry)])
    readable = {path: one for path, one in context.items() if os.access(one.disk or "", os.R_OK)}
    history: list[Moment] = [*project.store.snapshots()]
    ordinary = [one for one in history if not one.safety]
    compared = next(
        (one for one in ordinary if one.scope is Scope.PROJECT), next(iter(ordinary), None)
    )
    checkpoints = project.store.checkpoints()
    since: Difference | str | None = None
    try:
        since = (
            difference(project, compared.open(keys)) if compared and project.root.is_dir() else None
        )
    except FriendpackError as error:
        since = error.message
    places = {"project": synced_place(project.root), "store": synced_place(project.store.folder)}
    return Status(
        project=project,
        files=files,
        context=[
            (context[p], role.category) for p, role in roles(project, context.values()).items()
        ],
        nested=nested_projects(project, (item.path for item in items)),
        ledger=read_ledger(project, readable, read_disk, reveal=reveal),
        snapshots=history,
        last=next(iter(ordinary), None),
        compared=compared,
        since=since,
        record=project.store.record(),
        synced={name: place for name, place in places.items() if place},
        adoption=former_self(project, sure=bool(history or checkpoints)),
        checkpoints=checkpoints,
        size=project.store.size(),
        notes=examine(project, keys, git_hooks) if project.root.is_dir() else [],
        hooks=hook_states(),
        git_hooks=git_hooks or {},
    )
