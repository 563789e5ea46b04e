"""The newest checkpoint as an ordinary archive, for a sync with a passphrase.

A passphrase takes seconds for each file that it encrypts, so it cannot serve for frames.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import cast

from msgspec.structs import replace

from friendpack import atomic
from friendpack.archive.formats import Format
from friendpack.project.model import Project
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.names import slug
from friendpack.store.rewrite import NewSnapshot
from friendpack.store.snapshot import Snapshot


def _archive_name(project: Project, checkpoint: Checkpoint) -> str:
    stem = f"{slug(project.name, 80) or 'project'}-{checkpoint.created:%Y%m%d-%H%M%S}-checkpoint"
    return f"{stem}.{Format.TAR_ZST}"


@contextmanager
def exported(project: Project, checkpoint: Checkpoint) -> Iterator[Snapshot]:
    """A copy in a temporary folder of the store, with the checkpoint's number and time."""
    with atomic.temporary(project.store.folder) as folder:
        folder.mkdir(mode=0o700)
        path = folder / _archive_name(project, checkpoint)
        into = NewSnapshot(path=path, number=checkpoint.number)
        copy = project.store.rewrite(checkpoint, into=into).moment
        # A later sync knows the copy again by this.
        yield replace(cast(Snapshot, copy), checkpoint=checkpoint.listed)
