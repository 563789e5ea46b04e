"""Write a tar as small frames for a pool, making only those that the last checkpoint lacks.

Entries are cut into sections at paths, so that a change stays within one. A section has its own
frames and its own piece of the manifest, and is not even read while its files' stamps hold.
"""

import hashlib
import zlib
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import groupby, zip_longest
from operator import attrgetter, call

from msgspec import Struct
from msgspec.structs import replace

from friendpack import jsonio
from friendpack.archive.manifest import Header, encode_manifest, manifest_entry
from friendpack.archive.pooled import Ending, Layout, encode_list, name_of, note_frame
from friendpack.archive.write.batch import Batch
from friendpack.archive.write.framed import pack_frame
from friendpack.archive.write.live_files import ATTEMPTS, SLICE, Capture, TornError
from friendpack.archive.write.tar import END, padding, tar_header
from friendpack.entry import Entry, Kind, Skip
from friendpack.streams.parallel import in_order

FRAME = 256 << 10
_BIG_FRAME, _GROWING_FRAME = 1 << 20, 64 << 10
# One path in so many ends a section, or a frame. The first is a multiple of the second.
_SECTION_ODDS, _FRAME_ODDS = 128, 32
_MOST_IN_SECTION = 1024


class Part(Struct, frozen=True, array_like=True, gc=False):
    """A frame in the pool."""

    key: str
    """The digest of what it holds."""
    name: str
    size: int
    raw: int
    prefix: str = ""
    """In a big file, the digest of the file up to the end of the slice that this is part of."""


class Section(Struct, frozen=True, array_like=True, gc=False):
    """It holds no name and no text, so it may be stored beside encrypted frames."""

    stamps: str
    """The digest of its entries as they were listed. Empty if that vouches for nothing."""
    parts: list[Part]
    piece: Part | None
    marks: bytes
    """What the caller's `mark` gave for each entry."""
    files: int
    size: int
    """Of its files together."""
    unsettled: list[int] = []
    """The positions of the files whose stamps vouch for nothing yet. Their marks are checked."""

    @property
    def all(self) -> list[Part]:
        """Its frames, with that of its piece of the manifest."""
        return [*self.parts, self.piece] if self.piece else self.parts


@dataclass
class PoolWriter:
    batch: Batch
    put: Callable[[bytes], tuple[str, int]]
    """Stores a packed frame, and gives its name and size."""
    known: list[Section] = field(default_factory=list)
    """The last checkpoint's."""
    sound: dict[str, Part] = field(default_factory=dict)
    """The frames in the pool that can be relied on, by key."""
    secret: bytes = b""
    """Keys the digests, which could otherwise confirm a guess at an encrypted file."""
    mark: Callable[[Entry], bytes] = lambda entry: b""
    context: Collection[str] = ()
    """These files grow, so their ends are cut finely."""
    wanted: Collection[str] = ()
    """Each of these ends up in `batch.entries`, unless it is unchanged from `batch.earlier`."""
    apart: Collection[str] = ()
    """A section ends before these files, so that they can outlive the ones before them."""
    as_before: Mapping[str, Section] = field(default_factory=dict)
    """Big files that may stay as the last checkpoint has them, with their sections there."""
    reads_ahead: bool = False
    """The source is an archive, whose small files must be read as they come."""
    _read_ahead: dict[str, tuple[Entry, bytes] | Skip] = field(default_factory=dict)
    others: list[Part] = field(default_factory=list)
    """The frames that belong to no section."""

    def digest(self, data: bytes) -> str:
        hasher = hashlib.sha256(self.secret)
        hasher.update(data)
        return hasher.hexdigest()[:24]

    def sections(self) -> list[Section]:
        """Afterwards `batch.entries` has the entries of the sections that were read."""
        reusable = {
            section.stamps: section
            for section in self.known
            if section.piece and self._is_sound(section)
        }
        found: list[Section | None] = []
        waiting = []
        unknown = {path for path in self.wanted if path not in self.batch.earlier}
        for run in self._runs():
            stamps = self.digest(jsonio.dumps(run))
            is_lacking = bool(unknown) and any(entry.path in unknown for entry in run)
            if run[0].kind is Kind.FILE and not run[0].disk:
                found.append(self._section(run, ""))  # It is good only until the next entry.
            elif stamps in reusable and not is_lacking and not reusable[stamps].unsettled:
                found.append(reusable[stamps])
                self.batch.progress(reusable[stamps].size)
            elif stamps in reusable and not is_lacking:
                found.append(None)
                waiting.append(partial(self._checked, reusable[stamps], run))
            elif (before := self.as_before.get(run[0].path)) and self._is_sound(before):
                found.append(before)
            else:
                found.append(None)
                waiting.append(partial(self._section, run, stamps))
        made = in_order(call, waiting)
        return [section or next(made) for section in found]

    def _is_sound(self, section: Section) -> bool:
        return all(part.key in self.sound for part in section.all)

    def finish(self, sections: list[Section], header: Header) -> list[str]:
        """The names of all the frames, in order."""
        pieces = [section.piece for section in sections if section.piece]
        skipped = sorted(self.batch.skipped, key=attrgetter("path"))
        opening, closing = encode_manifest(header, [], skipped).removesuffix(b"]}\n"), b"]}\n"
        top, comma = (
            self._part(tar_header(self.batch.name(header.root), header.root)),
            self._part(b",", []),
        )
        self.others = [top, comma]
        body = [part for piece in pieces for part in (comma, piece)][1:]
        size = len(opening) + sum(part.raw for part in body) + len(closing)
        entry = manifest_entry(header, size)
        start = tar_header(self.batch.name(entry), entry)
        head = self._part(start + opening, [(top.raw, ())])
        members = (part for section in sections for part in section.parts)
        names = [part.name for part in (top, *members, head, *body)]
        ending = Ending(1 + len(body), name_of(encode_list(names)), len(start))
        return [*names, self._part(closing + padding(size) + END, ending).name]

    def _runs(self) -> Iterator[list[Entry]]:
        """Folders come last: their times change too often to share frames with files."""
        folders: list[Entry] = []

        def files() -> Iterator[Entry]:
            for entry in self.batch.listed():
                if entry.kind is Kind.DIR:
                    folders.append(entry)
                    continue
                if self.reads_ahead and entry.size <= FRAME:
                    self._read_ahead[entry.path] = self.batch.read_small(entry)
                yield entry

        for entries in (files(), folders):
            run: list[Entry] = []
            for entry in entries:
                is_usual = entry.size <= FRAME and entry.disk
                if not is_usual and self._is_sliced(entry):
                    yield [entry]
                    continue
                if run and entry.path in self.apart and run[-1].path not in self.apart:
                    yield run
                    run = []
                run.append(entry)
                if len(run) >= _MOST_IN_SECTION or _ends(entry, _SECTION_ODDS):
                    yield run
                    run = []
            if run:
                yield run

    def _is_sliced(self, entry: Entry) -> bool:
        if entry.kind is not Kind.FILE or entry.path in self._read_ahead:
            return False
        return entry.size > (FRAME if entry.path in self.context else _BIG_FRAME) or not entry.disk

    def _checked(self, section: Section, run: list[Entry]) -> Section:
        """Read a section's unsettled files again, and all of it only if one of them differs."""
        mark_size = len(section.marks) // len(run)
        entries = {}
        for position in section.unsettled:
            read = None
            with suppress(TornError):
                read = self.batch.read_small(run[position])
            mark = section.marks[position * mark_size :][:mark_size]
            if not (mark and isinstance(read, tuple) and self.mark(read[0]) == mark):
                return self._section(run, section.stamps)
            entries[position] = read[0]
        self.batch.entries += entries.values()
        self.batch.progress(section.size)
        unsettled = [position for position, entry in entries.items() if not entry.ctime_ns]
        return replace(section, unsettled=unsettled)

    def _section(self, run: list[Entry], stamps: str) -> Section:
        parts, members, saved = (
            self._sliced(run[0]) if self._is_sliced(run[0]) else self._whole(run)
        )
        self.batch.entries += saved
        self.batch.progress(sum(entry.size for entry in run))
        unsettled = [
            position
            for position, entry in enumerate(saved)
            if entry.kind is Kind.FILE and not entry.ctime_ns
        ]
        is_as_listed = list(map(_outline, saved)) == list(map(_outline, run))
        can_vouch = is_as_listed and not (unsettled and self._is_sliced(run[0]))
        layout = [(part.raw, offsets) for part, offsets in zip(parts, members, strict=True)]
        steady = [replace(entry, ctime_ns=0, inode=0, extends=None) for entry in saved]
        return Section(
            stamps if can_vouch else "",
            parts,
            self._part(jsonio.dumps(steady)[1:-1], layout) if saved else None,
            b"".join(map(self.mark, saved)),
            sum(entry.kind is not Kind.DIR for entry in saved),
            sum(entry.size for entry in saved),
            unsettled,
        )

    def _whole(self, run: list[Entry]) -> tuple[list[Part], list[tuple[int, ...]], list[Entry]]:
        parts, members, saved = [], [], []
        raw, outline, offsets = bytearray(), bytearray(), []
        for listed, following in zip_longest(run, run[1:]):
            try:
                read = self._read_ahead.pop(listed.path, None) or self.batch.read_small(listed)
            except TornError as torn:
                read = torn.skip
            if isinstance(read, Skip):
                self.batch.skipped.append(read)
            else:
                entry, data = read
                raw += (head := tar_header(self.batch.name(entry), entry))
                outline += head + (entry.sha256 or "").encode()
                offsets.append(len(raw))
                raw += data + padding(len(data))
                saved.append(entry)
            # A large file starts a frame, so that its small neighbours can change without it.
            is_last = following is None or following.size > FRAME // 2
            if raw and (len(raw) >= FRAME or is_last or _ends(listed, _FRAME_ODDS)):
                parts.append(self._part(bytes(raw), key=self.digest(b"outline" + outline)))
                members.append(tuple(offsets))
                raw, outline, offsets = bytearray(), bytearray(), []
        return parts, members, saved

    def _sliced(self, entry: Entry) -> tuple[list[Part], list[tuple[int, ...]], list[Entry]]:
        for _ in range(ATTEMPTS):
            try:
                opened, old_slices = self.batch.resumed(entry, self._old_slice)
                with opened as capture:
                    head = self._part(tar_header(self.batch.name(entry), capture.entry))
                    slices = in_order(call, self._slice_jobs(capture))
                    parts = [part for parts in (*old_slices, *slices) for part in parts]
                    return [head, *parts], [(head.raw,), *[()] * len(parts)], [capture.finish()]
            except TornError as torn:
                skip = torn.skip
        self.batch.skipped.append(skip)
        return [], [], []

    def _old_slice(self, digest: bytes) -> list[Part] | None:
        return self._by_prefix.get(self.digest(digest)) or None

    def _slice_jobs(self, capture: Capture) -> Iterator[Callable[[], list[Part]]]:
        """A slice is known by the file's digest so far, which saves hashing a long log twice."""
        for data in capture.slices():
            prefix = self.digest(capture.hasher.digest())
            if parts := self._by_prefix.get(prefix):
                yield parts.copy
            else:
                is_growing = len(data) < SLICE and capture.entry.path in self.context
                step = _GROWING_FRAME if is_growing else _BIG_FRAME
                yield partial(self._cut, data + padding(len(data)), step, prefix)

    def _cut(self, data: bytes, step: int, prefix: str) -> list[Part]:
        pieces = (data[start : start + step] for start in range(0, len(data), step))
        return [replace(self._part(piece), prefix=prefix) for piece in pieces]

    @cached_property
    def _by_prefix(self) -> dict[str, list[Part]]:
        slices = (
            (prefix, list(parts))
            for section in self.known
            for prefix, parts in groupby(section.parts, attrgetter("prefix"))
        )
        return {
            prefix: parts
            for prefix, parts in slices
            if prefix and all(part.key in self.sound for part in parts)
        }

    def _part(self, raw: bytes, note: Layout | Ending | None = None, key: str = "") -> Part:
        """`key` spares hashing files a second time."""
        after = b"" if note is None else note_frame(note)
        if known := self.sound.get(key := key or self.digest(raw + after)):
            return replace(known, prefix="")
        return Part(key, *self.put(pack_frame(raw) + after), len(raw))


def _outline(entry: Entry) -> tuple[int, int, int]:
    """A stamp without its time of change, which a saved entry lacks until it has settled."""
    return entry.size, entry.mtime_ns, entry.inode


def _ends(entry: Entry, odds: int) -> bool:
    return zlib.crc32(entry.path.encode("utf-8", "replace")) % odds == 0
