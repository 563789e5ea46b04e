"""An archive at the end of another file, as in an installer's script."""

import zlib
from collections.abc import Iterator
from itertools import islice

import zstandard

from friendpack.scan.checks.file_kinds import is_program
from friendpack.scan.containers.content import Content, Part, PartKind, Parts
from friendpack.scan.containers.streams import MAX_WINDOW
from friendpack.streams.compression import CHUNK, Slice

_GZIP, _ZSTD = b"\x1f\x8b\x08", b"\x28\xb5\x2f\xfd"
_SIGNATURES = (
    _GZIP,
    _ZSTD,
    b"\xfd7zXZ\0",
    b"7z\xbc\xaf\x27\x1c",
    b"Rar!\x1a\x07",
)
# What stands some way into a header, with its offset there.
_INNER = {b"1AY&SY": 4, b"ustar\0": 257, b"ustar  \0": 257}
_MARKS = dict.fromkeys(_SIGNATURES, 0) | _INNER
_MOST_TRIES = 8
_TRIAL = 4096


def start_of(head: bytes) -> int | None:
    """Find where an archive starts in a script or in binary data.

    Programs are passed over: they hold the signatures that they look for.
    """
    if not (head.startswith(b"#!") or b"\0" in head) or is_program(head):
        return None
    starts = [
        at - offset
        for mark, offset in _MARKS.items()
        for at in islice(_occurrences(head, mark, offset + 1), _MOST_TRIES)
    ]
    return next((at for at in sorted(starts) if _is_archive(head[at : at + _TRIAL])), None)


def parts(start: int, content: Content) -> Parts:
    file = content.file()
    yield Part(PartKind.TEXT, "", Slice(file, 0, start))
    yield Part(PartKind.INSIDE, "appended data", Slice(file, start, content.taken))


def _occurrences(data: bytes, mark: bytes, at: int) -> Iterator[int]:
    while (at := data.find(mark, at)) >= 0:
        yield at
        at += 1


def _is_archive(head: bytes) -> bool:
    """Check a header. The two shortest signatures turn up by chance, so more must be right."""
    from friendpack.archive.read.tar import is_tar

    try:
        if head.startswith(_GZIP):
            return bool(zlib.decompressobj(wbits=31).decompress(head, CHUNK))
        if head.startswith(_ZSTD):
            return zstandard.get_frame_parameters(head).window_size <= MAX_WINDOW
    except (zlib.error, zstandard.ZstdError):
        return False
    return head.startswith((*_SIGNATURES, b"BZh")) or is_tar(head)
