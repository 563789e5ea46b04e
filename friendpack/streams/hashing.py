"""The SHA-256 of what is read from a stream or written to one."""

import hashlib
from collections.abc import Iterable

from friendpack.streams import Sink


class Hashing:
    """Hashes and counts the bytes written to it, and passes them on to a sink if there is one."""

    def __init__(self, sink: Sink | None = None) -> None:
        self._sink = sink
        self._hasher = hashlib.sha256()
        self.size = 0

    def write(self, data: bytes) -> None:
        self._hasher.update(data)
        self.size += len(data)
        if self._sink:
            self._sink.write(data)

    @property
    def sha256(self) -> str:
        return self._hasher.hexdigest()


def hash_of(chunks: Iterable[bytes]) -> Hashing:
    hashed = Hashing()
    for chunk in chunks:
        hashed.write(chunk)
    return hashed
