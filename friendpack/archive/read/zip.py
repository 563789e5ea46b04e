"""Read a zip's members, with their names in the right encoding, their times and their links."""

import bz2
import errno
import lzma
import stat
import struct
import time
import zipfile
import zlib
from collections.abc import Iterator
from typing import IO, NamedTuple

from friendpack import text
from friendpack.archive.member import Member, clean_path
from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.errors import DamagedError
from friendpack.language import _
from friendpack.reason import Reason
from friendpack.streams.compression import CHUNK, Aside, Feed, Slice, stream_of

LOCAL_MAGIC, END_MAGIC = b"PK\x03\x04", b"PK\x05\x06"

_LOCAL = struct.Struct("<4s2xHH4xIIIHH")
_ENCRYPTED, _LZMA_END_MARK, _UTF8 = 0x1, 0x2, 0x800
_TIME_FIELD, _UNICODE_PATH_FIELD = 0x5455, 0x7075
_UNIX = 3
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_MAX_TARGET = 4096
_MAX_DICTIONARY = 128 << 20


class LocalHeader(NamedTuple):
    """What precedes a member's data. `stored_size` is 0 if the zip was written as a stream."""

    name: bytes
    extra: bytes
    flags: int
    method: int
    stored_size: int
    data_start: int


def _corrupt() -> DamagedError:
    return DamagedError(_("the zip data is cut short or corrupt"))


def is_zip(head: bytes) -> bool:
    return head.startswith((LOCAL_MAGIC, END_MAGIC, b"PK\x07\x08" + LOCAL_MAGIC))


def zip_members(file: IO[bytes]) -> Iterator[Member]:
    """Yield each member of a seekable zip. One that is encrypted is a Skip."""
    directory = zip_directory(file)
    # Cut just after a zip that it stores, a zip opens as that inner one.
    first_offset = min((info.header_offset for info, _name in directory), default=0)
    if first_offset not in (0, 4):
        raise DamagedError(_("the zip data is cut short"))
    for info, name in directory:
        yield zip_member(file, info, name)


def zip_directory(file: IO[bytes]) -> list[tuple[zipfile.ZipInfo, str]]:
    """Read the central directory's records, each with its member's name."""
    try:
        with zipfile.ZipFile(file) as archive:
            infos = archive.infolist()
    except OSError as error:
        if error.errno not in (None, errno.EINVAL):
            raise
        raise _corrupt() from error
    except (zipfile.BadZipFile, struct.error, ValueError, OverflowError, RuntimeError) as error:
        raise _corrupt() from error
    return list(zip(infos, _names(infos), strict=True))


def zip_member(
    file: IO[bytes], info: zipfile.ZipInfo, name: str, aside: Aside = lambda data: None
) -> Member:
    """Make a member of its record. `aside` gets what lies unused after its compressed data."""

    def contents() -> IO[bytes]:
        return stream_of(_contents(file, info, aside))

    path, mtime = clean_path(name), _mtime_ns(info)
    unix_mode = info.external_attr >> 16 if info.create_system == _UNIX else 0
    item: Entry | Skip
    if name.endswith("/") and not info.file_size:
        item = Entry(
            path, Kind.DIR, mode=unix_mode & 0o7777 if unix_mode else 0o755, mtime_ns=mtime
        )
    elif skip := unreadable(path, info.flag_bits, info.compress_type):
        item = skip
    elif stat.S_ISLNK(unix_mode) and info.file_size <= _MAX_TARGET:
        target = text.path_text(contents().read())
        item = Entry(path, Kind.LINK, mode=0o777, mtime_ns=mtime, target=target)
    else:
        mode = unix_mode & 0o7777 if unix_mode else 0o644
        item = Entry(path, size=info.file_size, mode=mode, mtime_ns=mtime)
    return Member(item, contents, text.path_text(info.comment))


def unreadable(path: str, flags: int, method: int) -> Skip | None:
    if flags & _ENCRYPTED:
        return Skip(path, Why.UNREAD, Reason.ZIP_PASSWORD)
    if method not in _METHODS:
        return Skip(path, Why.UNREAD, Reason.ZIP_METHOD, str(method))
    return None


def local_header(file: IO[bytes], offset: int) -> LocalHeader:
    if not 0 <= offset < 1 << 62:
        raise _corrupt()
    file.seek(offset)
    fixed = file.read(_LOCAL.size)
    if len(fixed) < _LOCAL.size or not fixed.startswith(LOCAL_MAGIC):
        raise _corrupt()
    _magic, flags, method, _crc, stored_size, _size, name_size, extra_size = _LOCAL.unpack(fixed)
    name, extra = file.read(name_size), file.read(extra_size)
    start = offset + _LOCAL.size + name_size + extra_size
    return LocalHeader(name, extra, flags, method, stored_size, start)


def _contents(file: IO[bytes], info: zipfile.ZipInfo, aside: Aside) -> Iterator[bytes]:
    """Yield a member's bytes, and check them at the end.

    zipfile's own reader puts no bound on what one piece of bzip2 or LZMA expands to.
    """
    header = local_header(file, info.header_offset)
    encoding = "utf-8" if info.flag_bits & _UTF8 else "cp437"
    if header.name.decode(encoding, "replace") != info.orig_filename:
        raise _corrupt()
    stored = Slice(file, header.data_start, header.data_start + info.compress_size)
    feed = Feed(stored.read)
    is_compressed = info.compress_type != zipfile.ZIP_STORED and info.compress_size > 0
    chunks = _expand(feed, info) if is_compressed else stored
    checksum = size = 0
    for chunk in chunks:
        checksum = zlib.crc32(chunk, checksum)
        size += len(chunk)
        yield chunk
        if size > info.file_size:
            break
    if (checksum, size) != (info.CRC, info.file_size):
        raise _corrupt()
    while unused := feed.take(CHUNK):
        aside(unused)


def _expand(feed: Feed, info: zipfile.ZipInfo) -> Iterator[bytes]:
    if info.compress_type == zipfile.ZIP_DEFLATED:
        return feed.expand(zlib.decompressobj(-zlib.MAX_WBITS), "zip")
    if info.compress_type == zipfile.ZIP_BZIP2:
        return feed.expand(bz2.BZ2Decompressor(), "zip")
    # With the size after its five bytes of properties, a zip's LZMA is the .lzma format.
    size = 2**64 - 1 if info.flag_bits & _LZMA_END_MARK else info.file_size
    properties = feed.take(9)[4:]
    feed.held = properties + size.to_bytes(8, "little") + feed.held
    return feed.expand(lzma.LZMADecompressor(lzma.FORMAT_ALONE, _MAX_DICTIONARY), "zip")


def _names(infos: list[zipfile.ZipInfo]) -> list[str]:
    """Decode the names. One with no flag is a Unix's own bytes or, from Windows, usually CP932."""
    stated = [_stated_name(info) for info in infos]
    unstated = [info for info, name in zip(infos, stated, strict=True) if name is None]
    guesses = iter(_guessed_names(unstated))
    names = []
    for info, name in zip(infos, stated, strict=True):
        if name is None:
            name = next(guesses, "")
        names.append(name if info.create_system == _UNIX else name.replace("\\", "/"))
    return names


def _guessed_names(infos: list[zipfile.ZipInfo]) -> list[str]:
    """Decode the names together, since one alone is too short to tell its encoding."""
    if not infos:
        return []
    raw = [info.orig_filename.encode("cp437") for info in infos]
    decoded = text.decode(b"\0".join(raw))
    if decoded is None:
        return [text.path_text(name) for name in raw]
    return decoded.split("\0")


def _stated_name(info: zipfile.ZipInfo) -> str | None:
    """Return a member's name, unless its encoding has to be guessed."""
    if info.flag_bits & _UTF8 or info.orig_filename.isascii():
        return info.orig_filename
    if info.create_system == _UNIX:
        return info.orig_filename.encode("cp437").decode("utf-8", "surrogateescape")
    field = _extra_field(info, _UNICODE_PATH_FIELD)
    checksum = zlib.crc32(info.orig_filename.encode("cp437")).to_bytes(4, "little")
    return field[5:].decode("utf-8", "surrogateescape") if field[1:5] == checksum else None


def _mtime_ns(info: zipfile.ZipInfo) -> int:
    field = _extra_field(info, _TIME_FIELD)
    if len(field) >= 5 and field[0] & 1:
        return int.from_bytes(field[1:5], "little", signed=True) * 10**9
    try:
        return int(time.mktime((*info.date_time, 0, 0, -1))) * 10**9
    except (OverflowError, ValueError):
        return 0


def _extra_field(info: zipfile.ZipInfo, wanted: int) -> bytes:
    at = 0
    while at + 4 <= len(info.extra):
        tag, length = struct.unpack_from("<HH", info.extra, at)
        at += 4 + length
        if tag == wanted:
            return info.extra[at - length : at]
    return b""
