"""Find where a project stands, and what its user should do next."""

import os
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from friendpack.agents.agent import Agent
from friendpack.agents.in_use import hooks_in_use, is_in_use
from friendpack.agents.install import HookState, hook_states
from friendpack.agents.registry import AGENTS
from friendpack.archive.manifest import Scope
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry
from friendpack.errors import FriendpackError
from friendpack.health.doctor.diagnosis import Check, Diagnosis, Symptom
from friendpack.health.doctor.examine import examine
from friendpack.health.ledger.read import Ledger, read_ledger
from friendpack.health.notes import read_disk, roles
from friendpack.history.difference import Difference, difference
from friendpack.project.agents_projects import unsaved_projects
from friendpack.project.files import ProjectFiles, context_files, project_files
from friendpack.project.find import nested_projects
from friendpack.project.model import Project
from friendpack.project.stored import Stored, former_self
from friendpack.review.reading import Screen
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.store.record import Record
from friendpack.system.sync_evidence import Synced
from friendpack.system.synced_folders import synced_place


class NextStep(StrEnum):
    RESTORE = "restore"
    MEND_DAMAGE = "mend-damage"
    ADOPT = "adopt"
    SET_UP = "set-up"
    FIRST_SNAPSHOT = "first-snapshot"
    FOLLOW_ADVICE = "follow-advice"


@dataclass(frozen=True)
class AgentsHooks:
    installed: list[HookState]
    in_use: list[HookState]
    """Those of `installed` whose agent is on this machine."""
    missing: list[Agent]
    """The agents that are on this machine, and have no hook."""

    @property
    def need_mending(self) -> bool:
        return any(hook.is_gone or hook.is_outdated for hook in self.in_use)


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
    since: Difference | FriendpackError | None
    """What changed since `compared`, or why that is not known."""
    record: Record
    synced: dict[str, Synced]
    adoption: Stored | None
    checkpoints: list[Checkpoint]
    size: int
    """The bytes that the snapshots and the checkpoints take on disk."""
    diagnoses: list[Diagnosis]
    hooks: AgentsHooks
    git_hooks: Mapping[str, bool]
    unsaved: list[Path]
    """The other projects that an agent has worked in, and the store does not have."""

    @property
    def moments(self) -> list[Moment]:
        return [*self.snapshots, *self.checkpoints]

    @property
    def damage(self) -> list[Diagnosis]:
        return [diagnosis for diagnosis in self.diagnoses if diagnosis.is_damage]

    @property
    def problems(self) -> list[Diagnosis]:
        """Each reason why the project is not safe now."""
        return [
            diagnosis
            for diagnosis in self.diagnoses
            if diagnosis.is_damage or diagnosis.symptom is Symptom.HOOK_OUTDATED
        ]

    @property
    def pressing_advice(self) -> list[Diagnosis]:
        pressing = (Check.NO_SNAPSHOT, Check.NO_COPY)
        return [diagnosis for diagnosis in self.diagnoses if diagnosis.check in pressing]


def read_status(
    project: Project,
    keys: Keys | None = None,
    *,
    reveal: bool = False,
    git_hooks: Mapping[str, bool] | None = None,
    own_eyes: bool = True,
) -> Status:
    files = project_files(project)
    exists = project.root.is_dir()
    items = files.items() if exists else []
    context = context_files(project, [item for item in items if isinstance(item, Entry)])
    readable = {
        path: entry for path, entry in context.items() if os.access(entry.disk or "", os.R_OK)
    }
    role_of = roles(project, context.values())
    screen = Screen(project, own_eyes=own_eyes)
    snapshots: list[Moment] = list(map(screen.moment, project.store.snapshots()))
    checkpoints = list(map(screen.moment, project.store.checkpoints()))
    ordinary = [snapshot for snapshot in snapshots if not snapshot.safety]
    last = ordinary[0] if ordinary else None
    compared = next((snapshot for snapshot in ordinary if snapshot.scope is Scope.PROJECT), last)
    since = _changes_since(compared, project, keys) if compared and exists else None
    places = {"project": synced_place(project.root), "store": synced_place(project.store.folder)}
    diagnoses = examine(project, keys, git_hooks) if exists else []
    return Status(
        project=project,
        files=files,
        context=[(context[path], role.category) for path, role in role_of.items()],
        nested=nested_projects(project, (item.path for item in items)),
        ledger=read_ledger(project, readable, read_disk, reveal=reveal)
        if screen.allows()
        else Ledger(),
        snapshots=snapshots,
        last=last,
        compared=compared,
        since=since,
        record=project.store.record(),
        synced={name: place for name, place in places.items() if place},
        adoption=former_self(project, sure=bool(snapshots or checkpoints)),
        checkpoints=checkpoints,
        size=project.store.size(),
        diagnoses=diagnoses,
        hooks=read_agents_hooks(),
        git_hooks=git_hooks or {},
        unsaved=[root for root in unsaved_projects() if root != project.root],
    )


def read_agents_hooks() -> AgentsHooks:
    installed = hook_states()
    hooked = {hook.agent.name for hook in installed}
    missing = [agent for agent in AGENTS.values() if agent.name not in hooked and is_in_use(agent)]
    return AgentsHooks(installed, hooks_in_use(installed), missing)


def _changes_since(
    snapshot: Moment, project: Project, keys: Keys | None
) -> Difference | FriendpackError:
    try:
        return difference(project, snapshot.open(keys))
    except FriendpackError as error:
        return error


def next_step(status: Status) -> NextStep | None:
    """Choose the most pressing step alone."""
    if not status.project.root.is_dir():
        return NextStep.RESTORE
    if status.damage and status.damage[0].symptom is not Symptom.HOOK_GONE:
        return NextStep.MEND_DAMAGE
    if status.adoption:
        return NextStep.ADOPT
    if status.hooks.need_mending or (status.hooks.missing and not status.project.is_global):
        return NextStep.SET_UP
    if not status.moments:
        return NextStep.FIRST_SNAPSHOT
    if status.pressing_advice:
        return NextStep.FOLLOW_ADVICE
    if status.unsaved:
        return NextStep.SET_UP
    return None
