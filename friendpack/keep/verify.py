"""Check every byte of an archive, and name the files that are damaged."""

from dataclasses import dataclass, replace
from pathlib import Path

from friendpack.crypto.keys import Keys, NoKeyError
from friendpack.entry import Kind, Progress
from friendpack.errors import DamagedError
from friendpack.history.refs import open_ref
from friendpack.store.checkpoint import Checkpoint, FrameDamage
from friendpack.store.moment import Moment
from friendpack.store.store import Store


@dataclass(frozen=True)
class Verified:
    archive: Path
    files: int | None = None
    """None if the archive could not be opened."""
    has_manifest: bool = False
    damage: str | None = None
    damaged_files: tuple[str, ...] = ()
    signer: str | None = None
    unchecked: str | None = None
    """Why nothing can be said of it."""


def verify(
    found: Moment | Path,
    keys: Keys | None = None,
    progress: Progress | None = None,
    *,
    signers: Path | None = None,
) -> Verified:
    """With `signers`, the signature is checked first. It covers every byte, so it needs no key."""
    path = found.path if isinstance(found, Moment) else found
    if signers is None:
        return _contents(found, path, keys, progress)
    from friendpack.crypto import signature

    signer = " ".join(signature.verify(path, signers))
    try:
        return replace(_contents(found, path, keys, progress), signer=signer)
    except NoKeyError:
        return Verified(path, signer=signer)


def _contents(
    found: Moment | Path, path: Path, keys: Keys | None, progress: Progress | None
) -> Verified:
    try:
        archive = open_ref(found, keys, progress)
    except DamagedError as error:
        return Verified(path, damage=error.damage)
    reason, paths = archive.damage() or (None, ())
    files = {one.path for one in archive.entries.values() if one.kind is Kind.FILE}
    wrong = set(paths)
    # An archive with no index had each file hashed as it was opened.
    for entry, chunks in archive.files(files - wrong) if archive.frames else ():
        try:
            for chunk in chunks:
                if progress:
                    progress(len(chunk))
        except DamagedError:
            wrong.add(entry.path)
            reason = reason or "its contents do not match its manifest"
    if isinstance(found, Moment) and found.project_id and not archive.manifest:
        reason = reason or "its manifest is missing"
    return Verified(path, len(files), archive.manifest is not None, reason, tuple(sorted(wrong)))


def verify_checkpoints(store: Store) -> list[tuple[Checkpoint, Verified]]:
    """Every one, newest first. Each frame is read once, and no key is needed."""
    checkpoints = store.checkpoints()
    damage = store.pool.damage(checkpoints)
    return [
        (c, Verified(c.path, c.files, True, _in_words(damage.get(c.name)))) for c in checkpoints
    ]


def _in_words(damage: FrameDamage | None) -> str | None:
    return None if damage is None else damage.error().damage
