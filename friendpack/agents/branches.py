"""Tell how two copies of a conversation relate, and name the branch that keeps one of them."""

import re
from collections.abc import Iterator
from enum import Enum, auto

from friendpack.streams.compression import stream_of

_CHUNK = 1 << 20


class Standing(Enum):
    """How the copy on disk stands to the saved one."""

    WHOLE = auto()
    """It has all that was saved, and perhaps more."""
    BEHIND = auto()
    DIVERGED = auto()
    """Each has something that the other lacks."""


def standing_of(on_disk: Iterator[bytes], saved: Iterator[bytes]) -> Standing:
    """A crash may have zeroed parts of either copy, so a zero counts as a byte that it lacks."""
    disk_stream, saved_stream = stream_of(on_disk), stream_of(saved)
    disk_lacks = saved_lacks = False
    while not (disk_lacks and saved_lacks):
        disk_chunk, saved_chunk = disk_stream.read(_CHUNK), saved_stream.read(_CHUNK)
        if not disk_chunk or not saved_chunk:
            disk_lacks |= bool(saved_chunk)
            saved_lacks |= bool(disk_chunk)
            break
        disk_lacks |= len(disk_chunk) < len(saved_chunk)
        saved_lacks |= len(saved_chunk) < len(disk_chunk)
        if disk_chunk.startswith(saved_chunk) or saved_chunk.startswith(disk_chunk):
            continue
        for disk_byte, saved_byte in zip(disk_chunk, saved_chunk, strict=False):
            if disk_byte != saved_byte:
                disk_lacks |= saved_byte != 0
                saved_lacks |= disk_byte != 0
                if disk_lacks and saved_lacks:
                    break
    if not disk_lacks:
        return Standing.WHOLE
    return Standing.DIVERGED if saved_lacks else Standing.BEHIND


def can_branch(conversation: str, digits: slice) -> bool:
    """`digits` is the part of an id in which a conversation's branches differ."""
    return re.fullmatch(r"[0-9a-f]{8,}", conversation[digits]) is not None


def family_of(conversation: str, digits: slice) -> str | None:
    """Blank the `digits` in which a conversation's branches differ. None if it has no such id."""
    if not can_branch(conversation, digits):
        return None
    return branch_id(conversation, digits, "_" * len(conversation))


def branch_id(conversation: str, digits: slice, digest: str) -> str:
    start, stop, _step = digits.indices(len(conversation))
    return conversation[:start] + digest[: stop - start] + conversation[stop:]


def is_branch_of(conversation: str, other: str, digits: slice) -> bool:
    """Tell whether two ids may be those of branches of one conversation."""
    family = family_of(conversation, digits)
    return conversation != other and family is not None and family == family_of(other, digits)
