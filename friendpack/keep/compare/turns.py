"""The verbs that show a turn's changes, and each change of one path with its turn."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from friendpack.change import Change
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry
from friendpack.history.turns import TurnChanges, TurnReader, turn_number
from friendpack.keep.compare.patch import Patch, masked_patches
from friendpack.project.files import context_of
from friendpack.project.model import Project
from friendpack.review.reading import Screen


class ShownTurn(NamedTuple):
    turn: TurnChanges
    changes: list[Change]
    context: set[str]
    patches: Iterator[Patch]
    thinned: list[str]
    """The paths that have no patch, because a version is gone."""


def show_turn(
    project: Project,
    ref: str | None,
    keys: Keys,
    *,
    only: Sequence[str] = (),
    patch: bool = False,
    reveal: bool = False,
    own_eyes: bool = True,
) -> ShownTurn | None:
    """Returns None if the REF names no turn."""
    if ref is None or turn_number(ref) is None:
        return None
    reader = TurnReader(project, keys)
    turn = reader.named(ref)
    return (
        shown_turn(reader, turn, only=only, patch=patch, reveal=reveal, own_eyes=own_eyes)
        if turn
        else None
    )


def shown_turn(
    reader: TurnReader,
    turn: TurnChanges,
    *,
    only: Sequence[str] = (),
    patch: bool = False,
    reveal: bool = False,
    own_eyes: bool = True,
) -> ShownTurn:
    from friendpack.history.turn_files import path_filter, turn_differences

    project = reader.project
    is_wanted = path_filter(reader, only)
    changes = [change for change in turn.changes if is_wanted(change.path)]
    context = context_of(project, [Entry(change.path) for change in changes])
    differences = turn_differences(reader, turn, only) if patch else []
    patches = (
        each
        for one in differences
        for each in masked_patches(project, one, reveal=reveal, own_eyes=own_eyes)
    )
    thinned = [path for difference in differences for path in difference.unread]
    return ShownTurn(
        Screen(project, own_eyes=own_eyes).turn(turn), changes, context, patches, thinned
    )
