"""Note, while it can be known without the key, what a remnant of an encrypted checkpoint needs."""

from itertools import accumulate

from msgspec.structs import replace

from friendpack.archive.manifest import Loss
from friendpack.archive.pooled import encode_list, name_of
from friendpack.health.doctor.figures import conversation_tag
from friendpack.history.marks import sections_with_losses
from friendpack.history.sorts import Sort
from friendpack.keep.checkpoint.reading import Reading
from friendpack.keep.checkpoint.reusable import Reusable
from friendpack.store.checkpoint import Checkpoint, Stretch


def with_remains_noted(
    last: Checkpoint | None, reusable: Reusable, reading: Reading
) -> Checkpoint | None:
    """The card of the checkpoint before a new one. `last` is None unless `reusable` is of it."""
    if last is None:
        return _kept_for_unknown_losses(reading)
    if not last.encrypted:
        return last
    sections = reusable.sections
    losses = sections_with_losses(sections, reading.sections, _shortened(reusable, reading))
    # The top folder's frame comes first.
    starts = list(accumulate((len(section.parts) for section in sections), initial=1))
    stretches = []
    for place, sorts in losses.items():
        section = sections[place]
        assert section.piece
        stretch = Stretch(
            start=starts[place],
            count=len(section.parts),
            digest=name_of(encode_list(part.name for part in section.parts)),
            piece=section.piece.name,
            piece_size=section.piece.raw,
            files=section.files,
            size=section.size,
            has_conversation=Sort.CONVERSATION in sorts,
        )
        stretches.append(stretch)
    return replace(last, remains=tuple(stretches))


def _shortened(reusable: Reusable, reading: Reading) -> set[bytes]:
    sizes = reusable.figures.conversations if reusable.figures else {}
    return {
        reading.marker.key(entry)
        for path, entry in reading.context.items()
        if entry.size < sizes.get(conversation_tag(path), 0)
    }


def _kept_for_unknown_losses(reading: Reading) -> Checkpoint | None:
    """An encrypted checkpoint that cannot be compared with the next may hold anything."""
    store = reading.plan.project.store
    newest = next(iter(store.own_checkpoints()), None)
    if newest is None or not newest.encrypted:
        return None
    has_had_agents = bool(store.record().profiles)
    loss = Loss.CONVERSATION if has_had_agents else Loss.FILES
    return replace(newest, remains=None, kept_for=loss)
