"""Take checkpoints and turns out of the bundles, by writing again what must stay.

No machine holds a lock there. A new bundle first declares the old ones replaced. Only when a
later listing shows that nothing depends on those are they deleted. A machine that sends at the
same time lists again after its own write, so one of the two always sees the other.
"""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from friendpack.entry import Progress
from friendpack.keep.sync.bundles.publish import Member, publish
from friendpack.keep.sync.bundles.there import Bundles
from friendpack.store.bundle import BundleIndex, SentCheckpoint, SentTurn

_ATTEMPTS = 3


@dataclass
class _Staying:
    """What must still be there afterwards."""

    checkpoints: dict[str, SentCheckpoint] = field(default_factory=dict)
    """By their members' digests."""
    turns: dict[str, SentTurn] = field(default_factory=dict)
    """The latest record of each, by its key."""
    unneeded: set[str] = field(default_factory=set)
    """The digests of the members that go."""


def take_out(
    bundles: Bundles,
    checkpoints: Collection[SentCheckpoint],
    turns: Collection[SentTurn],
    progress: Progress,
) -> None:
    """Also finishes what an interrupted run began. Damaged bundles are left as they are."""
    going = {(sent.member, sent.sender) for sent in checkpoints}
    going_turns = {sent.key for sent in turns}
    doomed: set[str] = set()
    for _attempt in range(_ATTEMPTS + 1):
        staying = _staying(bundles, going, going_turns)
        doomed |= bundles.replaced
        doomed |= {name for name in bundles.counting if _is_touched(bundles, name, staying, going)}
        doomed &= bundles.all.keys()
        rescued = _to_rescue(bundles, doomed, staying)
        if not rescued and doomed <= bundles.replaced:
            bundles.copies.delete(sorted(doomed))
            bundles.refresh()
            return
        members = _members(bundles, rescued, staying)
        publish(bundles, members, progress, replaces=sorted(doomed), mends=_mends(bundles, doomed))
    raise bundles.changed()


def _whole_indexes(bundles: Bundles) -> Iterator[BundleIndex]:
    return filter(None, (contents.index for contents in bundles.all.values() if contents.is_whole))


def _staying(bundles: Bundles, going: set[tuple[str, str]], going_turns: set[str]) -> _Staying:
    """A frame that no list names stays: its sender may not have got as far as its list."""
    staying = _Staying()
    # What a replaced bundle alone still has was left out on purpose by the one that replaces it.
    sent_checkpoints = bundles.checkpoints(also_damaged=True)
    staying.checkpoints = {
        sent.member: sent for sent in sent_checkpoints if (sent.member, sent.sender) not in going
    }
    turns = bundles.turns(also_damaged=True)
    staying.turns = {key: sent for key, sent in turns.items() if key not in going_turns}
    indexes = list(_whole_indexes(bundles))
    leaving = [sent for index in indexes for sent in index.checkpoints]
    leaving = [sent for sent in leaving if sent.member not in staying.checkpoints]
    bundles.prepare_lists([*staying.checkpoints.values(), *leaving])
    for sent in leaving:
        staying.unneeded.update(bundles.members_of(sent))
    for sent in staying.checkpoints.values():
        staying.unneeded.difference_update(bundles.members_of(sent))
    staying.unneeded |= {sent.member for index in indexes for sent in index.turns}
    staying.unneeded -= {sent.member for sent in staying.turns.values()}
    return staying


def _is_touched(
    bundles: Bundles, name: str, staying: _Staying, going: set[tuple[str, str]]
) -> bool:
    checkpoints = bundles.counting[name].checkpoints
    if any((sent.member, sent.sender) in going for sent in checkpoints):
        return True
    return not staying.unneeded.isdisjoint(bundles.all[name].members)


def _to_rescue(bundles: Bundles, doomed: Collection[str], staying: _Staying) -> set[str]:
    """The members that must be written again before these bundles go."""
    rescued = {digest for name in doomed for digest in bundles.all[name].members}
    for name in bundles.counting.keys() - doomed:
        rescued.difference_update(bundles.all[name].members)
    # A list goes along even if another bundle has it: a second machine may be replacing that one.
    for name in bundles.counting.keys() & doomed:
        rescued.update(sent.member for sent in bundles.counting[name].checkpoints)
    return rescued - staying.unneeded


def _members(bundles: Bundles, rescued: set[str], staying: _Staying) -> Iterator[Member]:
    bundles.prepare(rescued)
    tags = {name: tag for index in _whole_indexes(bundles) for tag, name in index.sealed.items()}
    turns = {sent.member: sent for sent in staying.turns.values()}
    for name in sorted(rescued - staying.checkpoints.keys() - turns.keys()):
        yield Member(bundles.read(name), tag=tags.get(name, ""))
    for member, checkpoint in staying.checkpoints.items():
        if member in rescued:
            yield Member(bundles.read(member), checkpoint)
    for member, turn in turns.items():
        if member in rescued:
            yield Member(bundles.read(member), turn=turn)


def _mends(bundles: Bundles, doomed: Collection[str]) -> list[str]:
    indexes = filter(None, (bundles.all[name].index for name in doomed))
    return sorted(bundles.all.keys() & {name for index in indexes for name in index.mends})
