"""The state that an undo leads to, as an archive. So an undo is a restore like any other."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import Format
from friendpack.archive.manifest import Manifest, Scope
from friendpack.archive.read.open import Archive
from friendpack.archive.write.write import write_archive
from friendpack.crypto.age import encrypting
from friendpack.crypto.keys import EncryptTo
from friendpack.entry import Entry, Kind, tree_order, with_ancestors
from friendpack.history.turn_files import composed
from friendpack.keep.undo.reverse import Reversal
from friendpack.project.model import Project
from friendpack.store.turns import Turn

_PREFIX = "undo-"


def target_of(
    project: Project, turn: Turn, reversal: Reversal, on_disk: Mapping[str, Entry], like: Manifest
) -> Archive:
    """It covers the changed paths and their folders. `like` tells where the agents' files are."""
    staying = with_ancestors(path for path, entry in reversal.entries.items() if entry)
    entries = {}
    for path in sorted(with_ancestors(reversal.entries), key=tree_order):
        entry = reversal.entries.get(path)
        if entry is None and (path in staying or path not in reversal.entries):
            entry = _folder(path, on_disk)
        if entry:
            entries[path] = entry
    manifest = replace(
        like,
        format=Format.TAR_ZST,
        number=None,
        created=turn.started,
        label=None,
        note=None,
        scope=Scope.PATHS,
        paths=tuple(sorted(with_ancestors(reversal.entries), key=tree_order)),
        occasion=None,
        skipped=(),
        entries=(),
    )
    place = project.store.pool.folder / f"{_PREFIX}{turn.id}.tar.zst"
    return composed(place, manifest, entries, reversal.sources)


def _folder(path: str, on_disk: Mapping[str, Entry]) -> Entry:
    if path in on_disk:
        return replace(on_disk[path], disk=None)
    return Entry(path, Kind.DIR, mode=0o755, mtime_ns=time.time_ns())


@contextmanager
def stored(project: Project, target: Archive) -> Iterator[None]:
    """Keep it in the store while it is restored, so that an interrupted undo can be finished."""
    manifest = target.manifest
    assert manifest
    encryption = project.encryption()
    if encryption is None and manifest.recipients:
        encryption = EncryptTo(manifest.recipients)
    with atomic.writing(target.path, replace=True) as file, encrypting(file, encryption) as sink:
        write_archive(target, sink, Format.TAR_ZST, top=manifest.project, header=manifest)
    try:
        yield
    finally:
        clear_targets(project)


def clear_targets(project: Project) -> None:
    """Delete every such archive but that of an undo which is still to be finished."""
    pending = project.store.record().pending
    for path in project.store.pool.folder.glob(f"{_PREFIX}*"):
        if not (pending and pending.archive == str(path)):
            path.unlink(missing_ok=True)
