"""Tell whether a project's copies elsewhere have fallen behind."""

from datetime import UTC, datetime, timedelta

from friendpack.project.model import Project

_MAY_LAG = timedelta(days=3)


def lag_details(project: Project) -> tuple[str, str] | None:
    """If even the best copy is too far behind, give its destination and its newest moment's day.

    A project that lay idle while its syncs went on is not behind as soon as work resumes.
    Nor is one that is copied automatically, where no sync runs while it is idle.
    """
    store = project.store
    copies = store.record().copies
    if not copies:
        return None
    best = max(copies, key=lambda copy: copy.newest)
    taken = (moment.created for moment in store.moments() if not moment.safety)
    uncopied = [created for created in taken if created > best.newest]
    if not uncopied:
        return None
    since = min(uncopied) if project.auto_sync else min(best.synced, *uncopied)
    if datetime.now(UTC) - since <= _MAY_LAG:
        return None
    return best.destination, f"{best.newest.astimezone():%Y-%m-%d}"
