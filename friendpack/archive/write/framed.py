"""Write a tar as independent zstd frames, in parallel, copying those that are unchanged."""

import hashlib
import math
import threading
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from operator import attrgetter, call
from typing import NamedTuple

import zstandard
from msgspec.structs import replace

from friendpack.archive.frames import Frame, Frames, Index, encode_index
from friendpack.archive.write.batch import Batch
from friendpack.archive.write.live_files import SLICE
from friendpack.archive.write.tar import END, padding, tar_header
from friendpack.entry import Entry, Kind, Skip
from friendpack.errors import DamagedError
from friendpack.streams import Sink
from friendpack.streams.parallel import in_order

# One path in this many ends a frame, so boundaries stay put when other files change.
_CUT_ODDS = 512
_HEADER_SIZE = 1536
# Level 3, but with a window as large as a frame, and a longer match that is quicker to look for.
_PARAMETERS = zstandard.ZstdCompressionParameters.from_level(
    3, window_log=22, min_match=6, write_checksum=1
)

_identity = attrgetter("path", "kind", "mode", "size", "mtime_ns", "ctime_ns", "inode", "target")
_per_thread = threading.local()


class StaleFramesError(Exception):
    """A frame of the previous snapshot is unreadable, so nothing of it may be copied."""


class _Piece(NamedTuple):
    """What one job adds to the archive."""

    frame: Frame | None = None
    packed: bytes = b""
    items: tuple[Entry | Skip, ...] = ()
    file_bytes: int = 0
    """How much of the source's files it accounts for, to show progress."""


_Job = Callable[[], _Piece]


class _Reusable:
    """The previous snapshot's frames, by what they hold."""

    def __init__(self, previous: Frames | None) -> None:
        self._previous = previous
        self._runs: dict[tuple[str, bool], tuple[int, tuple[Entry, ...]]] = {}
        """Each frame's number and entries, by its first path and whether slices follow it."""
        self.slices: dict[str | None, int] = {}
        """The number of each frame that holds a slice of a big file, by its `prefix`."""
        if not previous:
            return
        taken = 0
        for number, frame in enumerate(previous.index.frames):
            if frame.members:
                entries = previous.manifest.entries[taken : taken + len(frame.members)]
                # A file that crossed the size limit while it was read is laid out the other way.
                is_sliced = previous.index.frames[number + 1].prefix is not None
                self._runs[entries[0].path, is_sliced] = number, entries
                taken += len(entries)
            elif frame.prefix:
                self.slices[frame.prefix] = number

    def find(self, run: list[Entry]) -> tuple[int, tuple[Entry, ...]] | None:
        """Find the frame that holds exactly these entries as they are now, and their saved form."""
        number, old = self._runs.get((run[0].path, run[0].size > SLICE), (0, ()))
        if list(map(_identity, old)) != list(map(_identity, run)):
            return None
        if any(entry.kind is Kind.FILE and not entry.ctime_ns for entry in old):
            return None
        return number, tuple(
            saved if saved.twin == now.twin else replace(saved, twin=now.twin)
            for saved, now in zip(old, run, strict=True)
        )

    def copy(self, number: int, items: tuple[Entry, ...] = ()) -> _Piece:
        assert self._previous
        frame = self._previous.index.frames[number]
        try:
            packed = self._previous.packed(number)
        except (DamagedError, OSError) as error:
            raise StaleFramesError from error
        if frame.prefix:
            return _Piece(frame, packed, items, frame.raw)
        # A big file's bytes are counted with its slices.
        file_bytes = sum(entry.size for entry in items if entry.size <= SLICE)
        return _Piece(frame, packed, items, file_bytes)


def write_framed(batch: Batch, sink: Sink, previous: Frames | None) -> None:
    frames: list[Frame] = []

    def put(piece: _Piece) -> None:
        if piece.frame:
            frames.append(piece.frame)
            sink.write(piece.packed)
        for item in piece.items:
            if isinstance(item, Skip):
                batch.skipped.append(item)
            else:
                batch.entries.append(item)
        batch.progress(piece.file_bytes)

    def write(jobs: Iterator[_Job]) -> None:
        # A thread of its own writes, so that this one can go on hashing a big file.
        for _ in in_order(put, in_order(call, jobs), threads=1):
            pass

    write(_jobs(batch, _Reusable(previous)))
    manifest = batch.manifest()
    if not manifest:
        sink.write(_pack(END).packed)
        return
    entry, data = manifest
    head = tar_header(batch.name(entry), entry)
    span = sum(frame.raw for frame in frames) + len(head), len(data)
    tail = b"".join((head, data, padding(len(data)), END))
    write(partial(_pack, tail[at : at + SLICE]) for at in range(0, len(tail), SLICE))
    sink.write(encode_index(Index(tuple(frames), span)))


def _jobs(batch: Batch, reusable: _Reusable) -> Iterator[_Job]:
    """Yield a job for each frame, in order. Small files share a frame, as a run."""
    if batch.header:
        yield partial(_pack, tar_header(batch.name(batch.header.root), batch.header.root))
    run: list[Entry] = []
    size = 0
    # A source's own streams are good only until its next entry, so these are read on the spot.
    ready: dict[str, tuple[Entry, bytes] | Skip] = {}

    def finish_run() -> Iterator[_Job]:
        nonlocal run, size, ready
        if run and (unchanged := reusable.find(run)):
            yield partial(reusable.copy, *unchanged)
        elif run:
            yield partial(_pack_run, batch, run, ready)
        run, size, ready = [], 0, {}

    for entry in batch.listed():
        if entry.size > SLICE:
            yield from finish_run()
            yield from _big_file_jobs(batch, entry, reusable)
            continue
        if not entry.disk:
            ready[entry.path] = batch.read_small(entry)
        run.append(entry)
        size += entry.size + _HEADER_SIZE
        if size >= SLICE or _ends_a_frame(entry.path):
            yield from finish_run()
    yield from finish_run()


def _ends_a_frame(path: str) -> bool:
    return zlib.crc32(path.encode(errors="replace")) % _CUT_ODDS == 0


def _big_file_jobs(batch: Batch, entry: Entry, reusable: _Reusable) -> Iterator[_Job]:
    """Give the header a frame and each slice another, so a log that has grown keeps its slices."""
    if unchanged := reusable.find([entry]):
        header_frame, saved = unchanged
        yield partial(reusable.copy, header_frame, saved)
        for slice_number in range(math.ceil(entry.size / SLICE)):
            yield partial(reusable.copy, header_frame + 1 + slice_number)
        return
    opened, old_slices = batch.resumed(entry, lambda digest: reusable.slices.get(digest.hex()))
    with opened as capture:
        head = tar_header(batch.name(entry), capture.entry)
        yield partial(_pack, head, members=(len(head),))
        for number in old_slices:
            yield partial(reusable.copy, number)
        for data in capture.slices():
            prefix = capture.hasher.hexdigest()
            if prefix in reusable.slices:
                yield partial(reusable.copy, reusable.slices[prefix])
            else:
                yield partial(_pack, data + padding(len(data)), prefix=prefix, file_bytes=len(data))
        yield partial(_Piece, items=(capture.finish(),))


def _pack_run(
    batch: Batch, run: list[Entry], ready: dict[str, tuple[Entry, bytes] | Skip]
) -> _Piece:
    blocks: list[bytes] = []
    size = 0
    members: list[int] = []
    items: list[Entry | Skip] = []
    for listed in run:
        read = ready.get(listed.path) or batch.read_small(listed)
        if isinstance(read, Skip):
            items.append(read)
            continue
        entry, data = read
        head, tail = tar_header(batch.name(entry), entry), padding(len(data))
        blocks += head, data, tail
        members.append(size + len(head))
        size += len(head) + len(data) + len(tail)
        items.append(entry)
    piece = _pack(b"".join(blocks), members=tuple(members)) if blocks else _Piece()
    return piece._replace(items=tuple(items), file_bytes=sum(entry.size for entry in run))


def _pack(
    raw: bytes,
    *,
    members: tuple[int, ...] = (),
    prefix: str | None = None,
    file_bytes: int = 0,
) -> _Piece:
    packed = pack_frame(raw)
    frame = Frame(len(packed), len(raw), hashlib.sha256(packed).hexdigest(), members, prefix)
    return _Piece(frame, packed, file_bytes=file_bytes)


def pack_frame(raw: bytes) -> bytes:
    if not hasattr(_per_thread, "compressor"):
        _per_thread.compressor = zstandard.ZstdCompressor(compression_params=_PARAMETERS)
    packed: bytes = _per_thread.compressor.compress(raw)
    return packed
