"""Take the last restore back, or finish one that was interrupted."""

from friendpack.crypto.keys import Keys
from friendpack.errors import RefusedError
from friendpack.keep.compare.selection import Selection
from friendpack.keep.refs import open_ref, resolve
from friendpack.keep.restore.plan import RestorePlan, plan_restore
from friendpack.project.model import Project
from friendpack.store.record import Pending, read_record
from friendpack.store.snapshots import Snapshot, snapshots


def undo_snapshot(project: Project, history: list[Snapshot]) -> Snapshot | None:
    """The safety snapshot that takes the last restore back."""
    record = read_record(project.store)
    # If the record was lost it is the newest, but never one that came from another machine.
    own = (one.name for one in history if one.safety and one.name not in record.numbers)
    name = record.undo or next(own, None)
    return next((one for one in history if one.name == name), None)


def plan_undo(project: Project, keys: Keys | None = None) -> tuple[Snapshot, RestorePlan]:
    safety = undo_snapshot(project, snapshots(project.store))
    if safety is None:
        hint = "`friendpack list` shows the snapshots that can be restored."
        raise RefusedError("there is no restore to undo", hint)
    return safety, plan_restore(project, safety.open(keys), Selection())


def to_finish(project: Project, ref: str | None, selection: Selection) -> Pending | None:
    """The interrupted restore, if this request is a bare `restore` or the same one again."""
    pending = read_record(project.store).pending
    if pending is None or (ref is None and selection == Selection()):
        return pending
    if ref is None:
        return pending if repr(selection) == pending.selection else None
    found = resolve(project, ref)
    path = found.path if isinstance(found, Snapshot) else found
    return pending if (str(path), repr(selection)) == (pending.archive, pending.selection) else None


def plan_finish(project: Project, pending: Pending, keys: Keys | None = None) -> RestorePlan:
    """Only the paths of the first plan: the rules that it went by may be half restored."""
    manifest = open_ref(resolve(project, pending.safety), keys).manifest
    archive = open_ref(resolve(project, pending.archive), keys)
    paths = manifest.paths if manifest else ()
    return plan_restore(project, archive, Selection(), finishes=pending, exact=paths)
