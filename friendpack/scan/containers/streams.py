"""The layers that wrap one stream: compression and encryption."""

import zlib
from collections.abc import Callable
from typing import IO

from friendpack.errors import DamagedError, EncryptedError, FriendpackError
from friendpack.scan.containers.content import Content, Margins, Part, PartKind, Parts
from friendpack.streams.compression import Codec, Feed, chunks_of, decompressed, stream_of

Unlock = Callable[[IO[bytes]], IO[bytes]]
"""Decrypts an age stream. It, or reading its result, raises FriendpackError on failure."""

MAX_WINDOW = 128 << 20


def compressed_parts(codec: Codec, content: Content) -> Parts:
    margins = Margins(f"{codec} headers")
    data = decompressed(stream_of(content.chunks()), codec, MAX_WINDOW, aside=margins.add)
    yield Part(PartKind.PAYLOAD, f"{codec} data", data)
    yield from margins.parts()


def zlib_parts(content: Content) -> Parts:
    """Git keeps each loose object so."""
    feed = Feed(stream_of(content.chunks()).read)
    yield Part(PartKind.PAYLOAD, "zlib data", feed.expand(zlib.decompressobj(), "zlib"))
    if feed.peek(1):
        raise DamagedError("the zlib data is cut short, or other data follows it")


def age_parts(unlock: Unlock | None, content: Content) -> Parts:
    if unlock is None:
        raise EncryptedError("encrypted with age", "")
    with unlock(stream_of(content.chunks())) as plaintext:
        yield Part(PartKind.PAYLOAD, "decrypted data", chunks_of(plaintext))


def opaque_parts(error: FriendpackError, content: Content) -> Parts:
    yield Part(PartKind.TEXT, "", content.chunks())
    raise error
