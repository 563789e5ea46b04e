"""Work out what to overwrite in one version of a file. The result always has the same length."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import zstandard
from msgspec.structs import replace

from friendpack.archive.frames import skippable
from friendpack.finding import Category
from friendpack.history.secrets.search import Secret
from friendpack.history.secrets.versions import Form, Version, Versions, decompressed_blocks
from friendpack.keep.scrub.remaining import Left
from friendpack.scan.location import Location
from friendpack.scan.match.known import Known
from friendpack.scan.match.rules import load_rules
from friendpack.scan.match.stream import Hit
from friendpack.scan.overwrite import Edit, Overwriter
from friendpack.scan.unwrap import Unwrapper
from friendpack.streams.blocks import Block, Patch, patched, windows
from friendpack.streams.compression import stream_of

_LEVELS = (6, 19)
_EMPTY_FILLING = len(skippable(b""))


class FileEdit(NamedTuple):
    patches: Sequence[tuple[Patch, ...]] = ()
    """For each of the file's blocks."""
    left: Left | None = None
    """Why a value stays in it."""
    is_whole: bool = False
    """The patches are all of the new file."""

    @property
    def changes(self) -> bool:
        return any(self.patches)


@dataclass
class Editor:
    secrets: Sequence[Secret]
    _edits: dict[Hashable, Edit] = field(default_factory=dict)
    _packed: dict[Hashable, FileEdit] = field(default_factory=dict)
    _containers: dict[str | None, Left | None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.overwriter = Overwriter(each for secret in self.secrets for each in secret.spellings)

    def edit(self, version: Version, versions: Versions) -> FileEdit:
        form, blocks = versions.with_form(version)
        if form is Form.PLAIN:
            edits = list(self._edits_of(blocks))
            return FileEdit([edit.patches for edit in edits], _why_left(edits))
        if form is Form.CONTAINER:
            return FileEdit(left=self.left_in_container(Version(version.entry, blocks)))
        listed = list(blocks)
        key = version.entry.sha256, tuple(block.size for block in listed)
        if key not in self._packed or not version.entry.sha256:
            self._packed[key] = self._recompressed(listed)
        return self._packed[key]

    def left_in_own(self, version: Version, versions: Versions) -> Left | None:
        """Tell whether one of the project's own files holds a value, or may."""
        form, blocks = versions.with_form(version)
        if form is Form.PLAIN:
            return Left.OWN_FILE if self.is_in(blocks) else None
        left = self.left_in_container(Version(version.entry, blocks))
        if left is None:
            return None
        return Left.OWN_FILE if left is Left.CONTAINER else Left.OWN_UNREAD

    def is_in(self, blocks: Iterable[Block]) -> bool:
        return any(edit.patches or edit.is_in_sealed_field for edit in self._edits_of(blocks))

    def left_in_container(self, version: Version) -> Left | None:
        """Give CONTAINER if it holds a value, and UNREADABLE if that cannot be ruled out."""
        digest = version.entry.sha256
        if not digest or digest not in self._containers:
            self._containers[digest] = self._search_container(version)
        return self._containers[digest]

    def _search_container(self, version: Version) -> Left | None:
        values = {secret.value for secret in self.secrets}
        known = [
            Known(spelling.data, secret.value, "scrubbed", Category.SECRET)
            for secret in self.secrets
            for spelling in secret.spellings
        ]
        hits: list[Hit] = []
        unwrapper = Unwrapper(load_rules().knowing(known), on_hit=lambda hit, at: hits.append(hit))
        stream = stream_of(block.load() for block in version.blocks)
        here = Location.of(version.entry.path, "", None, personal=False)
        result = unwrapper.file(replace(version.entry, disk=None), lambda entry: stream, here)
        if any(hit.value in values for hit in hits):
            return Left.CONTAINER
        is_unread = any(finding.category is Category.UNSCANNED for finding in result.findings)
        return Left.UNREADABLE if is_unread else None

    def _edits_of(self, blocks: Iterable[Block]) -> Iterator[Edit]:
        for key, load in windows(blocks):
            if key is None or key not in self._edits:
                self._edits[key] = self.overwriter.edit(load())
            yield self._edits[key]

    def _recompressed(self, blocks: Sequence[Block]) -> FileEdit:
        """Compress it anew, and fill it up with a frame that every reader of zstd passes over."""
        edits = list(self._edits_of(decompressed_blocks(blocks)))
        if not any(edit.patches for edit in edits):
            return FileEdit(left=_why_left(edits))
        ends = list(accumulate(block.size for block in blocks))
        for level in _LEVELS:
            compressor = zstandard.ZstdCompressor(level=level).compressobj()
            pairs = zip(decompressed_blocks(blocks), edits, strict=True)
            parts = [
                compressor.compress(patched(each.load(), edit.patches)) for each, edit in pairs
            ]
            packed = b"".join([*parts, compressor.flush()])
            room = ends[-1] - len(packed)
            if room == 0 or room >= _EMPTY_FILLING:
                packed += skippable(bytes(room - _EMPTY_FILLING)) if room else b""
                spans = zip([0, *ends], ends, strict=False)
                patches = [(Patch(0, packed[start:end]),) for start, end in spans]
                return FileEdit(patches, _why_left(edits), is_whole=True)
        return FileEdit(left=Left.CONTAINER)


def _why_left(edits: Sequence[Edit]) -> Left | None:
    return Left.SEALED_FIELD if any(edit.is_in_sealed_field for edit in edits) else None
