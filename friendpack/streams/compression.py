"""Read streams in pieces, and decompress strictly: a cut or a bad checksum is an error."""

import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from typing import IO, TYPE_CHECKING, Protocol

from friendpack.errors import DamagedError, LimitError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

CHUNK = 1 << 20
MAX_WINDOW = 1 << 30
_HELD_BACK = 16 << 20
_PIECE = 64 << 10
_GZIP_HEADER = 128 << 10

Aside = Callable[[bytes], None]
"""Given the bytes that a reader passes over: names, comments, padding."""


class Codec(StrEnum):
    GZIP = "gzip"
    ZSTD = "zstd"
    XZ = "xz"
    BZIP2 = "bzip2"


def detect_codec(head: bytes) -> Codec | None:
    if head.startswith(b"\x1f\x8b\x08"):
        return Codec.GZIP
    if head.startswith(b"\x28\xb5\x2f\xfd") or _is_skippable(head):
        return Codec.ZSTD
    if head.startswith(b"\xfd7zXZ\x00"):
        return Codec.XZ
    if head.startswith(b"BZh") and head[4:10] in (b"1AY&SY", b"\x17rE8P\x90"):
        return Codec.BZIP2
    return None


class _Chunks(io.RawIOBase):
    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._rest = memoryview(b"")
        self._failure: Exception | None = None

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        # A generator that has raised is exhausted, which would read as a clean end.
        if self._failure:
            raise self._failure
        while not self._rest:
            try:
                self._rest = memoryview(next(self._chunks))
            except StopIteration:
                return 0
            except Exception as error:
                self._failure = error
                raise
        view = memoryview(buffer)
        taken = min(len(view), len(self._rest))
        view[:taken] = self._rest[:taken]
        self._rest = self._rest[taken:]
        return taken


def stream_of(chunks: Iterable[bytes]) -> IO[bytes]:
    """A sequential file whose `read(n)` gives n bytes unless the chunks have ended."""
    return io.BufferedReader(_Chunks(chunks))


def chunks_of(stream: IO[bytes]) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK):
        yield chunk


class Slice:
    """A range of a file, with its own position, so that several can be read in turn."""

    def __init__(self, file: IO[bytes], start: int, end: int) -> None:
        self._file, self.at, self._end = file, start, end

    def read(self, size: int) -> bytes:
        self._file.seek(self.at)
        data = self._file.read(max(0, min(size, self._end - self.at)))
        self.at += len(data)
        return data

    def __iter__(self) -> Iterator[bytes]:
        return iter(lambda: self.read(CHUNK), b"")


class Decoder(Protocol):
    """What the decompressors of zlib, bz2 and lzma have in common."""

    @property
    def eof(self) -> bool: ...

    @property
    def unused_data(self) -> bytes: ...

    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


class Feed:
    """Buffered compressed input. What follows one compressed stream stays for the next."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self._read = read
        self.held = b""

    def peek(self, count: int) -> bytes:
        while len(self.held) < count and (more := self._read(_PIECE)):
            self.held += more
        return self.held[:count]

    def take(self, count: int) -> bytes:
        data = self.peek(count)
        self.held = self.held[count:]
        return data

    def expand(self, decoder: Decoder, name: str) -> Iterator[bytes]:
        """One compressed stream's output, in pieces of bounded size."""
        import lzma

        data, self.held = self.held, b""
        while not decoder.eof:
            try:
                chunk = decoder.decompress(data, CHUNK)
            except (zlib.error, lzma.LZMAError, OSError) as error:
                if "Memory usage limit" in str(error):
                    message = f"the {name} data needs more memory than the limit"
                    raise LimitError(message, "Decompress it first.") from error
                raise DamagedError(f"the {name} data is corrupt") from error
            data = getattr(decoder, "unconsumed_tail", b"")
            if chunk:
                yield chunk
            elif not (data or decoder.eof or (data := self._read(_PIECE))):
                raise DamagedError(f"the {name} data is cut short")
        self.held = decoder.unused_data


def decompress(stream: IO[bytes], codec: Codec, *, max_window: int = MAX_WINDOW) -> IO[bytes]:
    """Reading the result raises DamagedError, or LimitError for a window too large."""
    return stream_of(decompressed(stream, codec, max_window, held_back=_HELD_BACK))


def decompressed(
    stream: IO[bytes],
    codec: Codec,
    max_window: int,
    *,
    held_back: int = 0,
    aside: Aside = lambda data: None,
) -> Iterator[bytes]:
    """Up to `held_back` bytes of a zstd frame wait for its checksum, to give good bytes or none."""
    if codec is Codec.ZSTD:
        return _zstd(stream, max_window, held_back, aside)
    return _streams(Feed(stream.read), codec, max_window, aside)


def _streams(feed: Feed, codec: Codec, max_window: int, aside: Aside) -> Iterator[bytes]:
    """The standard library's readers pass over trailing data in silence."""
    import bz2
    import lzma

    while detect_codec(feed.peek(10)) is codec:
        if codec is Codec.GZIP:
            yield from _gzip_member(feed, aside)
        elif codec is Codec.XZ:
            yield from feed.expand(lzma.LZMADecompressor(lzma.FORMAT_XZ, max_window), codec)
        else:
            yield from feed.expand(bz2.BZ2Decompressor(), codec)
        while feed.peek(1) == b"\0":
            feed.held = feed.held.lstrip(b"\0")
        if not feed.peek(1):
            return
    raise DamagedError(f"the {codec} data is cut short, or other data follows it")


def _gzip_member(feed: Feed, aside: Aside) -> Iterator[bytes]:
    flags = feed.take(10)[3]
    if flags & 4:
        aside(feed.take(int.from_bytes(feed.take(2), "little")))
    for has_text in (flags & 8, flags & 16):
        if has_text:
            end = feed.peek(_GZIP_HEADER).find(b"\0")
            if end < 0:
                raise DamagedError("the gzip header has no end")
            aside(feed.take(end + 1))
    feed.take(flags & 2)
    checksum = size = 0
    for chunk in feed.expand(zlib.decompressobj(-zlib.MAX_WBITS), Codec.GZIP):
        checksum, size = zlib.crc32(chunk, checksum), size + len(chunk)
        yield chunk
    if feed.take(8) != (checksum | size % 2**32 << 32).to_bytes(8, "little"):
        raise DamagedError("the gzip data is cut short or corrupt")


def _is_skippable(head: bytes) -> bool:
    return head[1:4] == b"\x2a\x4d\x18" and head[0] & 0xF0 == 0x50


def _zstd(stream: IO[bytes], max_window: int, held_back: int, aside: Aside) -> Iterator[bytes]:
    """Walk the frames block by block: the library's readers pass over a cut in silence."""
    import zstandard

    def take(count: int) -> bytes:
        data = stream.read(count)
        if len(data) < count:
            raise DamagedError("the zstd data is cut short")
        return data

    context = zstandard.ZstdDecompressor(max_window_size=max_window)
    while magic := stream.read(4):
        if _is_skippable(magic):
            left = int.from_bytes(take(4), "little")
            while left:
                aside(skipped := take(min(left, CHUNK)))
                left -= len(skipped)
            continue
        try:
            header = magic + take(1)
            header += take(zstandard.frame_header_size(header) - len(header))
            parameters = zstandard.get_frame_parameters(header)
            if parameters.window_size > max_window:
                message = f"the zstd window is larger than {max_window >> 20} MiB"
                raise LimitError(message, "Decompress it with `zstd -d --long=31` first.")
            frame = context.decompressobj()
            frame.decompress(header)
            held: list[bytes] = []
            held_size, last = 0, False
            while not last:
                head = take(3)
                word = int.from_bytes(head, "little")
                last, repeated = bool(word & 1), word >> 1 & 3 == 1
                held.append(frame.decompress(head + take(1 if repeated else word >> 3)))
                held_size += len(held[-1])
                if held_size > held_back:
                    yield from held
                    held = []
            if parameters.has_checksum:
                held.append(frame.decompress(take(4)))
        except zstandard.ZstdError as error:
            raise DamagedError("the zstd data is corrupt") from error
        yield from held


def is_zlib(head: bytes) -> bool:
    """Two bytes prove little, so the start must also inflate, and be no text that does so by
    chance.
    """
    if len(head) < 8 or head[0] & 0x8F != 8 or int.from_bytes(head[:2]) % 31:
        return False
    inflater = zlib.decompressobj()
    try:
        start = inflater.decompress(head[:1024], 1 << 20)
    except zlib.error:
        return False
    return bool(start) and (inflater.eof or not head[:1024].isascii())
