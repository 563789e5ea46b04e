"""A range of some larger store of bytes, as a seekable file."""

import io
import os
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


def sought_position(offset: int, whence: int, *, current: int, size: int) -> int:
    """Work out where `seek(offset, whence)` leads in a file of this size."""
    if whence == os.SEEK_CUR:
        offset += current
    elif whence == os.SEEK_END:
        offset += size
    return max(0, offset)


class RangeFile(io.RawIOBase):
    def __init__(self, read_at: Callable[[int, int], bytes], span: range) -> None:
        """`read_at` takes an offset and a size."""
        self._read_at, self._span, self._at = read_at, span, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._at = sought_position(offset, whence, current=self._at, size=len(self._span))
        return self._at

    def readinto(self, buffer: "WriteableBuffer") -> int:
        view = memoryview(buffer)
        wanted = self._span[self._at : self._at + len(view)]
        if wanted:
            view[: len(wanted)] = self._read_at(wanted.start, len(wanted))
        self._at += len(wanted)
        return len(wanted)

    def readall(self) -> bytes:
        return self.read(max(0, len(self._span) - self._at)) or b""
