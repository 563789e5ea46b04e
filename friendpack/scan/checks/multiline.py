"""Follow a secret over several lines: a private key's body, or a token that was wrapped."""

from bisect import bisect_right
from itertools import accumulate

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.strength import is_filler, is_scrambled, is_wordy
from friendpack.scan.decode.escapes import Layer, Span

_LONGEST_KEY = 60_000
_NEAR, _FAR = 400, 2000
_BODY_LINE = r"[A-Za-z0-9+/]{40,}={0,2}"
_ARMOUR = r"-{4,5} ?(BEGIN|END) [A-Z0-9 ]{1,40}-{4,5}"
_HEADERS = r"Proc-Type: |Version: |Comment: "
_LAST_LINE = r"""[A-Za-z0-9+/]{4,39}={0,2}(?=[\r\n"'\\<]|\Z)"""
_ANY_DIGIT = bytes.maketrans(b"123456789", b"0" * 9)
_FOLD = r"=?\r?\n[ \t]{0,8}(?=([\w.+/-]{1,400})(.?))"
_NARROWEST_WRAP = 60


def key_end(data: bytes, position: int, *, begun: bool) -> int:
    """Where a key that has been read up to `position` ends, whatever stands around its lines.

    `begun` says that some of its body has been read.
    """
    stop, width, gap = position + _LONGEST_KEY, 0, b""
    while line := compiled(_BODY_LINE).search(data, position, min(stop, position + _FAR)):
        between = data[position : line.start()]
        if holds(between, _ARMOUR) or not _leads_on(between, begun, len(line[0]) == width):
            break
        if not begun and (is_filler(line[0]) or not is_scrambled(line[0])):
            # A path or a container's id, before the first line of the body.
            line = compiled(_BODY_LINE).search(data, line.end(), line.end() + _NEAR)
            if not line or holds(data[position : line.start()], _ARMOUR):
                break
            if is_filler(line[0]) or not is_scrambled(line[0]):
                break
        position, width, gap, begun = line.end(), len(line[0]), between, True
    return _last_line_end(data, position, gap) if begun else position


def _leads_on(gap: bytes, begun: bool, same_width: bool) -> bool:
    """Whether a body can go on after this. Other output may come between a log's lines."""
    breaks = gap.count(b"\n")
    if not begun:
        return 0 < breaks <= (10 if holds(gap, _HEADERS) else 2)
    return breaks <= 12 if same_width else breaks <= 2 and len(gap) <= _NEAR


def _last_line_end(data: bytes, position: int, gap: bytes) -> int:
    """A short last line is known by the armour after it, or by a margin like the others'."""
    rest = data[position : position + 3 * _NEAR]
    armour = compiled(_ARMOUR).search(rest)
    if armour and armour[1] == b"END" and rest.count(b"\n", 0, armour.start()) <= 6:
        return position + armour.end()
    alike = b"\n" in gap and rest.translate(_ANY_DIGIT).startswith(gap.translate(_ANY_DIGIT))
    last = compiled(_LAST_LINE).match(rest, len(gap)) if alike else None
    return position + last.end() if last and not is_wordy(last[0]) else position


def unwrapped(data: bytes) -> Layer | None:
    """Without the line breaks that may have been put inside a token, if there are any."""
    folds = [
        fold.span()
        for fold in compiled(_FOLD).finditer(data)
        if _is_full_line(data, fold.start()) and _is_tail(fold[1], fold[2])
    ]
    if not folds:
        return None
    edges = [0, *(edge for fold in folds for edge in fold), len(data)]
    pieces = [data[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True)]
    offsets = [0, *accumulate(map(len, pieces[:-1]))]

    def source(position: int) -> int:
        index = bisect_right(offsets, position) - 1
        return edges[2 * index] + position - offsets[index]

    def origin(spans: list[Span]) -> list[Span]:
        return [(source(start), source(end - 1) + 1) for start, end in spans]

    return Layer(b"".join(pieces), origin)


def _is_full_line(data: bytes, end: int) -> bool:
    return end >= _NARROWEST_WRAP and b"\n" not in data[end - _NARROWEST_WRAP : end]


def _is_tail(run: bytes, following: bytes) -> bool:
    """Whether a line starts with the rest of a token, and not with a word, a name or a date."""
    if following in (b":", b"(") or (following == b"=" and run.isupper()) or is_wordy(run):
        return False
    if len(run) < 8:
        plain = starts(run, r"(?:[A-Z]?[a-z]+|OK|EOF|END|[\d./+-]+)\.?$")
        return not plain and following in b"\r\"'`"
    return holds(run, r"[a-z][A-Z]|\d[A-Za-z]") and not starts(run, r"\.{0,2}/|\d{4}-\d\d-")
