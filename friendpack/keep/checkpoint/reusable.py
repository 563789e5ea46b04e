"""What the next checkpoint needs to know of the last, in order to share its frames."""

import os
from collections.abc import Collection

from msgspec import Struct

from friendpack.archive.write.pooled import Part, Section
from friendpack.entry import Entry
from friendpack.health.doctor.figures import ContextFigures
from friendpack.store.frames import FrameChecker
from friendpack.store.pool import REUSABLE, Pool


class Reusable(Struct, frozen=True, kw_only=True):
    """A cache. Without it every file is read again, and plain frames are still shared."""

    terms: str = ""
    """A digest of all that makes frames unusable when it changes, such as their recipients."""
    checkpoint: str = ""
    sections: list[Section] = []
    others: list[Part] = []
    context: dict[str, Entry] = {}
    """Empty if the checkpoint is encrypted."""
    figures: ContextFigures | None = None
    """Only if it is."""

    @property
    def parts(self) -> list[Part]:
        return [*(part for section in self.sections for part in section.all), *self.others]


def read_reusable(pool: Pool, terms: str) -> Reusable:
    reusable = pool.cards.read(REUSABLE, None, Reusable)
    return reusable if reusable and reusable.terms == terms else Reusable(terms=terms)


def write_reusable(pool: Pool, reusable: Reusable) -> None:
    pool.cards.cache(REUSABLE, None, reusable)


def sound_parts(
    pool: Pool, reusable: Reusable, rotten: Collection[str]
) -> tuple[dict[str, Part], bool]:
    """By key, and whether that is all of them. A frame touched since is read again."""
    parts = {part.name: part for part in reusable.parts}
    written = (pool.folder / REUSABLE).stat().st_mtime_ns if parts else 0
    lead, bad = os.path.join(pool.frames, ""), {parts[name].key for name in rotten if name in parts}
    for name, part in parts.items():
        try:
            status = os.stat(lead + name)
        except OSError:
            bad.add(part.key)
            continue
        is_touched = max(status.st_mtime_ns, status.st_ctime_ns) >= written
        if status.st_size != part.size or (
            is_touched and FrameChecker(pool.frames).is_damaged(name)
        ):
            bad.add(part.key)
    return {part.key: part for part in parts.values() if part.key not in bad}, not bad
