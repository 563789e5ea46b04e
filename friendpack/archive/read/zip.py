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
_CORRUPT = "the zip data is cut short or corrupt"


class LocalHeader(NamedTuple):
    """What precedes a member's data. `stored_size` is 0 if the zip was written as a stream."""

    name: bytes
    extra: bytes
    flags: int
    method: int
    stored_size: int
    data_start: int


def is_zip(head: bytes) -> bool:
    return head.startswith((LOCAL_MAGIC, END_MAGIC, b"PK\x07\x08" + LOCAL_MAGIC))


def zip_members(file: IO[bytes]) -> Iterator[Member]:
    """Each member of a seekable zip. One that is encrypted is a Skip."""
    directory = zip_directory(file)
    # Cut just after a zip that it stores, a zip opens as that inner one.
    if min((info.header_offset for info, _ in directory), default=0) not in (0, 4):
        raise DamagedError("the zip data is cut short")
    for info, name in directory:
        yield zip_member(file, info, name)


def zip_directory(file: IO[bytes]) -> list[tuple[zipfile.ZipInfo, str]]:
    """The central directory's records, each with its member's name."""
    try:
        with zipfile.ZipFile(file) as archive:
            infos = archive.infolist()
    except OSError as error:
        if error.errno not in (None, errno.EINVAL):
            raise
        raise DamagedError(_CORRUPT) from error
    except (zipfile.BadZipFile, struct.error, ValueError, OverflowError, RuntimeError) as error:
        raise DamagedError(_CORRUPT) from error
    return list(zip(infos, _names(infos), strict=True))


def zip_member(
    file: IO[bytes], info: zipfile.ZipInfo, name: str, aside: Aside = lambda data: None
) -> Member:
    """`aside` gets what lies unused after the member's compressed data."""

    def contents() -> IO[bytes]:
        return stream_of(_contents(file, info, aside))

    path, mtime = clean_path(name), _mtime_ns(info)
    bits = info.external_attr >> 16 if info.create_system == _UNIX else 0
    item: Entry | Skip
    if name.endswith("/") and not info.file_size:
        item = Entry(path, Kind.DIR, mode=bits & 0o7777 if bits else 0o755, mtime_ns=mtime)
    elif skip := unreadable(path, info.flag_bits, info.compress_type):
        item = skip
    elif stat.S_ISLNK(bits) and info.file_size <= _MAX_TARGET:
        target = text.path_text(contents().read())
        item = Entry(path, Kind.LINK, mode=0o777, mtime_ns=mtime, target=target)
    else:
        mode = bits & 0o7777 if bits else 0o644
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
        raise DamagedError(_CORRUPT)
    file.seek(offset)
    fixed = file.read(_LOCAL.size)
    if len(fixed) < _LOCAL.size or not fixed.startswith(LOCAL_MAGIC):
        raise DamagedError(_CORRUPT)
    _, flags, method, _, stored_size, _, name_size, extra_size = _LOCAL.unpack(fixed)
    name, extra = file.read(name_size), file.read(extra_size)
    start = offset + _LOCAL.size + name_size + extra_size
    return LocalHeader(name, extra, flags, method, stored_size, start)


def _contents(file: IO[bytes], info: zipfile.ZipInfo, aside: Aside) -> Iterator[bytes]:
    """zipfile's own reader puts no bound on what one piece of bzip2 or LZMA expands to."""
    header = local_header(file, info.header_offset)
    if header.name.decode("utf-8" if info.flag_bits & _UTF8 else "cp437", "replace") != (
        info.orig_filename
    ):
        raise DamagedError(_CORRUPT)
    stored = Slice(file, header.data_start, header.data_start + info.compress_size)
    feed, checksum, size = Feed(stored.read), 0, 0
    is_stored = info.compress_type == zipfile.ZIP_STORED or not info.compress_size
    for chunk in stored if is_stored else _expand(feed, info):
        checksum, size = zlib.crc32(chunk, checksum), size + len(chunk)
        yield chunk
        if size > info.file_size:
            break
    if (checksum, size) != (info.CRC, info.file_size):
        raise DamagedError(_CORRUPT)
    while unused := feed.take(CHUNK):
        aside(unused)


def _expand(feed: Feed, info: zipfile.ZipInfo) -> Iterator[bytes]:
    if info.compress_type == zipfile.ZIP_DEFLATED:
        return feed.expand(zlib.decompressobj(-zlib.MAX_WBITS), "zip")
    if info.compress_type == zipfile.ZIP_BZIP2:
        return feed.expand(bz2.BZ2Decompressor(), "zip")
    # With the size after its five bytes of properties, a zip's LZMA is the .lzma format.
    size = 2**64 - 1 if info.flag_bits & _LZMA_END_MARK else info.file_size
    feed.held = feed.take(9)[4:] + size.to_bytes(8, "little") + feed.held
    return feed.expand(lzma.LZMADecompressor(lzma.FORMAT_ALONE, _MAX_DICTIONARY), "zip")


def _names(infos: list[zipfile.ZipInfo]) -> list[str]:
    """A name with no encoding flag is a Unix's own bytes or, from Windows, usually CP932."""
    stated = [_stated_name(info) for info in infos]
    pairs = list(zip(infos, stated, strict=True))
    raw = [info.orig_filename.encode("cp437") for info, name in pairs if name is None]
    decoded = text.decode(b"\0".join(raw)) if raw else None
    guesses = iter(map(text.path_text, raw) if decoded is None else decoded.split("\0"))
    names = [next(guesses, "") if name is None else name for name in stated]
    return [
        name if info.create_system == _UNIX else name.replace("\\", "/")
        for info, name in zip(infos, names, strict=True)
    ]


def _stated_name(info: zipfile.ZipInfo) -> str | None:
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
