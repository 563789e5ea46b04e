"""What the browser starts from, its turns, and the ledgers that its filter looks in."""

from collections.abc import Iterable
from itertools import chain

import msgspec

from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.health.ledger.read import ledger_of
from friendpack.health.notes import main_notes
from friendpack.history.history import History
from friendpack.history.timeline import Timeline
from friendpack.history.turns import TurnChanges, TurnReader
from friendpack.keep.compare.turns import ShownTurn, shown_turn
from friendpack.project.model import Project
from friendpack.project.owner import has_marker
from friendpack.project.stored import NoMomentsError, Stored, stored_projects
from friendpack.store.moment import Moment


def starting_point(project: Project, *, user_wide: bool) -> Project | list[Stored]:
    """Return the project to browse or, outside any, all those in the store."""
    is_meant = user_wide or not project.is_global
    if is_meant and project.store.has_moments():
        return project
    is_inside = user_wide or (not project.is_global and has_marker(project.root))
    projects = [] if is_inside else stored_projects()
    if not projects:
        raise NoMomentsError(project)
    return projects


def has_turns(project: Project, keys: Keys) -> bool:
    """Tell whether any turn has changed files."""
    return any(turn.changed_files for turn in TurnReader(project, keys).newest_first())


def changing_turns(project: Project, keys: Keys) -> list[TurnChanges]:
    """Return the turns that changed files, newest first."""
    return [turn for turn in TurnReader(project, keys).newest_first() if turn.changed_files]


def turn_with_patches(project: Project, listed: TurnChanges, keys: Keys) -> ShownTurn:
    """The turn is not named by a REF, since a label of the same name would win."""
    reader = TurnReader(project, keys)
    return shown_turn(reader, reader.read(listed.turn, needs_key=True), patch=True)


def ledger_texts(project: Project, moments: Iterable[Moment], keys: Keys) -> dict[str, str]:
    """Return each moment's ledger as one text, by the moment's name. Equal notes are read once."""
    ordinary = [moment for moment in moments if not moment.safety]
    timeline = History(project, keys).timeline(ordinary, context_only=True)
    changed_at = _positions_with_other_notes(project, timeline)
    texts = {}
    ledger_text = ""
    for position, moment in enumerate(timeline.moments):
        if position in changed_at:
            ledger_text = _ledger_text(project, moment, keys)
        texts[moment.name] = ledger_text
    return texts


def _positions_with_other_notes(project: Project, timeline: Timeline) -> set[int]:
    """Find the moments whose main notes differ from those of the next newer one."""
    newest_entries = {path: runs[0].entry for path, runs in timeline.runs.items()}
    positions = {0}
    for note in main_notes(project, newest_entries):
        for run in timeline.runs[note.path]:
            positions.update((run.newest, run.oldest + 1))
    return positions


def _ledger_text(project: Project, moment: Moment, keys: Keys) -> str:
    try:
        ledger = ledger_of(project, moment.open(keys))
    except (FriendpackError, OSError):
        return ""
    return "\n".join(chain(*msgspec.structs.astuple(ledger)))
