"""Read a zip's members, with their names, times and links as their makers meant them."""

import lzma
import os
import stat
import struct
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

from friendpack import text
from friendpack.archive.compression import chunks_of, stream_of
from friendpack.archive.member import Member, clean_path
from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.errors import DamagedError

_ENCRYPTED, _UTF8 = 0x1, 0x800
_TIME_FIELD, _UNICODE_PATH_FIELD = 0x5455, 0x7075
_UNIX = 3
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA)
_MAX_TARGET = 4096


def is_zip(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08PK\x03\x04"))


def zip_members(file: IO[bytes]) -> Iterator[Member]:
    """Each member of a seekable zip. One that is encrypted is a Skip."""
    with _strictly():
        archive = zipfile.ZipFile(file)
    with archive:
        infos = archive.infolist()
        # Cut just after a zip that it stores, a zip opens as that inner one.
        if min((info.header_offset for info in infos), default=0) not in (0, 4):
            raise DamagedError("the zip data is cut short")
        for info, name in zip(infos, _names(infos), strict=True):
            contents = partial(_open, archive, info)
            comment = os.fsdecode(info.comment)
            yield Member(_item(archive, info, name), contents, comment)


@contextmanager
def _strictly() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (None, 22):
            raise
        raise DamagedError("the zip data is corrupt") from error
    except (
        zipfile.BadZipFile,
        zlib.error,
        lzma.LZMAError,
        struct.error,
        EOFError,
        ValueError,
        OverflowError,
        NotImplementedError,
    ) as error:
        raise DamagedError("the zip data is cut short or corrupt") from error


def _open(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> IO[bytes]:
    def contents() -> Iterator[bytes]:
        with _strictly(), archive.open(info) as file:
            yield from chunks_of(file)

    return stream_of(contents())


def _item(archive: zipfile.ZipFile, info: zipfile.ZipInfo, name: str) -> Entry | Skip:
    path, mtime = clean_path(name), _mtime_ns(info)
    bits = info.external_attr >> 16 if info.create_system == _UNIX else 0
    if name.endswith("/") and not info.file_size:
        return Entry(path, Kind.DIR, mode=bits & 0o7777 if bits else 0o755, mtime_ns=mtime)
    if info.flag_bits & _ENCRYPTED:
        return Skip(path, Why.UNREAD, "encrypted with a zip password")
    if info.compress_type not in _METHODS:
        return Skip(path, Why.UNREAD, f"compressed with zip method {info.compress_type}")
    if stat.S_ISLNK(bits) and info.file_size <= _MAX_TARGET:
        target = os.fsdecode(_open(archive, info).read())
        return Entry(path, Kind.LINK, mode=0o777, mtime_ns=mtime, target=target)
    return Entry(path, size=info.file_size, mode=bits & 0o7777 if bits else 0o644, mtime_ns=mtime)


def _names(infos: list[zipfile.ZipInfo]) -> list[str]:
    """A name with no encoding flag is a Unix's own bytes or, from Windows, usually CP932."""
    stated = [_stated_name(info) for info in infos]
    pairs = list(zip(infos, stated, strict=True))
    raw = [info.orig_filename.encode("cp437") for info, name in pairs if name is None]
    decoded = text.decode(b"\0".join(raw)) if raw else None
    guesses = iter(map(os.fsdecode, raw) if decoded is None else decoded.split("\0"))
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
