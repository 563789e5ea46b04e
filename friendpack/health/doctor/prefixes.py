"""Tell which of its earlier versions a log still begins with."""

import hashlib
from contextlib import suppress

from friendpack.entry import Entry
from friendpack.errors import DamagedError
from friendpack.health.doctor.past import Past, Version
from friendpack.streams.compression import Codec, decompress

_CHUNK = 1 << 20


def unchanged_prefixes(entry: Entry, versions: list[Version], past: Past) -> set[str | None]:
    """Return the digests of the versions that the file begins with. It is read at most once."""
    prefixes = {entry.sha256, entry.extends} - {None}
    for version in versions:
        old = version.entry
        if old.sha256 in prefixes or (old.ctime_ns and old.stamp == entry.stamp):
            prefixes |= {old.sha256, old.extends} - {None}
    sizes = {version.entry.size for version in versions if version.entry.sha256 not in prefixes}
    prefixes.update(_digests_at(entry, sorted(sizes), past))
    return prefixes & {version.entry.sha256 for version in versions}


def _digests_at(entry: Entry, sizes: list[int], past: Past) -> list[str]:
    """Hash the file's first bytes, up to each of these ascending sizes."""
    is_compressed = entry.path.endswith(".gz")  # A log that was rotated.
    if not is_compressed:
        sizes = [size for size in sizes if size <= entry.size]
    digests = []
    hasher = hashlib.sha256()
    position = 0
    with past.open_present(entry) as stored, suppress(DamagedError):
        file = decompress(stored, Codec.GZIP) if is_compressed else stored
        for size in sizes:
            while position < size:
                chunk = file.read(min(_CHUNK, size - position))
                if not chunk:
                    break
                hasher.update(chunk)
                position += len(chunk)
            digests.append(hasher.hexdigest())
    return digests
