"""Find given values in each of their spellings, and make masks of equal length for them.

The values are kept in memory only.
"""

import base64
import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from friendpack.scan.checks.strength import Grade, grade
from friendpack.scan.match.hyperscan import Matcher, literal
from friendpack.scan.match.stream import Hit
from friendpack.scan.spellings import secret_spellings
from friendpack.streams.blocks import Patch, Window, patched

_MASK = b"REDACTED"
_LONGEST_SPELLING = 8 << 10
_LEAD = 12
_LINE_OF_A_KEY = re.compile(rb"(?m)^[ \t]*([A-Za-z0-9+/=]{8,})\r?$")
_OPENSSH_OPENING = base64.b64encode(b"openssh-key-v1\0\0\0\0\4no")
"""The first line of all such keys is alike, and tells nothing of this one."""
# A provider rejects a conversation in which one of these has changed.
_SEALED_FIELD = re.compile(rb'(?i)(?:signature|encrypted_content|redacted_thinking","data)" ?: ?\Z')
_THINKING = re.compile(rb'"thinking" ?: ?\Z')
_ITS_SIGNATURE = re.compile(rb'(?:[^"\\]|\\.)*+", ?"signature" ?: ?"[^"]')
_END_OF_A_WORD = re.compile(rb"(?<!\\)(?<!%\w)(?<!\\u\w{3})[A-Za-z0-9]\Z")


class Spelling(NamedTuple):
    data: bytes
    lead: int = 0
    """So many of its first bytes are only the text before the value, and stay."""
    is_word: bool = False
    """It counts only where no letter or digit touches it."""


class Edit(NamedTuple):
    patches: tuple[Patch, ...] = ()
    is_in_sealed_field: bool = False
    """The value is also in a signed or encrypted field, which the patches leave alone."""


def spellings_of(hit: Hit, text: bytes) -> set[Spelling]:
    """List the forms of a value that was found in `text`, with the one that it has there.

    A plain word that serves as a password is also just a word, so it counts only in such a place.
    """
    value, as_written = hit.value, text[hit.start : hit.end]
    if hit.rule.traits.block:
        lines = _LINE_OF_A_KEY.findall(value.replace(b"\\n", b"\n"))
        forms = [line for line in lines if not line.startswith(_OPENSSH_OPENING)]
        forms += [line.replace(b"/", b"\\/") for line in forms]
        if forms:
            return set(map(Spelling, forms))
    usual = secret_spellings(value)
    if not usual and len(value) < 2 * len(_MASK) and grade(value) <= Grade.WORD:
        lead = text[max(0, hit.start - _LEAD) : hit.start]
        return {Spelling(lead + as_written, len(lead))}
    words = value.decode(errors="replace")
    once = json.dumps(words, ensure_ascii=False)[1:-1]
    escaped = (once, json.dumps(once)[1:-1], json.dumps(words)[1:-1], once.replace("/", "\\/"))
    # Without its last zero, UTF-16 is the same in either order of bytes.
    wide = words.encode("utf-16-le").removesuffix(b"\0")
    forms = [value, *usual, *map(str.encode, escaped), wide]
    if b'"' not in as_written or b'"' in value:
        forms.append(as_written)
    is_word = not usual and len(value) < 2 * len(_MASK)
    spellings = {Spelling(form, 0, is_word) for form in forms if 0 < len(form) <= _LONGEST_SPELLING}
    if is_word:
        # A letter may touch it where it was found, as in `mysql -pVALUE`.
        lead = text[max(0, hit.start - 2) : hit.start]
        spellings.add(Spelling(lead + as_written, len(lead), is_word=not lead))
    return spellings


class Overwriter:
    def __init__(self, spellings: Iterable[Spelling]) -> None:
        # Where two overlap, the longer one's mask is written last.
        self._spellings = sorted(set(spellings), key=lambda each: (len(each.data), each))
        self._masks = [_mask(each.data[each.lead :]) for each in self._spellings]
        self._matcher = Matcher([literal(each.data) for each in self._spellings])
        self._reach = len(self._spellings[-1].data)

    def edit(self, window: Window) -> Edit:
        """Make the patches for a window's own block."""
        patches, is_sealed = [], False
        for start, mask in self._places(window):
            first, last = max(start, window.start), min(start + len(mask), window.end)
            if first >= last:
                continue
            if _is_in_sealed_field(window.data, start):
                is_sealed = True
            else:
                patches.append(Patch(first - window.start, mask[first - start : last - start]))
        return Edit(tuple(patches), is_sealed)

    def holds(self, data: bytes) -> bool:
        return any(True for _place in self._places(Window(data, 0, len(data))))

    def overwritten(self, data: bytes) -> bytes:
        return patched(data, self.edit(Window(data, 0, len(data))).patches)

    def in_text(self, text: str) -> str:
        data = self.overwritten(text.encode("utf-8", "surrogateescape"))
        return data.decode("utf-8", "surrogateescape")

    def _places(self, window: Window) -> Iterator[tuple[int, bytes]]:
        data, skipped = window.data, max(0, window.start - self._reach)
        found = self._matcher.ends(data[skipped : window.end + self._reach])
        for index in sorted(found):
            spelling, mask = self._spellings[index], self._masks[index]
            for end in (skipped + end for end in found[index]):
                start = end - len(mask)
                is_in_a_word = spelling.is_word and (
                    data[end : end + 1].isalnum()
                    or _END_OF_A_WORD.search(data[max(0, start - 6) : start])
                )
                if not is_in_a_word:
                    yield start, mask


def _mask(spelling: bytes) -> bytes:
    """Letters mean the same in JSON, YAML, a URL and base64. A number must stay a number."""
    if spelling.isdigit():
        return b"9" * len(spelling)
    crosses = re.sub(rb"[^\0\r\n]", b"x", spelling)
    return _MASK + crosses[len(_MASK) :] if crosses.startswith(b"x" * len(_MASK)) else crosses


def _is_in_sealed_field(data: bytes, at: int) -> bool:
    """Find the quote that opens the JSON string, and read its key."""
    line_start = data.rfind(b"\n", 0, at) + 1
    quote = data.rfind(b'"', line_start, at)
    while quote > 0 and data[quote - 1] == ord("\\"):
        quote = data.rfind(b'"', line_start, quote)
    key = data[max(line_start, quote - 40) : max(quote, 0)]
    if _SEALED_FIELD.search(key):
        return True
    return bool(_THINKING.search(key) and _ITS_SIGNATURE.match(data, quote + 1))
