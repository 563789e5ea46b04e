"""The one check of the level before context is printed.

`own_eyes` says that the output goes to a terminal that the owner is reading. Anything else, such
as a pipe or an agent, counts as sharing.
"""

import dataclasses
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, TypeVar

from msgspec.structs import replace

from friendpack.entry import within
from friendpack.policy.levels import Action, load_policy
from friendpack.project.find import nested_projects
from friendpack.project.masker import Masker
from friendpack.project.model import Project
from friendpack.settings.read import Audience, Level, strictest
from friendpack.store.moment import Moment

if TYPE_CHECKING:
    from friendpack.history.turns import TurnChanges

_Moment = TypeVar("_Moment", bound=Moment)


def may_read(*levels: Level | None, own_eyes: bool) -> bool:
    """Whether context may be printed that is under all of these levels."""
    if own_eyes:
        return True
    policy = load_policy(strictest(Level.PUBLIC, *filter(None, levels)))
    return policy.boundary_cell(Audience.SHARE).action is not Action.BLOCK


def admit_reading(
    project: Project, levels: Iterable[Level | None], command: str, *, own_eyes: bool
) -> None:
    """Raise BlockedError unless the project's context, also under `levels`, may be printed.

    Running the command is the consent, so a warning asks nothing.
    """
    level = strictest(project.level, *filter(None, levels))
    if may_read(level, own_eyes=own_eyes):
        return
    # Imported late, because a listing needs no scanner and it is slow to load.
    from friendpack.finding import Report
    from friendpack.review.gate import admit
    from friendpack.review.judge import judge

    admit(judge(project, Report(), Audience.SHARE, level=level), command, lambda warnings: True)


class Screen:
    """For a command that prints more than context: leaves out what may not be read.

    The stored words that it lets through are masked by what is known today.
    """

    def __init__(self, project: Project, *, own_eyes: bool) -> None:
        self._project, self._own_eyes = project, own_eyes
        self._masker = Masker(project, despite_bad_rules=True)

    def allows(self, *levels: Level | None) -> bool:
        """Whether the project's context may be read, if it is also under these levels."""
        return may_read(self._project.level, *levels, own_eyes=self._own_eyes)

    def closed_paths(self, paths: Collection[str], *levels: Level | None) -> set[str]:
        """Pick those of the context's paths that may not be read. A nested level holds too."""
        if self._own_eyes:
            return set()
        if not self.allows(*levels):
            return set(paths)
        nested = nested_projects(self._project, paths)
        closed = [folder for folder, inner in nested.items() if not self.allows(inner.level)]
        return {path for path in paths if any(within(path, folder) for folder in closed)}

    def words(self, words: str | None, *levels: Level | None) -> str | None:
        """Give a prompt or a line of the notes, or None if it may not be read."""
        return self._masker.mask_again(words) if words and self.allows(*levels) else None

    def note(self, note: str | None) -> str | None:
        """A moment's note is no context, and is shown at every level, as its label is."""
        return note and self._masker.mask_again(note)

    def moment(self, moment: _Moment) -> _Moment:
        occasion = moment.occasion
        if occasion and occasion.prompt:
            occasion = replace(occasion, prompt=self.words(occasion.prompt, moment.level))
        return replace(moment, note=self.note(moment.note), occasion=occasion)

    def turn(self, turn: "TurnChanges") -> "TurnChanges":
        prompt = self.words(turn.prompt, turn.after.level if turn.after else None)
        return turn if prompt == turn.prompt else dataclasses.replace(turn, prompt=prompt)
