"""Decode the runs of base64 and hex that hold text or a container."""

import binascii
import math
from collections.abc import Iterator
from itertools import chain

from friendpack import lazy
from friendpack.scan.decode.escapes import Layer, Span, substitute
from friendpack.streams.compression import is_zlib

# Three bytes of ASCII text make four digits, of which the first three are each one of about half
# the alphabet. Names and random data rarely keep that up for sixteen digits.
_QUAD = (b"CDI-Za-f", b"AC-HQS-Xgi-nwyz0-3", b"ABEFIJMNQRUVYZcdghklopstwx014589", rb"\w+/\-")
_TEXT = b"[%s][%s][%s][%s]" % _QUAD

# Hyperscan skips ahead to the letters that can start a match, so these are ones that source code
# seldom holds. About one run in 20,000 of the shortest length has none early enough.
_RARE = (b"DJMQSUVWXYZ", b"DFGHQSUVWXjz", b"BFJMQUVYZ")
_RARE_QUAD = b"(?:(?:[%s][%s]|[%s])[%s]|[%s])[%s]" % tuple(
    chain.from_iterable(zip(_RARE, _QUAD[1:], strict=True))
)

# It goes on to the run's end, so that a run sets it off once.
BASE64_TRIGGER = _RARE_QUAD + _TEXT * 3 + rb"[\w+/-]*(?:[^\w+/-]|\Z)"
# The same for UTF-16, in which PowerShell encodes its commands.
WIDE_BASE64_TRIGGER = rb"[I-Za-f][AQgw][AB][\w+/]A[C-H][\w+/]A" * 3
HEX_TRIGGER = rb"(?:[2-7][0-9a-fA-F]){20}(?:[^2-7]|.?\z)"

_MAGIC = (
    *(b"\x1f\x8b\x08", b"PK\x03\x04", b"\x28\xb5\x2f\xfd", b"\xfd7zXZ", b"%PDF-"),
    *(b"BZh%d" % level for level in range(1, 10)),
    *(b"7z\xbc\xaf\x27\x1c", b"Rar!\x1a\x07", b"\xd0\xcf\x11\xe0\xa1\xb1", b"\x04\x22\x4d\x18"),
)
# A header's `ustar`, and how many digits from the header's start it ends.
TAR_TRIGGER = rb"AAB1c3Rhc[gi]"
_MAGIC_DIGITS = [
    *(binascii.b2a_base64(magic)[: len(magic) * 4 // 3] for magic in _MAGIC),
    *(magic.hex().encode() for magic in _MAGIC),
    *(magic.hex().upper().encode() for magic in _MAGIC),
    b"U1FMaXRlIGZvcm1h",  # SQLite
    # zlib, whose two bytes prove little.
    *b"eAE eAF eAG eAH eF4 eF5 eF6 eF7 eJw eJx eJy eJz eNo eNp eNq eNr".split(),
    *b"789c 789C 78da 78DA 785e 785E".split(),
]
_CONTAINER_PROOF = 20
# Apart, so that hyperscan finds a literal in each.
CONTAINER_TRIGGERS = [
    rb"(?:\A|[^A-Za-z0-9+/]|\\n)%s[\w+/%%\\-]{%d}"
    % (digits.replace(b"/", rb"(?:\\?/|_)"), _CONTAINER_PROOF)
    for digits in dict.fromkeys(_MAGIC_DIGITS)
]
_CONTAINER_START = lazy.pattern(b"|".join(_MAGIC_DIGITS).replace(b"/", rb"(?:\\?/|_)"))

_DIGITS = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/_-"
_ESCAPED_DIGIT = rb"\\{1,7}/|%2[BbFf]|\\{1,4}u002[BbFf]"
_FOLD = (
    rb"""(?:(?:\\{1,4}r)?\\{1,4}n(?:",\r?\n[ \t]{0,40}")?|(?:["'] ?\+?)?\r?\n[ \t>]{0,40}["']?)"""
    rb"[ \t]{0,40}"
)
_LINE = lazy.pattern(rb"[\w+/-]*(?:(?:%s)[\w+/-]*){0,4096}" % _ESCAPED_DIGIT)
_NEXT_LINE = lazy.pattern(_FOLD)
_LAST_LINE_END = lazy.pattern(rb"""={0,2}(?:[\r\n"'`<\\]|\Z)""")
_NOT_DIGITS = lazy.pattern(
    rb"""[\\%\s"',>](?:(?<=\\)\\*(?:/|u002[BbFf]|[rn])|(?<=%)2[BbFf]|(?<=["']) ?\+(?=\s)|)"""
)
_HEX = lazy.pattern(rb"[0-9a-fA-F]+")
_STANDARD = bytes.maketrans(b"-_", b"+/")
_IS_TEXT = bytes(byte in b"\0\t\n\r" or 32 <= byte < 127 for byte in range(256))
_SHORTEST_FOLD = 20
_STEP = 512
_TAR_DIGITS = 350


def runs(data: bytes, ends: list[int]) -> Iterator[Span]:
    """Yield the runs of digits, on one line or folded, in which the triggers ended."""
    covered = 0
    for end in sorted(ends):
        inside = end - 8
        if inside < covered:
            continue
        start = _run_start(data, covered, inside)
        # The line before may hold the start of a value, though too little to be a trigger.
        earliest = max(covered, start - 200)
        before = data[earliest:start].rstrip(b" \t>\r\n")
        before_digits = before.rstrip(_DIGITS)
        if len(before) - len(before_digits) >= _SHORTEST_FOLD:
            earlier = earliest + len(before_digits)
            if _run_end(data, earlier) > inside:
                start = earlier
        covered = max(_run_end(data, start), inside)
        yield start, covered


def _run_start(data: bytes, earliest: int, inside: int) -> int:
    while inside > earliest:
        step = max(earliest, inside - _STEP)
        if rest := data[step:inside].rstrip(_DIGITS):
            return step + len(rest)
        inside = step
    return earliest


def _run_end(data: bytes, start: int) -> int:
    end = _line_end(data, start)
    width = end - start
    while end > start:
        fold = _NEXT_LINE.match(data, end) if width >= _SHORTEST_FOLD else None
        start = fold.end() if fold else end
        stop = _line_end(data, start)
        width = stop - start
        if not width or (fold and width < _SHORTEST_FOLD and not _LAST_LINE_END.match(data, stop)):
            break
        end = stop
    return end


def _line_end(data: bytes, start: int) -> int:
    match = _LINE.match(data, start)
    return match.end() if match else start


def _digits(run: bytes) -> Layer:
    """Take the folds and escapes out of a run."""

    def digit(piece: bytes) -> bytes:
        if piece.endswith((b"/", b"F", b"f")):
            return b"/"
        return b"+" if piece.endswith((b"B", b"b")) else b""

    if not run.translate(None, _DIGITS):
        return Layer(run, lambda spans: spans)
    return substitute(run, _NOT_DIGITS, digit)


def from_base64(digits: bytes) -> bytes:
    """Standard or URL-safe digits, with no padding."""
    whole = digits[:-1] if len(digits) % 4 == 1 else digits
    return binascii.a2b_base64(whole.translate(_STANDARD) + b"==")


def _from_hex(digits: bytes) -> bytes:
    return binascii.a2b_hex(digits[: len(digits) & ~1])


def base64_texts(run: bytes) -> Iterator[Layer]:
    """The run decoded from each of its first four digits, wherever that gives some text."""
    digits = _digits(run)
    # Megabytes of image would hold a short stretch of text by chance.
    text = b"\1" * (12 if len(run) < 4096 else 20)
    for skip in range(4):
        data = from_base64(digits.data[skip:])
        if text in data.translate(_IS_TEXT):
            yield _counted(data, digits, skip, bits=6)


def hex_texts(run: bytes) -> Iterator[Layer]:
    digits = _digits(run)
    for match in _HEX.finditer(digits.data):
        if len(match[0]) < 40:
            continue
        for skip in range(2):
            data = _from_hex(match[0][skip:])
            if b"\1" * 20 in data.translate(_IS_TEXT):
                yield _counted(data, digits, match.start() + skip, bits=4)


def _counted(data: bytes, digits: Layer, skip: int, bits: int) -> Layer:
    """Make the layer of bytes that were decoded from digits of `bits` bits, after `skip` digits."""

    def origin(spans: list[Span]) -> list[Span]:
        return digits.origin(
            [(skip + start * 8 // bits, skip + math.ceil(end * 8 / bits)) for start, end in spans]
        )

    return Layer(data, origin)


def containers(data: bytes, ends: list[int], tar_ends: list[int]) -> Iterator[tuple[Span, bytes]]:
    """Yield the span and the decoded bytes of each container whose start was a trigger."""
    triggers = [(end, False) for end in ends] + [(end, True) for end in tar_ends]
    covered = 0
    for end, is_tar in sorted(triggers):
        if is_tar:
            start, is_hex = _tar_start(data, covered, end), False
        else:
            start, is_hex = _magic_start(data, covered, end)
        if start is None:
            continue
        stop = _run_end(data, start)
        digits = _digits(data[start:stop]).data
        hexadecimal = _HEX.match(digits) if is_hex else None
        decoded = _from_hex(hexadecimal[0]) if hexadecimal else from_base64(digits)
        if is_tar or not decoded.startswith(b"\x78") or is_zlib(decoded):
            following = data[stop : stop + 2]
            padding = len(following) - len(following.lstrip(b"="))
            covered = stop + padding
            yield (start, covered), decoded


def _magic_start(data: bytes, earliest: int, end: int) -> tuple[int | None, bool]:
    """Find the encoded signature before a trigger's end, and say whether it is in hex."""
    magic = _CONTAINER_START.search(data, max(earliest, end - _CONTAINER_PROOF - 16), end)
    if not magic:
        return None, False
    return magic.start(), len(magic[0]) > 3 and bool(_HEX.fullmatch(magic[0]))


def _tar_start(data: bytes, earliest: int, end: int) -> int | None:
    first = max(earliest, end - 3 * _TAR_DIGITS)
    digits = _digits(data[first:end])
    at = len(digits.data) - _TAR_DIGITS
    if at < 0:
        return None
    [(start, _)] = digits.origin([(at, at + 1)])
    return first + start
