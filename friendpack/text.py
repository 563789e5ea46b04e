"""Text as people save it, and text as it is safe to show."""

import codecs
import re
import sys
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING, AnyStr

from friendpack import lazy

if TYPE_CHECKING:
    from charset_normalizer import CharsetMatch

UTF8_BOM = codecs.BOM_UTF8
_UTF16_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_TO_KANJI = b"\x1b$B"
"""With this, ISO-2022-JP leaves ASCII."""
_ENOUGH_KANJI = 6
_LAST_HALF_WIDTH_KANA = 0xDF
_KANA = lazy.pattern(r"[ぁ-んァ-ヶ]{2}|[一-龠][ぁ-ん]")

# Control characters, line separators, direction overrides and bytes that are not UTF-8.
_UNPRINTABLE = lazy.pattern(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def decode(data: bytes) -> str | None:
    """Return the text without its BOM, or None if it is in no Unicode or Japanese encoding."""
    match = _best_match(data)
    return None if match is None else str(match)


def encoding_of(data: bytes) -> str | None:
    """Name the codec that `decode` would use."""
    match = _best_match(data)
    return None if match is None else match.encoding


def is_ascii(data: bytes) -> bool:
    """Unlike `bytes.isascii`, it is false of ISO-2022-JP."""
    return data.isascii() and _TO_KANJI not in data


def has_utf16_bom(data: bytes) -> bool:
    """Tell whether the data starts with UTF-16's byte order mark, in either order."""
    return data.startswith(_UTF16_BOMS)


def without_bom(content: AnyStr) -> AnyStr:
    """Remove one byte order mark from the start of a string, or of bytes in UTF-8."""
    if isinstance(content, str):
        return content.removeprefix("\ufeff")
    return content.removeprefix(UTF8_BOM)


def _best_match(data: bytes) -> "CharsetMatch | None":
    from charset_normalizer import from_bytes

    # The threshold is out of reach, so that no text is refused for looking untidy.
    matches = from_bytes(
        data,
        cp_isolation=["utf_8", "utf_16", "utf_32", "cp932", "euc_jp", "iso2022_jp"],
        threshold=1000,
        preemptive_behaviour=False,
    )
    return min(matches, key=lambda match: _rank(match, data), default=None)


def _rank(match: "CharsetMatch", data: bytes) -> int:
    """The same bytes are often valid in several encodings. The lowest rank is taken."""
    encodings = match.could_be_from_charset
    if "iso2022_jp" in encodings and _TO_KANJI in data:
        return 0
    if "utf_8" in encodings:
        return 1
    if "euc_jp" in encodings:
        # A few of Shift_JIS's half-width kana can pass for its kanji, but hardly for its kana.
        words = str(match)
        if _KANA.search(words):
            return 2
        has_enough_kanji = len(data) - len(words) >= _ENOUGH_KANJI
        return 3 if has_enough_kanji and max(data) > _LAST_HALF_WIDTH_KANA else 4
    return 4 if "iso2022_jp" in encodings else 3


def path_text(data: bytes) -> str:
    """Decode a path from a tool or an archive. On Windows, `os.fsdecode` refuses some bytes."""
    return data.decode(sys.getfilesystemencoding(), "surrogateescape")


def line_end(text: str) -> str:
    """Return the line end that most of the lines have."""
    return "\r\n" if text.count("\r\n") * 2 > text.count("\n") else "\n"


def nfc(text: str) -> str:
    """Put a name in the form in which names are compared: macOS stores が as two characters."""
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def fold(text: str) -> str:
    """Put text in the form in which a search ignores letter case and character width."""
    return unicodedata.normalize("NFKC", text).casefold()


def printable(text: str) -> str:
    """Make one line of a user's text, escaped so that it cannot steer a terminal."""
    return _UNPRINTABLE.sub(_escape, text)


def _escape(match: re.Match[str]) -> str:
    code = ord(match[0])
    if 0xDC80 <= code <= 0xDCFF:  # It stands for a byte that is not UTF-8.
        return f"\\x{code - 0xDC00:02x}"
    return match[0].encode("unicode_escape").decode()


def size(number: int) -> str:
    """Write a number of bytes as `512 B` or `1.5 MB`."""
    if number < 1000:
        return f"{number} B"
    value = number / 1000
    for unit in ("kB", "MB", "GB"):
        if value < 999.95:  # Any more would be rounded to 1000.0.
            return f"{value:.1f} {unit}"
        value /= 1000
    return f"{value:.1f} TB"


def nearest(word: str, choices: Iterable[str], most: int = 1) -> list[str]:
    """Return the choices that `word` is probably a misspelling of."""
    from difflib import get_close_matches

    return get_close_matches(word, list(choices), n=most, cutoff=0.5)
