"""The one archive writer: any Source, in any format, to any sink."""

from collections.abc import Mapping
from typing import NamedTuple

from friendpack.archive.formats import Format
from friendpack.archive.frames import Frames
from friendpack.archive.manifest import Header
from friendpack.archive.write.batch import Batch
from friendpack.archive.write.framed import write_framed
from friendpack.archive.write.head_start import HeadStart
from friendpack.archive.write.tar import write_tar, write_tar_gz
from friendpack.entry import Entry, Progress, Skip, Source
from friendpack.streams import Sink


class Written(NamedTuple):
    entries: list[Entry]
    """As they were written, each file with the SHA-256 of its bytes in the archive."""
    skipped: list[Skip]


def write_archive(
    source: Source,
    sink: Sink,
    format: Format,
    *,
    top: str,
    header: Header | None = None,
    earlier: Mapping[str, Entry] | None = None,
    previous: Frames | None = None,
    progress: Progress | None = None,
    head_starts: dict[str, HeadStart] | None = None,
) -> Written:
    """Write every entry below the folder `top`, front to back. The same input gives the same bytes.

    With a `header` the archive is a snapshot and ends with a manifest. An entry with `disk` is read
    from there and described as it is then; any other is read with `source.open`, and must have
    exactly `size` bytes. A small file that cannot be read is skipped. A big one is already partly
    written by then, so it raises TornError, and the output must be thrown away.

    `earlier` is the previous snapshot's entries. Unchanged frames are copied from `previous`,
    which must have the same `top`. Those of `head_starts` that are used are taken out of it.
    """
    batch = Batch(source, top, header, earlier or {}, progress or (lambda size: None))
    batch.head_starts = head_starts or {}
    if format is Format.TAR_ZST:
        write_framed(batch, sink, previous)
    elif format is Format.TAR_GZ:
        write_tar_gz(batch, sink)
    elif format is Format.TAR:
        write_tar(batch, sink)
    else:
        from friendpack.archive.write.zip import write_zip

        write_zip(batch, sink)
    return Written(batch.entries, batch.skipped)
