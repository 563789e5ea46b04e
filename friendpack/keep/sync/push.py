"""The `sync` verb: leave a whole copy of each snapshot both here and at a destination."""

from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from friendpack.archive.formats import ENCRYPTED_SUFFIX
from friendpack.archive.manifest import Scope
from friendpack.ask import Ask, Step, Track, require_yes, untracked
from friendpack.crypto.errors import NoKeyError
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.entry import Progress, Skip, Why
from friendpack.errors import DamagedError, FriendpackError
from friendpack.finding import Report
from friendpack.keep.sync.checkpoint import archive_name, exported
from friendpack.keep.sync.copies import (
    CARD_SUFFIX,
    PROJECT_FOLDER,
    Copies,
    only_encrypted,
    tag_of,
)
from friendpack.keep.sync.mark import read_mark, require_same_place, write_mark
from friendpack.keep.sync.outcome import outcome_recorded
from friendpack.keep.sync.pull import mend
from friendpack.keep.sync.remotes import Folder
from friendpack.keep.sync.target import (
    Exchange,
    Target,
    find_target,
    note_copy,
    remembered_encryption,
)
from friendpack.language import _
from friendpack.policy.destination import destination_of
from friendpack.policy.levels import Action
from friendpack.project.model import Project
from friendpack.project.stored import NoMomentsError
from friendpack.reason import Reason
from friendpack.review.gate import Admission, Warnings, admit
from friendpack.review.judge import Review, judge, review
from friendpack.settings.read import Audience, strictest
from friendpack.sources.git.objects import repository_of
from friendpack.sources.versions import Versions
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Integrity, Moment
from friendpack.store.names import slug
from friendpack.store.snapshot import Snapshot
from friendpack.streams.compression import chunks_of
from friendpack.streams.hashing import Hashing

_ATTEMPTS = 3


@dataclass
class SyncPlan:
    project: Project
    copies: Copies
    encryption: EncryptTo | None
    mark: str
    """The digest of the destination's mark. Empty if it has none yet."""
    checkpoint: Checkpoint | None = None
    """The newest, if it is newer than every full snapshot."""
    snapshots: list[Snapshot] = field(default_factory=list)
    """Newest first, since that is the copy that matters most."""
    missing: list[Moment] = field(default_factory=list)
    """Those of the moments that have no whole copy there."""
    damaged_here: list[tuple[Moment, Snapshot]] = field(default_factory=list)
    """Each with its whole copy there."""
    skipped: list[Skip] = field(default_factory=list)

    @property
    def target(self) -> Target:
        return self.copies.target

    @property
    def moments(self) -> list[Moment]:
        return [self.checkpoint, *self.snapshots] if self.checkpoint else [*self.snapshots]

    @property
    def missing_checkpoint(self) -> Checkpoint | None:
        return self.checkpoint if self.checkpoint in self.missing else None

    @property
    def missing_snapshots(self) -> list[Snapshot]:
        return [snapshot for snapshot in self.snapshots if snapshot in self.missing]

    @property
    def in_the_clear(self) -> list[Moment]:
        return (
            [] if self.encryption else [moment for moment in self.missing if not moment.encrypted]
        )


@dataclass
class Pushed(Exchange):
    encryption: EncryptTo | None = None
    is_encryption_remembered: bool = False
    """Nobody asked for it: it is that of the copies that are already there."""
    admission: Admission = field(default_factory=Admission)


def sync(
    project: Project,
    destination: str | None,
    ask: Ask[Warnings | SyncPlan],
    *,
    encryption: EncryptTo | None = None,
    keys: Keys | None = None,
    new_disk: bool = False,
    dry_run: bool = False,
    track: Track = untracked,
) -> Pushed:
    """The plan is asked about when plain copies would join encrypted ones.

    With `new_disk`, the destination need not be the place that was at that path before.
    """
    with ExitStack() as stack:
        if not dry_run:
            stack.enter_context(outcome_recorded(project))
        target = find_target(project, destination)
        if not project.store.has_moments():
            raise NoMomentsError(project)
        if not dry_run:
            stack.enter_context(project.store.syncing())
        mark = read_mark(target)
        if not new_disk:
            require_same_place(target, mark)
        asked_for = project.encryption(encryption)
        encryption = asked_for or remembered_encryption(project, target)
        with track(Step.CHECKING, None) as progress:
            plan = _plan(project, target, mark, encryption, keys, progress)
        admission = Admission()
        if plan.missing:
            admission = admit(_review(plan, track), "sync", ask, dry_run=dry_run)
        mended = [moment.name for moment in plan.missing if plan.copies.of(moment)]
        mended += [moment.name for moment, whole_copy in plan.damaged_here]
        pushed = Pushed(
            project,
            target,
            [],
            mended,
            plan.skipped,
            encryption=encryption,
            is_encryption_remembered=bool(encryption and not asked_for),
            admission=admission,
        )
        if dry_run:
            if checkpoint := plan.missing_checkpoint:
                pushed.of_checkpoints = {archive_name(project, checkpoint)}
            pushed.copied = [*pushed.of_checkpoints, *(s.name for s in plan.missing_snapshots)]
            return pushed
        if plan.in_the_clear and _has_only_encrypted(plan.copies):
            require_yes(ask, plan)
        try:
            with track(Step.COPYING, sum(moment.size for moment in plan.missing)) as progress:
                _apply(plan, pushed, keys, progress)
            return pushed
        finally:
            plan.copies.remember()


def _plan(
    project: Project,
    target: Target,
    mark: str,
    encryption: EncryptTo | None,
    keys: Keys | None,
    progress: Progress,
) -> SyncPlan:
    store = project.store
    if isinstance(target.remote, Folder):
        _require_elsewhere(project, target.remote, target.name)
    tag = tag_of(store)
    folders = (folder for folder in target.remote.folders() if folder.endswith(f"-{tag}"))
    copies = Copies(store, target, next(folders, f"{slug(project.name, 60)}-{tag}"))
    plan = SyncPlan(project, copies, encryption, mark)
    for checkpoint in store.checkpoints_since_snapshot()[:1]:
        if any(map(copies.is_whole, copies.of(checkpoint))):
            plan.checkpoint = checkpoint
        elif obstacle := _why_not_exported(checkpoint, keys):
            plan.skipped.append(Skip(checkpoint.ref, Why.UNREAD, obstacle))
        else:
            plan.checkpoint = checkpoint
            plan.missing.append(checkpoint)
    for stored in store.snapshots():
        snapshot, integrity = copies.check_own(stored, keys)
        whole_copy = next(filter(copies.is_whole, copies.of(snapshot)), None)
        progress(snapshot.size)
        if integrity is Integrity.DAMAGED and not whole_copy:
            plan.skipped.append(Skip(snapshot.name, Why.UNREAD, Reason.DAMAGED))
            continue
        plan.snapshots.append(snapshot)
        if not whole_copy:
            plan.missing.append(snapshot)
        elif integrity is Integrity.DAMAGED:
            plan.damaged_here.append((snapshot, whole_copy))
    return plan


def _require_elsewhere(project: Project, folder: Folder, name: str) -> None:
    if folder.base.is_relative_to(project.root):
        message = _("{destination} is inside the project")
    elif folder.base.is_relative_to(project.store.folder.parent):
        message = _("{destination} is inside the store")
    else:
        return
    raise FriendpackError(
        message.format(destination=name), _("A copy is of use only somewhere else.")
    )


def _why_not_exported(checkpoint: Checkpoint, keys: Keys | None) -> Reason | None:
    try:
        checkpoint.contents(keys)
    except NoKeyError:
        return Reason.NEEDS_KEY
    except DamagedError:
        return Reason.DAMAGED
    return None if checkpoint.check(keys).is_whole else Reason.DAMAGED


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
    by_level = judge(project, Report(), Audience.SYNC, destination, level=level)
    if not plain or by_level.verdict.action is Action.BLOCK:
        return by_level
    with track(Step.READING, None) as progress:
        archives = [(_("snapshot {ref}").format(ref=moment.ref), moment.open) for moment in plain]
        source = Versions(archives, project.store.folder, _objects_there(plan))
        return review(project, source, Audience.SYNC, destination, level=level, progress=progress)


def _objects_there(plan: SyncPlan) -> set[str]:
    """Git's objects in the newest plain copy. They were asked about when it was sent."""
    for moment in plan.moments:
        if moment in plan.missing or moment.scope is not Scope.PROJECT or moment.encrypted:
            continue
        if any(not card.encrypted for card in plan.copies.of(moment)):
            with suppress(FriendpackError):
                return set(filter(repository_of, moment.open().entries))
    return set()


def _apply(plan: SyncPlan, pushed: Pushed, keys: Keys | None, progress: Progress) -> None:
    copies = plan.copies
    recipients = plan.encryption.recipients if plan.encryption else ()
    mark = plan.mark or write_mark(plan.target, copies.machine)

    def send(moment: Moment, archive: Snapshot) -> None:
        encryption = None if moment.encrypted else plan.encryption
        pushed.copied.append(_send(copies, archive, encryption, progress))
        if len(pushed.copied) == 1:
            # Noted at once, so that an interrupted sync still remembers the recipients.
            there = [m for m in plan.moments if m is moment or m not in plan.missing]
            note_copy(copies.store, plan.target, there, recipients, mark)

    if checkpoint := plan.missing_checkpoint:
        with exported(plan.project, checkpoint, keys) as archive:
            send(checkpoint, archive)
        pushed.of_checkpoints = set(pushed.copied)
    for snapshot in plan.snapshots:
        if snapshot in plan.missing:
            send(snapshot, snapshot)
            continue
        # An interrupted run may have left a copy without its card.
        for card in copies.of(snapshot):
            if card.name + CARD_SUFFIX not in copies.files:
                _complete(copies, snapshot, card.name, card.size, card.sha256, None)
    for damaged, whole_copy in plan.damaged_here:
        mend(copies, damaged, whole_copy, progress)
    if plan.moments:
        note_copy(copies.store, plan.target, plan.moments, recipients, mark)


def _send(
    copies: Copies, moment: Snapshot, encryption: EncryptTo | None, progress: Progress
) -> str:
    """Another machine may take the same name at the same time; then it is sent again."""
    for _attempt in range(_ATTEMPTS):
        with moment.path.open("rb") as file:
            read = Hashing()
            sent = copies.upload(_counted(chunks_of(file), read, progress), encryption)
        if read.sha256 != moment.sha256:
            message = _("{name} changed while it was being copied")
            raise DamagedError(message.format(name=moment.shown_ref))
        copies.refresh()
        for card in copies.of(moment):
            if not copies.is_whole(card):
                copies.set_aside(card)
        wanted_name = moment.name + ENCRYPTED_SUFFIX if encryption else moment.name
        name = copies.settle(copies.free_names(wanted_name))
        if _complete(copies, moment, name, sent.size, sent.sha256, encryption):
            return name
    message = _("the copy of {name} at {destination} does not stay as it was written")
    raise FriendpackError(
        message.format(name=moment.shown_ref, destination=copies.target.name),
        _("It does not count. Check that place, then sync again."),
    )


def _counted(chunks: Iterator[bytes], read: Hashing, progress: Progress) -> Iterator[bytes]:
    for chunk in chunks:
        read.write(chunk)
        progress(len(chunk))
        yield chunk


def _complete(
    copies: Copies,
    moment: Snapshot,
    name: str,
    size: int,
    digest: str | None,
    encryption: EncryptTo | None,
) -> bool:
    # The card has the number that the moment was given on its own machine.
    card = moment.stored_card() or moment
    card = replace(card, archive=name, size=size, sha256=digest, states={})
    card = replace(card, machine=card.machine or copies.machine)
    if encryption:
        card = replace(card, note=None, before_restoring=None)
        card = replace(card, recipients=encryption.recipients, origin=moment.sha256)
    is_signed = not encryption and moment.signature.exists()
    return copies.complete(card, moment.signature.read_bytes() if is_signed else None)
