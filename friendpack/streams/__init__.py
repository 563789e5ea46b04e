"""Compress, slice and hash streams of bytes."""

from typing import Protocol


class Sink(Protocol):
    def write(self, data: bytes, /) -> object: ...
