"""Keep what is slow to build in the user's cache folder."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import msgspec

from friendpack import atomic
from friendpack.bundled import cache_folder

_CHECKSUM_BYTES = 32


def cached(name: str, source: bytes, build: Callable[[], bytes]) -> bytes:
    """Return what `build` makes of `source`. A damaged or unwritable cache only costs time."""
    digest = hashlib.sha256(source).digest()
    path = cache_folder() / f"{name}-{digest.hex()[:24]}"

    def checksum(data: bytes) -> bytes:
        return hashlib.sha256(digest + data).digest()

    with suppress(OSError):
        stored = path.read_bytes()
        data = stored[_CHECKSUM_BYTES:]
        if stored[:_CHECKSUM_BYTES] == checksum(data):
            return data
    data = build()
    with suppress(OSError):
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        atomic.write(path, checksum(data) + data)
    return data


def toml_tables(name: str, sources: list[bytes]) -> list[dict[str, Any]]:
    """Parse bundled TOML files. They are cached as JSON, which is many times quicker to read."""

    def parse() -> bytes:
        import tomllib

        return msgspec.json.encode([tomllib.loads(source.decode()) for source in sources])

    stored = cached(name, b"".join(sources), parse)
    return msgspec.json.decode(stored, type=list[dict[str, Any]])
