"""The `checkpoint` verb: save, and then do the upkeep that no one should have to wait for."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from msgspec.structs import replace

from friendpack.archive.manifest import Loss, Occasion
from friendpack.ask import Ask, Track, untracked
from friendpack.entry import Skip, Why
from friendpack.errors import FriendpackError
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.figures import got_worse
from friendpack.history.history import History
from friendpack.keep.checkpoint.damage import Before, damage_since
from friendpack.keep.checkpoint.plan import plan_checkpoint
from friendpack.keep.checkpoint.rotation import rotten_frames
from friendpack.keep.checkpoint.save import CheckpointRequest, Saved, save_checkpoint
from friendpack.keep.checkpoint.thin import thin_if_due
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.project.model import Project
from friendpack.review.gate import Warnings
from friendpack.store.checkpoint import Checkpoint


@dataclass(frozen=True)
class Checkpointed:
    plan: SnapshotPlan
    checkpoint: Checkpoint | None = None
    """The one that holds the files: the last one, if nothing had changed. None in a dry run."""
    saved: bool = False
    skipped: Sequence[Skip] = ()
    damage: Sequence[Diagnosis] = ()
    """What has happened to the context since the moment before."""

    @property
    def unread(self) -> list[Skip]:
        return [skip for skip in self.skipped if skip.why is Why.UNREAD]


def take_checkpoint(
    project: Project,
    ask: Ask[Warnings],
    occasion: Occasion | None = None,
    *,
    dry_run: bool = False,
    track: Track = untracked,
) -> Checkpointed:
    """Save the project unless nothing has changed."""
    if dry_run:
        plan = plan_checkpoint(project)
        return Checkpointed(plan, skipped=plan.skipped)
    request = CheckpointRequest(occasion=occasion or Occasion())
    with project.store.locked():
        saved = save_checkpoint(project, ask, request, track)
    damage = check_context(saved)
    saved = keep_up(saved, ask)
    return Checkpointed(
        saved.reading.plan, saved.checkpoint, saved.is_new, saved.reading.skipped, damage
    )


def check_context(saved: Saved) -> list[Diagnosis]:
    """Find new damage to the context, and mark the checkpoint before it as one to keep."""
    previous = saved.previous
    if not previous:
        return []
    if saved.checkpoint.encrypted:
        return [got_worse(previous)] if saved.has_worse_notes else []
    damage: list[Diagnosis] = []
    with suppress(FriendpackError, OSError):  # The checkpoint is safe by now.
        before = Before(previous, saved.previous_context)
        damage = damage_since(before, saved.reading, saved.context)
        if damage:
            _keep_checkpoint_before(saved)
    return damage


def _keep_checkpoint_before(saved: Saved) -> None:
    store = saved.reading.plan.project.store
    with store.locked():
        number = saved.checkpoint.number or 0
        earlier = (other for other in store.own_checkpoints() if (other.number or 0) < number)
        before = next(earlier, None)
        if before and not before.kept_for:
            store.pool.update_cards([replace(before, kept_for=Loss.NOTES)])


def keep_up(saved: Saved, ask: Ask[Warnings]) -> Saved:
    """Index a new checkpoint, check some frames, and thin. If a frame has rotted, save again."""
    project = saved.reading.plan.project
    _index(project, saved)
    rotten: set[str] = set()
    with suppress(FileNotFoundError):  # It has been pruned meanwhile.
        rotten = rotten_frames(project.store.pool, saved.checkpoint)
    if rotten:
        request = CheckpointRequest(occasion=saved.checkpoint.occasion, rotten=rotten)
        with project.store.locked():
            saved = save_checkpoint(project, ask, request)
    if saved.is_new:
        with suppress(OSError, FriendpackError):  # The next checkpoint tries again.
            thin_if_due(project)
    return saved


def _index(project: Project, saved: Saved) -> None:
    """Do it now, while it is one step, so that no later command has thousands to make up for."""
    previous = saved.previous
    if previous and not (saved.is_indexed or previous.encrypted or saved.checkpoint.encrypted):
        with suppress(FriendpackError, OSError):
            History(project).compare(previous, saved.checkpoint)
