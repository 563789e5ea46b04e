"""Decompression gives the whole of the data, or an error."""

import bz2
import gzip
import io
import lzma
import struct
import zlib

import pytest
import zstandard

from friendpack.errors import DamagedError, LimitError
from friendpack.streams.compression import (
    CHUNK,
    Codec,
    Slice,
    decompress,
    decompressed,
    detect_codec,
    is_zlib,
    stream_of,
)
from tests.support.steps import noise

DATA = b"".join(b"line %d\n" % number for number in range(200))
COMPRESS = {
    Codec.GZIP: gzip.compress,
    Codec.ZSTD: zstandard.ZstdCompressor(write_checksum=True).compress,
    Codec.XZ: lzma.compress,
    Codec.BZIP2: bz2.compress,
}


def read(packed, codec, **options):
    return decompress(io.BytesIO(packed), codec, **options).read()


@pytest.mark.parametrize("codec", Codec)
def test_streams_that_follow_each_other_read_as_one(codec):
    parts = [b"", DATA, noise(200_000)]
    packed = b"".join(map(COMPRESS[codec], parts))
    assert detect_codec(packed[:10]) is codec
    assert read(packed, codec) == b"".join(parts)


@pytest.mark.parametrize("codec", Codec)
def test_a_cut_anywhere_is_damage(codec):
    packed = COMPRESS[codec](DATA)
    for length in range(4, len(packed)):
        with pytest.raises(DamagedError):
            read(packed[:length], codec)


def test_gzip_cut_just_after_its_magic_is_damage():
    with pytest.raises(DamagedError):
        read(gzip.compress(DATA)[:3], Codec.GZIP)


@pytest.mark.parametrize("codec", Codec)
def test_a_flipped_bit_or_trailing_data_is_damage(codec):
    packed = COMPRESS[codec](DATA)
    flipped = bytearray(packed)
    flipped[len(packed) // 2] ^= 0x10
    for damaged in (bytes(flipped), packed + b"something else"):
        with pytest.raises(DamagedError):
            read(damaged, codec)


@pytest.mark.parametrize("codec", Codec)
def test_data_that_expands_greatly_comes_in_bounded_pieces(codec):
    packed = io.BytesIO(COMPRESS[codec](bytes(4 * CHUNK)))
    sizes = [len(piece) for piece in decompressed(packed, codec, 1 << 30)]
    assert sum(sizes) == 4 * CHUNK
    assert max(sizes) <= CHUNK


@pytest.mark.parametrize("codec", [Codec.ZSTD, Codec.XZ])
def test_a_window_past_the_limit_is_refused(codec):
    with pytest.raises(LimitError):
        read(COMPRESS[codec](bytes(4 << 20)), codec, max_window=1 << 20)


def test_a_zstd_frame_with_a_wrong_checksum_gives_no_byte():
    packed = bytearray(COMPRESS[Codec.ZSTD](noise(500_000)))
    packed[-1] ^= 1
    with pytest.raises(DamagedError):
        decompress(io.BytesIO(packed), Codec.ZSTD).read(1)


def test_gzip_names_and_skippable_frames_are_handed_aside():
    named = io.BytesIO()
    with gzip.GzipFile("hidden", "wb", fileobj=named) as file:
        file.write(DATA)
    skippable = struct.pack("<II", 0x184D2A50, 6) + b"hidden" + COMPRESS[Codec.ZSTD](DATA)
    for packed, codec in [(named.getvalue(), Codec.GZIP), (skippable, Codec.ZSTD)]:
        aside = []
        pieces = decompressed(io.BytesIO(packed), codec, 1 << 30, aside=aside.append)
        assert b"".join(pieces) == DATA
        assert b"hidden" in b"".join(aside)


def test_text_is_not_taken_for_compressed_data():
    assert detect_codec(b"BZh is how bzip2 starts") is None
    assert not is_zlib(b"x^2 + y^2 = z^2, for whole numbers")
    assert is_zlib(zlib.compress(DATA))


def test_a_stream_of_chunks_fills_each_read():
    stream = stream_of([b"a", b"", b"bcd", b"ef"])
    assert [stream.read(4), stream.read(4), stream.read(4)] == [b"abcd", b"ef", b""]


def test_a_stream_that_failed_never_reads_as_ended():
    def chunks():
        yield b"a"
        raise OSError("gone")

    stream = stream_of(chunks())
    for _ in range(2):
        with pytest.raises(OSError, match="gone"):
            stream.read()


def test_slices_of_one_file_can_be_read_in_turn():
    file = io.BytesIO(b"0123456789")
    first, second = Slice(file, 0, 3), Slice(file, 5, 20)
    assert [first.read(2), second.read(2), first.read(2)] == [b"01", b"56", b"2"]
    assert (b"".join(first), b"".join(second)) == (b"", b"789")
