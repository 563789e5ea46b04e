"""The `list` verb: a project's moments, those in which a path changed, or every project."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from typing import TYPE_CHECKING, NamedTuple

from msgspec.structs import replace

from friendpack.change import How
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry
from friendpack.health.ledger.captions import Caption, captions
from friendpack.history.turns import TurnChanges, TurnReader
from friendpack.project.files import context_of
from friendpack.project.model import Project
from friendpack.review.reading import Screen
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.moment import Moment

if TYPE_CHECKING:
    from friendpack.history.difference import Difference
    from friendpack.project.stored import Stored

_RECENT_CHECKPOINTS = _RECENT_TURNS = 8
_MOST_TURNS = 50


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
    turns: list[TurnChanges]
    """Newest first. With `path`, those that changed it."""
    older_turns: int
    context: set[str]
    """Those of the turns' paths that are context."""
    authors: dict[str, list[TurnChanges]]
    """By each moment's name, the turns whose change of `path` it is the first to hold."""
    differences: "dict[str, Difference]"
    """By each moment's name, how `path` differs from the moment before. Only if asked for."""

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
    all_turns: bool = False,
    patch: bool = False,
    own_eyes: bool = True,
) -> MomentList:
    """List the snapshots and the recent checkpoints or, with a path, all in which it changed."""
    store = project.store
    reader = TurnReader(project, keys if decrypt_captions or path else keys.silent())
    moments = reader.history.moments
    listed, has_moments = moments, bool(moments)
    changes: dict[str, How] = {}
    unread: list[str] = []
    if path and has_moments:
        changes, unread = _changes_of(project, path, keys)
        listed = [moment for moment in moments if moment.name in changes]
    snapshots = [moment for moment in listed if not isinstance(moment, Checkpoint)]
    checkpoints = [moment for moment in listed if isinstance(moment, Checkpoint)]
    turn_count = len(store.turns.numbers())
    if path:
        turns, authors = _authors_of(reader, path, changes)
    else:
        turns, authors = _recent(reader.newest_first(), everything=all_turns), {}
    shown = checkpoints
    if not (path or all_checkpoints):
        # Those that a hook took are told of by their turns.
        recent = checkpoints[:_RECENT_CHECKPOINTS]
        shown = [each for each in recent if not (turns and each.occasion.agent)]
    shown = _with_true_tallies(shown, moments)
    if decrypt_captions:
        shown = [checkpoint.with_key(keys) for checkpoint in shown]
    screen = Screen(project, own_eyes=own_eyes)
    return MomentList(
        project=project,
        path=path,
        has_moments=has_moments,
        snapshots=list(map(screen.moment, snapshots)),
        checkpoints=list(map(screen.moment, shown)),
        older_checkpoints=len(checkpoints) - len(shown),
        captions=_captions(project, snapshots, screen, keys if decrypt_captions else None),
        changes=changes,
        unread=unread,
        turns=list(map(screen.turn, turns)),
        older_turns=0 if path else turn_count - len(turns),
        context=context_of(project, [Entry(path) for turn in turns for path in turn.runs]),
        authors={name: list(map(screen.turn, own)) for name, own in authors.items()},
        differences=_differences(reader, path, changes) if path and patch else {},
    )


def list_projects() -> list["Stored"]:
    from friendpack.project.stored import stored_projects

    return stored_projects()


def snapshots_of_all(projects: list["Stored"], *, own_eyes: bool = True) -> list[StoredSnapshot]:
    """List the snapshots of all these projects together, newest first."""
    listed = []
    for stored in projects:
        snapshots = stored.store.snapshots()
        project = stored.project()
        screen = Screen(project, own_eyes=own_eyes)
        known = _captions(project, snapshots, screen)
        listed += [
            StoredSnapshot(screen.moment(snapshot), known[snapshot.name], stored)
            for snapshot in snapshots
        ]
    return sorted(listed, key=lambda item: item.snapshot.created, reverse=True)


def _captions(
    project: Project, snapshots: Sequence[Moment], screen: Screen, keys: Keys | None = None
) -> dict[str, Caption]:
    stored = captions(project, snapshots, keys)
    screened = {}
    for snapshot in snapshots:
        caption = stored[snapshot.name]
        screened[snapshot.name] = Caption(
            screen.words(caption.summary, snapshot.level),
            screen.words(caption.next_step, snapshot.level),
        )
    return screened


def _changes_of(project: Project, path: str, keys: Keys) -> tuple[dict[str, How], list[str]]:
    # Imported late, since a plain listing needs no history.
    from friendpack.history.history import History
    from friendpack.history.versions import versions

    changes, unread = versions(History(project, keys), path)
    return {moment.name: how for moment, how in changes}, unread


def _recent(turns: Iterator[TurnChanges], *, everything: bool) -> list[TurnChanges]:
    if everything:
        return list(turns)
    recent, changing = [], 0
    for turn in islice(turns, _MOST_TURNS):
        recent.append(turn)
        if turn.changed_files:
            changing += 1
        if changing == _RECENT_TURNS:
            break
    return recent


def _with_true_tallies(shown: list[Checkpoint], moments: list[Moment]) -> list[Checkpoint]:
    """A checkpoint's tally counts from the one before it, and misleads once that one is gone."""
    numbers = {moment.number for moment in moments if not moment.is_remnant}
    return [
        checkpoint
        if (checkpoint.number or 0) - 1 in numbers or checkpoint.occasion.changes is None
        else replace(checkpoint, occasion=replace(checkpoint.occasion, changes=None))
        for checkpoint in shown
    ]


def _authors_of(
    reader: TurnReader, path: str, changes: dict[str, How]
) -> tuple[list[TurnChanges], dict[str, list[TurnChanges]]]:
    """Find the turns that changed a path, and the first moment that holds each such change."""
    from friendpack.history.turn_files import path_filter

    is_wanted = path_filter(reader, [path])
    oldest_first = list(reversed(reader.whole_moments.items()))
    turns, authors = [], dict[str, list[TurnChanges]]()
    for turn in reader.newest_first():
        runs = [run for inner, own in turn.runs.items() if is_wanted(inner) for run in own]
        if runs:
            turns.append(turn)
        names: set[str] = set()
        for run in runs:
            within_run = [
                moment for number, moment in oldest_first if run.first < number < run.last
            ]
            holder = [moment for number, moment in oldest_first if number >= run.last][:1]
            names.update(moment.name for moment in within_run + holder)
        for name in names & changes.keys():
            authors.setdefault(name, []).append(turn)
    return turns, authors


def _differences(reader: TurnReader, path: str, changes: dict[str, How]) -> "dict[str, Difference]":
    from friendpack.history.turn_files import path_filter, step_difference

    is_wanted = path_filter(reader, [path])
    whole = list(reader.whole_moments.values())
    return {
        newer.name: step_difference(reader, older, newer, is_wanted)
        for newer, older in zip_longest(whole, whole[1:])
        if newer.name in changes
    }
