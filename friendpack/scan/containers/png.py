"""PNG pictures: their compressed text chunks, and what follows their end. Pixels are not read."""

import re
import zlib
from itertools import chain
from typing import IO

from friendpack.scan.containers.content import END, Content, Effort, Part, PartKind, Parts
from friendpack.scan.containers.sniff import reader_for
from friendpack.streams.compression import Feed, Slice

_SIGNATURE, _HEADER, _CHECKSUM = 8, 8, 4
_LONGEST_LEAD = 2048
# A keyword and a method. An international chunk also has a flag, a language and a translation.
_LEADS = {
    b"zTXt": re.compile(rb"([^\0]{1,79})\0\0"),
    b"iTXt": re.compile(rb"([^\0]{1,79})\0\x01\0[^\0]*\0[^\0]*\0"),
}


def parts(content: Content) -> Parts:
    file, at, kind = content.file(), _SIGNATURE, b""
    yield Part(PartKind.TEXT, "", content.chunks())
    while kind != b"IEND" and at + _HEADER < content.taken:
        header = Slice(file, at, content.taken).read(_HEADER)
        kind, start = header[4:], at + _HEADER
        end = start + int.from_bytes(header[:4])
        yield Effort(_HEADER * 100)
        if kind in _LEADS:
            yield from _compressed_text(file, kind, start, end)
        at = end + _CHECKSUM
    if at < content.taken and reader_for(Content(Slice(file, at, content.taken).read(END))):
        yield Part(PartKind.INSIDE, "trailing data", Slice(file, at, content.taken))


def _compressed_text(file: IO[bytes], kind: bytes, start: int, end: int) -> Parts:
    lead = _LEADS[kind].match(Slice(file, start, end).read(_LONGEST_LEAD))
    if lead:
        feed = Feed(Slice(file, start + lead.end(), end).read)
        words = chain([lead[1] + b": "], feed.expand(zlib.decompressobj(), "PNG text"))
        yield Part(PartKind.INSIDE, "PNG text", words)
