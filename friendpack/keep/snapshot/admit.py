"""The gate before a moment is written to a place from which it leaves the machine."""

from friendpack.ask import Ask
from friendpack.keep.snapshot.plan import SnapshotPlan
from friendpack.review.gate import Admission, Warnings, admit
from friendpack.settings.read import Audience


def admit_as_sync(plan: SnapshotPlan, ask: Ask[Warnings], *, dry_run: bool) -> Admission:
    """Audit a plain snapshot that will leave the machine, even where the level allows that."""
    if plan.leaves_to is None or plan.encryption:
        return Admission()
    # Imported late, because most snapshots need no scanner and it is slow to load.
    from friendpack.review.judge import review
    from friendpack.sources.copied import with_objects
    from friendpack.sources.versions import Versions

    source = with_objects({entry.path: entry.disk for entry in plan.entries if entry.disk})
    if moment := plan.source:
        source = Versions([("", lambda: moment.open(plan.keys))], plan.project.store.folder)
    reviewed = review(plan.project, source, Audience.SYNC, plan.leaves_to, level=plan.level)
    return admit(reviewed, "snapshot", ask, dry_run=dry_run)
