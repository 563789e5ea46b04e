"""Read streams in pieces, and decompress strictly: a cut or a bad checksum is an error."""

import io
import zlib
from collections.abc import Callable, Iterable, Iterator
from enum import StrEnum
from typing import IO, TYPE_CHECKING, Protocol

from friendpack.errors import DamagedError, LimitError
from friendpack.language import _

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

CHUNK = 1 << 20
MAX_WINDOW = 1 << 30
_HELD_BACK = 16 << 20
_PIECE = 64 << 10
_GZIP_HEADER = 128 << 10
# The flags that say which optional fields a gzip header has.
_GZIP_HEADER_CHECKSUM, _GZIP_EXTRA, _GZIP_NAME, _GZIP_COMMENT = 2, 4, 8, 16
_ZSTD_RUN_BLOCK = 1
"""The type of a zstd block that holds one byte, however often that is to be repeated."""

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
    """Make a sequential file whose `read(n)` gives n bytes unless the chunks have ended."""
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
        """Decompress one stream, in pieces of bounded size. `name` is its format's, for errors."""
        import lzma

        data, self.held = self.held, b""
        while not decoder.eof:
            try:
                chunk = decoder.decompress(data, CHUNK)
            except (zlib.error, lzma.LZMAError, OSError) as error:
                if "Memory usage limit" in str(error):  # lzma has no other way to tell of it.
                    message = _("the {format} data needs more memory than the limit")
                    hint = _("Decompress it first.")
                    raise LimitError(message.format(format=name), hint) from error
                raise DamagedError(_("the {format} data is corrupt").format(format=name)) from error
            data = getattr(decoder, "unconsumed_tail", b"")
            if chunk:
                yield chunk
            elif not data and not decoder.eof:
                data = self._read(_PIECE)
                if not data:
                    raise DamagedError(_("the {format} data is cut short").format(format=name))
        self.held = decoder.unused_data


def decompress(stream: IO[bytes], codec: Codec, *, max_window: int = MAX_WINDOW) -> IO[bytes]:
    """Open compressed data. Reading raises DamagedError, or LimitError for a window too large."""
    return stream_of(decompressed(stream, codec, max_window, held_back=_HELD_BACK))


def decompressed(
    stream: IO[bytes],
    codec: Codec,
    max_window: int,
    *,
    held_back: int = 0,
    aside: Aside = lambda data: None,
) -> Iterator[bytes]:
    """Decompress a stream in pieces.

    Up to `held_back` bytes of a zstd frame wait for its checksum, to give good bytes or none.
    """
    if codec is Codec.ZSTD:
        return _zstd(stream, max_window, held_back, aside)
    return _streams(Feed(stream.read), codec, max_window, aside)


def _streams(feed: Feed, codec: Codec, max_window: int, aside: Aside) -> Iterator[bytes]:
    """Decompress one stream after another.

    The standard library's readers pass over trailing data in silence.
    """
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
    message = _("the {format} data is cut short, or other data follows it")
    raise DamagedError(message.format(format=codec))


def _gzip_member(feed: Feed, aside: Aside) -> Iterator[bytes]:
    _skip_gzip_header(feed, aside)
    checksum = size = 0
    for chunk in feed.expand(zlib.decompressobj(-zlib.MAX_WBITS), Codec.GZIP):
        checksum = zlib.crc32(chunk, checksum)
        size += len(chunk)
        yield chunk
    trailer = checksum.to_bytes(4, "little") + (size % 2**32).to_bytes(4, "little")
    if feed.take(8) != trailer:
        raise DamagedError(_("the gzip data is cut short or corrupt"))


def _skip_gzip_header(feed: Feed, aside: Aside) -> None:
    header = feed.take(10)
    if len(header) < 10:
        raise DamagedError(_("the gzip data is cut short or corrupt"))
    flags = header[3]
    if flags & _GZIP_EXTRA:
        length = int.from_bytes(feed.take(2), "little")
        aside(feed.take(length))
    for text_field in (_GZIP_NAME, _GZIP_COMMENT):
        if flags & text_field:
            end = feed.peek(_GZIP_HEADER).find(b"\0")
            if end < 0:
                raise DamagedError(_("the gzip header has no end"))
            aside(feed.take(end + 1))
    if flags & _GZIP_HEADER_CHECKSUM:
        feed.take(2)


def _is_skippable(head: bytes) -> bool:
    """Tell whether a zstd frame starts here that holds no data of the stream."""
    return head[1:4] == b"\x2a\x4d\x18" and head[0] & 0xF0 == 0x50


def _zstd(stream: IO[bytes], max_window: int, held_back: int, aside: Aside) -> Iterator[bytes]:
    """Walk the frames block by block: the library's readers pass over a cut in silence."""
    import zstandard

    context = zstandard.ZstdDecompressor(max_window_size=max_window)
    while magic := stream.read(4):
        if _is_skippable(magic):
            _skip_zstd_frame(stream, aside)
            continue
        try:
            header = magic + _take_zstd(stream, 1)
            header += _take_zstd(stream, zstandard.frame_header_size(header) - len(header))
            parameters = zstandard.get_frame_parameters(header)
            if parameters.window_size > max_window:
                raise LimitError(
                    _("the zstd window is larger than {size} MiB").format(size=max_window >> 20),
                    _("Decompress it with `zstd -d --long=31` first."),
                )
            frame = context.decompressobj()
            frame.decompress(header)
            held: list[bytes] = []
            expanded = 0
            for block in _zstd_blocks(stream):
                held.append(frame.decompress(block))
                expanded += len(held[-1])
                if expanded > held_back:
                    yield from held
                    held = []
            if parameters.has_checksum:
                held.append(frame.decompress(_take_zstd(stream, 4)))
        except zstandard.ZstdError as error:
            raise DamagedError(_("the zstd data is corrupt")) from error
        yield from held


def _zstd_blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Yield the blocks of one frame, still compressed, each with its header."""
    is_last = False
    while not is_last:
        header = _take_zstd(stream, 3)
        bits = int.from_bytes(header, "little")
        is_last = bool(bits & 1)
        block_type = (bits >> 1) & 3
        size = 1 if block_type == _ZSTD_RUN_BLOCK else bits >> 3
        yield header + _take_zstd(stream, size)


def _skip_zstd_frame(stream: IO[bytes], aside: Aside) -> None:
    remaining = int.from_bytes(_take_zstd(stream, 4), "little")
    while remaining:
        skipped = _take_zstd(stream, min(remaining, CHUNK))
        aside(skipped)
        remaining -= len(skipped)


def _take_zstd(stream: IO[bytes], count: int) -> bytes:
    data = stream.read(count)
    if len(data) < count:
        raise DamagedError(_("the zstd data is cut short"))
    return data


def is_zlib(head: bytes) -> bool:
    """Tell whether a zlib stream starts here.

    Two bytes prove little, so the start must also inflate, and be no text that does so by chance.
    """
    if len(head) < 8 or head[0] & 0x8F != 8 or int.from_bytes(head[:2]) % 31:
        return False
    inflater = zlib.decompressobj()
    try:
        start = inflater.decompress(head[:1024], 1 << 20)
    except zlib.error:
        return False
    return bool(start) and (inflater.eof or not head[:1024].isascii())
