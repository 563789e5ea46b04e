"""How many moments there are, as a phrase that errors and reports put into their sentences."""

from collections import Counter
from collections.abc import Iterable

from friendpack.language import _, all_of, ngettext
from friendpack.store.moment import Moment, MomentKind


def amount(moments: Iterable[Moment]) -> str:
    """`2 snapshots and 40 checkpoints`."""
    return all_of(amounts(moment.kind for moment in moments))


def amounts(kinds: Iterable[MomentKind]) -> list[str]:
    counts, parts = Counter(kinds), []
    if count := counts[MomentKind.SNAPSHOT]:
        parts.append(
            ngettext("{count:,} snapshot", "{count:,} snapshots", count).format(count=count)
        )
    if count := counts[MomentKind.CHECKPOINT]:
        template = ngettext("{count:,} checkpoint", "{count:,} checkpoints", count)
        parts.append(template.format(count=count))
    return parts or [_("no snapshots")]
