"""The `snapshot` verb, with the gate before it and the check of the context after it."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from friendpack.ask import Ask, Step, Track, untracked
from friendpack.crypto.keys import Keys
from friendpack.entry import Kind
from friendpack.errors import FriendpackError
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import damage_in
from friendpack.health.doctor.figures import figures_of
from friendpack.health.doctor.past import load_past
from friendpack.history.refs import resolve
from friendpack.keep.snapshot.admit import admit_as_sync
from friendpack.keep.snapshot.plan import SnapshotPlan, SnapshotRequest, plan_snapshot
from friendpack.keep.snapshot.save import save
from friendpack.keep.snapshot.write import Saved, head_starts_on
from friendpack.language import _
from friendpack.project.model import Project
from friendpack.project.stored import Stored, former_self
from friendpack.review.gate import Admission, Warnings
from friendpack.store.cards import Card
from friendpack.store.moment import Moment


@dataclass(frozen=True)
class Taken:
    """What the `snapshot` verb planned, and what came of it."""

    plan: SnapshotPlan
    unchanged: Moment | None = None
    """With `if_changed`, the snapshot that already holds these files."""
    admission: Admission = field(default_factory=Admission)
    saved: Saved | None = None
    """None in a dry run, and if nothing had changed."""
    damage: list[Diagnosis] | FriendpackError | OSError = field(default_factory=list)
    """The damage that was saved faithfully, or why the context could not be checked."""


def moment_to_copy(project: Project, ref: str, keys: Keys) -> Moment:
    """Find the moment that --from names."""
    moment = resolve(project, ref, keys)
    if isinstance(moment, Path):
        hint = _("`friendpack list` shows them.")
        raise FriendpackError(_("--from takes a moment of this project"), hint)
    return moment


def take_snapshot(
    project: Project,
    request: SnapshotRequest,
    ask: Ask[Warnings],
    *,
    dry_run: bool = False,
    track: Track = untracked,
) -> Taken:
    copies_frames = not (dry_run or request.rehash or request.source)
    with head_starts_on(project) if copies_frames else nullcontext({}) as head_starts:
        plan = plan_snapshot(project, request)
        if request.if_changed and (holder := plan.already_held_by()):
            return Taken(plan, unchanged=holder)
        admission = admit_as_sync(plan, ask, dry_run=dry_run)
        if dry_run:
            return Taken(plan, admission=admission)
        with track(Step.SAVING, sum(entry.size for entry in plan.entries)) as progress:
            saved = save(plan, rehash=request.rehash, head_starts=head_starts, progress=progress)
    damage: list[Diagnosis] | FriendpackError | OSError
    try:
        damage = _check_context(plan, saved)
    except (FriendpackError, OSError) as error:
        damage = error  # The snapshot is saved, and must not look as if it were not.
    if request.sign:
        request.sign(saved.snapshot.path)
    return Taken(plan, admission=admission, saved=saved, damage=damage)


def _check_context(plan: SnapshotPlan, saved: Saved) -> list[Diagnosis]:
    """Ask the doctor about the context files that were just saved."""
    if plan.source:
        return []
    project = plan.project
    context = {
        entry.path: replace(entry, disk=plan.files.disk(entry.path))
        for entry in saved.entries
        if entry.path in plan.context and entry.kind is Kind.FILE
    }
    damage = damage_in(project, [*plan.items, *saved.skipped], context, load_past(project))
    if plan.encryption and not plan.output:
        with suppress(OSError):
            project.store.cards.write(
                saved.snapshot.name, Card.FIGURES, figures_of(project, context, damage)
            )
    already_reported = {skip.path for skip in saved.unread}
    return [diagnosis for diagnosis in damage if diagnosis.path not in already_reported]


def context_links_leading_out(plan: SnapshotPlan, saved: Saved) -> list[str]:
    """Return the context's links to something outside the project, which is not saved."""
    paths = []
    for entry in saved.entries:
        if entry.target and entry.path in plan.context:
            link = Path(plan.files.disk(entry.path))
            if link.exists() and plan.files.path_of(link) is None:
                paths.append(entry.path)
    return paths


def project_to_adopt(plan: SnapshotPlan, saved: Saved) -> Stored | None:
    """After a project's first snapshot, find the older ones that it may have left by moving."""
    if saved.snapshot.number != 1:
        return None
    return former_self(plan.project, sure=True)
