"""Turn what a user types for a snapshot into that snapshot."""

import re
from collections.abc import Collection, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from friendpack import text
from friendpack.archive.formats import ENCRYPTED_SUFFIX, format_of
from friendpack.archive.manifest import Scope
from friendpack.entry import Progress, Skip, Why
from friendpack.errors import FriendpackError, NotAnArchiveError, RefusedError
from friendpack.project.model import Project
from friendpack.reason import Reason
from friendpack.store.labels import LATEST
from friendpack.store.moment import Checkpoint, Moment, Snapshot
from friendpack.system import shell

if TYPE_CHECKING:
    from friendpack.archive.read.open import Archive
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
    """A snapshot in the store, or an archive elsewhere.

    With `needs=Scope.PROJECT`, `latest` passes over snapshots of the context alone if it can,
    unless `paths` are asked for and all of them are context.
    """
    history = project.store.moments()
    word = text.nfc(ref or LATEST).strip()
    if steps := re.fullmatch(r"@[-ー−](\d{1,9})", text.fold(word)):
        return steps_back(project, history, int(steps[1]), keys)
    if text.fold(word) == LATEST:
        ordinary = [one for one in history if isinstance(one, Snapshot) and not one.safety]
        checkpoints = [one for one in history if isinstance(one, Checkpoint)]
        if checkpoints and not ordinary:
            return next(_distinct(project, history, keys), checkpoints[0])
        if not ordinary:
            raise no_snapshots(project)
        if ordinary[0].scope in (Scope.PROJECT, needs) or are_context(project, paths):
            return ordinary[0]
        return next((one for one in ordinary if one.scope is Scope.PROJECT), ordinary[0])
    folded = text.fold(word)
    for one in history:
        if word in (one.label, text.nfc(one.name)) or folded == one.ref:
            return one
    if (path := Path(ref or "")).is_file():
        path = path.resolve()
        return next((one for one in history if one.path == path), path)
    for one in history:
        if one.label and text.fold(one.label) == text.fold(word):
            return one
    if folded.isdecimal() and not any(one.is_spelt(folded) for one in history):
        for one in history:
            if one.ref == f"@{folded}":
                return one
    return _by_time(project, history, word)


def steps_back(project: Project, history: list[Moment], steps: int, keys: "Keys | None") -> Moment:
    found = list(islice(_distinct(project, history, keys), steps))
    if not history:
        raise no_snapshots(project)
    if not steps or len(found) < steps:
        differing = text.count(len(found), "earlier moment differs", "earlier moments differ")
        message = f"there is no @-{steps}" + f": {differing} from the project as it is" * bool(
            steps
        )
        raise RefusedError(message, "`friendpack list` shows every moment with its number.")
    return found[-1]


def _distinct(project: Project, history: list[Moment], keys: "Keys | None") -> Iterator[Moment]:
    """Each full moment whose files, logs and `.git/` aside, are not those of the one after it."""
    from friendpack.keep.compare.changes import difference
    from friendpack.project.files import logs_among

    following = None
    for moment in history:
        if moment.scope is not Scope.PROJECT:
            continue
        archive = moment.open(keys)
        if not project.root.is_dir() and following is None:
            paths = {""}
        else:
            changes = difference(project, archive, following).changes
            paths = {change.path for change in changes if not change.is_folder}
        if paths - logs_among(project, paths):
            yield moment
        following = archive


def open_ref(
    found: Moment | Path, keys: "Keys | None" = None, progress: Progress | None = None
) -> "Archive":
    if isinstance(found, Moment):
        return found.open(keys, progress)
    from friendpack.archive.read.open import open_archive

    try:
        return open_archive(found, keys, progress=progress)
    except NotAnArchiveError as error:
        if format_of(found.name) or found.name.endswith(ENCRYPTED_SUFFIX):
            raise
        hint = "For a file in a snapshot, use `show latest PATH`, or --only PATH."
        raise FriendpackError(f"{found.name} is not a tar or zip archive", hint) from error


def are_context(project: Project, paths: Iterable[str]) -> bool:
    """Whether a snapshot of the context alone would hold these typed paths."""
    from friendpack.project.files import context_of, spellings

    def is_context(typed: str) -> bool:
        forms = [Skip(form, Why.EXCLUDED, Reason.IGNORED) for form in spellings(project, typed)]
        return bool(context_of(project, forms))

    typed = list(paths)
    return bool(typed) and all(map(is_context, typed))


def find_path(project: Project, typed: str, known: Collection[str], where: str) -> str:
    """The stored spelling of a typed path: a name stored as NFD matches one typed as NFC."""
    from friendpack.project.files import spellings

    forms = spellings(project, typed)
    if forms[0] in known:
        return forms[0]
    stored = {text.nfc(path): path for path in known} | {"": ""}
    for form in forms:
        if form in stored:
            return stored[form]
    name = forms[0].rpartition("/")[2].casefold()
    near = [path for path in stored if path.casefold().rpartition("/")[2] == name]
    near = near or text.nearest(forms[0], [p for p in stored if p[:1] == forms[0][:1]][:5000])
    hint = f"Did you mean {near[0]}?" if near else "`friendpack show --files` lists what it holds."
    raise RefusedError(f"there is no {typed} in {where}", hint)


def no_snapshots(project: Project) -> RefusedError:
    from friendpack.keep.adopt import adoption_hint

    hint = adoption_hint(project) or "`friendpack snapshot` takes the first."
    if project.parent and project.parent.store.has_moments():
        hint += f" The snapshots of {project.parent.root} hold it too."
    return RefusedError(f"{project.name} has no snapshots", hint)


def _by_time(project: Project, history: list[Moment], word: str) -> Moment:
    digits = re.sub(r"[-:/T ]", "", text.fold(word).upper())
    matches = []
    if digits.isdecimal() and len(digits) >= 4:
        matches = [one for one in history if f"{one.created:%Y%m%d%H%M%S}".startswith(digits)]
        matches = [one for one in matches if not one.safety] or matches
        matches = [one for one in matches if isinstance(one, Snapshot)] or matches
    if len(matches) == 1:
        return matches[0]
    if matches:
        hint = _choices(matches)
        if any(one.ref == f"@{digits}" for one in history):
            hint = f"For the moment with that number, write {shell.argument(f'@{digits}')}. {hint}"
        raise RefusedError(f"`{word}` matches {len(matches)} snapshots", hint)
    if not history:
        raise RefusedError(f"there is no snapshot or file `{word}`", no_snapshots(project).hint)
    labels = text.nearest(word, {one.label for one in history if one.label}, _MOST_NEAR)
    near = [one for one in history if one.label in labels or word in (one.label or "")]
    raise RefusedError(f"there is no snapshot or file `{word}`", _choices(near or history))


def _choices(near: list[Moment]) -> str:
    shown = [f"{one.shown_ref} ({one.label or f'{one.created:%Y-%m-%d %H:%M:%S}'})" for one in near]
    return (
        f"Did you mean {text.series(shown[:_MOST_NEAR], 'or')}? `friendpack list` shows them all."
    )
