"""Match a user's own patterns and private terms, in linear time whatever they are."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property

from friendpack import text
from friendpack.errors import FriendpackError
from friendpack.scan.decode.escapes import Span
from friendpack.scan.match.hyperscan import Matcher, PatternError, literal
from friendpack.settings.read import UserRule

MAX_PATTERN = 1000
MAX_MATCH = 1024
MAX_TERM = 100

ESCAPED_LETTER = rb"(?:\\u[0-9a-fA-F]{4}[^\\]|%[89abAB][0-9a-fA-F][^%]|\\u[0-9a-fA-F]{4}\\[^u])"
"""A user's words may be in any script, so with them every such escape is worth decoding."""

_SYNTAX = "Use a regular expression with no look-around or back-reference, in 'single quotes'."
_BETWEEN_WORDS = rb"(?:[\s_.-]|\xe3\x80\x80|\x81\x40|\xe3\x83\xbb){0,3}"
_SHORT_WORD = 4
_UTF8 = b"(*UTF8)"


class Pattern:
    """Leftmost, longest matches, with no backtracking engine: each start is tried by hyperscan."""

    def __init__(self, expression: bytes, *, longest: int = MAX_MATCH, word: bool = False) -> None:
        self.expression = expression
        self._longest = longest
        self._word = word

    @cached_property
    def _anchored(self) -> Matcher:
        mode = _UTF8 if self.expression.startswith(_UTF8) else b""
        return Matcher([rb"%s\A(?:%s)" % (mode, self.expression.removeprefix(mode))])

    def spans(self, data: bytes, ends: list[int]) -> Iterator[Span]:
        """The matches, given where `expression` was seen to end."""
        done = 0
        for end in sorted(ends):
            if end > done:
                start, done = self._match(data, max(done, end - self._longest), end)
                if not (self._word and _in_word(data, start, done)):
                    yield start, done

    def _match(self, data: bytes, first: int, end: int) -> Span:
        for start in range(first, end):
            # One more byte comes along, so that \b and $ see it.
            if end - start in self._anchored.ends(data[start : end + 1]).get(0, ()):
                longer = self._anchored.ends(data[start : end + self._longest])
                return start, start + max(longer.get(0, [end - start]))
        return first, end


def _in_word(data: bytes, start: int, end: int) -> bool:
    """Whether letters of the same case carry on at either side: `ace` in `place`."""
    pairs = (data[max(0, start - 1) : start + 1] if start else b"", data[end - 1 : end + 1])
    return any(len(p) == 2 and p.isalpha() and (p.islower() or p.isupper()) for p in pairs)


def user_pattern(rule: UserRule) -> Pattern:
    """Raises an error that names the rule unless it compiles and agrees with its examples."""
    name = f"rule `{text.printable(rule.id)}`"
    if len(rule.pattern) > MAX_PATTERN or "\0" in rule.pattern:
        message = f"the pattern of {name} is over {MAX_PATTERN} characters or holds a NUL"
        raise FriendpackError(message, r"Split it into several rules; write a NUL as \x00.")
    # Hyperscan takes characters past ASCII only as numbers.
    spelt = "".join(c if c.isascii() else f"\\x{{{ord(c):x}}}" for c in rule.pattern)
    pattern = Pattern((b"" if spelt == rule.pattern else _UTF8) + b"(?m)" + spelt.encode())
    try:
        matcher = Matcher([pattern.expression])
        list(pattern.spans(b" ", [1]))
    except PatternError as error:
        reason = "It matches empty text." if "empty buffer" in str(error) else str(error)
        reason = re.sub(r" at index \d+", "", reason).rstrip(".")
        message = f"the pattern of {name} cannot be used: {reason[:1].lower()}{reason[1:]}"
        raise FriendpackError(message, _SYNTAX) from error
    for kind, samples in (("example", rule.examples), ("counter-example", rule.counter_examples)):
        for number, sample in enumerate(samples, 1):
            if bool(matcher.ends(sample.encode())) != (kind == "example"):
                verb = "does not match" if kind == "example" else "matches"
                message = f"{name} {verb} its {kind} number {number}"
                raise FriendpackError(message, f"Correct the pattern or the {kind}.")
    return pattern


def term_patterns(terms: Iterable[str]) -> Iterator[Pattern]:
    """Each term in any letter case and character width, in UTF-8 or Shift_JIS."""
    for number, term in enumerate(terms, 1):
        words = text.fold(term).split()
        size = sum(map(len, words))
        if not 2 <= size <= MAX_TERM:
            message = f"private term number {number} is not 2 to {MAX_TERM} characters long"
            raise FriendpackError(message, "Correct `private_terms` in ~/.friend/friendpack.toml.")
        forms = [[_word(word, codec) for word in words] for codec in ("utf-8", "cp932")]
        expression = b"|".join(_BETWEEN_WORDS.join(form) for form in forms if all(form))
        short = size <= _SHORT_WORD and words[0].isascii()
        yield Pattern(expression, longest=size * 9 + len(words) * 9, word=short)


def _word(word: str, codec: str) -> bytes:
    """Empty if the codec cannot write the word."""
    letters = []
    # Folding makes ss of ß, which must still match as it was typed.
    for letter in re.findall("ss|.", word):
        spellings = set()
        for spelling in _spellings(letter):
            with suppress(UnicodeEncodeError):
                spellings.add(literal(spelling.encode(codec)))
        if not spellings:
            return b""
        letters.append(b"(?:%s)" % b"|".join(sorted(spellings)))
    return b"".join(letters)


def _spellings(letter: str) -> set[str]:
    if letter == "ss":
        return {"ß"} | {first + second for first in _spellings("s") for second in _spellings("s")}
    cases = {letter, letter.upper(), "ς" if letter == "σ" else letter}
    spellings = cases | {unicodedata.normalize("NFD", case) for case in cases}
    widths = _other_widths()
    return spellings | {"".join(widths[part] or part for part in form) for form in spellings}


@cache
def _other_widths() -> dict[str, str]:
    """Full-width ASCII and half-width kana, by their usual forms."""
    forms = map(chr, range(0xFF01, 0xFFA0))
    return defaultdict(str, {unicodedata.normalize("NFKC", form): form for form in forms})
