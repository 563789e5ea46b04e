"""Audit each part of what a known command would send."""

import glob
import os
import posixpath
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from friendpack.crypto.header import is_encrypted_file
from friendpack.entry import Progress, Source
from friendpack.policy.destination import destination_of
from friendpack.policy.verdict import Destination, Passage
from friendpack.project.find import find_project
from friendpack.project.model import Project
from friendpack.review.judge import STREAM, Review, prefix_of, review
from friendpack.review.subject import Subject, locate_from, snapshot_level
from friendpack.routes.causes import Doubt, Unknown
from friendpack.routes.registry import carried
from friendpack.routes.transfer import UNSEEN, Package, Push, Sent, Transfer
from friendpack.settings.read import Audience, strictest
from friendpack.share.guard.commits import review_push
from friendpack.share.guard.readers import as_if_run
from friendpack.share.guard.shell import Command
from friendpack.share.guard.unchecked import unbuilt_finding, unknown_finding
from friendpack.sources.combined import Chain, Renamed, Typed
from friendpack.sources.copied import Given, folder_source, with_objects
from friendpack.sources.git.commits import History, Outgoing
from friendpack.sources.git.repository import Repository, work_tree

Pending = Callable[[Repository], Sequence[Source]]
"""Gives what earlier commands of a script will have committed by the time of a push."""


def review_transfer(
    command: Command,
    transfer: Transfer,
    start: Path,
    audience: Audience | None = None,
    progress: Progress | None = None,
    pending: Pending = lambda repository: (),
) -> list[Review]:
    """Review the pushes, packages, files and input of a transfer. `audience` overrules its own."""
    if audience:
        transfer = replace(transfer, audience=audience, passage=Passage.COPY)
    if transfer.piped:
        transfer = _with_input(command, transfer)
    reviews = []
    with as_if_run(command):
        for push in transfer.pushes:
            reviews += _review_push(push, audience, pending, progress)
    reviews += [
        _review_package(package, transfer, start, progress) for package in transfer.packages
    ]
    reviews += _review_files(transfer, start, progress)
    reviews += [_review_whole(folder, transfer, start, progress) for folder in transfer.whole]
    texts = _piped_texts(command) if transfer.piped else []
    if texts or transfer.unknown:
        reviews.append(_review_input(texts, transfer, start))
    return [in_doubt(part, transfer.wider) for part in reviews]


def in_doubt(part: Review, doubt: Doubt | None) -> Review:
    """Note in a review why more was audited than the command names, unless it says so already."""
    if doubt is None or part.wider:
        return part
    return replace(part, wider=doubt)


def _review_push(
    push: Push, audience: Audience | None, pending: Pending, progress: Progress | None
) -> list[Review]:
    repository = Repository.around(push.folder)
    commits = Outgoing(repository.top, push.remote, revisions=push.revisions, urls=push.urls)
    return review_push(
        repository,
        Chain([commits, *pending(repository)]),
        push.remote,
        push.urls,
        audience=audience or push.audience,
        progress=progress,
    )


def _with_input(command: Command, transfer: Transfer) -> Transfer:
    """Add each file that the pipe names. What it carries is known only from `cat` and `echo`."""
    paths = []
    for feeder in command.feeders:
        paths += _existing(feeder.folder, [*feeder.words[1:], feeder.reads])
    paths += _existing(command.folder, [command.reads])
    has_input = bool(command.feeders or paths) or command.text is not None
    is_known = has_input and all(map(_is_plain, command.feeders))
    return replace(
        transfer,
        files=[*transfer.files, *map(Sent, paths)],
        unknown=transfer.unknown if is_known else Unknown.PIPED_DATA,
    )


def _existing(folder: Path, words: Sequence[str | None]) -> list[Path]:
    patterns = filter(None, words)
    return [folder / name for pattern in patterns for name in glob.glob(pattern, root_dir=folder)]


def _is_plain(feeder: Command) -> bool:
    return feeder.program in ("cat", "echo", "printf") and UNSEEN not in "".join(feeder.words)


def _piped_texts(command: Command) -> list[str]:
    """List what the command line itself would put into the pipe."""
    texts = [feeder.text or " ".join(feeder.words) for feeder in command.feeders]
    if command.text:
        texts.append(command.text)
    return texts


def _review_input(texts: Sequence[str], transfer: Transfer, start: Path) -> Review:
    return review(
        find_project(start),
        Chain([Typed(STREAM, "\n".join(texts))]),
        transfer.audience,
        Destination(passage=transfer.passage),
        unchecked=[unknown_finding(transfer.unknown)] if transfer.unknown else [],
    )


def _review_whole(
    folder: Path, transfer: Transfer, start: Path, progress: Progress | None
) -> Review:
    subject = locate_from(start, folder)
    sources: list[Source] = [folder_source(subject.path)]
    if work_tree(subject.path):
        sources.append(Renamed(History(subject.path), _if_inside))
    return review(
        subject.project,
        Chain(sources),
        transfer.audience,
        _destination(transfer, subject.project, [subject.path]),
        prefix=prefix_of(subject.project, subject.path),
        progress=progress,
    )


def _if_inside(path: str) -> str | None:
    return None if path.startswith("../") else path


def _review_package(
    package: Package, transfer: Transfer, start: Path, progress: Progress | None
) -> Review:
    subject = locate_from(start, package.folder)
    leaving = carried(
        subject.path,
        package.route,
        tool=package.tool,
        dockerfile=package.dockerfile,
        ignore_file=package.ignore_file,
        only_copied=package.only_copied,
    )
    unchecked = []
    if leaving.unbuilt and package.runs_scripts:
        unchecked.append(unbuilt_finding(leaving.unbuilt))
    judged = review(
        subject.project,
        leaving.source,
        transfer.audience,
        Destination(passage=transfer.passage),
        prefix=prefix_of(subject.project, subject.path),
        unchecked=unchecked,
        progress=progress,
    )
    return replace(judged, wider=leaving.wider)


def _review_files(transfer: Transfer, start: Path, progress: Progress | None) -> Iterator[Review]:
    """Yield one review for each project that a named file belongs to."""
    by_root: dict[Path, list[tuple[Subject, Sent]]] = {}
    for sent in transfer.files:
        is_dangling = sent.path.is_symlink() and not sent.path.exists()
        if sent.only is None and is_dangling:
            continue
        subject = locate_from(start, sent.path)
        by_root.setdefault(subject.project.root, []).append((subject, sent))
    for group in by_root.values():
        first_subject, _sent = group[0]
        project = first_subject.project
        paths = [subject.path for subject, _sent in group]
        levels = map(snapshot_level, paths)
        sources = [_source(subject, sent, transfer.follow_links) for subject, sent in group]
        yield review(
            project,
            Chain(sources),
            transfer.audience,
            _destination(transfer, project, paths),
            level=strictest(project.level, *filter(None, levels)),
            progress=progress,
        )


def _source(subject: Subject, sent: Sent, follow_links: bool) -> Source:
    if sent.only is None:
        return Given(subject.path, subject.relative, sent.excludes, follow_links)
    place = os.path.realpath if follow_links else str
    return with_objects(
        {posixpath.join(subject.relative, path): place(subject.path / path) for path in sent.only}
    )


def _destination(transfer: Transfer, project: Project, paths: Sequence[Path]) -> Destination:
    encrypted = all(map(is_encrypted_file, paths))
    if transfer.destination is None:
        return Destination(encrypted=encrypted, passage=transfer.passage)
    return destination_of(
        transfer.destination, project.settings, encrypted=encrypted, passage=transfer.passage
    )
