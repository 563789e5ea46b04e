"""Read checkpoints by their sections, so that what many of them share is looked at once."""

import sys
from collections.abc import Iterator
from functools import lru_cache, partial
from typing import NamedTuple

from friendpack import jsonio
from friendpack.archive.frames import unpack_frame
from friendpack.archive.pooled import FrameList, Layout, layout_in, read_frame
from friendpack.crypto.age import decrypt_bytes
from friendpack.crypto.keys import Keys
from friendpack.entry import Entry, Kind
from friendpack.errors import DamagedError
from friendpack.language import _
from friendpack.store.checkpoint import Checkpoint
from friendpack.store.pool import Pool
from friendpack.streams.blocks import Block

_FRAMES_HELD, _PIECES_HELD = 48, 4096


class StoredSection(NamedTuple):
    piece: str
    """The frame with its part of the manifest."""
    frames: tuple[str, ...]
    encrypted: bool


class Extent(NamedTuple):
    """The part of a file that one frame holds."""

    position: int
    """Of the frame, in its section."""
    start: int
    end: int


class StoredFile(NamedTuple):
    entry: Entry
    extents: list[Extent]
    blocks: list[Block]
    """One for each extent."""


class SectionReader:
    """Every frame is checked against its name as it is read."""

    def __init__(self, pool: Pool, keys: Keys) -> None:
        self.pool, self.keys, self._folder = pool, keys, pool.frames
        self.raw = lru_cache(_FRAMES_HELD)(self._raw)
        self._piece = lru_cache(_PIECES_HELD)(self._read_packed)
        self._by_list: dict[str, list[StoredSection]] = {}
        self._known: dict[StoredSection, StoredSection] = {}
        """So that the many lists that share a section share its object too."""
        self._shapes: dict[str, tuple[int, int]] = {}
        """For each piece, the number of its section's frames and its own decoded size."""

    def sections(self, checkpoint: Checkpoint) -> list[StoredSection]:
        if not checkpoint.listed or checkpoint.listed not in self._by_list:
            self._by_list[checkpoint.listed] = self._read_sections(checkpoint)
        return self._by_list[checkpoint.listed]

    def _read_sections(self, checkpoint: Checkpoint) -> list[StoredSection]:
        listed = FrameList(checkpoint.path, self.keys)
        names, start, sections = listed.names, 1, []
        for number in listed.entry_frames():
            piece = names[number]
            if piece not in self._shapes:
                packed = self._piece(piece, listed.encrypted)
                self._shapes[piece] = len(layout_in(packed)), len(unpack_frame(packed))
            end = start + self._shapes[piece][0]
            section = StoredSection(
                piece, tuple(map(sys.intern, names[start:end])), listed.encrypted
            )
            sections.append(self._known.setdefault(section, section))
            start = end
        return sections

    def size_of_piece(self, section: StoredSection) -> int:
        return self._shapes[section.piece][1]

    def layout(self, section: StoredSection) -> Layout:
        return layout_in(self._piece(section.piece, section.encrypted))

    def entries(self, section: StoredSection) -> list[Entry]:
        try:
            raw = unpack_frame(self._piece(section.piece, section.encrypted))
            return jsonio.loads(b"[%s]" % raw, list[Entry])
        except ValueError as error:
            raise DamagedError(_("its manifest cannot be read")) from error

    def files(self, section: StoredSection) -> Iterator[StoredFile]:
        layout = self.layout(section)
        starts = [(at, offset) for at, (_raw, offsets) in enumerate(layout) for offset in offsets]
        for entry, (position, offset) in zip(self.entries(section), starts, strict=True):
            if entry.kind is Kind.FILE and entry.size:
                extents = _extents(layout, position, offset, entry.size)
                blocks = [self._block(section, entry, extent) for extent in extents]
                yield StoredFile(entry, extents, blocks)

    def _block(self, section: StoredSection, entry: Entry, extent: Extent) -> Block:
        name, size = section.frames[extent.position], extent.end - extent.start
        # A small file is known by its digest, whichever neighbours share its frame.
        key = entry.sha256 if size == entry.size else (name, extent.start, extent.end)
        return Block(key, size, partial(self._slice, name, section.encrypted, extent))

    def _slice(self, name: str, encrypted: bool, extent: Extent) -> bytes:
        return self.raw(name, encrypted)[extent.start : extent.end]

    def _raw(self, name: str, encrypted: bool) -> bytes:
        return unpack_frame(self._read_packed(name, encrypted))

    def _read_packed(self, name: str, encrypted: bool) -> bytes:
        stored = read_frame(self._folder, name)
        return decrypt_bytes(stored, self.keys) if encrypted else stored


def _extents(layout: Layout, position: int, offset: int, size: int) -> list[Extent]:
    extents = []
    while size:
        taken = min(size, layout[position][0] - offset)
        if taken:
            extents.append(Extent(position, offset, offset + taken))
        position, offset, size = position + 1, 0, size - taken
    return extents
