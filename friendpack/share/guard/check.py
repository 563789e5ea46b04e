"""Audit what a command would send, before it runs."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from friendpack.ask import Ask, Step, Track, untracked
from friendpack.entry import Progress
from friendpack.errors import FriendpackError
from friendpack.policy.exceptions import widest
from friendpack.policy.levels import Action
from friendpack.project.find import find_project
from friendpack.review.gate import Admission, Warnings, admit_all, passed
from friendpack.review.judge import Review, review_path
from friendpack.routes.causes import Doubt, Unclear
from friendpack.settings.read import Audience, Route
from friendpack.share.guard.commits import Announce
from friendpack.share.guard.readers import READERS, alias_shell, read, read_through
from friendpack.share.guard.shell import Command
from friendpack.share.guard.transfers import in_doubt, review_transfer
from friendpack.share.guard.wrappers import mentioned
from friendpack.sources.git.repository import work_tree
from friendpack.system.publishers import PUBLISHING

_MOST_ALIAS_SHELLS = 3


class Guarded(NamedTuple):
    """A command that may run."""

    name: str
    """The program and its verb, with no argument."""
    reviews: list[Review]
    """One for each project that something would leave."""
    admissions: list[Admission]
    environment: dict[str, str]
    """Variables for the command, which keep git's hook from asking the same again."""

    @property
    def has_warnings(self) -> bool:
        return any(review.verdict.action is Action.WARN for review in self.reviews)


def guard(
    words: Sequence[str],
    folder: Path,
    ask: Ask[Warnings],
    *,
    audience: Audience | None = None,
    everything: bool = False,
    dry_run: bool = False,
    track: Track = untracked,
    announce: Announce | None = None,
) -> Guarded:
    """Return if a command may run in `folder`, and otherwise raise as `admit` does.

    `audience` overrules the command's own. For an unknown command the whole project is audited,
    with its regenerable folders if `everything`. `announce` is given the reviews before any
    question.
    """
    with track(Step.READING, None) as progress:
        command, transfer = read_through(Command(words, folder))
        if transfer:
            reviews = review_transfer(command, transfer, folder, audience, progress)
        else:
            line = command._replace(words=words, folder=command.folder.resolve(strict=True))
            reviews = _review_unknown(line, folder, audience, everything, progress)
    if announce:
        announce(reviews)
    name = transfer.command if transfer else command.program
    admissions = admit_all(reviews, name, ask, dry_run=dry_run)
    environment = passed(reviews) if transfer and transfer.pushes else {}
    return Guarded(name, reviews, admissions, environment)


def _review_unknown(
    line: Command, start: Path, audience: Audience | None, everything: bool, progress: Progress
) -> list[Review]:
    """Review the whole folder, and whatever else the known commands within the line would send."""
    parts: list[Review] = []
    folders, audiences, git_folders = [line.folder], [Audience.SHARE], []
    for command in _known_within(line):
        if reviews := _review_if_possible(command, start, audience, progress):
            parts += reviews
            audiences += [review.verdict.audience for review in reviews]
        elif _has_publishing_verb(command):
            audiences.append(Audience.SHARE if command.program == "rclone" else Audience.PUBLISH)
            folders.append(command.folder)
            if command.program == "git":
                git_folders.append(command.folder)
        elif alias_shell(command):
            git_folders.append(command.folder)
    audience = audience or widest(audiences)
    roots = dict.fromkeys(find_project(folder).root for folder in folders if folder.is_dir())
    wholes = [
        review_path(root, audience, Route.FOLDER, everything=everything, progress=progress)
        for root in roots
    ]
    for top in dict.fromkeys(filter(None, map(work_tree, git_folders))):
        history = review_path(top, audience, Route.HISTORY, progress=progress)
        parts.append(in_doubt(history, Doubt(Unclear.GIT_IN_SCRIPT)))
    already_raised = {objection for whole in wholes for objection in _objections(whole)}
    return wholes + [part for part in parts if part.wider or _objections(part) - already_raised]


def _review_if_possible(
    command: Command, start: Path, audience: Audience | None, progress: Progress
) -> list[Review]:
    # The line may first have to build the files, or have a shell fill in their names.
    with suppress(FriendpackError, OSError):
        if transfer := read(command):
            return review_transfer(command, transfer, start, audience, progress)
    return []


def _has_publishing_verb(command: Command) -> bool:
    return any(word in PUBLISHING.get(command.program, ()) for word in command.words)


def _known_within(line: Command, depth: int = 0) -> Iterator[Command]:
    """Yield a command for each word of the line, or of a script in it, that names a known tool."""
    for command in mentioned(line):
        for at in range(len(command.words)):
            inner = command._replace(words=command.words[at:])
            if inner.program in READERS or inner.program in PUBLISHING:
                yield inner
            if depth < _MOST_ALIAS_SHELLS and (shell := alias_shell(inner)):
                yield from _known_within(shell, depth + 1)


def _objections(review: Review) -> set[tuple[str, Action]]:
    rulings = (ruling for ruling in review.verdict.rulings if ruling.action is not Action.ALLOW)
    return {(ruling.finding.fingerprint, ruling.action) for ruling in rulings}
