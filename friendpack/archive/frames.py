"""The index of a framed tar.zst, and reading any part of the tar through it."""

import hashlib
import os
import struct
from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate
from pathlib import Path

from msgspec import Struct

from friendpack import jsonio
from friendpack.archive.manifest import MAX_MANIFEST, Manifest, decode_manifest
from friendpack.errors import DamagedError
from friendpack.language import _
from friendpack.streams.parallel import in_order

MAX_FRAME = 256 << 20

_SKIPPABLE = struct.Struct("<II")
_SKIPPABLE_MAGIC = 0x184D2A5F
_MARK = b"FRNDPACK"
_TRAILER = struct.Struct("<IIQ32s8s")

Span = tuple[int, int]
"""An offset in the tar, and a size."""


class Frame(Struct, frozen=True, omit_defaults=True, gc=False):
    size: int
    raw: int
    sha256: str
    members: tuple[int, ...] = ()
    """For each entry whose header is here, where its data starts, from this frame's start."""
    prefix: str | None = None
    """For a slice of a big file, the SHA-256 of the file up to this slice's end."""


class Index(Struct, frozen=True):
    frames: tuple[Frame, ...]
    manifest: Span


def skippable(data: bytes) -> bytes:
    """Wrap data in a frame that every zstd reader passes over."""
    return _SKIPPABLE.pack(_SKIPPABLE_MAGIC, len(data)) + data


def encode_index(index: Index) -> bytes:
    """Encode two skippable frames: the index, then a trailer of fixed size that points to it."""
    import zstandard

    packed = zstandard.ZstdCompressor().compress(jsonio.dumps(index))
    frame = skippable(packed)
    digest = hashlib.sha256(frame).digest()
    return frame + _TRAILER.pack(_SKIPPABLE_MAGIC, _TRAILER.size - 8, len(frame), digest, _MARK)


def read_index(path: Path) -> Index | None:
    """Read the index at a file's end. Return None if it has no whole one."""
    with path.open("rb") as file:
        end = file.seek(0, os.SEEK_END) - _TRAILER.size
        if end < 0:
            return None
        file.seek(end)
        magic, rest, length, digest, mark = _TRAILER.unpack(file.read())
        if (magic, rest, mark) != (_SKIPPABLE_MAGIC, _TRAILER.size - 8, _MARK):
            return None
        if length > min(end, MAX_FRAME):
            return None
        file.seek(end - length)
        index_frame = file.read(length)
    if hashlib.sha256(index_frame).digest() != digest:
        return None
    try:
        index = jsonio.loads(unpack_frame(index_frame[_SKIPPABLE.size :]), Index)
    except (ValueError, DamagedError):
        return None
    return index if sum(frame.size for frame in index.frames) == end - length else None


def unpack_frame(packed: bytes) -> bytes:
    import zstandard

    try:
        if not 0 <= zstandard.frame_content_size(packed) <= MAX_FRAME:
            raise DamagedError(_("a frame is larger than any that friendpack writes"))
        return zstandard.ZstdDecompressor().decompress(packed)
    except zstandard.ZstdError as error:
        raise DamagedError(_("a frame is corrupt")) from error


class Frames:
    """A framed tar.zst on disk. Every frame is checked against the index as it is read."""

    def __init__(self, path: Path, index: Index) -> None:
        self.path, self.index = path, index
        self._offsets = [0, *accumulate(frame.size for frame in index.frames)]
        self._starts = [0, *accumulate(frame.raw for frame in index.frames)]

    @cached_property
    def manifest(self) -> Manifest:
        _offset, size = self.index.manifest
        if size > MAX_MANIFEST:
            raise DamagedError(_("its manifest is larger than any that friendpack writes"))
        try:
            data = b"".join(b"".join(pieces) for pieces in self.read([self.index.manifest]))
        except DamagedError as error:
            raise DamagedError(_("its manifest is corrupt")) from error
        manifest = decode_manifest(data)
        if len(manifest.entries) != sum(len(frame.members) for frame in self.index.frames):
            raise DamagedError(_("its manifest and its index disagree"))
        return manifest

    @cached_property
    def spans(self) -> dict[str, Span]:
        """Where each entry's data is."""
        frames = zip(self._starts, self.index.frames, strict=False)
        offsets = (start + offset for start, frame in frames for offset in frame.members)
        pairs = zip(self.manifest.entries, offsets, strict=True)
        return {entry.path: (offset, entry.size) for entry, offset in pairs}

    def packed(self, number: int) -> bytes:
        """Read one frame, still compressed."""
        frame = self.index.frames[number]
        with self.path.open("rb", buffering=0) as file:
            file.seek(self._offsets[number])
            data = file.read(min(frame.size, MAX_FRAME))
        if hashlib.sha256(data).hexdigest() != frame.sha256:
            raise DamagedError(_("frame {frame} does not match its checksum").format(frame=number))
        return data

    def corrupt(self) -> set[int]:
        """Find the frames whose bytes have changed."""

        def is_corrupt(number: int) -> bool:
            try:
                self.packed(number)
            except DamagedError:
                return True
            return False

        answers = in_order(is_corrupt, range(len(self.index.frames)))
        return {number for number, answer in enumerate(answers) if answer}

    def start_of(self, number: int) -> int:
        return self._starts[number]

    def covering(self, span: Span) -> range:
        """Return the numbers of the frames that hold a span."""
        offset, size = span
        if offset < 0 or size < 0 or offset + size > self._starts[-1]:
            raise DamagedError(_("its index points outside the archive"))
        first = bisect_right(self._starts, offset) - 1
        if not size:
            return range(first, first)
        return range(first, bisect_right(self._starts, offset + size - 1))

    def read(self, spans: list[Span]) -> Iterator[Iterator[bytes]]:
        """Yield the pieces of each span. The spans must be in rising order.

        Frames are decoded ahead, in parallel.
        """
        needed = sorted({number for span in spans for number in self.covering(span)})
        decoded = zip(needed, in_order(self._decode, needed), strict=True)
        current, data = -1, b""

        def pieces(span: Span) -> Iterator[bytes]:
            nonlocal current, data
            offset, size = span
            for number in self.covering(span):
                while current < number:
                    current, data = next(decoded)
                start = offset - self._starts[current]
                yield data[max(start, 0) : start + size]

        for span in spans:
            yield pieces(span)

    def _decode(self, number: int) -> bytes:
        return unpack_frame(self.packed(number))
