"""Archives with no index, which are read from the front: every format but framed tar.zst."""

import codecs
import hashlib
import io
import os
import shutil
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import SpooledTemporaryFile
from typing import IO, Any

from msgspec.structs import replace

from friendpack import text
from friendpack.archive.formats import Format
from friendpack.archive.manifest import MANIFEST_NAME, MAX_MANIFEST, Manifest, decode_manifest
from friendpack.archive.member import Member
from friendpack.archive.read.safe_paths import arrange, is_finder_data, is_safe, top_folder
from friendpack.archive.read.tar import BLOCK, StrayBytesError, is_tar, tar_members
from friendpack.archive.read.zip import is_zip, zip_members
from friendpack.archive.seal import REACH, has_seal, is_sealed
from friendpack.archive.write.tar import END, padding
from friendpack.entry import Entry, Kind, Progress, Skip, Why, failed
from friendpack.errors import DamagedError, NotAnArchiveError, UnsupportedError
from friendpack.reason import Reason
from friendpack.streams.compression import CHUNK, chunks_of, decompress, detect_codec, stream_of

Opener = Callable[[], IO[bytes]]

MAX_ENTRIES = 1_000_000
_COUNT_AHEAD_AT = 20_000
_HINT = "If you trust it, extract it with tar or unzip."
_FREE_EXPANSION, _MAX_RATIO = 16 << 30, 200


@dataclass
class Budget:
    """The limits on an archive from elsewhere. Sizes are charged before any data is read."""

    archive_size: int
    entries: int = 0
    expanded: int = 0

    def charge(self, item: Entry | Skip) -> None:
        self.entries += 1
        self.expanded += item.size if isinstance(item, Entry) else 0
        _require_few(self.entries)
        if self.expanded > max(_FREE_EXPANSION, self.archive_size * _MAX_RATIO):
            limit = f"16 GiB and {_MAX_RATIO} times its own {text.size(self.archive_size)}"
            raise UnsupportedError(f"it expands past the limit of {limit}", _HINT)


def _require_few(entries: int) -> None:
    if entries > MAX_ENTRIES:
        raise UnsupportedError(f"it has more than the limit of {MAX_ENTRIES:,} entries", _HINT)


def _count_tar(stream: IO[bytes]) -> int:
    """Up to the limit, from the size fields alone: twenty times quicker than parsing headers."""
    entries = 0
    with suppress(ValueError, DamagedError):
        while entries <= MAX_ENTRIES and (header := stream.read(BLOCK)):
            entries += header[156:157] not in b"xgLK"
            left = -(-int(header[124:136].strip(b"\0 "), 8) // BLOCK) * BLOCK
            while left > 0 and (skipped := stream.read(min(left, CHUNK))):
                left -= len(skipped)
    return entries


def _count_zip(file: IO[bytes]) -> int:
    """As its ZIP64 end record states. A zip without one holds at most 65,535."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - (66 << 10)))
    _, found, record = file.read().rpartition(b"PK\6\6")
    return int.from_bytes(record[28:36], "little") if found and record[52:56] == b"PK\6\7" else 0


@dataclass
class Listing:
    """What one pass over an archive found."""

    items: list[Entry | Skip] = field(default_factory=list)
    """Each member that was read whole, a file with the SHA-256 of its bytes."""
    manifest: bytes | None = None
    """The last member, if it has the manifest's name."""
    damage: DamagedError | None = None
    container: Format | None = None


class _Rewinding(io.RawIOBase):
    """Makes a decrypted zip seekable by decrypting it again, rather than by saving it."""

    def __init__(self, opener: Opener) -> None:
        self._opener = opener
        self._stream, self._tail = opener(), b""
        self._size = self._at = self._wanted = 0
        for chunk in chunks_of(self._stream):
            self._size += len(chunk)
            self._tail = (self._tail + chunk)[-CHUNK:]
        self._at = self._size

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._wanted = max(0, offset + (0, self._wanted, self._size)[whence])
        return self._wanted

    def readinto(self, buffer: Any) -> int:
        if (into_tail := self._wanted - self._size + len(self._tail)) >= 0:
            data = self._tail[into_tail : into_tail + len(buffer)]
        else:
            if self._wanted < self._at:
                self._stream, self._at = self._opener(), 0
            while self._at < self._wanted:
                self._at += len(self._stream.read(min(CHUNK, self._wanted - self._at)))
            data = self._stream.read(len(buffer))
            self._at += len(data)
        buffer[: len(data)] = data
        self._wanted += len(data)
        return len(data)


class Sequential:
    def __init__(self, opener: Opener) -> None:
        self._opener = opener

    def members(self) -> Iterator[Member]:
        with self._opener() as stream:
            head, whole = _peek(stream)
            if is_zip(head):
                yield from zip_members(self._seekable(stream))
            else:
                yield from tar_members(_untar(head, whole)[0])

    def listing(self, budget: Budget | None, progress: Progress) -> Listing:
        listing = Listing()
        try:
            with self._opener() as stream:
                head, whole = _peek(stream)
                if is_zip(head):
                    listing.container = Format.ZIP
                    _list_zip(listing, self._seekable(stream), budget, progress)
                else:
                    tar, listing.container = _untar(head, whole)
                    self._list_tar(listing, tar, budget, progress)
        except DamagedError as error:
            listing.damage = error
        return listing

    def _list_tar(
        self, listing: Listing, stream: IO[bytes], budget: Budget | None, progress: Progress
    ) -> None:
        for member in tar_members(stream):
            if budget:
                budget.charge(member.item)
            if budget and budget.entries == _COUNT_AHEAD_AT:
                with self._opener() as again:
                    _require_few(_count_tar(_untar(*_peek(again))[0]))
            _add_member(listing, member, progress)

    def _seekable(self, stream: IO[bytes]) -> IO[bytes]:
        return stream if stream.seekable() else io.BufferedReader(_Rewinding(self._opener))


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """A stream's first block, and the stream from its start again."""
    head = stream.read(BLOCK)

    def chunks() -> Iterator[bytes]:
        yield head
        # Short reads, so that damage further on does not take good bytes with it.
        while chunk := stream.read1(CHUNK):  # type: ignore[attr-defined]
            yield chunk

    return head, stream_of(chunks())


def _untar(head: bytes, stream: IO[bytes]) -> tuple[IO[bytes], Format | None]:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and not is_tar(head):
        raise NotAnArchiveError(
            "it is UTF-16 text, as PowerShell's `>` makes of an archive",
            "Write it again with the program's own -o option, or copy the original.",
        )
    container: Format | None = Format.TAR
    if not is_tar(head) and (codec := detect_codec(head)):
        container = {"zstd": Format.TAR_ZST, "gzip": Format.TAR_GZ}.get(codec)
        head, stream = _peek(decompress(stream, codec))
    if not is_tar(head) and head != bytes(BLOCK):
        raise NotAnArchiveError(
            "it does not begin as a tar or zip archive does",
            "friendpack reads tar (plain, gzip, zstd, xz or bzip2) and zip, also encrypted by age.",
        )
    return stream, container


def is_manifest(item: Entry | Skip) -> bool:
    named = item.path.partition("/")[2] == MANIFEST_NAME
    return named and isinstance(item, Entry) and item.size <= MAX_MANIFEST


def _add_member(listing: Listing, member: Member, progress: Progress) -> None:
    item, listing.manifest = member.item, None
    if isinstance(item, Entry) and item.kind is Kind.FILE:
        keep = is_manifest(item)
        hasher, kept = hashlib.sha256(), []
        for chunk in chunks_of(member.open()):
            hasher.update(chunk)
            progress(len(chunk))
            if keep:
                kept.append(chunk)
        item = replace(item, sha256=hasher.hexdigest())
        listing.manifest = b"".join(kept) if keep else None
    listing.items.append(item)


def _list_zip(listing: Listing, file: IO[bytes], budget: Budget | None, progress: Progress) -> None:
    if budget:
        _require_few(_count_zip(file))
        for member in zip_members(file):
            budget.charge(member.item)
    for member in zip_members(file):
        try:
            _add_member(listing, member, progress)
        except DamagedError as error:
            listing.damage = error
            listing.items.append(member.item)


_IN_MEMORY = 64 << 20


@dataclass
class Unindexed:
    reader: Sequential
    manifest: Manifest | None = None
    entries: dict[str, Entry] = field(default_factory=dict)
    refused: list[Skip] = field(default_factory=list)
    damage: tuple[str, tuple[str, ...]] | None = None
    positions: dict[str, int] = field(default_factory=dict)
    """For each file, the number of the member that carries its bytes."""

    def files(self, paths: Collection[str]) -> Iterator[tuple[Entry, Iterator[bytes]]]:
        wanted: dict[int, list[Entry]] = {}
        for path in sorted(paths):
            if path not in self.positions:
                raise DamagedError(f"{path} is missing from it")
            wanted.setdefault(self.positions[path], []).append(self.entries[path])
        members = enumerate(self.reader.members())
        while wanted:
            position, member = next(members)
            names = wanted.pop(position, [])
            if len(names) == 1:
                yield names[0], chunks_of(member.open())
            elif names:
                with SpooledTemporaryFile(_IN_MEMORY) as copy:
                    shutil.copyfileobj(member.open(), copy)
                    for entry in names:
                        copy.seek(0)
                        yield entry, chunks_of(copy)


def open_unindexed(
    opener: Opener, size_to_limit: int | None, progress: Progress, plain: Path | None
) -> Unindexed:
    """`plain` is the file whose seal to check. An encrypted one needs none: age checks it."""
    result = Unindexed(Sequential(opener))
    listing = result.reader.listing(
        None if size_to_limit is None else Budget(size_to_limit), progress
    )
    if listing.manifest:
        result.manifest = decode_manifest(listing.manifest)
    elif isinstance(listing.damage, StrayBytesError) and listing.items:
        result.refused.append(failed("(the archive's end)", listing.damage))
        listing.damage = None
    framed = listing.container is Format.TAR_ZST
    # Only zstd has checksums for the members that came before the damage.
    if listing.damage and not result.manifest and not (framed and listing.items):
        raise listing.damage
    found = _entries_from_root(listing, result)
    if listing.damage:
        result.damage = listing.damage.message, ()
    if result.manifest:
        result.entries, result.refused = arrange(result.manifest.entries)
        if wrong := _mismatches(result.entries, arrange(found)[0]):
            result.damage = "its contents do not match its manifest", wrong
        elif plain and not result.damage and result.manifest.format is listing.container:
            result.damage = _seal_damage(plain, listing)
    else:
        result.entries, unsafe = arrange(found)
        result.refused += unsafe
        # A wrong length in a zip's directory can hide the members after it, the manifest too.
        if plain and listing.container is Format.ZIP and has_seal(plain):
            raise DamagedError("its manifest is missing")
    return result


def _seal_damage(path: Path, listing: Listing) -> tuple[str, tuple[str, ...]] | None:
    """What is wrong with the file as a whole, when each member is right."""
    if listing.container is Format.TAR_ZST:
        return "its index is missing or corrupt", ()
    near, reach = 0, REACH
    if listing.container is Format.TAR:
        size = len(listing.manifest or b"")
        near, reach = size + len(padding(size) + END), 4 * BLOCK
    return None if is_sealed(path, near, reach) else ("its bytes do not match its checksum", ())


def _entries_from_root(listing: Listing, result: Unindexed) -> list[Entry]:
    """The entries from the root, with hard links made into files."""
    top = listing.items[-1].path.partition("/")[0] if result.manifest else top_folder(listing.items)
    found: list[Entry] = []
    files: dict[str, tuple[Entry, int]] = {}
    for position, item in enumerate(listing.items):
        if item.path in ("", top) or is_finder_data(item.path, [top]):
            continue
        path = item.path.removeprefix(top + "/") if top and is_safe(item.path) else item.path
        if isinstance(item, Skip):
            result.refused.append(replace(item, path=path))
            continue
        entry = replace(item, path=path)
        if entry.kind is Kind.HARDLINK:
            if entry.target not in files:
                result.refused.append(Skip(path, Why.UNREAD, Reason.DANGLING_HARDLINK))
                continue
            first, position = files[entry.target]
            entry = replace(first, path=path, twin=first.twin or first.path)
        if entry.kind is Kind.FILE:
            files[item.path] = entry, position
            result.positions[path] = position
        found.append(entry)
    return found


def _mismatches(listed: dict[str, Entry], found: dict[str, Entry]) -> tuple[str, ...]:
    def content(entry: Entry | None) -> object:
        return entry and (entry.kind, entry.sha256, entry.target)

    paths = {*listed, *found}
    return tuple(sorted(p for p in paths if content(listed.get(p)) != content(found.get(p))))
