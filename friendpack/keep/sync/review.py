"""Judge what a sync would send, reading only what is new at the destination."""

from contextlib import suppress
from functools import partial

from friendpack.archive.manifest import Scope
from friendpack.ask import Step, Track
from friendpack.errors import FriendpackError
from friendpack.finding import Report
from friendpack.keep.sync.copies import (
    PROJECT_FOLDER,
    Copies,
    only_encrypted,
)
from friendpack.keep.sync.plan import SyncPlan
from friendpack.language import _
from friendpack.policy.destination import destination_of
from friendpack.policy.levels import Action
from friendpack.review.judge import Review, judge, review
from friendpack.settings.read import Audience, strictest
from friendpack.sources.git.objects import repository_of
from friendpack.sources.versions import Versions
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment
from friendpack.store.snapshot import Snapshot


def review_of(plan: SyncPlan, track: Track) -> Review:
    project, plain = plan.project, plan.in_the_clear
    is_encrypted = not plan.sends_in_the_clear
    destination = destination_of(plan.target.typed, project.settings, encrypted=is_encrypted)
    level = strictest(project.level, *(moment.level for moment in plan.missing if moment.level))
    by_level = judge(project, Report(), Audience.SYNC, destination, level=level)
    if not plain or by_level.verdict.action is Action.BLOCK:
        return by_level
    snapshot, checkpoint = _("snapshot {ref}"), _("checkpoint {ref}")
    source = Versions(
        [(snapshot.format(ref=m.ref), m.open) for m in plain if isinstance(m, Snapshot)],
        project.store.folder,
        partial(_objects_there, plan),
        [(checkpoint.format(ref=m.ref), m.path) for m in plain if isinstance(m, Checkpoint)],
        plan.bundles.members,
    )
    with track(Step.READING, None) as progress:
        return review(project, source, Audience.SYNC, destination, level=level, progress=progress)


def _objects_there(plan: SyncPlan) -> set[str]:
    """Git's objects in the newest plain copy. They were asked about when it was sent."""
    missing = {moment.name for moment in plan.missing}
    for moment in plan.project.store.moments():
        if moment.name in missing or moment.scope is not Scope.PROJECT or moment.encrypted:
            continue
        if _has_plain_copy(plan, moment):
            with suppress(FriendpackError):
                return set(filter(repository_of, moment.open().entries))
    return set()


def _has_plain_copy(plan: SyncPlan, moment: Moment) -> bool:
    if isinstance(moment, Checkpoint):
        return any(sent.card.listed == moment.listed for sent in plan.bundles.checkpoints())
    return any(not card.encrypted for card in plan.copies.of(moment))


def is_latest_plain(copies: Copies) -> bool:
    latest = _latest_card(copies)
    return latest is not None and not latest.encrypted


def _latest_card(copies: Copies) -> Moment | None:
    indexes = filter(None, (bundle.contents.index for bundle in copies.known.bundles.values()))
    cards = [*copies.cards, *(sent.card for index in indexes for sent in index.checkpoints)]
    return max(cards, key=lambda card: card.created, default=None)


def has_gone_encrypted(copies: Copies) -> bool:
    """Whether this project's latest copy there is encrypted or, if it has none, all another's."""
    if latest := _latest_card(copies):
        # One snapshot is often encrypted among plain ones, and says nothing of the place.
        return latest.encrypted and (isinstance(latest, Checkpoint) or only_encrypted(copies.files))
    remote = copies.target.remote
    folders = filter(PROJECT_FOLDER.fullmatch, remote.folders())
    return any(only_encrypted(remote.files(folder)) for folder in folders)
