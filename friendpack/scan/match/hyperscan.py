"""Find where many expressions end in one linear pass."""

import platform
import threading
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import hyperscan

from friendpack.cache import cached

PatternError = hyperscan.error


class Matcher:
    """Hyperscan tells only where a match ends: its start-of-match mode crashes on `a+b`."""

    def __init__(self, expressions: Sequence[bytes], *, cache_as: str | None = None) -> None:
        """Without `cache_as`, nothing of the expressions reaches the disk."""
        self._database = _load(expressions, cache_as) if cache_as else _compile(expressions)
        self._thread = threading.local()

    def ends(self, data: bytes) -> dict[int, list[int]]:
        """For the index of each expression that matches, where its matches end."""
        ends: dict[int, list[int]] = defaultdict(list)
        try:
            scratch = self._thread.scratch
        except AttributeError:
            scratch = self._thread.scratch = hyperscan.Scratch(self._database)
        self._database.scan(data, _note, 0, ends, scratch)
        return ends


def _note(index: int, _start: int, end: int, _flags: int, ends: Any) -> None:
    ends[index].append(end)


def _compile(expressions: Sequence[bytes]) -> hyperscan.Database:
    database = hyperscan.Database(mode=hyperscan.HS_MODE_BLOCK)
    database.compile(expressions=list(expressions), ids=list(range(len(expressions))))
    return database


def _load(expressions: Sequence[bytes], name: str) -> hyperscan.Database:
    built_for = f"{vars(hyperscan)['__version__']} {platform.machine()}".encode()
    source = b"\n".join([built_for, *expressions])
    stored = cached(name, source, lambda: hyperscan.dumpb(_compile(expressions)))
    try:
        return hyperscan.loadb(stored, hyperscan.HS_MODE_BLOCK)
    except hyperscan.error:
        # A home folder shared with a machine whose CPU has more instructions.
        return _compile(expressions)


def literal(data: bytes) -> bytes:
    """An expression that matches just these bytes."""
    return b"".join(b"\\x%02x" % byte for byte in data)
