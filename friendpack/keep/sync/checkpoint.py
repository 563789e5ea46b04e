"""The newest checkpoint as an ordinary archive, for a sync to send."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import ENCRYPTED_SUFFIX, Format
from friendpack.crypto.keys import Keys
from friendpack.project.model import Project
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.names import slug
from friendpack.store.rewrite import NewSnapshot
from friendpack.store.snapshot import Snapshot


def archive_name(project: Project, checkpoint: Checkpoint) -> str:
    stem = f"{slug(project.name, 80) or 'project'}-{checkpoint.created:%Y%m%d-%H%M%S}-checkpoint"
    name = f"{stem}.{Format.TAR_ZST}"
    return name + ENCRYPTED_SUFFIX if checkpoint.encrypted else name


@contextmanager
def exported(project: Project, checkpoint: Checkpoint, keys: Keys | None) -> Iterator[Snapshot]:
    """A copy in a temporary folder of the store, with the checkpoint's number and time."""
    with atomic.temporary(project.store.folder) as folder:
        folder.mkdir(mode=0o700)
        path = folder / archive_name(project, checkpoint)
        into = NewSnapshot(path=path, number=checkpoint.number)
        copy = project.store.rewrite(checkpoint, keys=keys, into=into).moment
        # A later sync knows the copy again by this.
        yield replace(cast(Snapshot, copy), checkpoint=checkpoint.listed)
