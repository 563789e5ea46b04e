"""Review what an agent's command sends. Only a finding in what is known to leave can deny it."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from friendpack.finding import Category, Report
from friendpack.policy.destination import destination_of
from friendpack.policy.levels import Action
from friendpack.policy.verdict import Destination, Passage, Ruling
from friendpack.project.find import find_project
from friendpack.project.masker import Masker
from friendpack.review.judge import Review, judge, review, review_path
from friendpack.review.subject import locate_from
from friendpack.routes.transfer import UNSEEN, Package, Sent, Transfer
from friendpack.settings.read import Audience, Route
from friendpack.share.agent_gate.content import (
    TYPED_PATH,
    Content,
    input_of,
    is_within,
    joined,
    of_text,
)
from friendpack.share.agent_gate.destinations import is_loopback, local_folder
from friendpack.share.agent_gate.pending import as_it_will_be, to_be_committed
from friendpack.share.agent_gate.written import after, is_build, written_by
from friendpack.share.guard.shell import Command
from friendpack.share.guard.transfers import review_transfer
from friendpack.share.guard.unchecked import operand_finding
from friendpack.sources.combined import Typed
from friendpack.sources.git.ignore import git_ignored
from friendpack.sources.git.repository import Repository


@dataclass(frozen=True)
class Step:
    """One command of a script."""

    command: Command
    earlier: Sequence[Command]
    start: Path
    """The folder that the script starts in."""


def reviews_of(step: Step, transfer: Transfer) -> list[Review]:
    if transfer.pushes:
        reviews = _review_push(step, transfer)
    elif transfer.is_to_git_host:
        reviews = _review_sent(step, transfer)
    elif transfer.destination and is_loopback(transfer.destination):
        reviews = []
    elif folder := local_folder(transfer):
        reviews = _review_local_copy(step, transfer, folder)
    elif transfer.builds_image and transfer.passage is Passage.BUILD:
        reviews = _review_local_image(step, transfer)
    else:
        reviews = _review_sent(step, transfer)
    return [_ruled(part, _asks_if_unread) for part in reviews]


def review_unknown(step: Step, transfer: Transfer, operand: str) -> list[Review]:
    """Ask about one operand, unless the project's level forbids the transfer in any case."""
    reviews = _review_content(step, transfer, Content(unknown=[operand]))
    return [_ruled(part, _asks_if_unread) for part in reviews]


def _review_push(step: Step, transfer: Transfer) -> list[Review]:
    transfer = as_it_will_be(step.earlier, transfer)
    repositories = [Repository.around(push.folder) for push in transfer.pushes]
    pending = {repository: to_be_committed(step.earlier, repository) for repository in repositories}
    reviews = review_transfer(
        step.command, transfer, step.start, pending=lambda at: pending[at].sources
    )
    doubtful = joined(part.doubtful for part in pending.values())
    # The push's own review has judged the boundary, for the remote that it goes to.
    beside = Transfer(transfer.command, Audience.PUBLISH, passage=Passage.COMMIT)
    return reviews + _review_content(step, beside, doubtful)


def _review_local_copy(step: Step, transfer: Transfer, folder: Path) -> list[Review]:
    """Nothing leaves the machine, so only a project's level can object."""
    paths = [sent.path for sent in transfer.files if os.path.exists(sent.path)]
    if len(paths) < len(transfer.files):
        paths.append(step.start)
    projects = [locate_from(step.start, path).project for path in paths]
    return [
        judge(project, Report(), Audience.SYNC, destination_of(folder, project.settings))
        for project in projects
        if not folder.is_relative_to(project.root)
    ]


def _review_local_image(step: Step, transfer: Transfer) -> list[Review]:
    """The image stays here, so a warning or an unread file waits for the question at its push."""
    packages = [package for package in transfer.packages if package.folder.is_dir()]
    known = replace(_bare(transfer), packages=[_only_copied(package) for package in packages])
    reviews = review_transfer(step.command, known, step.start)
    reviews = [_ruled(part, _only_known_blocks) for part in reviews]
    has_new_dockerfile = any(
        "dockerfile" in write.path.name.lower() for write in written_by(step.earlier)
    )
    is_sure = not (transfer.is_rough or transfer.unknown or has_new_dockerfile)
    return reviews if is_sure else [_ruled(part, _asks) for part in reviews]


def _only_copied(package: Package) -> Package:
    return package._replace(only_copied=True)


def _review_sent(step: Step, transfer: Transfer) -> list[Review]:
    writes = written_by(step.earlier)
    content = Content(transfer.files)
    # After an option that was not understood, a reader lists more than would go.
    if transfer.is_rough or (transfer.wider and not transfer.whole):
        content = content.filtered()
    content += joined(of_text(text, name) for text, name in transfer.texts)
    if transfer.piped:
        content += input_of(step.command)
    content = after(writes, content) + Content(unknown=_unknown_parts(step, transfer))
    packages = [package for package in transfer.packages if package.folder.is_dir()]
    for package in packages:
        inside = [write.content for write in writes if is_within(write.path, package.folder)]
        content += joined(inside).filtered()
    if transfer.builds_image:
        packages = [_only_copied(package) for package in packages]
    reviews = review_transfer(step.command, replace(_bare(transfer), packages=packages), step.start)
    reviews = [_ruled(part, _asks) if part.wider else part for part in reviews]
    reviews += [review_path(top, Audience.PUBLISH, Route.HISTORY) for top in transfer.histories]
    return reviews + _review_content(step, transfer, content)


def _unknown_parts(step: Step, transfer: Transfer) -> list[str]:
    """Name what neither the command line nor the disk tells yet."""
    parts = [package.folder.name for package in transfer.packages if not package.folder.is_dir()]
    if transfer.whole or transfer.unknown:
        parts.append(f"what `{transfer.command}` sends")
    if any(map(is_build, step.earlier)):
        parts += [sent.path.name for sent in transfer.files if _may_be_built(sent, step.start)]
        parts += [package.folder.name for package in transfer.packages]
    return parts


def _may_be_built(sent: Sent, start: Path) -> bool:
    path, root = Path(os.path.realpath(sent.path)), find_project(start).root
    if path.is_dir() or not path.is_relative_to(root):
        return path.is_dir()
    return path.parent != root or git_ignored(root)(path.name, False) is not None


def _review_content(step: Step, transfer: Transfer, content: Content) -> list[Review]:
    def review_files(files: Sequence[Sent]) -> list[Review]:
        return review_transfer(step.command, replace(_bare(transfer), files=files), step.start)

    reviews = review_files(content.files)
    reviews += [_ruled(part, _asks) for part in review_files(content.partly)]
    if not (any(content.texts) or content.unknown):
        return reviews
    project = find_project(step.command.folder if step.command.folder.is_dir() else step.start)
    destination = Destination(passage=transfer.passage)
    if transfer.destination:
        destination = destination_of(
            transfer.destination, project.settings, passage=transfer.passage
        )
    # An absent operand may be the value of an option that is not known, such as a password.
    masker = Masker(project)
    operands = [masker.message(_readable(name)) for name in dict.fromkeys(content.unknown)]
    typed = Typed(TYPED_PATH, "\n".join(content.texts))
    unchecked = [operand_finding(operand) for operand in operands]
    return [*reviews, review(project, typed, transfer.audience, destination, unchecked=unchecked)]


def _readable(operand: str) -> str:
    return "an operand that the shell fills in" if UNSEEN in operand else operand


def _bare(transfer: Transfer) -> Transfer:
    """Keep where it goes, and nothing of what it carries."""
    return Transfer(
        transfer.command,
        transfer.audience,
        follow_links=transfer.follow_links,
        destination=transfer.destination,
        passage=transfer.passage,
    )


def _ruled(part: Review, action_for: Callable[[Ruling], Action]) -> Review:
    rulings: Iterable[Ruling] = (
        Ruling(ruling.finding, action_for(ruling), ruling.excuse) for ruling in part.verdict.rulings
    )
    return replace(part, verdict=msgspec.structs.replace(part.verdict, rulings=tuple(rulings)))


def _asks(ruling: Ruling) -> Action:
    is_in_content = ruling.finding.category is not Category.BOUNDARY
    return Action.WARN if is_in_content and ruling.action is Action.BLOCK else ruling.action


def _asks_if_unread(ruling: Ruling) -> Action:
    return _asks(ruling) if ruling.finding.category is Category.UNSCANNED else ruling.action


def _only_known_blocks(ruling: Ruling) -> Action:
    return Action.BLOCK if _asks_if_unread(ruling) is Action.BLOCK else Action.ALLOW
