"""List a large snapshot's members from its index, so that every core can read some of them."""

import io
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from friendpack.archive.frames import Frames, read_index, unpack_frame
from friendpack.archive.manifest import MANIFEST_NAME
from friendpack.entry import Entry
from friendpack.errors import FriendpackError
from friendpack.scan.unwrap import FREE_EXPANSION, MAX_RATIO

_SMALLEST = 2 << 20


def members_of(entry: Entry) -> list[Entry] | None:
    """List the members by their paths in the tar, or None if it must be read from the front."""
    if not (entry.disk and entry.offset is None and entry.size >= _SMALLEST):
        return None
    from friendpack.archive.read.tar import tar_members

    with suppress(OSError, FriendpackError, StopIteration):
        index = read_index(Path(entry.disk))
        if not index:
            return None
        frames = Frames(Path(entry.disk), index)
        if sum(frame.raw for frame in index.frames) > FREE_EXPANSION + MAX_RATIO * entry.size:
            return None
        top = next(tar_members(io.BytesIO(unpack_frame(frames.packed(0))))).item.path
        spans = {**frames.spans, MANIFEST_NAME: index.manifest}
        listed = [*frames.manifest.entries, Entry(MANIFEST_NAME, size=index.manifest[1])]
        return [
            replace(
                member, path=f"{top}/{member.path}", disk=entry.disk, offset=spans[member.path][0]
            )
            for member in listed
        ]
    return None
