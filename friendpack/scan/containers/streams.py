"""The layers that wrap one stream: compression and encryption."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from typing import IO

import brotli

from friendpack import lazy
from friendpack.errors import DamagedError, EncryptedError, FriendpackError
from friendpack.language import _
from friendpack.scan.containers.content import END, Content, Margins, Part, PartKind, Parts
from friendpack.streams.compression import CHUNK, Codec, Feed, chunks_of, decompressed, stream_of

Unlock = Callable[[IO[bytes]], IO[bytes]]
"""Decrypts an age stream. It, or reading its result, raises FriendpackError on failure."""

MAX_WINDOW = 128 << 20

_NOT_ASCII_TEXT = lazy.pattern(rb"[^\t-\x7f]")


def compressed_parts(codec: Codec, content: Content) -> Parts:
    margins = Margins(f"{codec} headers")
    data = decompressed(stream_of(content.chunks()), codec, MAX_WINDOW, aside=margins.add)
    yield Part(PartKind.PAYLOAD, f"{codec} data", data)
    yield from margins.parts()


def zlib_parts(content: Content) -> Parts:
    """Inflate a zlib stream, which is how git keeps each loose object."""
    feed = Feed(stream_of(content.chunks()).read)
    yield Part(PartKind.PAYLOAD, "zlib data", feed.expand(zlib.decompressobj(), "zlib"))
    if feed.peek(1):
        raise DamagedError(_("the zlib data is cut short, or other data follows it"))


def age_parts(unlock: Unlock | None, content: Content) -> Parts:
    if unlock is None:
        raise EncryptedError(_("encrypted with age"), "")
    with unlock(stream_of(content.chunks())) as plaintext:
        yield Part(PartKind.PAYLOAD, "decrypted data", chunks_of(plaintext))


def opaque_parts(error: FriendpackError, content: Content) -> Parts:
    yield Part(PartKind.TEXT, "", content.chunks())
    raise error


def is_brotli(content: Content) -> bool:
    """Whether its start decodes, to the very end or to more than it was. It has no signature."""
    if not _NOT_ASCII_TEXT.search(content.head, 0, 32):
        return False
    head = content.head[:END]
    size = 0
    try:
        for data in _from_brotli([head]):
            size += len(data)
            if size > len(head):
                return True
    except DamagedError:
        return False
    return bool(size)


def brotli_parts(content: Content) -> Parts:
    yield Part(PartKind.PAYLOAD, "Brotli data", _from_brotli(content.chunks()))


def _from_brotli(chunks: Iterable[bytes]) -> Iterator[bytes]:
    decoder = brotli.Decompressor()
    try:
        for chunk in chunks:
            while data := decoder.process(chunk, output_buffer_limit=CHUNK):
                yield data
                chunk = b""
    except brotli.error as error:
        raise DamagedError(_("the Brotli data is corrupt, or other data follows it")) from error
    if not decoder.is_finished():
        raise DamagedError(_("the Brotli data is cut short"))
