"""A match within one window, and which of two that overlap stands."""

from collections.abc import Iterable

from msgspec import Struct

from friendpack.finding import Category
from friendpack.scan.checks.confidence import Standing
from friendpack.scan.match.rules import PRIVATE_TERM, Rule

_SHORTEST_REST = 6


class Found(Struct, kw_only=True, gc=False):
    """A match, or a container if it has no rule. Its span is rewritten at each layer."""

    rule: Rule | None
    start: int
    end: int
    value: bytes
    key: str = ""
    codec: str | None = None
    standing: Standing = Standing.LIVE
    escaped: bool = False
    """It starts inside what may be an escape, so a match in the decoded text is truer."""
    known: bool = False
    """It is a known value, which is no sample wherever it stands."""


def without_overlaps(found: list[Found]) -> list[Found]:
    """Keep one find for each occurrence, in order. Only containers overlap other finds."""
    if len(found) < 2:
        return found
    matches = _apart(hit for hit in found if hit.rule)
    containers = _apart(hit for hit in found if not hit.rule)
    return sorted([*matches, *containers], key=lambda hit: hit.start)


def _apart(found: Iterable[Found]) -> list[Found]:
    kept: list[Found] = []
    for hit in sorted(found, key=lambda hit: (hit.start, -hit.end)):
        if not kept or hit.start >= kept[-1].end:
            kept.append(hit)
        elif hit.start + 1 == kept[-1].end < hit.end - 1:
            # Neighbours in base64 can share a digit.
            hit.start += 1
            kept.append(hit)
        else:
            last = kept[-1]
            winner, loser = (hit, last) if _rank(hit) > _rank(last) else (last, hit)
            if _leaves_a_secret(winner, loser):
                winner.start, winner.end = last.start, max(winner.end, loser.end)
            if loser.known:
                winner.standing = Standing.LIVE
            kept[-1] = winner
    return kept


def _leaves_a_secret(winner: Found, loser: Found) -> bool:
    """Whether the winner alone would leave behind a part of the loser that matters."""
    if not loser.rule or loser.escaped:
        return False
    rest = max(winner.start - loser.start, loser.end - winner.end)
    traits = loser.rule.traits
    if traits.literal or traits.block or winner.rule is PRIVATE_TERM:
        return True
    return traits.password and rest >= _SHORTEST_REST


def _rank(hit: Found) -> tuple[int, ...]:
    """Order the finds that overlap: the one with the greater rank stands."""
    rule, size = hit.rule, hit.end - hit.start
    if rule is None:
        return (size,)
    return (
        rule.category is Category.SECRET,
        rule is not PRIVATE_TERM,
        not rule.generic and not rule.near,
        hit.standing is Standing.PUBLIC,
        not hit.escaped,
        bool(hit.codec),
        # A generic value takes in the punctuation after it, which a known shape does not.
        size + (0 if rule.generic else _SHORTEST_REST),
        not hit.known,
        not rule.traits.inferred,
        -hit.value.count(b"\\") - hit.value.count(b"\x1b"),
    )
