"""The moments that must stay whatever the retention: the rules that prune and thinning share."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from friendpack.archive.manifest import Scope
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry
from friendpack.errors import FriendpackError
from friendpack.health.doctor.examine import all_damage
from friendpack.health.doctor.figures import (
    conversation_tag,
    last_before_damage,
    locked_conversations,
)
from friendpack.health.doctor.past import Past, load_past
from friendpack.history.history import History
from friendpack.history.refs import undo_snapshot
from friendpack.project.files import context_files, project_files
from friendpack.project.model import Project
from friendpack.store.moment import Checked, Integrity, Moment


class Needed(StrEnum):
    """Why a moment stays."""

    LAST = "last"
    DAILY = "daily"
    WEEKLY = "weekly"
    MONTHLY = "monthly"
    LABELLED = "labelled"
    RECENT_SAFETY = "recent-safety"
    NEWEST_FULL = "newest-full"
    NEWEST_WHOLE = "newest-whole"
    HOLDS_MORE = "holds-more"
    UNCHECKED = "unchecked"
    UNKNOWN_SCOPE = "unknown-scope"
    DAMAGED = "damaged"
    FOR_UNDO = "for-undo"
    BEING_RESTORED = "being-restored"
    ONLY_COVER = "only-cover"
    NOTES_GOT_WORSE = "notes-got-worse"
    LAST_CONVERSATION = "last-conversation"
    LAST_GOOD_COPY = "last-good-copy"


class Need(NamedTuple):
    why: Needed
    path: str = ""
    """For LAST_GOOD_COPY, the file that it is a copy of."""


@dataclass
class MomentChecker:
    """Reads each moment at most once, and only when a decision rests on it."""

    project: Project
    keys: Keys | None = None
    seen: dict[str, Checked] = field(default_factory=dict)

    def __call__(self, moment: Moment) -> Checked:
        if moment.name not in self.seen:
            self.seen[moment.name] = moment.check(self.keys)
        return self.seen[moment.name]

    def completed(self, moment: Moment) -> Moment:
        """Fill in the scope and gaps that a moment's card lacks, if it can be opened."""
        return self(moment).moment if moment.gaps is None else moment


def covers(kept: Moment, other: Moment) -> bool:
    """Tell whether `kept` is known to have left out nothing that `other` may hold."""
    if other.is_remnant:
        return False
    if kept.safety or kept.gaps is None or kept.scope not in (Scope.PROJECT, other.scope):
        return False
    return set(kept.gaps) <= set(other.gaps or ())


def still_needed(
    inspector: MomentChecker,
    moments: Sequence[Moment],
    going: Collection[str],
    *,
    leaves_remnants: bool = False,
) -> dict[str, Need]:
    """Find those of the moments named in `going` that must stay, each with the reason.

    `moments` are newest first. One may go only if one of them that stays is whole, is newer, and
    covers as much. With `leaves_remnants`, none stays just for holding a conversation.
    """
    project = inspector.project
    if not going:
        return {}
    needed = _last_good_copies(project, moments, inspector.keys, leaves_remnants)
    if undo := undo_snapshot(project):
        needed[undo.name] = Need(Needed.FOR_UNDO)
    if pending := project.store.record().pending:
        needed[Path(pending.archive).name] = Need(Needed.BEING_RESTORED)
    moments = [inspector.completed(moment) for moment in moments]
    kept: list[Moment] = []
    for moment in sorted(moments, key=lambda moment: moment.safety):
        if moment.name in going and moment.name not in needed:
            why = _why_irreplaceable(inspector, moment, kept)
            if why is None:
                continue
            needed[moment.name] = Need(why)
        kept.append(moment)
    for moment in moments:
        is_newest_whole = needed.get(moment.name) == Need(Needed.NEWEST_WHOLE)
        if is_newest_whole and _repeats_full_moment(inspector, moment, kept):
            del needed[moment.name]
    return {name: need for name, need in needed.items() if name in going}


def _why_irreplaceable(
    inspector: MomentChecker, moment: Moment, kept: list[Moment]
) -> Needed | None:
    """Say why a moment must stay, or return None if one of `kept` stands in for it."""
    if moment.unreadable:
        return Needed.DAMAGED
    if not moment.project_id:
        return Needed.UNKNOWN_SCOPE
    if any(covers(newer, moment) and inspector(newer).is_whole for newer in kept):
        return None
    if moment.safety:
        return Needed.ONLY_COVER
    integrity = inspector(moment).integrity
    if integrity is not Integrity.WHOLE:
        return Needed.DAMAGED if integrity is Integrity.DAMAGED else Needed.UNCHECKED
    as_wide = [newer for newer in kept if newer.scope in (Scope.PROJECT, moment.scope)]
    if any(inspector(newer).is_whole for newer in as_wide):
        return Needed.HOLDS_MORE
    return Needed.NEWEST_FULL if moment.scope is Scope.PROJECT else Needed.NEWEST_WHOLE


def _repeats_full_moment(inspector: MomentChecker, moment: Moment, kept: list[Moment]) -> bool:
    """Tell whether the newest full moment, though older, has the same context as this one."""
    full = next((other for other in kept if other.scope is Scope.PROJECT), None)
    if full is None or not inspector(full).is_whole:
        return False
    try:
        return not History(inspector.project, inspector.keys).deltas(full, moment)
    except FriendpackError:
        return False


def _last_good_copies(
    project: Project, moments: Sequence[Moment], keys: Keys | None, leaves_remnants: bool
) -> dict[str, Need]:
    """Find the moments that must be kept for their context, by name."""
    past = load_past(project, keys, moments)
    before_damage = last_before_damage(project.store, past.unopened)
    needed = {moment.name: Need(Needed.NOTES_GOT_WORSE) for moment in before_damage}
    if not leaves_remnants:
        for name in _longest_conversations(project, past, moments):
            needed[name] = Need(Needed.LAST_CONVERSATION)
    items = project_files(project).items() if project.root.is_dir() else []
    context = context_files(project, [item for item in items if isinstance(item, Entry)])
    for damage in all_damage(project, items, context, past):
        if damage.last_good:
            path = damage.restores[0] if damage.restores else damage.path
            needed[damage.last_good.name] = Need(Needed.LAST_GOOD_COPY, path)
    return needed


def _longest_conversations(project: Project, past: Past, moments: Sequence[Moment]) -> set[str]:
    """Name the moments that are the newest to hold a conversation at its longest."""
    copies: list[tuple[str, int, Moment]] = []
    for path, runs in past.timeline.runs.items():
        if tag := conversation_tag(path):
            copies += [(tag, run.entry.size, past.timeline.moments[run.newest]) for run in runs]
    for moment, sizes in locked_conversations(project.store, past.unopened):
        copies += [(tag, size, moment) for tag, size in sizes.items()]

    age = {moment.name: position for position, moment in enumerate(moments)}
    best_rank: dict[str, tuple[int, int]] = {}
    holders: dict[str, str] = {}
    for tag, size, moment in copies:
        rank = (size, -age[moment.name])
        if tag not in best_rank or rank > best_rank[tag]:
            best_rank[tag] = rank
            holders[tag] = moment.name
    return set(holders.values())
