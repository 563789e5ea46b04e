"""Work out what a sync sends, mends and passes over."""

from dataclasses import dataclass, field

from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.entry import Progress, Skip, Why
from friendpack.errors import FriendpackError
from friendpack.keep.sync.bundles.mend import Damage, find_damage, mend_checkpoints
from friendpack.keep.sync.bundles.outgoing import Outgoing, plan_outgoing
from friendpack.keep.sync.bundles.there import Bundles
from friendpack.keep.sync.copies import (
    Copies,
    tag_of,
)
from friendpack.keep.sync.remotes import Folder
from friendpack.keep.sync.target import (
    Target,
)
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Integrity, Moment
from friendpack.store.names import slug
from friendpack.store.snapshot import Snapshot


@dataclass
class SyncPlan:
    project: Project
    bundles: Bundles
    encryption: EncryptTo | None
    outgoing: Outgoing
    """What goes in bundles."""
    as_archive: Checkpoint | None = None
    """With a passphrase, the newest plain checkpoint, if it is missing."""
    snapshots: list[Snapshot] = field(default_factory=list)
    """Newest first, since that is the copy that matters most."""
    missing_snapshots: list[Snapshot] = field(default_factory=list)
    """Those that have no whole copy there."""
    damaged_snapshots: list[tuple[Snapshot, Snapshot]] = field(default_factory=list)
    """Each with its whole copy there."""
    damaged_checkpoints: list[Damage] = field(default_factory=list)
    """Those that can be mended from there."""
    skipped: list[Skip] = field(default_factory=list)

    @property
    def copies(self) -> Copies:
        return self.bundles.copies

    @property
    def target(self) -> Target:
        return self.copies.target

    @property
    def missing(self) -> list[Moment]:
        archive = [self.as_archive] if self.as_archive else []
        return [*self.outgoing.missing, *archive, *self.missing_snapshots]

    @property
    def in_the_clear(self) -> list[Moment]:
        return [moment for moment in self.missing if not (self.encryption or moment.encrypted)]

    @property
    def sends_in_the_clear(self) -> bool:
        has_plain_turns = any(turn.is_plain for turn in self.outgoing.turns)
        return bool(self.in_the_clear) or (has_plain_turns and not self.encryption)


def project_folder(project: Project, target: Target) -> str:
    """Name the project's folder at the destination."""
    if isinstance(target.remote, Folder):
        _require_elsewhere(project, target.remote, target.name)
    tag = tag_of(project.store)
    folders = (folder for folder in target.remote.folders() if folder.endswith(f"-{tag}"))
    return next(folders, f"{slug(project.name, 60)}-{tag}")


def plan_sync(
    project: Project,
    bundles: Bundles,
    encryption: EncryptTo | None,
    keys: Keys | None,
    progress: Progress,
    *,
    deletes: bool,
) -> SyncPlan:
    store = project.store
    # The turns come first, so that each checkpoint that they name is sent with them.
    turns = store.turns.all()
    checkpoints = store.checkpoints_and_remnants()
    damages = find_damage(bundles, checkpoints)
    mendable = {each.name for each in mend_checkpoints(bundles, damages, keys, dry_run=True)}
    lost = {damage.checkpoint.name for damage in damages} - mendable
    sound = [checkpoint for checkpoint in checkpoints if checkpoint.name not in lost]
    outgoing = plan_outgoing(bundles, sound, turns, is_exact=deletes)
    plan = SyncPlan(project, bundles, encryption, outgoing)
    plan.damaged_checkpoints = [each for each in damages if each.checkpoint.name in mendable]
    plan.skipped = [
        Skip(checkpoint.ref, Why.UNREAD, Reason.DAMAGED)
        for checkpoint in checkpoints
        if checkpoint.name in lost
    ]
    if encryption and encryption.passphrase is not None:
        _keep_plain_out_of_bundles(plan)
    _plan_snapshots(plan, keys, progress)
    return plan


def _keep_plain_out_of_bundles(plan: SyncPlan) -> None:
    outgoing, copies = plan.outgoing, plan.copies
    plain = [checkpoint for checkpoint in outgoing.missing if not checkpoint.encrypted]
    newest = [each.name for each in plan.project.store.checkpoints_since_snapshot()[:1]]
    left_out = set()
    for checkpoint in plain:
        if any(map(copies.is_whole, copies.of(checkpoint))):
            continue
        if checkpoint.name in newest:
            plan.as_archive = checkpoint
        else:
            left_out.add(checkpoint.name)
            plan.skipped.append(Skip(checkpoint.ref, Why.UNREAD, Reason.NEEDS_RECIPIENTS))
    plan.skipped += [
        Skip(turn.id, Why.UNREAD, Reason.NEEDS_RECIPIENTS)
        for turn in outgoing.turns
        if turn.is_plain
    ]
    outgoing.checkpoints = [each for each in outgoing.checkpoints if each.name not in left_out]
    outgoing.missing = [checkpoint for checkpoint in outgoing.missing if checkpoint.encrypted]
    outgoing.turns = [turn for turn in outgoing.turns if not turn.is_plain]
    if plan.skipped:
        outgoing.mends = []


def _plan_snapshots(plan: SyncPlan, keys: Keys | None, progress: Progress) -> None:
    copies = plan.copies
    for stored in plan.project.store.snapshots():
        snapshot, integrity = copies.check_own(stored, keys)
        whole_copy = next(filter(copies.is_whole, copies.of(snapshot)), None)
        progress(snapshot.size)
        scrubbed = (card for card in copies.cards if card.supersedes(snapshot))
        if (
            not whole_copy
            and integrity is not Integrity.DAMAGED
            and any(map(copies.is_whole, scrubbed))
        ):
            continue  # Another machine has scrubbed it.
        if integrity is Integrity.DAMAGED and not whole_copy:
            plan.skipped.append(Skip(snapshot.name, Why.UNREAD, Reason.DAMAGED))
            continue
        plan.snapshots.append(snapshot)
        if not whole_copy:
            plan.missing_snapshots.append(snapshot)
        elif integrity is Integrity.DAMAGED:
            plan.damaged_snapshots.append((snapshot, whole_copy))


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
