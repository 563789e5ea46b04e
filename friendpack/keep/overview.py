"""Find how safe each of this machine's projects is, for `status --all`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.health.doctor.diagnosis import Diagnosis, Symptom
from friendpack.health.doctor.examine import examine
from friendpack.keep.status import AgentsHooks, read_agents_hooks
from friendpack.project.agents_projects import unsaved_projects
from friendpack.project.find import project_at
from friendpack.project.model import Project
from friendpack.project.stored import Stored, stored_projects

KeysOf = Callable[[Project], Keys]
GitHooksOf = Callable[[Path], Mapping[str, bool]]

_AGENTS_HOOK_FAULTS = (Symptom.HOOK_GONE, Symptom.HOOK_OUTDATED)


@dataclass(frozen=True)
class ProjectRow:
    project: Project
    last_save: datetime
    is_gone: bool
    last_copy: datetime | None = None
    """When the newest moment that has a copy elsewhere was taken."""
    size: int = 0
    is_restoring: bool = False
    """A restore was interrupted."""
    problems: list[Diagnosis] = field(default_factory=list)
    """Its own. The agents' hooks serve every project, and are reported once."""
    error: str | None = None
    """Why it could not be checked."""


@dataclass(frozen=True)
class Overview:
    rows: list[ProjectRow]
    """The most recently saved first."""
    hooks: AgentsHooks
    unsaved: list[Path]
    """The projects that an agent has worked in, and the store does not have."""


def read_overview(keys_of: KeysOf, git_hooks_of: GitHooksOf) -> Overview:
    projects = [stored for stored in stored_projects() if not stored.is_removed_work_tree]
    rows = [_read_row(stored, keys_of, git_hooks_of) for stored in projects]
    return Overview(rows, read_agents_hooks(), unsaved_projects())


def _read_row(stored: Stored, keys_of: KeysOf, git_hooks_of: GitHooksOf) -> ProjectRow:
    """One project's failure goes into its row, and does not hide the others."""
    row = ProjectRow(stored.project(), stored.moments[0].created, stored.is_gone)
    try:
        record = stored.store.record()
        row = replace(
            row,
            last_copy=max((copy.newest for copy in record.copies), default=None),
            size=stored.store.size(),
            is_restoring=record.pending is not None,
        )
        if row.is_gone:
            return row
        # `Stored.project` passes over broken settings, which are a problem here.
        project = replace(project_at(row.project.root), store=stored.store)
        diagnoses = examine(project, keys_of(project), git_hooks_of(project.root))
    except FriendpackError as error:
        return replace(row, error=error.message)
    except OSError as error:
        return replace(row, error=str(error))
    damage = [diagnosis for diagnosis in diagnoses if diagnosis.is_damage]
    return replace(
        row, problems=[each for each in damage if each.symptom not in _AGENTS_HOOK_FAULTS]
    )
