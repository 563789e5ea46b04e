"""Merge two changed versions of a text file, or find that their changes collide."""

import codecs
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from friendpack.keep.compare.matching import LineMatcher, anchors
from friendpack.keep.compare.patch import MAX_FILE

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_ENCODING_BY_BOM = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
    codecs.BOM_UTF8: "utf-8",
}
_ASCII = "ascii"
_SHIFT_JIS = "cp932"

_ANCHOR_LENGTHS = (1, 3, 8)
"""For each pass, how many lines in a row must be unique. Few passes keep the time near linear."""


class _Line(NamedTuple):
    text: str
    data: bytes
    """The text as it is stored. Shift_JIS has two spellings for some characters."""
    end: str


class _File(NamedTuple):
    bom: bytes
    encoding: str
    lines: list[_Line]

    @property
    def lacks_last_end(self) -> bool:
        return bool(self.lines) and not self.lines[-1].end

    @property
    def usual_end(self) -> str | None:
        ends = [line.end for line in self.lines if line.end]
        return max(("\n", "\r\n"), key=ends.count) if ends else None


class _Stretch(NamedTuple):
    """The same part of the file in each version."""

    base: list[_Line]
    ours: list[_Line]
    theirs: list[_Line]


class _UnmergeableError(Exception):
    pass


def merged(base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
    """Apply to `ours` the changes of text from `base` to `theirs`.

    The result has the encoding, BOM and line ends of `ours`. Return None if the changes collide,
    if a version is binary or too large, or if that encoding cannot hold a line of `theirs`.
    """
    if max(len(base), len(ours), len(theirs)) > MAX_FILE:
        return None
    try:
        return _merge_files(_read(base), _read(ours), _read(theirs))
    except (_UnmergeableError, UnicodeError):
        return None


def _read(data: bytes) -> _File:
    bom = next((bom for bom in _ENCODING_BY_BOM if data.startswith(bom)), b"")
    body = data.removeprefix(bom)
    encoding = _ENCODING_BY_BOM[bom] if bom else _encoding_without_bom(body)
    content = body.decode(encoding)
    if "\0" in content:
        raise _UnmergeableError
    texts = content.split("\n")
    stored = body.split(b"\n") if encoding == _SHIFT_JIS else [t.encode(encoding) for t in texts]
    carriage_return = "\r".encode(encoding)
    lines = []
    for text, line_data in zip(texts[:-1], stored[:-1], strict=True):
        if text.endswith("\r"):
            lines.append(_Line(text[:-1], line_data.removesuffix(carriage_return), "\r\n"))
        else:
            lines.append(_Line(text, line_data, "\n"))
    if texts[-1]:
        lines.append(_Line(texts[-1], stored[-1], ""))
    return _File(bom, encoding, lines)


def _encoding_without_bom(data: bytes) -> str:
    if data.isascii():
        return _ASCII
    try:
        data.decode("utf-8")
    except UnicodeDecodeError:
        return _SHIFT_JIS
    return "utf-8"


def _merge_files(base: _File, ours: _File, theirs: _File) -> bytes:
    encoding = _result_encoding(base, ours, theirs)
    usual_end = ours.usual_end or theirs.usual_end or "\n"
    is_converted = _has_other_line_ends(ours, theirs)

    def adapted(line: _Line) -> _Line:
        data = line.data if theirs.encoding == encoding else _encoded(line.text, encoding)
        return _Line(line.text, data, usual_end if is_converted else line.end)

    lines: list[_Line] = []
    for stretch in _settled(_Stretch(base.lines, ours.lines, theirs.lines), _ANCHOR_LENGTHS):
        if _texts(stretch.theirs) in (_texts(stretch.base), _texts(stretch.ours)):
            lines += stretch.ours
        else:
            lines += _with_our_bytes(list(map(adapted, stretch.theirs)), stretch.ours)

    if theirs.encoding == _SHIFT_JIS != encoding and not _is_surely_shift_jis(theirs, ours):
        brought_back = set(_texts(lines)) - set(_texts(ours.lines))
        if not all(text.isascii() for text in brought_back):
            raise _UnmergeableError

    ends = [line.end or usual_end for line in lines]
    if lines and lines[-1].text and _result_lacks_last_end(base, ours, theirs):
        ends[-1] = ""
    stored = (line.data + end.encode(encoding) for line, end in zip(lines, ends, strict=True))
    return ours.bom + b"".join(stored)


def _texts(lines: list[_Line]) -> list[str]:
    return [line.text for line in lines]


def _settled(stretch: _Stretch, anchor_lengths: Sequence[int]) -> Iterator[_Stretch]:
    """Cut a stretch into parts that only one side changed, or that both changed alike.

    Only an anchor separates two changes. A repeated line does not, since a change beside it could
    as well lie on its other side.
    """
    base, ours, theirs = map(_texts, stretch)
    # Among repeated lines, two changes that look alike may be meant for different places.
    is_between_unique_lines = len(anchor_lengths) >= len(_ANCHOR_LENGTHS) - 1
    if base in (ours, theirs) or (ours == theirs and is_between_unique_lines):
        yield stretch
        return
    if not anchor_lengths:
        raise _UnmergeableError
    length = anchor_lengths[0]
    base_runs = _runs(base, length)
    in_ours = dict(anchors(base_runs, _runs(ours, length)))
    starts = (0, 0, 0)
    for in_base, in_theirs in anchors(base_runs, _runs(theirs, length)):
        if in_base not in in_ours:
            continue
        anchor = (in_base, in_ours[in_base], in_theirs)
        if anchor != starts:
            yield from _settled(_part(stretch, starts, anchor), anchor_lengths[1:])
        starts = (in_base + 1, in_ours[in_base] + 1, in_theirs + 1)
        yield _part(stretch, anchor, starts)
    ends = (len(base), len(ours), len(theirs))
    yield from _settled(_part(stretch, starts, ends), anchor_lengths[1:])


def _runs(texts: list[str], length: int) -> Sequence[Hashable]:
    """Return the run of lines that starts at each line."""
    return list(zip(*(texts[offset:] for offset in range(length)), strict=False))


def _part(stretch: _Stretch, starts: Sequence[int], ends: Sequence[int]) -> _Stretch:
    bounded = zip(stretch, starts, ends, strict=True)
    return _Stretch(*(lines[start:end] for lines, start, end in bounded))


def _with_our_bytes(theirs: list[_Line], ours: list[_Line]) -> list[_Line]:
    """Return their lines, but our own wherever the text is unchanged."""
    common = set(_texts(theirs)) & set(_texts(ours))
    spellings = {line for line in (*theirs, *ours) if line.text in common}
    if len(spellings) == len(common):
        return theirs
    lines = list(theirs)
    for in_ours, in_theirs, size in LineMatcher(_texts(ours), _texts(theirs)).get_matching_blocks():
        for offset in range(size):
            if ours[in_ours + offset].end:
                lines[in_theirs + offset] = ours[in_ours + offset]
            else:
                line = lines[in_theirs + offset]
                lines[in_theirs + offset] = line._replace(data=ours[in_ours + offset].data)
    return lines


def _result_encoding(base: _File, ours: _File, theirs: _File) -> str:
    """Plain ASCII is UTF-8 and Shift_JIS alike, so the other versions then tell which is meant."""
    if ours.encoding != _ASCII:
        return ours.encoding
    known = (file.encoding for file in (base, theirs) if file.encoding in ("utf-8", _SHIFT_JIS))
    return next(known, "utf-8")


def _encoded(text: str, encoding: str) -> bytes:
    data = text.encode(encoding)
    if data.decode(encoding) != text:  # Shift_JIS takes a look-alike for some characters.
        raise _UnmergeableError
    return data


def _is_surely_shift_jis(file: _File, other: _File) -> bool:
    """Much Latin-1 and EUC-JP also decodes as Shift_JIS, but to nonsense that has no kana."""
    texts = {text for text in _texts(file.lines) if not text.isascii()}
    has_kana = any("\u3041" <= character <= "\u30ff" for text in texts for character in text)
    return has_kana or not texts.isdisjoint(_texts(other.lines))


def _has_other_line_ends(ours: _File, theirs: _File) -> bool:
    """Tell whether line ends were converted. If not, a line comes back with the end that it had."""
    our_lines = {(line.text, line.end) for line in ours.lines if line.end}
    their_lines = {(line.text, line.end) for line in theirs.lines if line.end}
    if {end for _text, end in our_lines}.isdisjoint(end for _text, end in their_lines):
        return True
    only_ours = {text for text, _end in our_lines - their_lines}
    return any(text in only_ours for text, _end in their_lines - our_lines)


def _result_lacks_last_end(base: _File, ours: _File, theirs: _File) -> bool:
    """The last line end is ours, unless only `theirs` changed the end of the file."""
    has_same_last_line = _texts(ours.lines[-1:]) == _texts(base.lines[-1:])
    if has_same_last_line and ours.lacks_last_end == base.lacks_last_end:
        return theirs.lacks_last_end
    return ours.lacks_last_end
