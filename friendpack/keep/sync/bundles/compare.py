"""Compare a store's checkpoints with their copies in the bundles."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from friendpack.archive.pooled import encode_list, name_of, read_list
from friendpack.keep.sync.bundles.sealing import SealedFrames
from friendpack.keep.sync.bundles.there import Bundles
from friendpack.store.bundle import SentCheckpoint, list_parts
from friendpack.store.checkpoint import Checkpoint


class CopiesOf:
    """Finds the copies that count. It is good until the bundles change."""

    def __init__(self, bundles: Bundles) -> None:
        self._bundles = bundles
        self._by_list: dict[str, list[SentCheckpoint]] = defaultdict(list)
        self._whole: dict[str, list[Checkpoint]] = defaultdict(list)
        self._rewrites: dict[str, int] = {}
        for sent in bundles.checkpoints():
            if not sent.card.is_remnant:
                most = self._rewrites.get(sent.card.identity, 0)
                self._rewrites[sent.card.identity] = max(most, sent.card.rewrites)
            for listed in filter(None, (sent.card.listed, sent.origin)):
                self._by_list[listed].append(sent)
            if not sent.card.is_remnant and sent.card.listed in bundles.verified:
                self._whole[sent.card.identity].append(sent.card)

    def has_copy(self, checkpoint: Checkpoint) -> bool:
        """Whether a copy of it, as it is, has all its frames there."""
        return any(self._complete_copies(checkpoint))

    def is_covered(self, checkpoint: Checkpoint) -> bool:
        """A remnant needs no copy while the whole checkpoint has one."""
        whole = self._whole.get(checkpoint.identity, ())
        if checkpoint.is_remnant and any(map(checkpoint.is_copied_by, whole)):
            return True
        return self.is_settled(checkpoint)

    def is_settled(self, checkpoint: Checkpoint) -> bool:
        """What another machine has scrubbed is not sent again as it was."""
        return checkpoint.rewrites < self._rewrites.get(checkpoint.identity, 0) or self.has_copy(
            checkpoint
        )

    def _complete_copies(self, checkpoint: Checkpoint) -> Iterator[SentCheckpoint]:
        verified = self._bundles.verified
        with suppress(FileNotFoundError):  # It has just been pruned.
            for sent in self._by_list.get(checkpoint.list_digest(), ()):
                if sent.card.listed in verified or self._has_all_frames(checkpoint, sent):
                    verified.add(sent.card.listed)
                    yield sent

    def _has_all_frames(self, checkpoint: Checkpoint, sent: SentCheckpoint) -> bool:
        """The list there is worked out from the one here, which spares fetching it."""
        names = read_list(checkpoint.path)
        if sent.card.listed != checkpoint.list_digest():
            names = self._sealed.list_there(names, sent)
        is_that_list = name_of(encode_list(names)) == sent.card.listed
        return is_that_list and self._bundles.members.issuperset([*names, *list_parts(names)])

    @cached_property
    def _sealed(self) -> SealedFrames:
        return SealedFrames(self._bundles)
