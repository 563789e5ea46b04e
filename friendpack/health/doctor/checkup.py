"""The verb behind `friendpack doctor`."""

from collections.abc import Mapping
from dataclasses import dataclass

from friendpack.crypto.keys import Keys
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import examine
from friendpack.project.model import Project
from friendpack.project.stored import Stored, former_self


@dataclass(frozen=True)
class Checkup:
    project: Project
    diagnoses: list[Diagnosis]
    former: Stored | None
    """A project that is gone from its place, and may be this one."""

    @property
    def has_damage(self) -> bool:
        return any(diagnosis.is_damage for diagnosis in self.diagnoses)


def check_up(project: Project, keys: Keys | None, git_hooks: Mapping[str, bool]) -> Checkup:
    diagnoses = examine(project, keys, git_hooks)
    return Checkup(project, diagnoses, former_self(project, sure=project.store.has_moments()))
