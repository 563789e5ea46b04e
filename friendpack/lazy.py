"""Regular expressions that are compiled on first use. A hook's clean run needs few of them."""

import re
from functools import cache
from typing import Any, AnyStr, cast


class _Pattern:
    """Stands in for a compiled pattern, and keeps each method once it has been asked for."""

    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        attribute = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, attribute)
        return attribute


def pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Give a pattern for a module's constant. Call its methods: `re`'s functions do not take it."""
    return cast("re.Pattern[AnyStr]", _Pattern(source, flags))


@cache
def compiled(source: str) -> re.Pattern[bytes]:
    """Give a pattern for bytes where it is used. Written as text, it may hold Japanese."""
    return re.compile(source.encode())


def starts(data: bytes, source: str) -> bool:
    return compiled(source).match(data) is not None


def holds(data: bytes, source: str) -> bool:
    return compiled(source).search(data) is not None
