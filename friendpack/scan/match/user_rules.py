"""Match a user's own patterns and private terms, in linear time whatever they are."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property

from friendpack import text
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.scan.decode.escapes import Span
from friendpack.scan.match.hyperscan import Matcher, PatternError, literal
from friendpack.settings.read import UserRule

MAX_PATTERN = 1000
MAX_MATCH = 1024
MAX_TERM = 100

ESCAPED_LETTER = rb"(?:\\u[0-9a-fA-F]{4}[^\\]|%[89abAB][0-9a-fA-F][^%]|\\u[0-9a-fA-F]{4}\\[^u])"
"""A user's words may be in any script, so with them every such escape is worth decoding."""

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
        covered = 0
        for end in sorted(ends):
            if end > covered:
                start, covered = self._match(data, max(covered, end - self._longest), end)
                if not (self._word and _in_word(data, start, covered)):
                    yield start, covered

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
    letters = [pair for pair in pairs if len(pair) == 2 and pair.isalpha()]
    return any(pair.islower() or pair.isupper() for pair in letters)


def user_pattern(rule: UserRule) -> Pattern:
    """Compile a user's rule. Raises an error that names it, if that or an example fails."""
    name = text.printable(rule.id)
    if len(rule.pattern) > MAX_PATTERN or "\0" in rule.pattern:
        template = _("the pattern of rule `{rule}` is over {most} characters or holds a NUL")
        raise FriendpackError(
            template.format(rule=name, most=MAX_PATTERN),
            _(r"Split it into several rules; write a NUL as \x00."),
        )
    # Hyperscan takes characters past ASCII only as numbers.
    spelt = "".join(char if char.isascii() else f"\\x{{{ord(char):x}}}" for char in rule.pattern)
    mode = b"" if rule.pattern.isascii() else _UTF8
    pattern = Pattern(mode + b"(?m)" + spelt.encode())
    try:
        matcher = Matcher([pattern.expression])
        # This compiles the anchored form too.
        list(pattern.spans(b" ", [1]))
    except PatternError as error:
        raise _unusable(name, str(error)) from error
    _check_examples(rule, name, matcher)
    return pattern


def _unusable(name: str, hyperscan_says: str) -> FriendpackError:
    if "empty buffer" in hyperscan_says:
        message = _("the pattern of rule `{rule}` cannot be used: it matches empty text").format(
            rule=name
        )
    else:
        cause = re.sub(r" at index \d+", "", hyperscan_says).rstrip(".")
        message = _("the pattern of rule `{rule}` cannot be used: {cause}").format(
            rule=name, cause=cause[:1].lower() + cause[1:]
        )
    hint = _("Use a regular expression with no look-around or back-reference, in 'single quotes'.")
    return FriendpackError(message, hint)


def _check_examples(rule: UserRule, name: str, matcher: Matcher) -> None:
    for number, example in enumerate(rule.examples, 1):
        if not matcher.ends(example.encode()):
            template = _("rule `{rule}` does not match its example number {number}")
            raise FriendpackError(
                template.format(rule=name, number=number), _("Correct the pattern or the example.")
            )
    for number, counter_example in enumerate(rule.counter_examples, 1):
        if matcher.ends(counter_example.encode()):
            template = _("rule `{rule}` matches its counter-example number {number}")
            raise FriendpackError(
                template.format(rule=name, number=number),
                _("Correct the pattern or the counter-example."),
            )


def term_patterns(terms: Iterable[str]) -> Iterator[Pattern]:
    """Each term in any letter case and character width, in UTF-8 or Shift_JIS."""
    for number, term in enumerate(terms, 1):
        words = text.fold(term).split()
        size = sum(map(len, words))
        if not 2 <= size <= MAX_TERM:
            template = _("private term number {number} is not 2 to {most} characters long")
            raise FriendpackError(
                template.format(number=number, most=MAX_TERM),
                _("Correct `private_terms` in ~/.friend/friendpack.toml."),
            )
        forms = [[_word(word, codec) for word in words] for codec in ("utf-8", "cp932")]
        expression = b"|".join(_BETWEEN_WORDS.join(form) for form in forms if all(form))
        short = size <= _SHORT_WORD and words[0].isascii()
        yield Pattern(expression, longest=size * 9 + len(words) * 9, word=short)


def _word(word: str, codec: str) -> bytes:
    """Give an expression for a word in any spelling. It is empty if the codec cannot write it."""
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
