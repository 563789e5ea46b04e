"""The `sync` verb: leave a whole copy of each snapshot both here and at a destination."""

from collections.abc import Iterator
from contextlib import ExitStack, nullcontext, suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.archive.manifest import Scope
from friendpack.ask import Ask, Step, Track, require_yes, untracked
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.entry import Progress, Skip, Why
from friendpack.errors import DamagedError, FriendpackError
from friendpack.finding import Report
from friendpack.keep.refs import no_snapshots
from friendpack.keep.sync.checkpoint import archive_name, exported, newest_checkpoint
from friendpack.keep.sync.copies import (
    CARD_SUFFIX,
    ID_LENGTH,
    PROJECT_FOLDER,
    Copies,
    only_encrypted,
)
from friendpack.keep.sync.pull import mend
from friendpack.keep.sync.remotes import Folder
from friendpack.keep.sync.target import Exchange, Target, find_target, note_copy, remembered_lock
from friendpack.policy.destination import destination_of
from friendpack.policy.levels import Action
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.review.gate import Admission, Warnings, admit
from friendpack.review.judge import Review, judge, review
from friendpack.settings.read import Audience, strictest
from friendpack.sources.git.objects import repository_of
from friendpack.sources.versions import Versions
from friendpack.store.cards import Card
from friendpack.store.integrity import Integrity
from friendpack.store.moment import Checkpoint, Moment, Snapshot
from friendpack.store.names import slug
from friendpack.streams.compression import chunks_of
from friendpack.streams.hashing import Hashing

_ATTEMPTS = 3


@dataclass
class SyncPlan:
    project: Project
    copies: Copies
    lock: EncryptTo | None
    moments: list[Moment] = field(default_factory=list)
    """Newest first, since that is the copy that matters most."""
    missing: list[Moment] = field(default_factory=list)
    """Those with no whole copy there."""
    damaged_here: list[tuple[Moment, Snapshot]] = field(default_factory=list)
    """Each with its whole copy there."""
    skipped: list[Skip] = field(default_factory=list)

    @property
    def target(self) -> Target:
        return self.copies.target

    @property
    def in_the_clear(self) -> list[Moment]:
        return [] if self.lock else [moment for moment in self.missing if not moment.encrypted]


@dataclass
class Pushed(Exchange):
    lock: EncryptTo | None = None
    admission: Admission = field(default_factory=Admission)


def sync(
    project: Project,
    destination: str | None,
    ask: Ask[Warnings | SyncPlan],
    *,
    lock: EncryptTo | None = None,
    keys: Keys | None = None,
    dry_run: bool = False,
    track: Track = untracked,
) -> Pushed:
    """The plan is asked about when plain copies would join encrypted ones."""
    target = find_target(project, destination)
    if not project.store.has_moments():
        raise no_snapshots(project)
    with nullcontext() if dry_run else project.store.syncing():
        lock = project.encryption(lock) or remembered_lock(project, target)
        with track(Step.CHECKING, None) as progress:
            plan = _plan(project, target, lock, keys, progress)
        admission = Admission()
        if plan.missing:
            admission = admit(_review(plan, track), "sync", ask, dry_run=dry_run)
        mended = [moment.name for moment in plan.missing if plan.copies.of(moment)]
        mended += [moment.name for moment, _ in plan.damaged_here]
        names = [
            archive_name(project, m) if isinstance(m, Checkpoint) else m.name for m in plan.missing
        ]
        pushed = Pushed(project, target, names, mended, plan.skipped, lock, admission)
        if dry_run:
            return pushed
        if plan.in_the_clear and _has_only_encrypted(plan.copies):
            require_yes(ask, plan)
        try:
            with track(Step.COPYING, sum(moment.size for moment in plan.missing)) as progress:
                pushed.copied = _apply(plan, keys, progress)
            return pushed
        finally:
            plan.copies.remember()


def _plan(
    project: Project, target: Target, lock: EncryptTo | None, keys: Keys | None, progress: Progress
) -> SyncPlan:
    store = project.store
    if isinstance(target.remote, Folder):
        for what, place in (("project", project.root), ("store", store.folder.parent)):
            if target.remote.base.is_relative_to(place):
                hint = "A copy is of use only somewhere else."
                raise FriendpackError(f"{target.name} is inside the {what}", hint)
    tag = (store.project_id() or store.folder.name[-ID_LENGTH:])[:ID_LENGTH]
    folders = (folder for folder in target.remote.folders() if folder.endswith(f"-{tag}"))
    copies = Copies(store, target, next(folders, f"{slug(project.name, 60)}-{tag}"))
    plan = SyncPlan(project, copies, lock)
    if checkpoint := newest_checkpoint(store):
        if any(map(copies.is_whole, copies.of(checkpoint))):
            plan.moments.append(checkpoint)
        elif store.pool.damage([checkpoint]):
            plan.skipped.append(Skip(checkpoint.ref, Why.UNREAD, Reason.DAMAGED))
        else:
            plan.moments.append(checkpoint)
            plan.missing.append(checkpoint)
    for stored in store.snapshots():
        moment, integrity = copies.inspect_own(stored, keys)
        whole = next(filter(copies.is_whole, copies.of(moment)), None)
        progress(moment.size)
        if integrity is not Integrity.DAMAGED:
            plan.missing += [] if whole else [moment]
        elif whole:
            plan.damaged_here.append((moment, whole))
        else:
            plan.skipped.append(Skip(moment.name, Why.UNREAD, Reason.DAMAGED))
            continue
        plan.moments.append(moment)
    return plan


def _has_only_encrypted(copies: Copies) -> bool:
    """Whether this project's copies there are all encrypted or, if it has none, another's are."""
    if copies.cards:
        return only_encrypted(copies.files)
    remote = copies.target.remote
    folders = filter(PROJECT_FOLDER.fullmatch, remote.folders())
    return any(only_encrypted(remote.files(folder)) for folder in folders)


def _review(plan: SyncPlan, track: Track) -> Review:
    project, plain = plan.project, plan.in_the_clear
    destination = destination_of(plan.target.typed, project.settings, encrypted=not plain)
    level = strictest(project.level, *(moment.level for moment in plan.missing if moment.level))
    found = judge(project, Report(), Audience.SYNC, destination, level=level)
    if not plain or found.verdict.action is Action.BLOCK:
        return found
    with track(Step.READING, None) as progress:
        archives = [(f"snapshot {moment.ref}", moment.open) for moment in plain]
        source = Versions(archives, project.store.folder, _objects_there(plan))
        return review(project, source, Audience.SYNC, destination, level=level, progress=progress)


def _objects_there(plan: SyncPlan) -> set[str]:
    """Git's objects in the newest plain copy. They were asked about when it was sent."""
    for moment in plan.moments:
        cards = (
            []
            if moment in plan.missing or moment.scope is not Scope.PROJECT
            else plan.copies.of(moment)
        )
        if not moment.encrypted and any(not card.encrypted for card in cards):
            with suppress(FriendpackError):
                return set(filter(repository_of, moment.open().entries))
    return set()


def _apply(plan: SyncPlan, keys: Keys | None, progress: Progress) -> list[str]:
    """Give the names of the new copies."""
    copies, copied = plan.copies, []
    recipients = plan.lock.recipients if plan.lock else ()
    there = [moment for moment in plan.moments if moment not in plan.missing]
    for moment in plan.missing:
        with ExitStack() as held:
            sent = (
                held.enter_context(exported(plan.project, moment, keys))
                if isinstance(moment, Checkpoint)
                else moment
            )
            assert isinstance(sent, Snapshot)
            copied.append(_send(copies, sent, None if moment.encrypted else plan.lock, progress))
        if len(copied) == 1:
            there = [other for other in plan.moments if other in there or other is moment]
            note_copy(copies.store, plan.target, there, recipients)
    for moment in there:
        # An interrupted run may have left a copy without its card.
        for card in copies.of(moment):
            if card.name + CARD_SUFFIX not in copies.files and isinstance(moment, Snapshot):
                _complete(copies, moment, card.name, card.size, card.sha256, None)
    for moment, whole in plan.damaged_here:
        mend(copies, moment, whole, progress)
    if plan.moments:
        note_copy(copies.store, plan.target, plan.moments, recipients)
    return copied


def _send(copies: Copies, moment: Snapshot, lock: EncryptTo | None, progress: Progress) -> str:
    """Another machine may take the same name at the same time; then it is sent again."""
    for _ in range(_ATTEMPTS):
        with moment.export() as file:
            read = Hashing()
            sent = copies.upload(_counted(chunks_of(file), read, progress), lock)
        if read.sha256 != moment.sha256:
            raise DamagedError(f"{moment.name} changed while it was being copied")
        copies.refresh()
        for card in copies.of(moment):
            if not copies.is_whole(card):
                copies.set_aside(card)
        name = copies.settle(copies.free_names(moment.name + (ENCRYPTED_SUFFIX if lock else "")))
        if _complete(copies, moment, name, sent.size, sent.sha256, lock):
            return name
    message = f"the copy of {moment.name} at {copies.target.name} does not stay as it was written"
    raise FriendpackError(message, "It does not count. Check that place, then sync again.")


def _counted(chunks: Iterator[bytes], read: Hashing, progress: Progress) -> Iterator[bytes]:
    for chunk in chunks:
        read.write(chunk)
        progress(len(chunk))
        yield chunk


def _complete(
    copies: Copies, moment: Moment, name: str, size: int, digest: str | None, lock: EncryptTo | None
) -> bool:
    assert isinstance(moment, Snapshot)
    # The card has the number that the moment was given on its own machine.
    card = copies.store.cards.read(moment.name, Card.FACTS, Snapshot) or moment
    card = replace(card, archive=name, size=size, sha256=digest, states={})
    card = replace(card, machine=card.machine or copies.machine)
    if lock:
        card = replace(card, note=None, recipients=lock.recipients, origin=moment.sha256)
    is_signed = not lock and moment.signature.exists()
    return copies.complete(card, moment.signature.read_bytes() if is_signed else None)
