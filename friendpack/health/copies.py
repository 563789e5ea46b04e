"""Tell whether a project's copies elsewhere have fallen behind."""

from datetime import UTC, datetime, timedelta

from friendpack.store.store import Store

_MAY_LAG = timedelta(days=3)


def lag_details(store: Store) -> tuple[str, str] | None:
    """If even the best copy is too far behind, give its destination and its newest moment's day.

    A project that lay idle while its syncs went on is not behind as soon as work resumes.
    """
    copies = store.record().copies
    if not copies:
        return None
    best = max(copies, key=lambda copy: copy.newest)
    taken = (moment.created for moment in store.moments() if not moment.safety)
    uncopied = [created for created in taken if created > best.newest]
    if not uncopied or datetime.now(UTC) - min(best.synced, *uncopied) <= _MAY_LAG:
        return None
    return best.destination, f"{best.newest.astimezone():%Y-%m-%d}"
