"""Decide whether an agent's shell command runs, waits for the user's consent, or is blocked."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from friendpack.agents.agent import Agent
from friendpack.errors import FriendpackError, explain
from friendpack.policy.levels import Action
from friendpack.review.gate import BlockedError, Warnings, admit
from friendpack.review.judge import Review
from friendpack.share.agent_gate.lifts import Lift
from friendpack.share.agent_gate.script import judge_script


class Unchecked(NamedTuple):
    """The command could not be judged, and so does not run."""

    error: FriendpackError


class Blocked(NamedTuple):
    command: str
    """The program and its verb."""
    review: Review


class NeedsConsent(NamedTuple):
    lifts: list[Lift]
    warnings: list[Warnings]


Objection = Unchecked | Blocked | NeedsConsent


def objection_to(
    agent: Agent, script: str, folder: Path, on_publish: Callable[[], None]
) -> Objection | None:
    """Judge a script, and record a block in the journal. None lets the script run.

    `on_publish` is called before each audit starts.
    """
    try:
        judged = judge_script(script, folder, on_publish)
    except FriendpackError as error:
        return Unchecked(error)
    except OSError as error:
        return Unchecked(explain(error))
    warnings = []
    worst_first = sorted(judged.reviews, key=lambda named: -named.review.verdict.action.severity)
    for command, review in worst_first:
        if review.verdict.action is Action.BLOCK:
            with suppress(BlockedError):
                admit(review, f"{command}, by {agent.title}", _never)
            return Blocked(command, review)
        if unasked := admit(review, command, _never, dry_run=True).unasked:
            warnings.append(unasked)
    if judged.lifts or warnings:
        return NeedsConsent(list(dict.fromkeys(judged.lifts)), warnings)
    return None


def _never(warnings: Warnings) -> bool:
    """Answer no: a hook has nobody to ask."""
    return False
