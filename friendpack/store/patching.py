"""Rewrite many checkpoints at once with patches of equal length. Each frame is made only once."""

import hashlib
from collections.abc import Callable, Hashable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from msgspec.structs import replace

from friendpack import jsonio
from friendpack.archive.manifest import Manifest
from friendpack.archive.pooled import FrameList, encode_list, name_of, note_frame
from friendpack.archive.write.batch import Batch
from friendpack.archive.write.framed import pack_frame
from friendpack.archive.write.pooled import Part, PoolWriter, Section
from friendpack.crypto.keys import EncryptTo
from friendpack.sources.combined import Chain
from friendpack.store.checkpoint import Checkpoint, Stretch, checkpoint_from_header
from friendpack.store.frames import FrameChecker, Staging
from friendpack.store.rewrite import Retell, encryption_of, reads_back_differently, retold
from friendpack.store.sections import SectionReader, StoredFile, StoredSection
from friendpack.streams.blocks import Patch, patched

if TYPE_CHECKING:
    from hashlib import _Hash

PatchesFor = Callable[[StoredFile], Sequence[tuple[Patch, ...]]]
"""Gives the patches for each block of a file, or none at all."""


def patch_checkpoints(
    reader: SectionReader,
    checkpoints: Sequence[Checkpoint],
    patches_for: PatchesFor,
    retell: Retell,
    before_swap: Callable[[dict[str, str]], None],
) -> None:
    """Write and check all, then swap the lists in, in this order. The caller holds the lock.

    `before_swap` is given each changed file's new SHA-256, by its old one.
    """
    pool, digests = reader.pool, _Digests()
    patchers: dict[EncryptTo | None, _Patcher] = {}
    swaps = []
    with ExitStack() as stack:
        for checkpoint in checkpoints:
            header = FrameList(checkpoint.path, reader.keys).header()
            encryption = encryption_of(checkpoint, header, reader.keys)
            if encryption not in patchers:
                staging = stack.enter_context(pool.staging(encryption))
                patchers[encryption] = _Patcher(reader, staging, patches_for, digests)
            swaps.append(patchers[encryption].checkpoint(checkpoint, retold(header, retell)))
        stagings = [patcher.staging for patcher in patchers.values()]
        for staging in stagings:
            if FrameChecker(staging.folder).damaged_among(list(staging.sizes)):
                raise reads_back_differently(pool.folder)
        before_swap(digests.new_by_old)
        pool.swap_all(swaps, stagings)


@dataclass
class _Digests:
    """Hashes each start of a file once, since the versions of a log share theirs."""

    new_by_old: dict[str, str] = field(default_factory=dict)
    _after: dict[Hashable, tuple[int, "_Hash"]] = field(default_factory=dict)

    def of(self, file: StoredFile, patches: Sequence[tuple[Patch, ...]]) -> str:
        state, hasher = 0, hashlib.sha256()
        for block, its_patches in zip(file.blocks, patches, strict=True):
            step = state, block.key, its_patches
            if step not in self._after:
                longer = hasher.copy()
                longer.update(patched(block.load(), its_patches))
                self._after[step] = len(self._after) + 1, longer
            state, hasher = self._after[step]
        self.new_by_old[file.entry.sha256 or ""] = hasher.hexdigest()
        return hasher.hexdigest()


@dataclass
class _Patcher:
    """For the checkpoints of one encryption."""

    reader: SectionReader
    staging: Staging
    patches_for: PatchesFor
    digests: _Digests
    _sections: dict[StoredSection, Section] = field(default_factory=dict)
    _frames: dict[Hashable, str] = field(default_factory=dict)
    _shared: dict[str, Part] = field(default_factory=dict)

    def checkpoint(self, old: Checkpoint, header: Manifest) -> tuple[Checkpoint, list[str]]:
        """Give its new card and its new list."""
        stored = self.reader.sections(old)
        for section in stored:
            if section not in self._sections:
                self._sections[section] = self._section(section)
        sections = [self._sections[section] for section in stored]
        encryption = self.staging.encryption
        header = replace(header, recipients=encryption.recipients if encryption else ())
        batch = Batch(Chain([]), header.project, None, {}, lambda size: None)
        batch.skipped += header.skipped
        writer = PoolWriter(batch, put=self.staging.put, sound=self._shared)
        names = writer.finish(sections, header)
        self._shared |= {part.key: part for part in writer.others}
        pieces = {each.piece: new.piece for each, new in zip(stored, sections, strict=True)}
        read = checkpoint_from_header(old.path, names, header)
        card = replace(
            old if old.project_id else read,
            listed=read.listed,
            rewrites=read.rewrites,
            occasion=replace(old.occasion, prompt=read.occasion.prompt),
            remains=old.remains and tuple(_moved(each, names, pieces) for each in old.remains),
        )
        return card, names

    def _section(self, section: StoredSection) -> Section:
        by_frame: dict[int, list[Patch]] = {}
        new_digests = {}
        for file in self.reader.files(section):
            patches = self.patches_for(file)
            if not any(patches):
                continue
            new_digests[file.entry.path] = self.digests.of(file, patches)
            for extent, own in zip(file.extents, patches, strict=True):
                moved = (Patch(extent.start + offset, data) for offset, data in own)
                by_frame.setdefault(extent.position, []).extend(moved)
        frames = [
            self._frame(name, tuple(by_frame.get(position, ())), section.encrypted)
            for position, name in enumerate(section.frames)
        ]
        piece = Part("", section.piece, 0, self.reader.size_of_piece(section))
        if new_digests:
            piece = self._piece(section, new_digests)
        return Section("", [Part("", name, 0, 0) for name in frames], piece, b"", 0, 0)

    def _frame(self, name: str, patches: tuple[Patch, ...], encrypted: bool) -> str:
        if not patches:
            return name
        if (name, patches) not in self._frames:
            raw = patched(self.reader.raw(name, encrypted), patches)
            self._frames[name, patches], _size = self.staging.put(pack_frame(raw))
        return self._frames[name, patches]

    def _piece(self, section: StoredSection, new_digests: dict[str, str]) -> Part:
        entries = [
            replace(entry, sha256=new_digests.get(entry.path, entry.sha256))
            for entry in self.reader.entries(section)
        ]
        raw = jsonio.dumps(entries)[1:-1]
        name, size = self.staging.put(pack_frame(raw) + note_frame(self.reader.layout(section)))
        return Part("", name, size, len(raw))


def _moved(stretch: Stretch, names: list[str], pieces: dict[str, Part | None]) -> Stretch:
    """Each frame keeps its place in the list, under a new name."""
    frames = names[stretch.start : stretch.start + stretch.count]
    stretch = replace(stretch, digest=name_of(encode_list(frames)))
    piece = pieces.get(stretch.piece)
    return replace(stretch, piece=piece.name, piece_size=piece.raw) if piece else stretch
