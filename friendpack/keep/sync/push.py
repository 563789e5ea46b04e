"""The `sync` verb: leave a whole copy of each moment and turn both here and at a destination."""

from collections.abc import Iterable
from contextlib import ExitStack
from dataclasses import dataclass, field

from msgspec.structs import replace

from friendpack.ask import Ask, Step, Track, require_yes, untracked
from friendpack.crypto.keys import EncryptTo, Keys
from friendpack.entry import Progress
from friendpack.errors import RefusedError
from friendpack.keep.sync.bundles.mend import mend_checkpoints
from friendpack.keep.sync.bundles.outgoing import send, size_to_send
from friendpack.keep.sync.bundles.there import Bundles, bundles_at
from friendpack.keep.sync.checkpoint import exported
from friendpack.keep.sync.copies import (
    Copies,
)
from friendpack.keep.sync.delete import DeletePlan, delete, plan_deletion
from friendpack.keep.sync.mark import read_mark, require_same_place, write_mark
from friendpack.keep.sync.outcome import outcome_recorded
from friendpack.keep.sync.plan import SyncPlan, plan_sync, project_folder
from friendpack.keep.sync.review import has_gone_encrypted, is_latest_plain, review_of
from friendpack.keep.sync.snapshots_in import mend_snapshot
from friendpack.keep.sync.snapshots_out import add_missing_cards, send_snapshot
from friendpack.keep.sync.target import (
    Exchange,
    find_target,
    note_copy,
    remembered_encryption,
)
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.project.stored import NoMomentsError
from friendpack.review.gate import Admission, Warnings, admit
from friendpack.store.moment import Moment


@dataclass
class Pushed(Exchange):
    encryption: EncryptTo | None = None
    is_encryption_remembered: bool = False
    """Nobody asked for it: it is that of the copies that are already there."""
    admission: Admission = field(default_factory=Admission)
    has_plain_copies: bool = False
    """Earlier copies there are not encrypted, though this run is the first to encrypt."""
    deletion: DeletePlan | None = None
    refusal_to_delete: RefusedError | None = None
    """It is not raised, since the copying has succeeded."""


def sync(
    project: Project,
    destination: str | None,
    ask: Ask[Warnings | SyncPlan],
    *,
    encryption: EncryptTo | None = None,
    keys: Keys | None = None,
    new_disk: bool = False,
    is_in_use: bool = False,
    ask_to_delete: Ask[DeletePlan] | None = None,
    dry_run: bool = False,
    track: Track = untracked,
) -> Pushed:
    """The plan is asked about when plain copies would join encrypted ones.

    With `new_disk`, the destination need not be the place that was at that path before.
    With `is_in_use`, it must have been synced to, even if this machine knows nothing of that.
    Nothing is deleted there without `ask_to_delete`.
    """
    store = project.store
    with ExitStack() as held:
        if not dry_run:
            held.enter_context(outcome_recorded(project))
        target = find_target(project, destination)
        if not (store.has_moments() or (ask_to_delete and store.gone.read())):
            raise NoMomentsError(project)
        if not dry_run:
            held.enter_context(store.syncing())
        mark = read_mark(target)
        if not new_disk:
            require_same_place(target, mark, is_in_use=is_in_use)
        asked_for = project.encryption(encryption)
        encryption = asked_for or remembered_encryption(project, target)
        with track(Step.CHECKING, None) as progress:
            copies = Copies(store, target, project_folder(project, target))
            bundles = held.enter_context(bundles_at(copies))
            if not dry_run:
                held.callback(copies.remember)
            deletes = bool(ask_to_delete)
            plan = plan_sync(project, bundles, encryption, keys, progress, deletes=deletes)
        pushed = Pushed(project, target, skipped=plan.skipped, encryption=encryption)
        pushed.is_encryption_remembered = bool(encryption and not asked_for)
        pushed.has_plain_copies = bool(encryption) and is_latest_plain(copies)
        _push(plan, pushed, mark, ask, keys, dry_run, track)
        if ask_to_delete:
            try:
                _delete(bundles, pushed, ask_to_delete, dry_run, track)
            except RefusedError as refusal:
                pushed.refusal_to_delete = refusal
        return pushed


def _push(
    plan: SyncPlan,
    pushed: Pushed,
    mark: str,
    ask: Ask[Warnings | SyncPlan],
    keys: Keys | None,
    dry_run: bool,
    track: Track,
) -> None:
    copies, outgoing = plan.copies, plan.outgoing
    if not dry_run:
        mend_checkpoints(plan.bundles, plan.damaged_checkpoints, keys, dry_run=False)
    if plan.missing or outgoing.turns:
        pushed.admission = admit(review_of(plan, track), "sync", ask, dry_run=dry_run)
    pushed.mended = [
        *outgoing.mends,
        *(damage.checkpoint.name for damage in plan.damaged_checkpoints),
        *(snapshot.name for snapshot in plan.missing_snapshots if copies.of(snapshot)),
        *(snapshot.name for snapshot, whole_copy in plan.damaged_snapshots),
    ]
    pushed.turns = len(outgoing.turns)
    size = size_to_send(plan.bundles, outgoing, plan.encryption)
    size += sum(snapshot.size for snapshot in plan.missing_snapshots)
    if dry_run:
        for moment in plan.missing:
            pushed.add(moment)
        pushed.sent = size
        return
    if plan.sends_in_the_clear and has_gone_encrypted(copies):
        require_yes(ask, plan)
    with track(Step.COPYING, size) as progress:
        _apply(plan, pushed, mark or write_mark(plan.target, copies.machine), progress)
    pushed.sent = copies.sent


def _apply(plan: SyncPlan, pushed: Pushed, mark: str, progress: Progress) -> None:
    copies, outgoing = plan.copies, plan.outgoing
    recipients = plan.encryption.recipients if plan.encryption else ()
    unsent = {moment.name for moment in plan.missing}

    def note_sent(moments: Iterable[Moment]) -> None:
        """Noted after each step, so that an interrupted sync still remembers the recipients."""
        unsent.difference_update(moment.name for moment in moments)
        there = [
            each for each in (*outgoing.checkpoints, *plan.snapshots) if each.name not in unsent
        ]
        if there:
            newest_first = sorted(there, key=lambda moment: moment.created, reverse=True)
            note_copy(copies.store, plan.target, newest_first, recipients, mark)

    if not outgoing.is_empty:
        send(plan.bundles, outgoing, plan.encryption if recipients else None, progress)
        for checkpoint in outgoing.missing:
            pushed.add(checkpoint)
    note_sent(outgoing.missing)
    if plan.as_archive:
        with exported(plan.project, plan.as_archive) as archive:
            pushed.add(
                replace(archive, archive=send_snapshot(copies, archive, plan.encryption, progress))
            )
        note_sent([plan.as_archive])
    for snapshot in plan.snapshots:
        if snapshot.name in unsent:
            encryption = None if snapshot.encrypted else plan.encryption
            pushed.copied.append(send_snapshot(copies, snapshot, encryption, progress))
            note_sent([snapshot])
        else:
            add_missing_cards(copies, snapshot)
    for damaged, whole_copy in plan.damaged_snapshots:
        mend_snapshot(copies, damaged, whole_copy, progress)


def _delete(
    bundles: Bundles, pushed: Pushed, ask: Ask[DeletePlan], dry_run: bool, track: Track
) -> None:
    plan = plan_deletion(bundles)
    if plan.names and pushed.skipped:
        raise RefusedError(
            _("nothing was deleted, since {name} has no copy").format(name=pushed.skipped[0].path),
            _("`friendpack sync` without --delete says why."),
        )
    if not dry_run:
        if plan.names and not ask(plan):
            raise RefusedError(_("declined; nothing was deleted"), "")
        with track(Step.COPYING, None) as progress:
            delete(bundles, plan, progress)
        pushed.sent = bundles.copies.sent
    pushed.deleted, pushed.deletion = plan.names, plan
