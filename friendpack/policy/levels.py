"""Each level's table, read from policies/<level>.toml."""

from enum import StrEnum
from functools import cache

import msgspec
from msgspec import Struct

from friendpack import bundled
from friendpack.cache import toml_tables
from friendpack.finding import Category, Confidence, Finding
from friendpack.settings.read import Audience, Level


class Action(StrEnum):
    """From the mildest to the worst."""

    ALLOW = "allow"
    WARN = "warn"
    BLOCK = "block"

    @property
    def severity(self) -> int:
        return _ACTIONS.index(self)


_ACTIONS = list(Action)


class Condition(StrEnum):
    """What may be true of a destination."""

    ENCRYPTED = "encrypted"
    APPROVED = "approved"
    APPROVED_LOCAL = "approved-local"


class Cell(Struct, frozen=True, forbid_unknown_fields=True):
    action: Action
    unless: frozenset[Condition] = frozenset()
    """Any one of these turns the action into `allow`."""
    reason: str = ""
    remedy: str = ""

    def action_given(self, conditions: frozenset[Condition]) -> Action:
        return Action.ALLOW if self.unless & conditions else self.action


Row = dict[Audience, Action | Cell]
"""A bare action stands for a cell with no conditions."""


class Policy(Struct, frozen=True, forbid_unknown_fields=True):
    level: Level
    boundary: Row
    push: Cell
    """The boundary for a git remote that nobody has called public."""
    contents: dict[str, Row]

    def boundary_cell(self, audience: Audience) -> Cell:
        return _cell(self.boundary[audience])

    def cell(self, finding: Finding, audience: Audience) -> Cell:
        row: str = finding.category
        if finding.category is Category.MEMORY and finding.shareable:
            row = "shared-memory"
        elif finding.confidence is Confidence.LOW:
            row = "low-confidence"
        return _cell(self.contents[row][audience])


@cache
def load_policy(level: Level) -> Policy:
    (table,) = toml_tables("level", [(bundled.policies() / f"{level}.toml").read_bytes()])
    return msgspec.convert({"level": level, **table}, Policy)


def _cell(written: Action | Cell) -> Cell:
    return written if isinstance(written, Cell) else Cell(written)
