"""Judge an agent's shell command: what it would publish, and whether it would lift a gate."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from friendpack.agents.triggers import may_send
from friendpack.errors import FriendpackError
from friendpack.policy.verdict import Passage
from friendpack.project.find import find_project
from friendpack.review.judge import Review
from friendpack.routes.transfer import Transfer
from friendpack.settings.read import Audience
from friendpack.share.agent_gate.destinations import goes_to_loopback, is_dry_run
from friendpack.share.agent_gate.lifts import Lift, lifts_of
from friendpack.share.agent_gate.new_repository import as_if_initialised
from friendpack.share.agent_gate.reviews import Step, review_unknown, reviews_of
from friendpack.share.agent_gate.started import started_by
from friendpack.share.agent_gate.transfers import publishes_unread, transfers_of
from friendpack.share.guard.shell import Command, commands_of
from friendpack.system.publishers import PUBLISHING, SENDERS

_LONGEST_PATH = 1000


class NamedReview(NamedTuple):
    command: str
    """The program and its verb."""
    review: Review


@dataclass
class Judged:
    reviews: list[NamedReview] = field(default_factory=list)
    lifts: list[Lift] = field(default_factory=list)
    """What the script would do that is the user's to decide."""


def judge_script(script: str, folder: Path, on_publish: Callable[[], None]) -> Judged:
    """Judge a script, running and recording nothing. `on_publish` is told before each audit."""
    judged = Judged()
    earlier: list[Command] = []
    for command in started_by(commands_of(script, folder), reads_scripts=True):
        judged.lifts += lifts_of(command)
        step = Step(command, tuple(earlier), folder)
        if command.unread is not None:
            judged.reviews += _review_unread(step, command.unread)
        elif _may_send(command) and _touches_a_project(command, folder):
            judged.reviews += _reviews(step, on_publish)
        earlier.append(command)
    return judged


def _may_send(command: Command) -> bool:
    if command.program not in SENDERS or {"--help", "--version"}.intersection(command.words):
        return False
    return not (is_dry_run(command) or goes_to_loopback(command))


def _touches_a_project(command: Command, start: Path) -> bool:
    folders = {start, command.folder}
    for word in command.words[1:]:
        # curl names a file after an `@`.
        path = command.folder / word[:_LONGEST_PATH].rpartition("@")[2]
        if os.path.exists(path):
            folders.add(path if os.path.isdir(path) else path.parent)
    return any(map(_is_in_a_project, folders))


def _is_in_a_project(folder: Path) -> bool:
    """Any folder is one, with git or without, but the home folder and what lies above it."""
    if not os.path.isdir(folder):
        return False
    project = find_project(folder)
    return not (project.is_global or Path.home().resolve().is_relative_to(project.root))


def _reviews(step: Step, on_publish: Callable[[], None]) -> list[NamedReview]:
    command = step.command
    try:
        with as_if_initialised(step.earlier, command.folder):
            transfers = transfers_of(command, step.earlier)
            if transfers:
                on_publish()
                return [
                    NamedReview(transfer.command, part)
                    for transfer in transfers
                    for part in reviews_of(step, transfer)
                ]
        if not publishes_unread(command):
            return []
    except (FriendpackError, OSError):
        verbs = SENDERS[command.program]
        if verbs and verbs.isdisjoint(command.words):
            return []
    on_publish()
    return _ask_about(step, command.program, f"what {command.program} sends")


def _review_unread(step: Step, text: str) -> list[NamedReview]:
    if not (may_send(text) and _is_in_a_project(step.start)):
        return []
    return _ask_about(step, "the command", "a part of the command that could not be parsed")


def _ask_about(step: Step, name: str, operand: str) -> list[NamedReview]:
    publishes = bool(PUBLISHING.get(name)) and name != "rclone"
    transfer = Transfer(
        name, Audience.PUBLISH if publishes else Audience.SHARE, passage=Passage.BUILD
    )
    return [NamedReview(name, part) for part in review_unknown(step, transfer, operand)]
