"""Take one layer of escapes or one character set off some bytes, and find the way back."""

import binascii
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import chain
from typing import NamedTuple

from friendpack import lazy
from friendpack.text import has_utf16_bom

Span = tuple[int, int]
_QUOTED_PRINTABLE = lazy.pattern(rb"=(?:\r?\n|[0-9A-F]{2})")
_BINARY = bytes([*range(1, 7), *range(14, 27)])
# A line that goes on, an equals sign, or Japanese. They count once a mail's header has said so.
QUOTED_TRIGGERS = (rb"[^\s=]=\r?\n|\S =\r?\n", rb"=3D", rb"=E3=8[1-3]=")


class Layer(NamedTuple):
    data: bytes
    origin: Callable[[list[Span]], list[Span]]
    """Where spans of `data`, in order and apart, lay before decoding."""
    codec: str | None = None
    """The character set that was taken off, if one was."""


_URL_ESCAPES = b"2[0-9A-Fbef] 3[0-9A-Fa-f] 4[0-9A-F] 5[0-9A-Ff] 6[0-9A-F] 7[0-9A-F] 1[Bb] [Ee]3%8"
ESCAPE_TRIGGERS = (
    rb"\x1b\[[0-9;]{0,24}[mK]",
    rb"\\(?:u001[bB]|x1[bB]|033|e)\[",
    rb"\\u00[2-7][0-9a-fA-F]",
    rb"\w\\040\S",  # a space, in a database client's history
    # Japanese, whose last digit would seem to belong to the token, number or cue that follows.
    rb"\\u[3-9fF]\w{3}(?:[\w-]{12}|\d{4} |(?i:pw|pin|pass|ps))",
    rb"[\w:]\\{1,7}/",
    # One by one, so that hyperscan does not stop at every percent sign.
    *(rb"%%%s[\w%%]" % digits for digits in _URL_ESCAPES.split()),
    rb"&(?:#[0-9]{2,5}|#[xX][0-9a-fA-F]{2,4}|quot|apos);",
    rb"(?i)(?:pass|word|key|token|secret)&gt;",
)
"""Escapes that can hide the very ASCII by which a rule would be set off."""

_BACKSLASHED = lazy.pattern(
    rb"\\(?:u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    rb"|(?P<run>u[3-9fF][0-9a-fA-F]{3}(?:\\u[3-9fF][0-9a-fA-F]{3}){1,100})|u[0-9a-fA-F]{4}"
    rb"""|x1[bB]|033|040|e(?=\[)|[nrt"'/\\_])"""
)
_COLOUR = lazy.pattern(rb"\x1b(?:\[[0-9;:?]{0,40}[A-Za-z]|\(B)")
_PERCENT = lazy.pattern(rb"%[0-9a-fA-F]{2}")
_ENTITY = lazy.pattern(rb"&(?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-z]{2,8});")
_SHIFT_JIS = lazy.pattern(rb"[\x81-\x9f\xe0-\xfc][\x40-\x7e\x80-\xfc]|[\xa1-\xdf]")
_ZERO_OR_ASCII = b"0" + b"-" * 8 + b"a" * 118 + b"-" * 129
_WIDE_RUN = lazy.pattern(rb"0a0a0a0a0a0(?:a0)*")
_CONTROL = lazy.pattern(r"[\x00-\x06\x0e-\x19]")
_OPEN_ESCAPE = lazy.pattern(rb"(?:\\|%|(?:\x1b|\\u001[bB])\[[0-9;]*)\Z")
_SHORT_ESCAPES = {
    b"n": b"\n",
    b"r": b"\r",
    b"t": b"\t",
    b"e": b"\x1b",
    b"033": b"\x1b",
    b"x1b": b"\x1b",
    b"040": b" ",
}


def may_hide(data: bytes) -> bool:
    """False only if neither `unescape` nor `shift_jis` can change it."""
    return not data.isascii() or len(data.translate(None, b"\\%&\x1b")) < len(data)


def unescape(data: bytes) -> Layer | None:
    """Decode the first kind of escape that `data` holds, or give None if it holds none."""
    for opener, pattern, decode in (
        (b"\x1b", _COLOUR, lambda _: b""),
        (b"\\", _BACKSLASHED, _backslashed),
        (b"&", _ENTITY, _entity),
        (b"%", _PERCENT, lambda escape: bytes([int(escape[1:], 16)])),
    ):
        if opener in data:
            layer = substitute(data, pattern, decode)
            if layer.data != data:
                return layer
    return None


def inside_escape(data: bytes, position: int) -> bool:
    """Whether the byte there may belong to an escape, as the n of a backslash-n does."""
    last = data[max(0, position - 1) : position]
    return last in b"\\%[0123456789;" and bool(
        _OPEN_ESCAPE.search(data, max(0, position - 24), position)
    )


@lru_cache(maxsize=8192)
def _backslashed(escape: bytes) -> bytes:
    if escape[1:2] != b"u":
        return _SHORT_ESCAPES.get(escape[1:].lower(), escape[1:])
    units = bytes.fromhex(escape.replace(b"\\u", b"").decode())
    return units.decode("utf-16-be", "replace").encode()


@lru_cache(maxsize=1024)
def _entity(escape: bytes) -> bytes:
    import html

    return html.unescape(escape.decode()).replace("\xa0", " ").encode()


def substitute(data: bytes, pattern: re.Pattern[bytes], decode: Callable[[bytes], bytes]) -> Layer:
    """Decode each match. The way back is worked out only if something is found.

    A match of the group `run` is several escapes of one length, which decode to one length.
    """

    def origin(spans: list[Span]) -> list[Span]:
        # Each match has its start in the decoded bytes, and an edit: its end there, its span in
        # `data`, and its number of escapes.
        starts, edits, shift = [0], [(0, 0, 0, 1)], 0
        for match in pattern.finditer(data):
            start, size = match.start() - shift, len(decode(match[0]))
            if start > spans[-1][1]:
                break
            starts.append(start)
            escapes = match[0].count(b"\\") if match.lastgroup == "run" else 1
            edits.append((start + size, *match.span(), escapes))
            shift += len(match[0]) - size

        def source(position: int) -> Span:
            index = bisect_right(starts, position) - 1
            after, start, end, escapes = edits[index]
            if position >= after:
                return end + position - after, end + position - after + 1
            width = (end - start) // escapes
            start += (position - starts[index]) * escapes // (after - starts[index]) * width
            return start, start + width

        return [(source(start)[0], source(end - 1)[1]) for start, end in spans]

    return Layer(pattern.sub(lambda match: decode(match[0]), data), origin)


def shift_jis(data: bytes) -> Layer | None:
    """Convert to UTF-8, if it reads better as Shift_JIS. Either may be cut inside a character."""
    if data.isascii() or len(data.translate(None, _BINARY)) < 0.97 * len(data):
        return None
    errors = data.decode("utf-8", "replace").count("\ufffd")
    if not errors or data.decode("cp932", "replace").count("\ufffd") >= errors:
        return None
    layer = substitute(data, _SHIFT_JIS, lambda pair: pair.decode("cp932", "replace").encode())
    return layer._replace(codec="cp932")


def wide(data: bytes, codec: str) -> Layer:
    """Convert UTF-16 to UTF-8."""
    narrow = data[: len(data) & ~1].decode(codec, "surrogatepass").encode("utf-8", "surrogatepass")

    def origin(spans: list[Span]) -> list[Span]:
        offsets, previous, total = [], 0, 0
        for position in chain.from_iterable(spans):
            # A position inside a character moves on to the next one.
            while position < len(narrow) and narrow[position] & 0xC0 == 0x80:
                position += 1
            piece = narrow[previous:position].decode("utf-8", "surrogatepass")
            total += len(piece.encode(codec, "surrogatepass"))
            previous = position
            offsets.append(total)
        return list(zip(offsets[::2], offsets[1::2], strict=True))

    return Layer(narrow, origin, codec)


def wide_codec(head: bytes) -> str | None:
    """Which UTF-16 a file that starts so is in, if any."""
    if has_utf16_bom(head):
        return "utf-16-le" if head[0] == 0xFF else "utf-16-be"
    if b"\0" not in head:
        return None
    # ASCII has 00 for its high byte, and kana have 30.
    even, odd = (half.count(0) + half.count(0x30) for half in (head[::2], head[1::2]))
    codec, first_high_byte = ("utf-16-le", 1) if odd > even else ("utf-16-be", 0)
    text = head.decode(codec, "replace")
    # UTF-8 that UTF-16 was appended to also decodes, but to a long run with no ASCII or kana.
    starts_wide = any(byte in (0, 0x30) for byte in head[first_high_byte:32:2])
    is_text = max(even, odd) * 8 > len(text) and not _CONTROL.search(text)
    return codec if is_text and starts_wide and b"\0" in head[:512] else None


def wide_stretches(data: bytes) -> Iterator[tuple[int, Layer]]:
    """The stretches of UTF-16 amid other bytes, each with its offset."""
    runs = [match.span() for match in _WIDE_RUN.finditer(data.translate(_ZERO_OR_ASCII))]
    for parity in (0, 1):
        spans = ((start - 201, end + 200) for start, end in runs if start % 2 == parity)
        for start, end in merged(spans):
            start = max(start, 1 - parity)
            yield start, wide(data[start:end], "utf-16-le")


def merged(spans: Iterable[Span]) -> list[Span]:
    """Sort the spans, and join those that touch."""
    joined: list[Span] = []
    for start, end in sorted(spans):
        if not joined or start > joined[-1][1]:
            joined.append((start, end))
        elif end > joined[-1][1]:
            joined[-1] = (joined[-1][0], end)
    return joined


def quoted_printable(data: bytes) -> Layer:
    return substitute(data, _QUOTED_PRINTABLE, binascii.a2b_qp)
