"""The `diff` verb."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from friendpack.archive.manifest import Scope
from friendpack.crypto.keys import Keys
from friendpack.health.ledger.read import Ledger, Shift
from friendpack.history.difference import Difference, difference
from friendpack.history.refs import open_ref, resolve
from friendpack.keep.compare.patch import levels_of
from friendpack.keep.compare.shift import shift_of
from friendpack.project.model import Project
from friendpack.review.reading import Screen
from friendpack.store.moment import Moment


class Diff(NamedTuple):
    old: Moment | Path
    new: Moment | Path | None
    """None for the project as it is now."""
    difference: Difference
    shift: Shift


def diff(
    project: Project,
    old_ref: str | None,
    new_ref: str | None,
    *,
    only: Sequence[str] = (),
    keys: Keys,
    reveal: bool = False,
    own_eyes: bool = True,
) -> Diff:
    """Compare a moment with a later one or, if none is named, with today's files."""
    old = resolve(project, old_ref, keys, needs=Scope.PROJECT, paths=only)
    new = resolve(project, new_ref, keys, needs=Scope.PROJECT, paths=only) if new_ref else None
    old_archive = open_ref(old, keys)
    new_archive = open_ref(new, keys) if new else None
    compared = difference(project, old_archive, new_archive, only)
    if not Screen(project, own_eyes=own_eyes).allows(*levels_of(compared)):
        return Diff(old, new, compared, Shift(Ledger(), Ledger()))
    return Diff(old, new, compared, shift_of(project, compared, reveal=reveal))
