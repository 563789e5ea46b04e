"""Judge an agent's shell command: what it would publish, and whether it would lift a gate."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

from friendpack.entry import Source, in_git_folder
from friendpack.errors import FriendpackError, explain
from friendpack.policy.destination import remote_name
from friendpack.policy.verdict import Destination, Passage
from friendpack.project.find import declared_project, find_project
from friendpack.reason import Reason
from friendpack.review.judge import Review, review
from friendpack.routes.causes import Doubt, Unclear
from friendpack.routes.transfer import UNSEEN, Transfer
from friendpack.settings.read import Audience
from friendpack.share.guard.lifts import Lift, lifts_of
from friendpack.share.guard.pending import to_be_committed, with_moved_refs
from friendpack.share.guard.readers import read_through
from friendpack.share.guard.shell import Command, commands_of
from friendpack.share.guard.started import started_by
from friendpack.share.guard.transfers import in_doubt, review_transfer
from friendpack.sources.combined import Chain
from friendpack.sources.git.commits import History
from friendpack.sources.git.ignore import git_ignored
from friendpack.sources.git.repository import work_tree
from friendpack.sources.tree import Tree
from friendpack.system.publishers import PUBLISHING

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
    for command in started_by(commands_of(script, folder)):
        judged.lifts += lifts_of(command)
        may_send = command.program in PUBLISHING or command.program == "curl"
        if may_send and _touches_a_project(command, folder):
            judged.reviews += _reviews(command, earlier, folder, on_publish)
        earlier.append(command)
    return judged


def _touches_a_project(command: Command, start: Path) -> bool:
    folders = {start, command.folder}
    for word in command.words[1:]:
        if len(word) >= _LONGEST_PATH:
            continue
        # curl names a file after an `@`.
        path = command.folder / word.rpartition("@")[2]
        if os.path.exists(path):
            folders.add(path if os.path.isdir(path) else path.parent)
    return any(map(declared_project, folders))


def _reviews(
    command: Command, earlier: list[Command], start: Path, on_publish: Callable[[], None]
) -> list[NamedReview]:
    """Review what the command sends or, if that cannot be found out, all that it could send."""
    if "--help" in command.words or "--version" in command.words:
        return []
    verbs = PUBLISHING.get(command.program, frozenset())
    try:
        command, transfer = read_through(command)
        if transfer is None and not _sends_unread(command):
            return []
        on_publish()
        if transfer:
            return _review_known(command, transfer, earlier, start)
        doubt = Doubt(Unclear.VERB)
    except (FriendpackError, OSError) as error:
        if verbs and verbs.isdisjoint(command.words):
            return []
        on_publish()
        failure = explain(error) if isinstance(error, OSError) else error
        doubt = Doubt(Unclear.FAILED, failure.message)
    return _review_widest(command, start, doubt)


def _review_known(
    command: Command, transfer: Transfer, earlier: list[Command], start: Path
) -> list[NamedReview]:
    if _stays_here(transfer, start):
        return []
    if transfer.pushes:
        transfer = with_moved_refs(earlier, transfer)
    reviews = review_transfer(command, transfer, start, pending=partial(to_be_committed, earlier))
    return [NamedReview(transfer.command, part) for part in reviews]


def _sends_unread(command: Command) -> bool:
    """Tell whether it publishes by a verb for which there is no reader, such as `docker push`."""
    operands = [word for word in command.words[1:] if not word.startswith("-")]
    if command.program in ("docker", "podman", "buildah"):
        has_push_verb = "push" in operands[:2] and operands[0] not in ("run", "exec")
        return has_push_verb or "--push" in command.words
    if command.program == "git" or not operands:
        return False
    verb = operands[0]
    return verb in ("push", "publish") and verb in PUBLISHING.get(command.program, ())


def _stays_here(transfer: Transfer, start: Path) -> bool:
    """A copy within the project publishes nothing."""
    place = transfer.destination
    if not place or remote_name(place) or UNSEEN in place:
        return False
    return Path(os.path.realpath(place)).is_relative_to(find_project(start).root)


def _review_widest(command: Command, start: Path, doubt: Doubt) -> list[NamedReview]:
    project = find_project(command.folder if os.path.isdir(command.folder) else start)
    if project.is_global:
        return []
    root, name = project.root, command.program
    if name in ("git", "gh") and ("push" in command.words or "--push" in command.words):
        return [NamedReview("git push", in_doubt(_review_any_push(root), doubt))]
    audience = Audience.SHARE if name in ("scp", "rsync", "rclone", "curl") else Audience.PUBLISH
    transfer = Transfer(name, audience, wider=doubt, whole=[root])
    reviews = review_transfer(Command(command.words, root), transfer, start)
    return [NamedReview(name, part) for part in reviews]


def _review_any_push(root: Path) -> Review:
    """Review all that git could send: nothing that it ignores, unless history has it."""
    ignored = git_ignored(root)

    def left_out(path: str, is_dir: bool) -> Reason | None:
        return Reason.GIT_HISTORY if in_git_folder(path) else ignored(path, is_dir)

    sources: list[Source] = [Tree(root, left_out)]
    if work_tree(root):
        sources.append(History(root))
    destination = Destination(passage=Passage.PUSH)
    return review(find_project(root), Chain(sources), Audience.PUBLISH, destination)
