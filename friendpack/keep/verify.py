"""The `verify` verb: check every byte of some moments, and name the files that are damaged."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from enum import Enum, auto
from pathlib import Path

from friendpack.archive.read.open import Archive
from friendpack.crypto.errors import NoKeyError
from friendpack.crypto.keys import Keys
from friendpack.entry import Kind, Progress
from friendpack.errors import DamagedError
from friendpack.history.refs import open_ref, resolve
from friendpack.project.model import Project
from friendpack.project.stored import NoMomentsError
from friendpack.store.moment import Moment
from friendpack.store.store import Store


class Flaw(Enum):
    """Damage that the archive's own checksums do not show."""

    WRONG_CONTENTS = auto()
    MISSING_MANIFEST = auto()


@dataclass(frozen=True)
class Verified:
    archive: Path
    files: int | None = None
    """None if the archive could not be opened."""
    has_manifest: bool = False
    damage: Flaw | str | None = None
    """A Flaw, or else the words of the error that reading it gave."""
    damaged_files: tuple[str, ...] = ()
    signer: str | None = None
    unchecked: NoKeyError | None = None
    """Why nothing can be said of it."""

    @property
    def is_ok(self) -> bool:
        return not (self.damage or self.unchecked)


@dataclass(frozen=True)
class Verification:
    results: list[Verified]
    """One for each moment that was asked about, and for each other checkpoint that is damaged."""
    checkpoints: list[tuple[Moment, Verified]]
    """Those that were checked together, by their frames."""

    @property
    def is_damaged(self) -> bool:
        return any(result.damage for result in self.results)

    @property
    def is_ok(self) -> bool:
        return all(result.is_ok for result in self.results)


def verify_moments(
    project: Project,
    ref: str | None,
    *,
    everything: bool = False,
    keys: Keys,
    signers: Path | None = None,
    track: Callable[[Moment | Path], AbstractContextManager[Progress]],
    show: Callable[[Moment | Path, Verified], None],
) -> Verification:
    """Check the named moment, or else the newest or every snapshot along with the checkpoints.

    `show` is given each archive's result as soon as it is known.
    """
    store = project.store
    chosen = _choose(project, ref, keys, everything=everything)
    results = []
    for moment in chosen:
        with track(moment) as progress:
            try:
                result = verify(moment, keys, progress, signers=signers)
            except NoKeyError as error:
                if isinstance(moment, Path) or len(chosen) == 1:
                    raise
                result = Verified(moment.path, unchecked=error)
        results.append(result)
        show(moment, result)

    if signers:
        return Verification(results, [])
    # Checkpoints share frames, so damage to a named one may reach the others.
    if ref and not (results[0].damage and chosen[0] in store.checkpoints_and_remnants()):
        return Verification(results, [])
    checkpoints = [
        (checkpoint, result)
        for checkpoint, result in verify_checkpoints(store)
        if checkpoint not in chosen
    ]
    lists_whole_ones = everything or not chosen
    results += [result for checkpoint, result in checkpoints if result.damage or lists_whole_ones]
    return Verification(results, checkpoints)


def verify(
    moment: Moment | Path,
    keys: Keys | None = None,
    progress: Progress | None = None,
    *,
    signers: Path | None = None,
) -> Verified:
    """Check one archive.

    With `signers`, the signature is checked first. It covers every byte, so it needs no key.
    """
    path = moment.path if isinstance(moment, Moment) else moment
    if signers is None:
        return _check_contents(moment, path, keys, progress)
    from friendpack.crypto import signature

    signer = " ".join(signature.verify(path, signers))
    try:
        return replace(_check_contents(moment, path, keys, progress), signer=signer)
    except NoKeyError:
        return Verified(path, signer=signer)


def verify_checkpoints(store: Store) -> list[tuple[Moment, Verified]]:
    """Check every checkpoint, newest first. Each frame is read once, and no key is needed."""
    checkpoints = store.checkpoints_and_remnants()
    frame_damage = store.pool.damage(checkpoints)
    results: list[tuple[Moment, Verified]] = []
    for checkpoint in checkpoints:
        result = Verified(checkpoint.path, checkpoint.files, has_manifest=True)
        if checkpoint.name in frame_damage:
            result = replace(result, damage=frame_damage[checkpoint.name].error().damage)
        results.append((checkpoint, result))
    return results


def _choose(
    project: Project, ref: str | None, keys: Keys, *, everything: bool
) -> list[Moment | Path]:
    """Choose the moments that are opened and checked one by one."""
    if ref:
        return [resolve(project, ref, keys)]
    if not project.store.has_moments():
        raise NoMomentsError(project)
    snapshots = project.store.snapshots()
    if everything or not snapshots:
        return list(snapshots)
    return [resolve(project, ref, keys)]


def _check_contents(
    moment: Moment | Path, path: Path, keys: Keys | None, progress: Progress | None
) -> Verified:
    try:
        archive = open_ref(moment, keys, progress)
    except DamagedError as error:
        return Verified(path, damage=error.damage)
    damage: Flaw | str | None
    damage, paths = archive.damage() or (None, ())
    damaged_files = set(paths)
    files = {entry.path for entry in archive.entries.values() if entry.kind is Kind.FILE}
    # An archive with no index had each file hashed as it was opened.
    if archive.frames:
        wrong_files = _files_unlike_manifest(archive, files - damaged_files, progress)
        damaged_files |= wrong_files
        if wrong_files and not damage:
            damage = Flaw.WRONG_CONTENTS
    had_manifest = isinstance(moment, Moment) and moment.project_id
    if had_manifest and not archive.manifest and not damage:
        damage = Flaw.MISSING_MANIFEST
    has_manifest = archive.manifest is not None
    return Verified(path, len(files), has_manifest, damage, tuple(sorted(damaged_files)))


def _files_unlike_manifest(
    archive: Archive, paths: set[str], progress: Progress | None
) -> set[str]:
    wrong_files = set()
    for entry, chunks in archive.files(paths):
        try:
            for chunk in chunks:
                if progress:
                    progress(len(chunk))
        except DamagedError:
            wrong_files.add(entry.path)
    return wrong_files
