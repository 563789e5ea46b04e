"""Turn what a user types for a moment into that moment."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack import text
from friendpack.archive.formats import ENCRYPTED_SUFFIX, format_of
from friendpack.archive.manifest import Scope
from friendpack.archive.read.open import Archive, open_archive
from friendpack.entry import Progress
from friendpack.errors import FriendpackError, NotAnArchiveError, RefusedError
from friendpack.history.history import History
from friendpack.history.paths import are_context
from friendpack.history.steps import steps_back
from friendpack.history.turns import find_turn, turn_number
from friendpack.language import _, ngettext, one_of
from friendpack.project.model import Project
from friendpack.project.stored import NoMomentsError
from friendpack.store.labels import LATEST
from friendpack.store.moment import Moment
from friendpack.system import shell

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys

_MOST_NEAR = 5


def resolve(
    project: Project,
    ref: str | None,
    keys: "Keys | None" = None,
    *,
    needs: Scope = Scope.CONTEXT,
    paths: Iterable[str] = (),
) -> Moment | Path:
    """A moment in the store, or an archive elsewhere.

    With `needs=Scope.PROJECT`, `latest` passes over snapshots of the context alone if it can,
    unless `paths` are asked for and all of them are context.
    """
    history = History(project, keys)
    word = text.nfc(ref or LATEST).strip()
    folded = text.fold(word)
    if steps := re.fullmatch(r"@[-ー−](\d{1,9})", folded):
        return _so_many_back(history, int(steps[1]))
    if folded == LATEST:
        return _latest(history, needs, paths)
    moments = history.moments
    for moment in moments:
        if word in (moment.label, text.nfc(moment.name)) or folded == moment.ref:
            return moment
    if (path := Path(ref or "")).is_file():
        path = path.resolve()
        return next((moment for moment in moments if moment.path == path), path)
    for moment in moments:
        if moment.label and text.fold(moment.label) == folded:
            return moment
    if turn_number(word) is not None:
        return _before_turn(history, word)
    if folded.isdecimal() and not any(moment.is_spelt(folded) for moment in moments):
        for moment in moments:
            if moment.ref == f"@{folded}":
                return moment
    return _by_time(history, word)


def open_ref(
    found: Moment | Path, keys: "Keys | None" = None, progress: Progress | None = None
) -> Archive:
    if isinstance(found, Moment):
        return found.open(keys, progress)
    try:
        return open_archive(found, keys, progress=progress)
    except NotAnArchiveError as error:
        if format_of(found.name) or found.name.endswith(ENCRYPTED_SUFFIX):
            raise
        raise FriendpackError(
            _("{name} is not a tar or zip archive").format(name=found.name),
            _("For a file in a snapshot, use `show latest PATH`, or --only PATH."),
        ) from error


def undo_snapshot(project: Project) -> Moment | None:
    """The safety snapshot that takes the last restore back."""
    record = project.store.record()
    safeties = [snapshot for snapshot in project.store.snapshots() if snapshot.safety]
    if record.undo:
        return next((safety for safety in safeties if safety.name == record.undo), None)
    # If the record was lost it is the newest, but never one that came from another machine.
    return next((safety for safety in safeties if safety.name not in record.numbers), None)


def _before_turn(history: History, word: str) -> Moment:
    turn = find_turn(history.project, word)
    for moment in history.moments:
        if moment.number == turn.before and moment.scope is Scope.PROJECT:
            return moment
    message = _("the checkpoint from before {turn} has been thinned out").format(turn=turn.id)
    hint = _("`friendpack undo {turn}` may still take its changes back.").format(turn=turn.id)
    raise RefusedError(message, hint)


def _latest(history: History, needs: Scope, paths: Iterable[str]) -> Moment:
    project = history.project
    snapshots = list(filter(_may_be_latest, project.store.snapshots()))
    if not snapshots:
        newest = next(filter(_may_be_latest, history.moments), None)
        if newest is None and any(moment.is_remnant for moment in history.moments):
            raise RefusedError(
                _("only remnants are left of {name}").format(name=project.name),
                _("`friendpack list` shows every moment with its number."),
            )
        if newest is None:
            raise NoMomentsError(project)
        return next(steps_back(history), newest)
    newest = snapshots[0]
    if newest.scope in (Scope.PROJECT, needs) or are_context(project, paths):
        return newest
    return next((snapshot for snapshot in snapshots if snapshot.scope is Scope.PROJECT), newest)


def _may_be_latest(moment: Moment) -> bool:
    return not (moment.safety or moment.is_remnant)


def _so_many_back(history: History, steps: int) -> Moment:
    if not history.moments:
        raise NoMomentsError(history.project)
    hint = _("`friendpack list` shows every moment with its number.")
    if not steps:
        raise RefusedError(_("there is no @-0"), hint)
    found = list(islice(steps_back(history), steps))
    if len(found) < steps:
        message = ngettext(
            "there is no @-{steps}: {count:,} earlier moment differs from the project as it is",
            "there is no @-{steps}: {count:,} earlier moments differ from the project as it is",
            len(found),
        )
        raise RefusedError(message.format(steps=steps, count=len(found)), hint)
    return found[-1]


def _by_time(history: History, word: str) -> Moment:
    digits = re.sub(r"[-:/T ]", "", text.fold(word).upper())
    matches = _taken_at(history, digits) if digits.isdecimal() and len(digits) >= 4 else []
    if len(matches) == 1:
        return matches[0]
    if matches:
        message = _("`{word}` matches {count} snapshots").format(word=word, count=len(matches))
        hints = [_did_you_mean(matches)]
        if any(moment.ref == f"@{digits}" for moment in history.moments):
            number = _("For the moment with that number, write {ref}.")
            hints.insert(0, number.format(ref=shell.argument(f"@{digits}")))
        raise RefusedError(message, " ".join(hints))
    message = _("there is no snapshot or file `{word}`").format(word=word)
    if not history.moments:
        raise RefusedError(message, NoMomentsError(history.project).hint)
    labelled = [moment for moment in history.moments if moment.label]
    labels = text.nearest(word, {moment.label or "" for moment in labelled}, _MOST_NEAR)
    near = [moment for moment in labelled if moment.label in labels or word in (moment.label or "")]
    raise RefusedError(message, _did_you_mean(near or history.moments))


def _taken_at(history: History, digits: str) -> Sequence[Moment]:
    """Those whose time starts so. A snapshot that the user took goes before any other."""
    snapshots = history.project.store.snapshots()
    for candidates in (
        [moment for moment in snapshots if not moment.safety],
        [moment for moment in history.moments if not moment.safety],
        history.moments,
    ):
        if matches := [m for m in candidates if f"{m.created:%Y%m%d%H%M%S}".startswith(digits)]:
            return matches
    return []


def _did_you_mean(near: Sequence[Moment]) -> str:
    shown = []
    for moment in near[:_MOST_NEAR]:
        known_by = moment.label or f"{moment.created:%Y-%m-%d %H:%M:%S}"
        shown.append(f"{moment.shown_ref} ({known_by})")
    hint = _("Did you mean {moments}? `friendpack list` shows them all.")
    return hint.format(moments=one_of(shown))
