"""The `snapshot` verb, with the gate before it and the check of the context after it."""

from contextlib import suppress
from dataclasses import dataclass, field

from msgspec.structs import replace

from friendpack.ask import Ask, Step, Track, untracked
from friendpack.errors import FriendpackError
from friendpack.health.doctor.diagnosis import Diagnosis
from friendpack.health.doctor.examine import damage_in
from friendpack.health.doctor.past import load_past
from friendpack.health.doctor.vitals import vitals_of
from friendpack.keep.snapshot.plan import SnapshotPlan, SnapshotRequest, plan_snapshot
from friendpack.keep.snapshot.save import Saved, save, saved_context_files
from friendpack.project.model import Project
from friendpack.review.gate import Admission, Warnings, admit
from friendpack.settings.read import Audience
from friendpack.store.cards import Card
from friendpack.store.moment import Moment


@dataclass(frozen=True)
class Taken:
    plan: SnapshotPlan
    unchanged: Moment | None = None
    """With `if_changed`, the snapshot that already holds these files."""
    admission: Admission = field(default_factory=Admission)
    saved: Saved | None = None
    """None in a dry run, and if nothing had changed."""
    damage: list[Diagnosis] | FriendpackError | OSError = field(default_factory=list)
    """The damage that was saved faithfully, or why the context could not be checked."""


def take_snapshot(
    project: Project,
    request: SnapshotRequest,
    ask: Ask[Warnings],
    *,
    dry_run: bool = False,
    track: Track = untracked,
) -> Taken:
    plan = plan_snapshot(project, request)
    if request.if_changed and (last := plan.already_held_by()):
        return Taken(plan, unchanged=last)
    admission = admit_as_sync(plan, ask, dry_run=dry_run)
    if dry_run:
        return Taken(plan, admission=admission)
    with track(Step.SAVING, sum(entry.size for entry in plan.entries)) as progress:
        saved = save(plan, rehash=request.rehash, progress=progress)
    try:
        damage: list[Diagnosis] | FriendpackError | OSError = _check_context(plan, saved)
    except (FriendpackError, OSError) as error:
        damage = error  # The snapshot is saved, and must not look as if it were not.
    if request.sign:
        request.sign(saved.snapshot.path)
    return Taken(plan, admission=admission, saved=saved, damage=damage)


def admit_as_sync(plan: SnapshotPlan, ask: Ask[Warnings], *, dry_run: bool) -> Admission:
    """The level allows the place. What the snapshot holds may still call for a question."""
    if plan.leaves_to is None or plan.lock:
        return Admission()
    from friendpack.review.judge import review
    from friendpack.sources.copied import with_objects
    from friendpack.sources.versions import Versions

    source = with_objects({entry.path: entry.disk for entry in plan.entries if entry.disk})
    if moment := plan.source:
        source = Versions([("", lambda: moment.open(plan.keys))], plan.project.store.folder)
    found = review(plan.project, source, Audience.SYNC, plan.leaves_to, level=plan.level)
    return admit(found, "snapshot", ask, dry_run=dry_run)


def _check_context(plan: SnapshotPlan, saved: Saved) -> list[Diagnosis]:
    project, files = plan.project, saved_context_files(plan, saved)
    if plan.source:
        return []
    context = {entry.path: replace(entry, disk=plan.files.disk(entry.path)) for entry in files}
    damage = damage_in(project, [*plan.items, *saved.skipped], context, load_past(project))
    if plan.lock and not plan.output:
        with suppress(OSError):
            project.store.cards.write(
                saved.snapshot.name, Card.VITALS, vitals_of(project, context, damage)
            )
    named = {skip.path for skip in saved.unread}
    return [note for note in damage if note.path not in named]
