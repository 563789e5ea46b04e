"""Audit what a command would send, before it runs."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import chdir, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from friendpack.ask import Ask, Step, Track, untracked
from friendpack.crypto.age import is_encrypted_file
from friendpack.entry import Progress
from friendpack.errors import FriendpackError
from friendpack.finding import Category, Finding
from friendpack.policy.destination import destination_of
from friendpack.policy.exceptions import widest
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Destination, Passage
from friendpack.project.find import find_project
from friendpack.project.model import Project
from friendpack.review.gate import Admission, Warnings, admit_all, passed
from friendpack.review.judge import Review, prefix_of, review, review_path
from friendpack.review.subject import Subject, locate_from, snapshot_level
from friendpack.routes.arguments import names
from friendpack.routes.commands import READERS, Reader
from friendpack.routes.programs import PUBLISHING
from friendpack.routes.registry import carried
from friendpack.routes.route import CannotCheckError
from friendpack.routes.transfer import Package, Sent, Transfer
from friendpack.settings.read import Audience, Route, strictest
from friendpack.share.guard import copiers, git_push
from friendpack.share.guard.wrappers import Command, mentioned, unwrap
from friendpack.share.hooks.check import Announce, review_push
from friendpack.sources.combined import Chain
from friendpack.sources.copied import Given
from friendpack.sources.git.commits import Outgoing
from friendpack.sources.git.repository import Repository

_READERS: dict[str, Reader] = {
    **READERS,
    "git": lambda words, _: git_push.git(words),
    "scp": lambda words, _: copiers.scp(words),
    "rsync": lambda words, _: copiers.rsync(words),
    "rclone": lambda words, _: copiers.rclone(words),
}


class Guarded(NamedTuple):
    """A command that may run."""

    name: str
    """The program and its verb, with no argument."""
    reviews: list[Review]
    """One for each project that something would leave."""
    admissions: list[Admission]
    environment: dict[str, str]
    """Variables for the command, which keep git's hook from asking the same again."""


def guard(
    words: Sequence[str],
    folder: Path,
    ask: Ask[Warnings],
    *,
    audience: Audience | None = None,
    everything: bool = False,
    known_only: bool = False,
    dry_run: bool = False,
    track: Track = untracked,
    announce: Announce | None = None,
) -> Guarded:
    """Return if a command may run in `folder`, and otherwise raise as `admit` does.

    `audience` overrules the command's own. For an unknown command the whole project is audited,
    with its regenerable folders if `everything`; with `known_only`, nothing is. `announce` is given
    the reviews before any question.
    """
    command = Command(words, folder)
    with track(Step.READING, None) as progress:
        while not (transfer := _read(command)) and (inner := unwrap(command)):
            command = inner
        if transfer:
            reviews = _review_transfer(transfer, folder, audience, progress)
        elif known_only:
            reviews = []
        else:
            line = Command(words, command.folder.resolve(strict=True))
            reviews = _review_unknown(line, folder, audience, everything, progress)
    if announce:
        announce(reviews)
    name = transfer.command if transfer else command.program
    admissions = admit_all(reviews, name, ask, dry_run=dry_run)
    return Guarded(name, reviews, admissions, passed(reviews) if transfer and transfer.push else {})


def _read(command: Command) -> Transfer | None:
    """What the command would send, or None if friendpack does not know the command."""
    if command.program not in _READERS:
        return None
    try:
        with chdir(command.folder):
            transfer = _READERS[command.program](command.words[1:], command.folder)
    except CannotCheckError as error:
        raise FriendpackError(str(error), "Correct it, then try again.") from error
    return transfer and transfer.run_in(command.folder)


def _review_unknown(
    line: Command, start: Path, audience: Audience | None, everything: bool, progress: Progress
) -> list[Review]:
    """The whole folder, and whatever else the known commands within the line would send."""
    folders, audiences, parts = [line.folder], [Audience.SHARE], []
    for command in _known_within(line):
        found = []
        # The line may first have to build the files, or have a shell fill in their names.
        with suppress(FriendpackError, OSError):
            if transfer := _read(command):
                found = _review_transfer(transfer, start, audience, progress)
        parts += found
        audiences += [part.verdict.audience for part in found]
        if not found and not PUBLISHING.get(command.program, names("")).isdisjoint(command.words):
            audiences.append(Audience.PUBLISH)
            folders.append(command.folder)
    audience = audience or widest(audiences)
    wholes = [
        review_path(root, audience, Route.FOLDER, everything=everything, progress=progress)
        for root in dict.fromkeys(find_project(path).root for path in folders if path.is_dir())
    ]
    said = set().union(*map(_objections, wholes))
    return wholes + [part for part in parts if not _objections(part) <= said]


def _known_within(line: Command) -> Iterator[Command]:
    for words, folder in mentioned(line):
        for at, word in enumerate(words):
            if (name := Command([word], folder).program) in _READERS or name in PUBLISHING:
                yield Command(words[at:], folder)


def _objections(found: Review) -> set[tuple[str, Action]]:
    rulings = (ruling for ruling in found.verdict.rulings if ruling.action is not Action.ALLOW)
    return {(ruling.finding.fingerprint, ruling.action) for ruling in rulings}


def _review_transfer(
    transfer: Transfer, start: Path, audience: Audience | None, progress: Progress
) -> list[Review]:
    unknown = [_unchecked(".", *transfer.unknown)] if transfer.unknown else []
    if push := transfer.push:
        repository = Repository.around(push.folder)
        commits = Outgoing(repository.top, push.remote, revisions=push.revisions)
        return review_push(
            repository,
            commits,
            push.remote,
            push.urls,
            audience=audience,
            unchecked=unknown,
            progress=progress,
        )
    if audience:
        transfer = replace(transfer, audience=audience, passage=Passage.COPY)
    reviews = [_review_package(package, transfer, start, progress) for package in transfer.packages]
    reviews += _review_files(transfer, start, progress)
    if unknown:
        reviews.append(review(find_project(start), Chain([]), transfer.audience, unchecked=unknown))
    return reviews


def _review_package(
    package: Package, transfer: Transfer, start: Path, progress: Progress
) -> Review:
    subject = locate_from(start, package.folder)
    found = carried(subject.path, package.route, tool=package.tool, dockerfile=package.dockerfile)
    return review(
        subject.project,
        found.source,
        transfer.audience,
        Destination(passage=transfer.passage),
        prefix=prefix_of(subject.project, subject.path),
        unchecked=[_unchecked(*found.unbuilt)] if found.unbuilt and package.runs_scripts else [],
        progress=progress,
    )


def _review_files(transfer: Transfer, start: Path, progress: Progress) -> Iterator[Review]:
    by_root: dict[Path, list[tuple[Subject, Sent]]] = {}
    for sent in transfer.files:
        subject = locate_from(start, sent.path)
        by_root.setdefault(subject.project.root, []).append((subject, sent))
    for group in by_root.values():
        project = group[0][0].project
        paths = [subject.path for subject, _ in group]
        levels = map(snapshot_level, paths)
        sources = [
            Given(subject.path, subject.relative, sent.excludes, transfer.follow_links)
            for subject, sent in group
        ]
        yield review(
            project,
            Chain(sources),
            transfer.audience,
            _destination(transfer, project, paths),
            level=strictest(project.level, *filter(None, levels)),
            progress=progress,
        )


def _destination(transfer: Transfer, project: Project, paths: Sequence[Path]) -> Destination:
    encrypted = all(map(is_encrypted_file, paths))
    if transfer.destination is None:
        return Destination(encrypted=encrypted, passage=transfer.passage)
    return destination_of(transfer.destination, project.settings, encrypted=encrypted)


def _unchecked(path: str, reason: str, remedy: str) -> Finding:
    return Finding(
        path=path,
        category=Category.UNSCANNED,
        rule="not-yet-known",
        title="cannot be checked before the command runs",
        preview=reason,
        remedy=remedy,
        fingerprint=hashlib.sha256(ascii((path, reason)).encode()).hexdigest()[:16],
    )
