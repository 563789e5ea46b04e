"""Regular expressions that are compiled on first use. A hook's clean run needs few of them."""

import re
from typing import Any, AnyStr, cast


class _Pattern:
    def __init__(self, source: str | bytes, flags: int) -> None:
        self._source, self._flags = source, flags

    def __getattr__(self, name: str) -> Any:
        found = getattr(re.compile(self._source, self._flags), name)
        setattr(self, name, found)
        return found


def pattern(source: AnyStr, flags: int = 0) -> re.Pattern[AnyStr]:
    """Call its methods. The functions of `re` do not take it."""
    return cast("re.Pattern[AnyStr]", _Pattern(source, flags))
