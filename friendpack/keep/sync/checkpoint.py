"""The newest checkpoint as an ordinary archive, for a sync to send."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import ENCRYPTED_SUFFIX, Format
from friendpack.archive.manifest import Scope
from friendpack.crypto.keys import EncryptTo, Keys, NoKeyError
from friendpack.keep.snapshot.plan import SnapshotRequest, plan_snapshot
from friendpack.keep.snapshot.save import save
from friendpack.project.model import Project
from friendpack.store.integrity import checksum
from friendpack.store.moment import Checkpoint, Snapshot
from friendpack.store.names import slug
from friendpack.store.store import Store


def newest_checkpoint(store: Store) -> Checkpoint | None:
    """If it is newer than every full snapshot."""
    newest = next((moment for moment in store.moments() if moment.scope is Scope.PROJECT), None)
    return newest if isinstance(newest, Checkpoint) else None


def archive_name(project: Project, checkpoint: Checkpoint) -> str:
    stem = f"{slug(project.name, 80) or 'project'}-{checkpoint.created:%Y%m%d-%H%M%S}-checkpoint"
    return f"{stem}.{Format.TAR_ZST}" + ENCRYPTED_SUFFIX * checkpoint.encrypted


@contextmanager
def exported(project: Project, checkpoint: Checkpoint, keys: Keys | None) -> Iterator[Snapshot]:
    """In a temporary folder of the store. It has the checkpoint's number and time.

    Without the key, an encrypted one cannot be read, so the files are saved as they are now.
    """
    lock = EncryptTo(checkpoint.recipients) if checkpoint.encrypted else None
    plain = dataclasses.replace(project, settings=replace(project.settings, recipients=()))
    with atomic.temporary(project.store.folder) as folder:
        folder.mkdir(mode=0o700)
        request = SnapshotRequest(
            output=folder / archive_name(project, checkpoint),
            source=checkpoint,
            keys=keys,
            lock=lock,
        )
        try:
            plan = plan_snapshot(plain, request)
        except NoKeyError:
            plan = plan_snapshot(plain, dataclasses.replace(request, source=None))
        saved = save(
            dataclasses.replace(
                plan, number=checkpoint.number if plan.origin else None, copy_of=None
            )
        )
        made = replace(saved.snapshot, sha256=checksum(saved.snapshot), states={})
        # A later sync knows it again by this, although its own time is not the checkpoint's.
        yield replace(made, checkpoint=checkpoint.listed)
