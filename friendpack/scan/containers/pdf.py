"""PDF files: their pages' text, strings and attachments, then every stream and their raw bytes."""

import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any

from pypdf import PdfReader
from pypdf.generic import ByteStringObject, IndirectObject, StreamObject, TextStringObject

from friendpack.entry import Skip, Why
from friendpack.errors import DamagedError, EncryptedError, FriendpackError
from friendpack.language import _
from friendpack.reason import Reason
from friendpack.scan.containers.content import Content, Effort, Part, PartKind, Parts
from friendpack.streams.compression import CHUNK, Feed, Slice

MAX_PAGE = 8 << 20

# Drawing instructions take pypdf far longer than text takes to scan.
_EFFORT_PER_BYTE, _EFFORT_PER_PAGE = 50, 64 << 10
_DEFLATED_STREAM = re.compile(rb"stream\r?\n(?=[\x08\x18\x28\x38\x48\x58\x68\x78])")
_PICTURE_OR_FONT = re.compile(rb"/Subtype\s*/Image|/Length1")
_DICTIONARY = 512

# With no handler, pypdf's complaints would be printed, and they quote the file.
logging.getLogger("pypdf").addHandler(logging.NullHandler())


def parts(content: Content) -> Parts:
    file = content.file()
    failure: FriendpackError | None = None
    try:
        yield from _document(file)
    except FriendpackError as error:
        failure = error
    except Exception:  # pypdf raises errors of every kind on a malformed file.
        failure = DamagedError(_("the PDF is cut short or corrupt"))
    yield Part(PartKind.RESIDUE, "PDF streams", _streams(file, content.taken))
    if failure:
        raise failure
    yield Part(PartKind.RESIDUE, "", content.chunks())


def _document(file: IO[bytes]) -> Parts:
    reader = PdfReader(file)
    # A PDF that only restricts printing or copying opens with the empty password.
    if reader.is_encrypted and not reader.decrypt(""):
        raise EncryptedError(_("a PDF encrypted with a password"), "")
    for number, page in enumerate(reader.pages, 1):
        try:
            yield from _page(page, f"page {number}")
        except Exception:
            yield Skip(f"page {number}", Why.UNREAD, Reason.NO_PAGE_TEXT)
        reader.resolved_objects.clear()
    yield from _objects(reader)


def _page(page: Any, place: str) -> Parts:
    contents = page.get_contents()
    drawing = b"" if contents is None else contents.get_data()
    yield Effort(_EFFORT_PER_PAGE + len(drawing))
    if b"BT" not in drawing and b"Do" not in drawing:
        return
    if len(drawing) > MAX_PAGE:
        yield Skip(place, Why.UNREAD, Reason.LARGE_PAGE)
        return
    yield Effort(_EFFORT_PER_BYTE * len(drawing))
    yield _text(place, page.extract_text())


def _objects(reader: PdfReader) -> Parts:
    """Yield the attachments, and the strings: metadata, comments, fields, links and scripts."""
    numbers = [
        (number, generation) for generation, table in reader.xref.items() for number in table
    ]
    numbers += [(number, 0) for number in reader.xref_objStm]
    lines: list[str] = []
    for number, generation in sorted(set(numbers)):
        for key, value in _values("", IndirectObject(number, generation, reader).get_object()):
            if isinstance(value, dict):
                yield from _attachment(value)
            else:
                lines.append(f"{key}: {value}")
        if isinstance(reader.resolved_objects.get((generation, number)), StreamObject):
            del reader.resolved_objects[generation, number]
    yield _text("PDF metadata or annotations", "\n".join(lines))


def _values(key: str, value: object) -> Iterator[tuple[str, str | dict[str, Any]]]:
    """The strings and file specifications directly in an object, each with its key."""
    if isinstance(value, TextStringObject):
        yield key, value
    elif isinstance(value, ByteStringObject):
        yield key, value.decode(errors="replace")
    elif isinstance(value, list):
        for item in value:
            yield from _values(key, item)
    elif isinstance(value, dict):
        if "/EF" in value:
            yield key, value
        for name, item in dict.items(value):
            yield from _values(name.lstrip("/"), item)


def _attachment(specification: dict[str, Any]) -> Parts:
    name = next((str(specification[key]) for key in ("/UF", "/F") if key in specification), "")
    streams = (reference.get_object() for reference in specification["/EF"].values())
    for stream in {id(stream): stream for stream in streams}.values():
        yield Part(PartKind.MEMBER, name or "attachment", [stream.get_data()])


def _text(place: str, words: str) -> Part:
    return Part(PartKind.TEXT, place, [words.encode(errors="replace")], locate=lambda offset: place)


def _streams(file: IO[bytes], size: int) -> Iterator[bytes]:
    """Inflate every stream. Found by their bytes, they include those of earlier revisions.

    A damaged file's streams are found in the same way.
    """
    inflated_to = 0
    for start in range(0, size, CHUNK):
        base = max(0, start - _DICTIONARY)
        window = Slice(file, base, size).read(start - base + CHUNK + 16)
        for match in _DEFLATED_STREAM.finditer(window, start - base):
            before = window[max(0, match.start() - _DICTIONARY) : match.start()]
            dictionary = before.rpartition(b"obj")[2]
            if base + match.end() <= inflated_to or _PICTURE_OR_FONT.search(dictionary):
                continue
            rest = Slice(file, base + match.end(), size)
            feed = Feed(lambda most, rest=rest: rest.read(4096))  # type: ignore[misc]
            inflated_to = rest.at
            with suppress(DamagedError):
                yield from feed.expand(zlib.decompressobj(), "PDF")
            inflated_to = max(inflated_to, rest.at - 4096)
            yield b"\n"
