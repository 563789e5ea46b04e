"""Zip files and what is built on them, with every byte that lies between their members."""

import zipfile
import zlib
from collections.abc import Generator
from contextlib import suppress
from typing import IO

from friendpack.archive.member import clean_path
from friendpack.archive.read.zip import (
    END_MAGIC,
    LOCAL_MAGIC,
    is_zip,
    local_header,
    unreadable,
    zip_directory,
    zip_member,
)
from friendpack.entry import Skip, Why, failed
from friendpack.errors import DamagedError, FriendpackError, LimitError
from friendpack.language import _
from friendpack.reason import Reason
from friendpack.scan.containers.content import Content, Margins, Part, PartKind, Parts, member_part
from friendpack.streams.compression import CHUNK, Feed, Slice
from friendpack.text import path_text

MAX_DIRECTORY = 24 << 20

_DESCRIPTOR = 24
_END_RECORD = 22
_LAST_METHOD = 99
_SIZE_FOLLOWS = 0x8


def parts(content: Content) -> Parts:
    file = content.file()
    end = content.tail.rfind(END_MAGIC)
    record = content.tail[end:][:_END_RECORD] if end >= 0 else b""
    try:
        if MAX_DIRECTORY < int.from_bytes(record[12:16], "little") < 2**32 - 1:
            template = _("the zip's list of members is past the limit of {size} MiB")
            raise LimitError(template.format(size=MAX_DIRECTORY >> 20), "")
        directory = sorted(zip_directory(file), key=lambda pair: pair[0].header_offset)
    except FriendpackError:
        with suppress(DamagedError):
            yield from _unlisted(file, 0, content.taken)
        raise
    if directory and directory[-1][0].header_offset < 0 and not is_zip(content.head):
        # An old directory that an update left behind: its members are not among these bytes.
        yield Part(PartKind.TEXT, "", content.chunks())
        return
    zip_end = content.taken - len(content.tail) + end + _END_RECORD
    margins, covered = Margins("zip headers"), 0
    for info, name in directory:
        try:
            header = local_header(file, info.header_offset)
            member = zip_member(file, info, name, margins.add)
        except DamagedError as error:
            yield failed(clean_path(name), error)
            continue
        yield from _gap(file, covered, info.header_offset, margins)
        covered = max(covered, header.data_start + info.compress_size)
        margins.add(header.extra + b"\n")
        yield from member_part(member.item, member.open, info.file_size)
        yield from margins.parts(at_least=CHUNK)
    directory_start = max(covered, _directory_start(content, end, record))
    yield from _gap(file, covered, directory_start, margins)
    yield from margins.parts()
    yield Part(PartKind.RESIDUE, "zip directory", Slice(file, directory_start, zip_end))
    if zip_end < content.taken:
        yield Part(
            PartKind.INSIDE, "zip comment or trailing data", Slice(file, zip_end, content.taken)
        )


def _directory_start(content: Content, end: int, record: bytes) -> int:
    size = int.from_bytes(record[12:16], "little")
    if content.tail[end - 20 : end - 16] == b"PK\x06\x07":
        end -= 76
        size = int.from_bytes(content.tail[end + 40 : end + 48], "little")
    return content.taken - len(content.tail) + end - size


def _gap(file: IO[bytes], start: int, end: int, margins: Margins) -> Parts:
    """Bytes of no listed member: the file that the zip was appended to, or replaced members."""
    rest = 0
    if start:
        rest = yield from _unlisted(file, start, end)
    if end - rest <= _DESCRIPTOR:
        margins.add(b"".join(Slice(file, rest, end)))
    else:
        yield Part(PartKind.INSIDE, "data between members" if start else "", Slice(file, rest, end))


def _unlisted(file: IO[bytes], at: int, end: int) -> Generator[Part | Skip, None, int]:
    """With no directory to go by, follow the members' own headers. Returns where they end."""
    while at < end:
        # A data descriptor may stand between one member and the next header.
        ahead = Slice(file, at, end).read(_DESCRIPTOR + 4).find(LOCAL_MAGIC)
        if ahead < 0:
            break
        header = local_header(file, at + ahead)
        if min(header.name, default=0) < ord(" ") or header.method > _LAST_METHOD:
            raise DamagedError(_("a zip header is corrupt"))
        name = clean_path(path_text(header.name))
        at = header.data_start + header.stored_size
        if refused := unreadable(name, header.flags, header.method):
            yield refused
        elif header.method == zipfile.ZIP_DEFLATED:
            rest = Slice(file, header.data_start, end)
            feed = Feed(rest.read)
            yield Part(
                PartKind.MEMBER, name, feed.expand(zlib.decompressobj(-zlib.MAX_WBITS), "zip")
            )
            at = rest.at - len(feed.held)
        elif header.method != zipfile.ZIP_STORED or header.flags & _SIZE_FOLLOWS:
            yield Skip(name, Why.UNREAD, Reason.ZIP_UNLISTED)
        elif not header.name.endswith(b"/"):
            yield Part(PartKind.MEMBER, name, Slice(file, header.data_start, min(at, end)))
    return at
