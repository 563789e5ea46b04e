"""Audit what a command would send, before it runs."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from friendpack.entry import Progress
from friendpack.finding import Category, Finding
from friendpack.keep.locate import find_project
from friendpack.policy.destination import destination_of
from friendpack.policy.verdict import Destination, Passage
from friendpack.project import Project
from friendpack.settings import Audience, Route, strictest
from friendpack.share import copiers, publishers, refspecs
from friendpack.share.arguments import names, split
from friendpack.share.outgoing import review_push
from friendpack.share.review import Review, prefix_of, review, review_path
from friendpack.share.subject import Subject, is_declared, is_encrypted_file, locate, snapshot_level
from friendpack.share.transfer import Package, Sent, Transfer
from friendpack.sources.combined import Chain
from friendpack.sources.commits import Outgoing
from friendpack.sources.given import Given
from friendpack.sources.repository import Repository
from friendpack.sources.routes import carried

_READERS: dict[str, Callable[[Sequence[str]], Transfer | None]] = {
    "git": refspecs.git,
    **{tool: partial(publishers.node, tool) for tool in ("npm", "pnpm", "yarn")},
    "twine": publishers.twine,
    "uv": publishers.uv,
    "cargo": publishers.cargo,
    **{tool: partial(publishers.docker, tool) for tool in ("docker", "podman")},
    "scp": copiers.scp,
    "rsync": copiers.rsync,
    "rclone": copiers.rclone,
}
# Programs that run another in the same folder: their verbs, and their options that take a value.
_RUNNER_OPTIONS = names("-p -w --extra --from --group --python --spec --with")
_RUNNERS = {
    "env": ("", names("-u --unset")),
    "sudo": ("", names("-g -u --group --user")),
    "npx": ("", names("-p --package")),
    "corepack": ("", names("")),
    "uvx": ("", _RUNNER_OPTIONS),
    "uv": ("run", _RUNNER_OPTIONS),
    **dict.fromkeys(("pipx", "poetry", "pdm", "pipenv"), ("run", _RUNNER_OPTIONS)),
}
_PYTHON = re.compile(r"py|(python|pypy)[\d.]*")


def infer(words: Sequence[str]) -> Transfer | None:
    """What the command would send, or None if friendpack does not know the command."""
    program, rest = program_name(words[0]), words[1:]
    if program in _READERS and (transfer := _READERS[program](rest)):
        return transfer
    inner = _inner_command(program, rest)
    return infer(inner) if inner else None


def program_name(word: str) -> str:
    return re.sub(r"(\.exe|\.cmd|\.bat|@.*)$", "", Path(word).name.lower())


def _inner_command(program: str, words: Sequence[str]) -> Sequence[str]:
    if _PYTHON.fullmatch(program):
        given = split(words, names("-m -c -W -X"), stop=True)
        module = given.last("-m")
        return [module, *given.operands] if module else []
    if program not in _RUNNERS:
        return []
    verb, valued = _RUNNERS[program]
    given = split(words, valued, stop=True)
    if verb:
        operands = given.operands[given.operands[:1] == ["tool"] :]
        given = split(operands[1:] if operands[:1] == [verb] else [], valued, stop=True)
    if given.has("-C", "-D", "--chdir", "--directory"):
        return []
    return next((given.operands[n:] for n, one in enumerate(given.operands) if "=" not in one), [])


def review_transfer(
    transfer: Transfer | None, audience: Audience | None, progress: Progress | None = None
) -> list[Review]:
    """One review for each project that something would leave. `audience` is the user's word."""
    if transfer is None:
        return [review_path(None, audience or Audience.SHARE, Route.FOLDER, progress=progress)]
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
    reviews = [_review_package(one, transfer, progress) for one in transfer.packages]
    reviews += _review_files(transfer, progress)
    if unknown:
        reviews.append(review(find_project(), Chain([]), _audience(transfer), unchecked=unknown))
    return reviews


def _audience(transfer: Transfer) -> Audience:
    return transfer.audience or Audience.SHARE


def _review_package(package: Package, transfer: Transfer, progress: Progress | None) -> Review:
    subject = _owned(package.folder)
    found = carried(subject.path, package.route, tool=package.tool, dockerfile=package.dockerfile)
    return review(
        subject.project,
        found.source,
        _audience(transfer),
        Destination(passage=transfer.passage),
        prefix=prefix_of(subject.project, subject.path),
        unchecked=[_unchecked(*found.unbuilt)] if found.unbuilt and package.runs_scripts else [],
        progress=progress,
    )


def _review_files(transfer: Transfer, progress: Progress | None) -> Iterator[Review]:
    by_root: dict[Path, list[tuple[Subject, Sent]]] = {}
    for sent in transfer.files:
        subject = _owned(sent.path)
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
            _audience(transfer),
            _destination(transfer, project, paths),
            level=strictest(project.level, *filter(None, levels)),
            progress=progress,
        )


def _destination(transfer: Transfer, project: Project, paths: Sequence[Path]) -> Destination:
    encrypted = all(map(is_encrypted_file, paths))
    if transfer.destination is None:
        return Destination(encrypted=encrypted)
    return destination_of(transfer.destination, project.settings, encrypted=encrypted)


def _owned(path: Path) -> Subject:
    """What lies in no project, such as a build in a temporary folder, is taken for this one's."""
    subject = locate(path)
    own = subject.project
    if own.is_global or is_declared(own):
        return subject
    here = find_project()
    level = strictest(here.level, own.level) if own.settings.level else here.level
    return replace(subject, project=replace(here, root=own.root, level=level, is_global=False))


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
