"""Audit what a command would send, before it runs."""

import glob
import hashlib
import os
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from contextlib import chdir, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from friendpack.ask import Ask, Step, Track, untracked
from friendpack.crypto.age import is_encrypted_file
from friendpack.entry import Progress, Source
from friendpack.errors import FriendpackError
from friendpack.finding import Category, Finding
from friendpack.policy.destination import destination_of
from friendpack.policy.exceptions import widest
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Destination, Passage
from friendpack.project.find import find_project
from friendpack.project.model import Project
from friendpack.review.gate import Admission, Warnings, admit_all, passed
from friendpack.review.judge import STREAM, Review, prefix_of, review, review_path
from friendpack.review.subject import Subject, locate_from, snapshot_level
from friendpack.routes.arguments import names
from friendpack.routes.commands import READERS, Reader
from friendpack.routes.registry import carried
from friendpack.routes.route import CannotCheckError
from friendpack.routes.transfer import UNSEEN, Package, Sent, Transfer, Unknown
from friendpack.settings.read import Audience, Route, strictest
from friendpack.share.guard import copiers, git_push
from friendpack.share.guard.shell import Command
from friendpack.share.guard.wrappers import mentioned, unwrap
from friendpack.share.hooks.check import Announce, review_push
from friendpack.sources.combined import Chain, Renamed, Typed
from friendpack.sources.copied import Given, folder_source, with_objects
from friendpack.sources.git.commits import History, Outgoing
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.system.publishers import PUBLISHING

_READERS: dict[str, Reader] = {
    **READERS,
    "git": git_push.git,
    "scp": copiers.scp,
    "rsync": copiers.rsync,
    "rclone": copiers.rclone,
}

# Those that change what a tool sends. No other is applied, since it might run the project's code.
_VARIABLES = re.compile(
    r"GIT_(?:DIR|WORK_TREE|CONFIG\w*)|DOCKER_BUILDKIT|RCLONE_\w+|CVSIGNORE|npm_config_(?:workspaces?|filter)",
    re.IGNORECASE,
)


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
    return Guarded(
        name, reviews, admissions, passed(reviews) if transfer and transfer.pushes else {}
    )


def read_through(command: Command) -> tuple[Command, Transfer | None]:
    """The innermost command behind any wrappers, and what it would send if friendpack knows it."""
    while not (transfer := _read(command)) and (inner := unwrap(command)):
        command = inner
    return command, transfer


@contextmanager
def _as_if_run(command: Command) -> Iterator[None]:
    own = {name: value for name, value in command.variables.items() if _VARIABLES.fullmatch(name)}
    before = {name: os.environ.get(name) for name in own}
    try:
        os.environ.update(own)
        with chdir(command.folder):
            yield
    finally:
        for name, value in before.items():
            os.environ.pop(name) if value is None else os.environ.update({name: value})


def _read(command: Command) -> Transfer | None:
    if command.program not in _READERS:
        return None
    try:
        with _as_if_run(command):
            transfer = _READERS[command.program](command.words[1:], command.folder)
    except CannotCheckError as error:
        raise FriendpackError(str(error), "Correct it, then try again.") from error
    return transfer and transfer.run_in(command.folder)


def _review_unknown(
    line: Command, start: Path, audience: Audience | None, everything: bool, progress: Progress
) -> list[Review]:
    """The whole folder, and whatever else the known commands within the line would send."""
    folders, audiences, parts, histories = [line.folder], [Audience.SHARE], [], []
    for command in _known_within(line):
        found = []
        # The line may first have to build the files, or have a shell fill in their names.
        with suppress(FriendpackError, OSError):
            if transfer := _read(command):
                found = review_transfer(command, transfer, start, audience, progress)
        parts += found
        audiences += [part.verdict.audience for part in found]
        if not found and not PUBLISHING.get(command.program, names("")).isdisjoint(command.words):
            audiences.append(Audience.SHARE if command.program == "rclone" else Audience.PUBLISH)
            folders.append(command.folder)
            histories += [command.folder] * (command.program == "git")
        elif not found and command.program == "git" and runs_a_script(command):
            histories.append(command.folder)
    audience = audience or widest(audiences)
    wholes = [
        review_path(root, audience, Route.FOLDER, everything=everything, progress=progress)
        for root in dict.fromkeys(find_project(path).root for path in folders if path.is_dir())
    ]
    for top in dict.fromkeys(filter(None, map(work_tree, histories))):
        found = [review_path(top, audience, Route.HISTORY, progress=progress)]
        parts += [replace(found[0], wider="what git would send is not known")]
    said = set().union(*map(_objections, wholes))
    return wholes + [part for part in parts if part.wider or not _objections(part) <= said]


def runs_a_script(command: Command) -> Command | None:
    """For an alias of git's that starts with `!`, the shell that git would start."""
    with suppress(FriendpackError, OSError), _as_if_run(command):
        line = git_push.git_line(command.words[1:], command.folder)
        if line and line.verb.startswith("!"):
            script = f"{line.verb[1:]} {shlex.join(line.rest)}"
            return command._replace(words=["sh", "-c", script], folder=line.local.repository.top)
    return None


def _known_within(line: Command, depth: int = 0) -> Iterator[Command]:
    for command in mentioned(line):
        for at in range(len(command.words)):
            inner = command._replace(words=command.words[at:])
            if inner.program in _READERS or inner.program in PUBLISHING:
                yield inner
            if inner.program == "git" and depth < 3 and (shell := runs_a_script(inner)):
                yield from _known_within(shell, depth + 1)


def review_transfer(
    command: Command,
    transfer: Transfer,
    start: Path,
    audience: Audience | None,
    progress: Progress | None = None,
    pending: Callable[[Repository], Sequence[Source]] = lambda repository: (),
) -> list[Review]:
    """`pending` gives what earlier commands of a script will have committed by the time
    of a push.
    """
    if audience:
        transfer = replace(transfer, audience=audience, passage=Passage.COPY)
    if transfer.piped:
        transfer = _with_input(command, transfer)
    unknown = [_unchecked(".", *transfer.unknown)] if transfer.unknown else []
    reviews = []
    with _as_if_run(command):
        for push in transfer.pushes:
            repository = Repository.around(push.folder)
            commits = Outgoing(
                repository.top, push.remote, revisions=push.revisions, urls=push.urls
            )
            source = Chain([commits, *pending(repository)])
            wanted = audience or push.audience
            reviews += review_push(
                repository, source, push.remote, push.urls, audience=wanted, progress=progress
            )
    for package in transfer.packages:
        reviews.append(_review_package(package, transfer, start, progress))
    reviews += _review_files(transfer, start, progress)
    reviews += [_review_whole(folder, transfer, start, progress) for folder in transfer.whole]
    texts = [
        fed.text or " ".join(fed.words)
        for fed in (*command.feeders, command)
        if transfer.piped and (fed.text or fed is not command)
    ]
    if unknown or texts:
        destination, source = (
            Destination(passage=transfer.passage),
            Chain([Typed(STREAM, "\n".join(texts))]),
        )
        reviews.append(
            review(find_project(start), source, transfer.audience, destination, unchecked=unknown)
        )
    return [replace(found, wider=found.wider or transfer.wider) for found in reviews]


def _with_input(command: Command, transfer: Transfer) -> Transfer:
    """What a pipe carries is known only from `cat` and `echo`. Any file that is named is read."""
    fed = [*command.feeders, command]
    words = [
        (c.folder, word)
        for c in fed
        for word in (*(c.words[1:] if c is not command else ()), c.reads)
        if word
    ]
    paths = [folder / name for folder, word in words for name in glob.glob(word, root_dir=folder)]
    is_plain = all(
        c.program in ("cat", "echo", "printf") and UNSEEN not in "".join(c.words)
        for c in command.feeders
    )
    is_known = is_plain and (command.feeders or command.text is not None or paths)
    unknown = Unknown("it comes from standard input", "Save it to a file, and give the file.")
    return replace(
        transfer,
        files=[*transfer.files, *map(Sent, paths)],
        unknown=transfer.unknown if is_known else unknown,
    )


def _review_whole(
    folder: Path, transfer: Transfer, start: Path, progress: Progress | None
) -> Review:
    subject = locate_from(start, folder)
    sources: list[Source] = [folder_source(subject.path)]
    if work_tree(subject.path):
        sources.append(
            Renamed(History(subject.path), lambda path: None if path.startswith("../") else path)
        )
    destination, prefix = (
        _destination(transfer, subject.project, [subject.path]),
        prefix_of(subject.project, subject.path),
    )
    return review(
        subject.project,
        Chain(sources),
        transfer.audience,
        destination,
        prefix=prefix,
        progress=progress,
    )


def _objections(found: Review) -> set[tuple[str, Action]]:
    rulings = (ruling for ruling in found.verdict.rulings if ruling.action is not Action.ALLOW)
    return {(ruling.finding.fingerprint, ruling.action) for ruling in rulings}


def _review_package(
    package: Package, transfer: Transfer, start: Path, progress: Progress | None
) -> Review:
    subject = locate_from(start, package.folder)
    found = carried(
        subject.path,
        package.route,
        tool=package.tool,
        dockerfile=package.dockerfile,
        ignore_file=package.ignore_file,
    )
    judged = review(
        subject.project,
        found.source,
        transfer.audience,
        Destination(passage=transfer.passage),
        prefix=prefix_of(subject.project, subject.path),
        unchecked=[_unchecked(*found.unbuilt)] if found.unbuilt and package.runs_scripts else [],
        progress=progress,
    )
    return replace(judged, wider=found.wider)


def _review_files(transfer: Transfer, start: Path, progress: Progress | None) -> Iterator[Review]:
    by_root: dict[Path, list[tuple[Subject, Sent]]] = {}
    for sent in transfer.files:
        if sent.only is None and not sent.path.exists() and sent.path.is_symlink():
            continue
        subject = locate_from(start, sent.path)
        by_root.setdefault(subject.project.root, []).append((subject, sent))
    for group in by_root.values():
        project = group[0][0].project
        paths = [subject.path for subject, _ in group]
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
        {posixpath.join(subject.relative, p): place(subject.path / p) for p in sent.only}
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
