"""Go through the members of a tar or zip from the front, whatever it is compressed with."""

import hashlib
import io
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import IO, Any

from msgspec.structs import replace

from friendpack.archive.formats import Format
from friendpack.archive.manifest import MANIFEST_NAME, MAX_MANIFEST
from friendpack.archive.member import Member
from friendpack.archive.read.limits import Budget, count_tar, count_zip, require_few
from friendpack.archive.read.tar import BLOCK, is_tar, tar_members
from friendpack.archive.read.zip import is_zip, zip_members
from friendpack.entry import Entry, Kind, Progress, Skip
from friendpack.errors import DamagedError, NotAnArchiveError
from friendpack.language import _
from friendpack.streams.compression import (
    CHUNK,
    Codec,
    chunks_of,
    decompress,
    detect_codec,
    stream_of,
)
from friendpack.streams.ranges import sought_position
from friendpack.text import has_utf16_bom

Opener = Callable[[], IO[bytes]]

_COUNT_AHEAD_AT = 20_000
"""At this many entries, the rest are counted quickly, to refuse too many without a long wait."""
_FORMATS = {Codec.ZSTD: Format.TAR_ZST, Codec.GZIP: Format.TAR_GZ}


@dataclass
class Survey:
    """What one pass over an archive found."""

    items: list[Entry | Skip] = field(default_factory=list)
    """Each member that was read whole, a file with the SHA-256 of its bytes."""
    manifest: bytes | None = None
    """The last member, if it has the manifest's name."""
    damage: DamagedError | None = None
    container: Format | None = None


class Sequential:
    """An archive that is opened again for each pass."""

    def __init__(self, opener: Opener) -> None:
        self._opener = opener

    def members(self) -> Iterator[Member]:
        with self._opener() as stream:
            head, whole = _peek(stream)
            if is_zip(head):
                yield from zip_members(self._seekable(stream))
            else:
                tar, _container = _untar(head, whole)
                yield from tar_members(tar)

    def survey(self, budget: Budget | None, progress: Progress) -> Survey:
        """Read and hash every member, as far as damage allows."""
        survey = Survey()
        try:
            with self._opener() as stream:
                head, whole = _peek(stream)
                if is_zip(head):
                    survey.container = Format.ZIP
                    _survey_zip(survey, self._seekable(stream), budget, progress)
                else:
                    tar, survey.container = _untar(head, whole)
                    self._survey_tar(survey, tar, budget, progress)
        except DamagedError as error:
            survey.damage = error
        return survey

    def _survey_tar(
        self, survey: Survey, stream: IO[bytes], budget: Budget | None, progress: Progress
    ) -> None:
        for member in tar_members(stream):
            if budget:
                budget.charge(member.item)
                if budget.entries == _COUNT_AHEAD_AT:
                    require_few(self._count_tar())
            _add_member(survey, member, progress)

    def _count_tar(self) -> int:
        with self._opener() as stream:
            head, whole = _peek(stream)
            tar, _container = _untar(head, whole)
            return count_tar(tar)

    def _seekable(self, stream: IO[bytes]) -> IO[bytes]:
        return stream if stream.seekable() else io.BufferedReader(_Rewinding(self._opener))


def is_manifest(item: Entry | Skip) -> bool:
    has_its_name = item.path.partition("/")[2] == MANIFEST_NAME
    return has_its_name and isinstance(item, Entry) and item.size <= MAX_MANIFEST


def _peek(stream: IO[bytes]) -> tuple[bytes, IO[bytes]]:
    """Return a stream's first block, and the stream from its start again."""
    head = stream.read(BLOCK)

    def chunks() -> Iterator[bytes]:
        yield head
        # Short reads, so that damage further on does not take good bytes with it.
        while chunk := stream.read1(CHUNK):  # type: ignore[attr-defined]
            yield chunk

    return head, stream_of(chunks())


def _untar(head: bytes, stream: IO[bytes]) -> tuple[IO[bytes], Format | None]:
    """Return the plain tar in a stream, and its format if friendpack writes that one."""
    if has_utf16_bom(head) and not is_tar(head):
        raise NotAnArchiveError(
            _("it is UTF-16 text, as PowerShell's `>` makes of an archive"),
            _("Write it again with the program's own -o option, or copy the original."),
        )
    container: Format | None = Format.TAR
    if not is_tar(head) and (codec := detect_codec(head)):
        container = _FORMATS.get(codec)
        head, stream = _peek(decompress(stream, codec))
    if not is_tar(head) and head != bytes(BLOCK):
        raise NotAnArchiveError(
            _("it does not begin as a tar or zip archive does"),
            _(
                "friendpack reads tar (plain, gzip, zstd, xz or bzip2) and zip, "
                "also encrypted by age."
            ),
        )
    return stream, container


def _survey_zip(survey: Survey, file: IO[bytes], budget: Budget | None, progress: Progress) -> None:
    if budget:
        require_few(count_zip(file))
        for member in zip_members(file):
            budget.charge(member.item)
    for member in zip_members(file):
        try:
            _add_member(survey, member, progress)
        except DamagedError as error:
            survey.damage = error
            survey.items.append(member.item)


def _add_member(survey: Survey, member: Member, progress: Progress) -> None:
    item = member.item
    survey.manifest = None
    if isinstance(item, Entry) and item.kind is Kind.FILE:
        keep = is_manifest(item)
        hasher = hashlib.sha256()
        kept = []
        for chunk in chunks_of(member.open()):
            hasher.update(chunk)
            progress(len(chunk))
            if keep:
                kept.append(chunk)
        item = replace(item, sha256=hasher.hexdigest())
        if keep:
            survey.manifest = b"".join(kept)
    survey.items.append(item)


class _Rewinding(io.RawIOBase):
    """Makes a decrypted zip seekable by decrypting it again, rather than by saving it."""

    def __init__(self, opener: Opener) -> None:
        self._opener = opener
        self._stream = opener()
        self._size = 0
        self._tail = b""
        """The last bytes, where the zip's directory is."""
        for chunk in chunks_of(self._stream):
            self._size += len(chunk)
            self._tail = (self._tail + chunk)[-CHUNK:]
        self._stream_position = self._size
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = sought_position(offset, whence, current=self._position, size=self._size)
        return self._position

    def readinto(self, buffer: Any) -> int:
        into_tail = self._position - (self._size - len(self._tail))
        if into_tail >= 0:
            data = self._tail[into_tail : into_tail + len(buffer)]
        else:
            data = self._read_stream(len(buffer))
        buffer[: len(data)] = data
        self._position += len(data)
        return len(data)

    def _read_stream(self, size: int) -> bytes:
        if self._position < self._stream_position:
            self._stream = self._opener()
            self._stream_position = 0
        while self._stream_position < self._position:
            skipped = self._stream.read(min(CHUNK, self._position - self._stream_position))
            self._stream_position += len(skipped)
        data = self._stream.read(size)
        self._stream_position += len(data)
        return data
