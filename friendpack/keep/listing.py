"""The `list` verb: a project's moments, those in which a path changed, or every project."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from friendpack.change import How
from friendpack.crypto.keys import Keys
from friendpack.health.ledger.captions import Caption, captions
from friendpack.project.model import Project
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment

if TYPE_CHECKING:
    from friendpack.project.stored import Stored

_RECENT_CHECKPOINTS = 8


@dataclass(frozen=True, kw_only=True)
class MomentList:
    project: Project
    path: str | None
    has_moments: bool
    """Whether the project has any, listed or not."""
    snapshots: list[Moment]
    checkpoints: list[Checkpoint]
    older_checkpoints: int
    """How many are left off the list."""
    captions: dict[str, Caption]
    """By each snapshot's name."""
    changes: dict[str, How]
    """What became of `path`, by each moment's name."""
    unread: list[str]
    """Why some moments were not searched for `path`."""

    @property
    def is_empty(self) -> bool:
        return not (self.snapshots or self.checkpoints)


class StoredSnapshot(NamedTuple):
    snapshot: Moment
    caption: Caption
    project: "Stored"


def list_moments(
    project: Project,
    path: str | None,
    keys: Keys,
    *,
    decrypt_captions: bool = False,
    all_checkpoints: bool = False,
) -> MomentList:
    """List the snapshots and the recent checkpoints or, with a path, all in which it changed."""
    store = project.store
    names = {moment.name for moment in store.moments()}
    has_moments = bool(names)
    changes: dict[str, How] = {}
    unread: list[str] = []
    if path and has_moments:
        changes, unread = _changes_of(project, path, keys)
        names = set(changes)
    snapshots: list[Moment] = [moment for moment in store.snapshots() if moment.name in names]
    checkpoints = [moment for moment in store.checkpoints_and_remnants() if moment.name in names]
    shown = checkpoints if path or all_checkpoints else checkpoints[:_RECENT_CHECKPOINTS]
    if decrypt_captions:
        shown = [checkpoint.with_key(keys) for checkpoint in shown]
    return MomentList(
        project=project,
        path=path,
        has_moments=has_moments,
        snapshots=snapshots,
        checkpoints=shown,
        older_checkpoints=len(checkpoints) - len(shown),
        captions=captions(project, snapshots, keys if decrypt_captions else None),
        changes=changes,
        unread=unread,
    )


def list_projects() -> list["Stored"]:
    from friendpack.project.stored import stored_projects

    return stored_projects()


def snapshots_of_all(projects: list["Stored"]) -> list[StoredSnapshot]:
    """List the snapshots of all these projects together, newest first."""
    listed = []
    for stored in projects:
        snapshots = stored.store.snapshots()
        known = captions(stored.project(), snapshots)
        listed += [StoredSnapshot(snapshot, known[snapshot.name], stored) for snapshot in snapshots]
    return sorted(listed, key=lambda item: item.snapshot.created, reverse=True)


def _changes_of(project: Project, path: str, keys: Keys) -> tuple[dict[str, How], list[str]]:
    # Imported late, since a plain listing needs no history.
    from friendpack.history.history import History
    from friendpack.history.versions import versions

    changes, unread = versions(History(project, keys), path)
    return {moment.name: how for moment, how in changes}, unread
