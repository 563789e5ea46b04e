"""Read a stream of tar members strictly."""

import tarfile
from collections.abc import Iterator
from decimal import Decimal, InvalidOperation
from typing import IO, Any

from friendpack.archive.manifest import MANIFEST_NAME
from friendpack.archive.member import Member, clean_path
from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.errors import DamagedError, LimitError
from friendpack.language import _
from friendpack.reason import Reason
from friendpack.streams.compression import CHUNK, Aside, stream_of

BLOCK = 512
MAX_HEADER = 16 << 20
MAX_PADDING = 64 << 20
_RECORD = 20 * BLOCK


class StrayBytesError(DamagedError):
    """Every member is whole, but the end is not as it should be.

    Old versions of Ant end with one empty block, and fill its record with what the last one held.
    """


def is_tar(head: bytes) -> bool:
    """Whether the first 512 bytes are a tar header with a right checksum."""
    try:
        tarfile.TarInfo.frombuf(head[:BLOCK], "utf-8", "surrogateescape")
    except tarfile.HeaderError:
        return False
    return True


class _ForwardReader:
    """A sequential stream with the `seek` that tarfile needs, and no read-ahead."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._position = 0
        self.last = b""
        self.aside: Aside | None = None

    def read(self, size: int) -> bytes:
        if size > MAX_HEADER:
            message = _("a tar header is larger than 16 MiB")
            raise LimitError(message, _("Check that this is the right file."))
        self.last = self._stream.read(size)
        self._position += len(self.last)
        if self.aside:
            self.aside(self.last)
        return self.last

    def tell(self) -> int:
        return self._position

    def seek(self, position: int) -> None:
        if position < self._position:
            raise DamagedError(_("a tar header points backwards"))
        while self._position < position:
            if not self.read(min(CHUNK, position - self._position)):
                raise DamagedError(_("the tar data is cut short"))


def tar_members(stream: IO[bytes], aside: Aside | None = None) -> Iterator[Member]:
    """Yield each member in turn. The stream is read to its end, which must be a tar's proper end.

    `aside` gets every byte that the caller did not read as a member's contents.
    """
    reader: Any = _ForwardReader(stream)
    reader.aside = aside
    try:
        archive = tarfile.TarFile(fileobj=reader, encoding="utf-8", errors="surrogateescape")
        while info := archive.next():
            archive.members.clear()  # type: ignore[attr-defined]
            reader.aside = None
            yield _member(archive, info)
            reader.aside = aside
    except (tarfile.TarError, ValueError, OverflowError, RecursionError) as error:
        raise DamagedError(_("the tar data is cut short or corrupt")) from error
    _require_proper_end(reader)


def _require_proper_end(reader: _ForwardReader) -> None:
    """Check that two empty blocks follow the last member, and after them nothing but zeros."""
    # tarfile takes a cut or a bad header for the end.
    if reader.last != bytes(BLOCK):
        raise DamagedError(_("the tar data is cut short or has a corrupt header"))
    end = reader.tell()
    second_block = reader.read(BLOCK)
    has_stray_bytes = False
    rest = second_block
    while rest:
        if rest != bytes(len(rest)):
            has_stray_bytes = True
        if MANIFEST_NAME.encode() in rest:
            raise DamagedError(_("the tar data has a corrupt header"))
        if reader.tell() - end > MAX_PADDING:
            message = _("the tar's padding is past the limit of {limit} MiB")
            raise LimitError(
                message.format(limit=MAX_PADDING >> 20), _("Check that this is the right file.")
            )
        rest = reader.read(CHUNK)
    if second_block != bytes(BLOCK) and reader.tell() - end >= _RECORD:
        raise DamagedError(_("the tar data has a corrupt header"))
    if has_stray_bytes:
        raise StrayBytesError(_("other data follows the end of the tar archive"))
    if second_block != bytes(BLOCK):
        raise StrayBytesError(_("the tar archive's end is cut short"))


def _member(archive: tarfile.TarFile, info: tarfile.TarInfo) -> Member:
    path, mode, mtime = clean_path(info.name), info.mode & 0o7777, _mtime_ns(info)
    item: Entry | Skip
    if info.isdir():
        item = Entry(path, Kind.DIR, mode=mode, mtime_ns=mtime)
    elif info.issym():
        item = Entry(path, Kind.LINK, mode=0o777, mtime_ns=mtime, target=info.linkname)
    elif info.islnk():
        target = clean_path(info.linkname)
        item = Entry(path, Kind.HARDLINK, mode=mode, mtime_ns=mtime, target=target)
    elif info.isdev():
        item = Skip(path, Why.SPECIAL, Reason.SPECIAL)
    else:
        item = Entry(path, size=info.size, mode=mode, mtime_ns=mtime)
    comment = info.pax_headers.get("comment", "")
    return Member(item, lambda: stream_of(_contents(archive, info)), comment)


def _contents(archive: tarfile.TarFile, info: tarfile.TarInfo) -> Iterator[bytes]:
    try:
        file = archive.extractfile(info)
        while file and (chunk := file.read(min(CHUNK, info.size))):
            yield chunk
    except tarfile.TarError as error:
        raise DamagedError(_("the tar data is cut short")) from error


def _mtime_ns(info: tarfile.TarInfo) -> int:
    """Read the time from the header's own digits: tarfile's float loses nanoseconds."""
    try:
        seconds = Decimal(info.pax_headers.get("mtime") or int(info.mtime))
        return int(seconds.scaleb(9)) if abs(seconds) < 1 << 40 else 0
    except InvalidOperation:
        return 0
