"""Find a restore that was interrupted, and plan the rest of it."""

from friendpack.context.agent_paths import is_conversation
from friendpack.crypto.keys import Keys
from friendpack.history.refs import open_ref, resolve
from friendpack.history.selection import Selection
from friendpack.keep.restore.origin import with_context_of
from friendpack.keep.restore.plan import RestorePlan, plan_restore
from friendpack.project.model import Project
from friendpack.store.moment import Moment
from friendpack.store.record import Pending


def to_finish(project: Project, ref: str | Moment | None, selection: Selection) -> Pending | None:
    """The interrupted restore, if this request is a bare `restore` or the same one again."""
    pending = project.store.record().pending
    if pending is None or (ref is None and selection == Selection()):
        return pending
    if pending.selection != selection.digest:
        return None
    found = resolve(project, ref, None) if isinstance(ref, str) else ref
    path = found.path if isinstance(found, Moment) else found
    return pending if path is None or str(path) == pending.archive else None


def plan_finish(project: Project, pending: Pending, keys: Keys | None = None) -> RestorePlan:
    """Only the paths of the first plan: the rules that it went by may be half restored."""
    manifest = open_ref(resolve(project, pending.safety), keys).manifest
    archive = open_ref(resolve(project, pending.archive), keys)
    if pending.overlay:
        archive = with_context_of(
            project, archive, open_ref(resolve(project, pending.overlay), keys)
        )
    paths = [*(manifest.paths if manifest else ())]
    if any(map(is_conversation, paths)):
        paths += filter(is_conversation, archive.entries)  # They may be coming under new ids.
    return plan_restore(project, archive, Selection(), finishes=pending, exact=paths)
