"""The moments that must stay whatever the retention: the rules that prune and thinning share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from friendpack.archive.manifest import Scope
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.health.doctor.examine import last_good_copies
from friendpack.keep.restore.undo import undo_snapshot
from friendpack.project.files import saved_context
from friendpack.project.model import Project
from friendpack.store.integrity import Inspected, Integrity, inspect
from friendpack.store.moment import Moment


class Needed(StrEnum):
    """Why a moment stays, as users read it."""

    NEWEST_FULL = "newest full"
    NEWEST_WHOLE = "newest that is whole"
    HOLDS_MORE = "holds what newer ones left out"
    UNCHECKED = "cannot be checked; give its key"
    UNKNOWN_SCOPE = "what it covers is unknown"
    DAMAGED = "unreadable; see verify"
    FOR_UNDO = "for undo"
    BEING_RESTORED = "being restored"
    ONLY_COVER = "no full snapshot is known to be whole"


@dataclass
class Inspector:
    """Reads each moment at most once, and only when a decision rests on it."""

    project: Project
    keys: Keys | None = None
    seen: dict[str, Inspected] = field(default_factory=dict)

    def __call__(self, moment: Moment) -> Inspected:
        if moment.name not in self.seen:
            self.seen[moment.name] = inspect(self.project.store, moment, self.keys)
        return self.seen[moment.name]

    def completed(self, moment: Moment) -> Moment:
        """With its scope and gaps, if its card lacks them and it can be opened."""
        return self(moment).moment if moment.gaps is None else moment


def covers(kept: Moment, other: Moment) -> bool:
    """Whether `kept` is known to have left out nothing that `other` may hold."""
    if kept.safety or kept.gaps is None or kept.scope not in (Scope.PROJECT, other.scope):
        return False
    return set(kept.gaps) <= set(other.gaps or ())


def still_needed(
    inspector: Inspector, moments: Sequence[Moment], going: Collection[str]
) -> dict[str, str]:
    """Those of the moments named in `going` that must stay, each with the reason.

    `moments` are newest first. One may go only if one of them that stays is whole, is newer, and
    covers as much.
    """
    project = inspector.project
    if not going:
        return {}
    needed = last_good_copies(project, moments, inspector.keys)
    if undo := undo_snapshot(project, project.store.snapshots()):
        needed[undo.name] = Needed.FOR_UNDO
    if pending := project.store.record().pending:
        needed[Path(pending.archive).name] = Needed.BEING_RESTORED
    moments = [inspector.completed(moment) for moment in moments]
    kept: list[Moment] = []
    for moment in sorted(moments, key=lambda moment: moment.safety):
        goes = moment.name in going and moment.name not in needed
        if goes and (reason := _without_stand_in(inspector, moment, kept)):
            needed[moment.name], goes = reason, False
        if not goes:
            kept.append(moment)
    for moment in moments:
        if needed.get(moment.name) is Needed.NEWEST_WHOLE and _repeats(inspector, moment, kept):
            del needed[moment.name]
    return {name: reason for name, reason in needed.items() if name in going}


def _without_stand_in(inspector: Inspector, moment: Moment, kept: list[Moment]) -> Needed | None:
    if moment.unreadable:
        return Needed.DAMAGED
    if not moment.project_id:
        return Needed.UNKNOWN_SCOPE
    if any(covers(newer, moment) and inspector(newer).is_whole for newer in kept):
        return None
    if moment.safety:
        return Needed.ONLY_COVER
    if (integrity := inspector(moment).integrity) is not Integrity.WHOLE:
        return Needed.DAMAGED if integrity is Integrity.DAMAGED else Needed.UNCHECKED
    wide = [newer for newer in kept if newer.scope in (Scope.PROJECT, moment.scope)]
    if any(inspector(newer).is_whole for newer in wide):
        return Needed.HOLDS_MORE
    return Needed.NEWEST_FULL if moment.scope is Scope.PROJECT else Needed.NEWEST_WHOLE


def _repeats(inspector: Inspector, moment: Moment, kept: list[Moment]) -> bool:
    """Whether the newest full moment, though older, has the very context that this one has."""

    def context(of: Moment) -> dict[str, str | None]:
        files = saved_context(inspector.project, of, inspector.keys)
        return {path: entry.sha256 for path, entry in files.items()}

    full = next((other for other in kept if other.scope is Scope.PROJECT), None)
    try:
        return bool(full and inspector(full).is_whole and context(full) == context(moment))
    except FriendpackError:
        return False
