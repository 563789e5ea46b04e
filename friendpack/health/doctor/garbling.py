"""Tell from a file's bytes alone that something has garbled it. Each test gives the line."""

import json
import re
from collections.abc import Iterator

_FENCE = re.compile(r" {0,3}(```|~~~)")
_CODE_SPAN = re.compile(r"`[^`\n]*`")

# UTF-8 as a Western code page shows it: a lead byte's letter, then one sign for each further byte.
_TRAIL = "[\x80-\xbf" + bytes(range(0x80, 0xA0)).decode("cp1252", "ignore") + "]"
_WESTERN = re.compile(rf"[ÂÃÐÑ]{_TRAIL}|[â-éï](?!\xa0)(?:{_TRAIL}{{2}})|ã{_TRAIL}|ðŸ{_TRAIL}{{2}}")
# UTF-8 as CP932 shows it: the rare kanji whose first byte is E3 to E9, among half-width katakana.
_RARE_KANJI = frozenset(
    bytes([lead, trail]).decode("cp932", "ignore")
    for lead in range(0xE3, 0xEA)
    for trail in range(0x80, 0xC0)
)
_MOJIBAKE = re.compile("[縺繧繝｡-ﾟ\ufffd\x80\uf8f0]")
_LOST = re.compile(r"\?{2,}|\ufffd+|(?<=[^\W\d])\?(?=[^\W\d]+(?:\s|$))")
_FEWEST_LOST = 3


def _prose_lines(data: bytes) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines without their code, in which a note may quote garbled text."""
    fenced = False
    for number, line in enumerate(data.decode("utf-8", "ignore").split("\n"), 1):
        if _FENCE.match(line):
            fenced = not fenced
        elif not fenced:
            yield number, _CODE_SPAN.sub("", line)


def not_utf8(data: bytes) -> int | None:
    try:
        data.decode()
    except UnicodeDecodeError as error:
        return data.count(b"\n", 0, error.start) + 1
    if 0 in data:
        return data.count(b"\n", 0, data.index(0)) + 1
    return None


def double_encoded(data: bytes) -> int | None:
    """Find the first line that is mostly UTF-8 read in another encoding and saved again."""
    for number, line in _prose_lines(data):
        if line.isascii():
            continue
        non_ascii = len(line) - len(line.encode("ascii", "ignore"))
        western = sum(map(len, _WESTERN.findall(line)))
        rare = len([char for char in line if char in _RARE_KANJI])
        common = len(_MOJIBAKE.findall(line))
        japanese = rare + common if min(rare, common) >= 2 else 0
        if max(western, japanese) >= 0.6 * non_ascii:
            return number
    return None


def question_marks(data: bytes) -> int | None:
    """Find the first line whose marks may be lost characters. `lost_characters` confirms it."""
    if b"?" not in data and "\ufffd".encode() not in data:
        return None
    lost = [(number, sum(map(len, _LOST.findall(line)))) for number, line in _prose_lines(data)]
    if sum(marks for _, marks in lost) < _FEWEST_LOST:
        return None
    return next(number for number, marks in lost if marks)


def lost_characters(old: bytes, new: bytes) -> bool:
    """Tell whether a line of the old text is in the new with its non-ASCII characters as marks."""

    def skeletons(data: bytes, pattern: str) -> set[str]:
        lines = data.decode("utf-8-sig", "replace").splitlines()
        marked = (line.strip() for line in lines if re.search(pattern, line))
        return {re.sub(r"[^\x00-\x3e\x40-\x7f]+", "?", line) for line in marked}

    def count_non_ascii(data: bytes) -> int:
        return len(re.findall(r"[^\x00-\x7f\ufffd]", data.decode("utf-8-sig", "replace")))

    same_lines = skeletons(old, r"[^\x00-\x7f]") & skeletons(new, _LOST.pattern)
    return bool(same_lines) and count_non_ascii(new) < count_non_ascii(old)


def conflict_markers(data: bytes) -> int | None:
    if b"<<<<<<<" not in data:
        return None
    opened = None
    for number, line in _prose_lines(data):
        if line.lstrip("\ufeff").startswith("<<<<<<<"):
            opened = opened or number
        elif opened and line.startswith(">>>>>>>"):
            return opened
    return None


def broken_json(data: bytes) -> int | None:
    try:
        json.loads(data)
    except json.JSONDecodeError as error:
        return error.lineno
    except (RecursionError, ValueError):
        return None  # Too deep, too long or not Unicode: this parser cannot judge it.
    return None
