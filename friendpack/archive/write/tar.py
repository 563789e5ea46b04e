"""Write POSIX pax tar. Headers are built here because tarfile's take a fifth of a snapshot."""

import zlib
from functools import cache

from friendpack.archive.seal import BLANK, MARK, Sealer
from friendpack.archive.write.batch import Batch
from friendpack.entry import Entry, Kind
from friendpack.streams import Sink

END = bytes(1024)

_TYPES = {Kind.FILE: b"0", Kind.DIR: b"5", Kind.LINK: b"2"}
_OCTAL_LIMIT = 8**11
_NAME_FIELD = 100
# Owner and group are 0 and unnamed: an archive must not give away who made it.
_OWNER = b"0000000\0" * 2
_TAIL = (b"ustar\x0000" + bytes(64) + b"0000000\0" * 2).ljust(255, b"\0")
_CONSTANT_SUM = sum(_OWNER + _TAIL + b" " * 8)
# A second gzip member that has a comment and no data: what comes before and after the comment.
_GZIP_COMMENT = b"\x1f\x8b\x08\x10" + bytes(5) + b"\xff"
_GZIP_EMPTY = b"\0\x03\0" + bytes(8)


def padding(size: int) -> bytes:
    return bytes(-size % 512)


def tar_header(name: str, entry: Entry, comment: bytes = b"") -> bytes:
    """Build the blocks that come before a member's data."""
    extended = _record(b"comment", comment) if comment else b""
    path = name.encode("utf-8", "surrogateescape")
    target = (entry.target or "").encode("utf-8", "surrogateescape")
    for key, raw in ((b"path", path), (b"linkpath", target)):
        if len(raw) > _NAME_FIELD or not raw.isascii():
            extended += _name_records(key, raw)
    seconds, fraction = divmod(entry.mtime_ns, 10**9)
    if fraction or not 0 <= seconds < _OCTAL_LIMIT:
        sign = b"-" if seconds < 0 else b""
        whole, nanoseconds = divmod(abs(entry.mtime_ns), 10**9)
        extended += _record(b"mtime", b"%s%d.%09d" % (sign, whole, nanoseconds))
        seconds = min(max(seconds, 0), _OCTAL_LIMIT - 1)
    size = entry.size
    if size >= _OCTAL_LIMIT:
        extended += _record(b"size", b"%d" % size)
        size = 0
    block = _block(path, entry.mode, size, seconds, _TYPES[entry.kind], target)
    if not extended:
        return block
    return b"".join((_pax_header(len(extended)), extended, padding(len(extended)), block))


@cache
def _pax_header(size: int) -> bytes:
    return _block(b"././@PaxHeader", 0o644, size, 0, b"x", b"")


def _name_records(key: bytes, raw: bytes) -> bytes:
    if raw.decode("utf-8", "replace").encode() == raw:
        return _record(key, raw)
    # Bytes that are not UTF-8 are left to the plain field if they fit, where every tar keeps them.
    if len(raw) <= _NAME_FIELD:
        return b""
    return _record(b"hdrcharset", b"BINARY") + _record(key, raw)


def _record(key: bytes, value: bytes) -> bytes:
    rest = len(key) + len(value) + 3
    # The length counts its own digits.
    length = rest + len(str(rest + len(str(rest))))
    return b"%d %s=%s\n" % (length, key, value)


def _sum(data: bytes) -> int:
    """Add up at most 256 bytes, for which the low half of Adler-32 is exactly their sum."""
    return zlib.adler32(data, 0) & 0xFFFF


def _block(name: bytes, mode: int, size: int, seconds: int, kind: bytes, target: bytes) -> bytes:
    name, target = name[:_NAME_FIELD], target[:_NAME_FIELD]
    mode_field = b"%07o\0" % mode
    numbers = b"%011o\0%011o\0" % (size, seconds)
    checksum = _CONSTANT_SUM + _sum(name + mode_field + numbers + kind + target)
    fields = (name.ljust(_NAME_FIELD, b"\0"), mode_field, _OWNER, numbers, b"%06o\0 " % checksum)
    return b"".join((*fields, kind, target.ljust(_NAME_FIELD, b"\0"), _TAIL))


def write_tar(batch: Batch, sink: Sink) -> None:
    sealer = Sealer(sink)
    _write_members(batch, sealer)
    sealer.hold()
    tail = ending(batch, MARK + BLANK)
    sealer.write(tail)
    sealer.finish(tail.index(BLANK) if batch.header else None)


def write_tar_gz(batch: Batch, sink: Sink) -> None:
    sealer = Sealer(sink)
    gzip = _Gzip(sealer)
    _write_members(batch, gzip)
    gzip.write(ending(batch))
    gzip.finish()
    if batch.header:
        sealer.hold()
        sealer.write(_GZIP_COMMENT + MARK + BLANK + _GZIP_EMPTY)
        sealer.finish(len(_GZIP_COMMENT + MARK))


def ending(batch: Batch, comment: bytes = b"") -> bytes:
    """Build the manifest's member, if there is one, and the end of the tar."""
    if not (manifest := batch.manifest()):
        return END
    entry, data = manifest
    return b"".join((tar_header(batch.name(entry), entry, comment), data, padding(len(data)), END))


def _write_members(batch: Batch, sink: Sink) -> None:
    for entry, slices in batch.members():
        sink.write(tar_header(batch.name(entry), entry))
        for data in slices:
            sink.write(data)
        sink.write(padding(entry.size))


class _Gzip:
    """One gzip member, with no name and no time in its header."""

    def __init__(self, sink: Sink) -> None:
        self._sink = sink
        self._deflate = zlib.compressobj(wbits=zlib.MAX_WBITS + 16)

    def write(self, data: bytes) -> None:
        self._sink.write(self._deflate.compress(data))

    def finish(self) -> None:
        self._sink.write(self._deflate.flush())
