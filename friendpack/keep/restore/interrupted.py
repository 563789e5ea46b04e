"""Find a restore that was interrupted, and plan the rest of it."""

from friendpack.context.agent_paths import is_conversation
from friendpack.crypto.keys import Keys
from friendpack.history.refs import open_ref, resolve
from friendpack.history.selection import Selection
from friendpack.keep.restore.plan import RestorePlan, plan_restore
from friendpack.keep.restore.point import with_context_of
from friendpack.project.model import Project
from friendpack.store.moment import Moment
from friendpack.store.record import Pending


def restore_to_finish(
    project: Project, ref: str | Moment | None, selection: Selection
) -> Pending | None:
    """Return the interrupted restore, if this request is a bare `restore` or the same one again."""
    pending = project.store.record().pending
    if pending is None:
        return None
    if ref is None and selection == Selection():
        return pending
    if pending.selection != selection.digest:
        return None
    if ref is None:
        return pending
    moment = resolve(project, ref, None) if isinstance(ref, str) else ref
    path = moment.path if isinstance(moment, Moment) else moment
    return pending if str(path) == pending.archive else None


def plan_finish(project: Project, pending: Pending, keys: Keys | None = None) -> RestorePlan:
    """Plan only the paths of the first plan: the rules that it went by may be half restored."""
    safety = open_ref(resolve(project, pending.safety), keys)
    archive = open_ref(resolve(project, pending.archive), keys)
    if pending.overlay:
        overlay = open_ref(resolve(project, pending.overlay), keys)
        archive = with_context_of(project, archive, overlay)
    paths = list(safety.manifest.paths) if safety.manifest else []
    if any(map(is_conversation, paths)):
        paths += filter(is_conversation, archive.entries)  # They may be coming under new ids.
    return plan_restore(project, archive, Selection(), finishes=pending, exact=paths)
