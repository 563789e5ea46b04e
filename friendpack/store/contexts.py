"""A cache of each plain checkpoint's context files, as its differences from another's."""

import os
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from pathlib import Path

from msgspec import Struct

from friendpack import atomic, jsonio
from friendpack.entry import Entry

ContextFiles = dict[str, Entry]


class _Line(Struct, array_like=True):
    name: str
    base: str
    changed: list[Entry]
    gone: list[str]


@dataclass(frozen=True)
class ContextLog:
    path: Path

    def read(self) -> Mapping[str, ContextFiles]:
        """By the checkpoint's name. One whose line is lost or damaged is absent."""
        try:
            status = self.path.stat()
            return _replay(self.path, (status.st_size, status.st_mtime_ns, status.st_ino))
        except OSError:
            return {}

    def append(self, name: str, files: ContextFiles, base: str, before: ContextFiles) -> None:
        """`before` is what the checkpoint `base` has."""
        line = (
            _encode(name, files, base, before)
            if self.path.exists()
            else _encode(name, files, "", {})
        )
        private = partial(os.open, mode=0o600)
        with suppress(OSError), open(self.path, "ab", opener=private) as file:
            file.write(line)

    def keep_only(self, names: Collection[str]) -> None:
        known = {name: files for name, files in self.read().items() if name in names}
        pairs = pairwise([("", {}), *known.items()])
        atomic.write(self.path, b"".join(_encode(*new, *old) for old, new in pairs))


def _encode(name: str, files: ContextFiles, base: str, before: ContextFiles) -> bytes:
    changed = [entry for path, entry in files.items() if before.get(path) != entry]
    return b"\n" + jsonio.dumps(_Line(name, base, changed, list(before.keys() - files.keys())))


@lru_cache(maxsize=1)
def _replay(path: Path, stamp: object) -> dict[str, ContextFiles]:
    found: dict[str, ContextFiles] = {}
    for data in path.read_bytes().split(b"\n")[1:]:
        try:
            line = jsonio.loads(data, _Line)
            files = found[line.base] if line.base else {}
        except (ValueError, KeyError):
            continue
        if line.changed or line.gone:
            files = files | {entry.path: entry for entry in line.changed}
            for gone in line.gone:
                files.pop(gone, None)
        found[line.name] = files
    return found
