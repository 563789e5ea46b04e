"""A temporary file that puts no plaintext on disk: its key lives only in memory."""

import io
import os
import tempfile
from collections.abc import Iterable
from typing import IO

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from friendpack.streams.ranges import RangeFile

_BLOCK = 16


class Scratch:
    """Holds any number of files one after another. It has no name, and is gone once closed."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._key = algorithms.AES(os.urandom(32))

    def close(self) -> None:
        self._file.close()

    def add(self, chunks: Iterable[bytes]) -> range:
        """Append a file, and give the span that `open` reads it from."""
        start = end = self._file.seek(0, os.SEEK_END)
        for chunk in chunks:
            # The chunks may themselves be read from here.
            self._file.seek(end)
            end += self._file.write(self._crypt(chunk, end))
        return range(start, end)

    def open(self, span: range) -> IO[bytes]:
        return io.BufferedReader(RangeFile(self.read, span))

    def read(self, offset: int, size: int) -> bytes:
        self._file.seek(offset)
        return self._crypt(self._file.read(size), offset)

    def _crypt(self, data: bytes, offset: int) -> bytes:
        """Counter mode is its own inverse, and can start anywhere."""
        block, skipped = divmod(offset, _BLOCK)
        cipher = Cipher(self._key, modes.CTR(block.to_bytes(_BLOCK))).encryptor()
        cipher.update(bytes(skipped))
        return cipher.update(data)
