"""Decompress streams strictly: a cut or a bad checksum is an error, never an early end."""

import io
import zlib
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import IO, TYPE_CHECKING

from friendpack.errors import DamagedError, UnsupportedError

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

CHUNK = 1 << 20
MAX_WINDOW = 1 << 30
_HELD_BACK = 16 << 20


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


def decompress(stream: IO[bytes], codec: Codec, *, max_window: int = MAX_WINDOW) -> IO[bytes]:
    """Reading the result raises DamagedError, or UnsupportedError for a window too large."""
    return stream_of(_zstd(stream, max_window) if codec is Codec.ZSTD else _stdlib(stream, codec))


def _stdlib(stream: IO[bytes], codec: Codec) -> Iterator[bytes]:
    import bz2
    import gzip
    import lzma

    reader: io.BufferedIOBase
    if codec is Codec.GZIP:
        reader = gzip.GzipFile(fileobj=stream, mode="rb")
    else:
        reader = lzma.LZMAFile(stream) if codec is Codec.XZ else bz2.BZ2File(stream)  # noqa: SIM115
    try:
        with reader:
            while chunk := reader.read1(CHUNK):
                yield chunk
    except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise DamagedError(f"the {codec} data is cut short or corrupt") from error


def _is_skippable(head: bytes) -> bool:
    return head[1:4] == b"\x2a\x4d\x18" and head[0] & 0xF0 == 0x50


def _zstd(stream: IO[bytes], max_window: int) -> Iterator[bytes]:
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
                left -= len(take(min(left, CHUNK)))
            continue
        try:
            header = magic + take(1)
            header += take(zstandard.frame_header_size(header) - len(header))
            parameters = zstandard.get_frame_parameters(header)
            if parameters.window_size > max_window:
                message = f"the zstd window is larger than {max_window >> 20} MiB"
                raise UnsupportedError(message, "Decompress it with `zstd -d --long=31` first.")
            frame = context.decompressobj()
            frame.decompress(header)
            # Output waits for the checksum, so a frame of usual size gives good bytes or none.
            held: list[bytes] = []
            held_size, last = 0, False
            while not last:
                head = take(3)
                word = int.from_bytes(head, "little")
                last, repeated = bool(word & 1), word >> 1 & 3 == 1
                held.append(frame.decompress(head + take(1 if repeated else word >> 3)))
                held_size += len(held[-1])
                if held_size > _HELD_BACK:
                    yield from held
                    held = []
            if parameters.has_checksum:
                held.append(frame.decompress(take(4)))
        except zstandard.ZstdError as error:
            raise DamagedError("the zstd data is corrupt") from error
        yield from held
