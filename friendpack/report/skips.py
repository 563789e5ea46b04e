"""The paths that were left out, as text and JSON."""

from collections.abc import Iterable, Iterator, Sequence

from friendpack.entry import Skip
from friendpack.report.reasons import reason_text
from friendpack.text import printable

MOST_LISTED = 10


def skip_documents(skips: Iterable[Skip]) -> list[dict[str, str]]:
    return [{"path": skip.path, "reason": reason_text(skip), "why": skip.why} for skip in skips]


def skip_lines(skips: Sequence[Skip], *, one: str, more: str) -> Iterator[str]:
    """Yield a line for each of the first few skips, and then one that counts the rest.

    Both templates are already translated, and may be coloured. `one` has the fields {path} and
    {reason}. `more` has {count}, which is a number, so write it as {count:,}.
    """
    for skip in skips[:MOST_LISTED]:
        yield one.format(path=printable(skip.path), reason=printable(reason_text(skip)))
    if len(skips) > MOST_LISTED:
        yield more.format(count=len(skips) - MOST_LISTED)
