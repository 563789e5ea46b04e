"""Turn a report's facts into a verdict. Nothing here reads a file or a clock."""

import hashlib
from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from friendpack.entry import ancestors
from friendpack.finding import Category, Finding, Report
from friendpack.policy.exceptions import exception_for
from friendpack.policy.levels import Action, Condition, Policy
from friendpack.settings.read import Allow, Audience, Level

MARKER = "inline marker"
"""The id, as JSON gives it, of the excuse for a line that carries an allow marker."""


class Passage(StrEnum):
    """How the files reach a destination, which chooses the boundary's column."""

    COPY = "copy"
    """The audience's own column."""
    PUSH = "push"
    """To a git remote that nobody has called public. It has a cell of its own."""
    BUILD = "build"
    """Into an image that is not pushed yet. The audience's column may block, but asks nothing."""
    COMMIT = "commit"
    """Nothing leaves yet, so there is no boundary to cross."""


class Destination(Struct, frozen=True, kw_only=True):
    """What is known of the place that the files go to. What is not known counts as false."""

    name: str = ""
    """One spelling for each place, with no password in it."""
    encrypted: bool = False
    approved: bool = False
    local: bool = False
    """A disk of this machine that no sync client or network mount carries elsewhere."""
    synced: str | None = None
    """The provider that does."""
    passage: Passage = Passage.COPY

    @property
    def conditions(self) -> frozenset[Condition]:
        facts = {
            Condition.ENCRYPTED: self.encrypted,
            Condition.APPROVED: self.approved,
            Condition.APPROVED_LOCAL: self.approved and self.local,
        }
        return frozenset(condition for condition, holds in facts.items() if holds)


UNKNOWN = Destination()


class Ruling(Struct, frozen=True, gc=False):
    finding: Finding
    action: Action
    excuse: str | None = None
    """Why the table was overruled: an exception's reason, or MARKER."""


class Verdict(Struct, frozen=True, kw_only=True):
    level: Level
    audience: Audience
    destination: Destination
    rulings: tuple[Ruling, ...]

    @property
    def action(self) -> Action:
        """The worst action among the rulings."""
        actions = [ruling.action for ruling in self.rulings]
        for action in (Action.BLOCK, Action.WARN):
            if action in actions:
                return action
        return Action.ALLOW

    def findings(self, action: Action) -> list[Finding]:
        return [ruling.finding for ruling in self.rulings if ruling.action is action]


def decide(
    report: Report,
    policy: Policy,
    audience: Audience,
    destination: Destination = UNKNOWN,
    *,
    exceptions: Sequence[Allow] = (),
    prefix: str = "",
    nested: Mapping[str, Policy] | None = None,
) -> Verdict:
    """Give each finding its action, after a `boundary` finding if the project may not simply go.

    `exceptions` are those in force, and `prefix` leads from the project's root, where their paths
    start, to what was audited. `nested` holds the stricter projects and snapshots inside.
    """
    nested = nested or {}
    rulings = []
    for folder, its_policy in {".": policy, **nested}.items():
        if boundary := _boundary(folder, its_policy, audience, destination):
            rulings.append(boundary)
    conditions = destination.conditions

    def judge(finding: Finding) -> tuple[Action, str | None]:
        its_policy = _nested_policy(finding.path, nested) or policy
        action = its_policy.cell(finding, audience).action_given(conditions)
        if action is Action.ALLOW:
            return action, None
        excuse = _excuse(finding, exceptions, prefix)
        return (action, None) if excuse is None else (Action.ALLOW, excuse)

    # A transcript repeats one finding on thousands of lines.
    judged: dict[Finding, tuple[Action, str | None]] = {}
    for finding in report.findings:
        on_any_line = replace(finding, line=None)
        if on_any_line not in judged:
            judged[on_any_line] = judge(finding)
        rulings.append(Ruling(finding, *judged[on_any_line]))
    return Verdict(
        level=policy.level, audience=audience, destination=destination, rulings=tuple(rulings)
    )


def _nested_policy(path: str, nested: Mapping[str, Policy]) -> Policy | None:
    """Give the policy of the nearest nested project that holds the path, if there is one."""
    for folder in ancestors(path):
        if folder in nested:
            return nested[folder]
    return None


def _excuse(finding: Finding, exceptions: Sequence[Allow], prefix: str) -> str | None:
    if finding.marked:
        return MARKER
    exception = exception_for(finding, exceptions, prefix)
    return exception.reason if exception else None


def _boundary(
    folder: str, policy: Policy, audience: Audience, destination: Destination
) -> Ruling | None:
    if destination.passage is Passage.COMMIT:
        return None
    cell = policy.push if destination.passage is Passage.PUSH else policy.boundary_cell(audience)
    action = cell.action_given(destination.conditions)
    if action is Action.ALLOW:
        return None
    if action is Action.WARN and destination.passage is Passage.BUILD:
        return None
    rule = f"level-{policy.level}"
    finding = Finding(
        path=folder,
        category=Category.BOUNDARY,
        rule=rule,
        title=cell.reason,
        remedy=cell.remedy,
        fingerprint=hashlib.sha256(ascii((rule, folder)).encode()).hexdigest()[:16],
    )
    return Ruling(finding, action)
