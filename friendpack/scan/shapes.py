"""Say how much one word of a sentence looks like a password, before its grammar is heard."""

from enum import IntEnum
from functools import lru_cache

from friendpack.scan.values import (
    Grade,
    grade,
    holds,
    is_expression,
    is_public,
    is_random,
    is_scrambled,
    is_wordy,
    names_something,
    starts,
)


class Shape(IntEnum):
    NONE = 0
    WORD = 1
    """Only a whole statement makes it a password: `sakura`, `4917`."""
    LIKELY = 2
    """It could as well name a user or a host: `tanuki42`, `maple-river-coffee`."""
    STRONG = 3
    """Few things but passwords are spelt so: `tanuki0805`, `MapleRiver42`."""
    SURE = 4
    """Nothing else is: `Maple#42`, `qZxRtv8LmKw2`."""


_VERSIONED = (
    r"sha|md|aes|rsa|utf|pbkdf|argon|base|oauth|pkcs|rfc|cve|iso|tls|ssl|http|ipv|ed|hs|rs|es|pep"
    r"|win|ec|[xskvi]|u?int|bpo|gh|ntlmv|wpa|auth|saml|fido|soc|latin|utf8mb|zxcvbn"
    r"|python|java|jdk|php|node|ruby|postgres(?:ql)?|mysql|redis|sqlserver|oracle|nginx|openss[hl]"
    r"|ubuntu|debian|centos|rhel|windows|macos|ios|android|iphone|ipad|pixel|chrome|safari|edge"
    r"|firefox|office|outlook|excel|microsoft|keycloak|bitwarden|lastpass|1password|yubikey"
)
_UNIT = r"[a-z]{1,3}|(?:bit|byte|char|character|digit|day|hour|min|minute|sec|second|time|round)s?"
_TECHNICAL = "(?i)" + "|".join(
    [
        rf"(?:.*[_./-])?(?:{_VERSIONED})[#/_-]?\d{{1,5}}(?:[a-z]{{0,2}}\??$|[/_.-])",
        r"(?-i:[A-Z]{2,5}-\d{1,5}$|0x[0-9a-fA-F]+$)|[a-z]:\\",  # tickets, codes, Windows' paths
        rf"\d+(?:[-_ ][a-z]{{1,10}}|{_UNIT})(?:[-+]|$)|1password",
        r"(?:pr|mr|issue)#\d+$|[\w/-]+@\d+\.\d|\d+x\d+$",  # pull requests, packages, sizes
        r"#\d|@(?-i:[a-z\d_]+)$|:\w+:|[a-z]+-[a-z]+-\d$",
        r"(?-i:[a-z\d_.-]+[<>=])|(?!(?-i:[A-Z][a-z]+\d\d))[\w.-]*/[\w./-]*$",
        r"[\w.-]+\.[a-z]{2,5}(?::\d+)*$",
    ]
)
_SYMBOL = r"[!@#$%^&*+?~]\w|\d[!@#$%?*]"
_STRONG = "|".join(
    [
        r"[A-Za-z]{4,}[_-]?\d{3,}$|[A-Za-z]{2,3}\d{6,8}$",  # a word or initials, and a date
        r"(?:[A-Z][a-z]{2,}){2,}\d{2,}$|\d{2,}[A-Z][a-z]{3,}$",
        r"(?i:.*(?:qwer|asdf|zxcv|1qaz|zaq1|2wsx|xsw2))",  # a walk over the keyboard
    ]
)
_DICED = r"[a-z]{3,}(?:-[a-z]{3,}){2,}$"
_PHRASE = r"(?:^|-)(?:and|for|the|not|non|per|one|use|out|off|with|only|from)(?:-|$)|(?:ed|ing)$"
_ENGLISH_ENDING = (
    r"(?:ions?|ing|ed|ly|ity|ies|ments?|[ai]ble|ness|ive|[ae]nce|ware|ical|[tl]ors?|llers?)$"
)


def is_technical(value: bytes) -> bool:
    """Whether it is the name of a standard, a size or a path, which mix letters and digits too."""
    return starts(value, _TECHNICAL) and not is_scrambled(value)


@lru_cache(maxsize=1024)
def password_shape(value: bytes) -> Shape:
    if len(value) < 4 or is_technical(value) or is_public(value) or is_expression(value):
        return Shape.NONE
    if grade(value) < Grade.CHOSEN:
        return _of_words(value)
    digit, symbol = holds(value, r"\d"), holds(value, _SYMBOL)
    if not holds(value, "[A-Za-z]") or not (digit or symbol or value.isalpha()):
        return Shape.NONE
    if len(value) < 8 or starts(value, r"@\w+$"):
        return Shape.LIKELY
    if (digit and symbol) or (len(value) >= 10 and is_scrambled(value)):
        return Shape.SURE
    if starts(value, _STRONG):
        return Shape.LIKELY if names_something(value) else Shape.STRONG
    mixed_case = holds(value, "[a-z]") and not value.islower()
    is_name = starts(value, r"\w+$") and is_wordy(value)
    return Shape.STRONG if digit and mixed_case and not is_name else Shape.LIKELY


def _of_words(value: bytes) -> Shape:
    if grade(value) < Grade.WORD:
        return Shape.NONE
    if starts(value, _DICED):
        return Shape.WORD if holds(value, _PHRASE) else Shape.LIKELY
    if starts(value, r"[a-z]{15,}$") and not holds(value, _ENGLISH_ENDING):
        return Shape.LIKELY
    plain = starts(value, r"[A-Za-z]{6,}$|\d{4,}$|[a-z]{3,}(?: [a-z]{3,}){3,}$")
    return Shape.WORD if plain else Shape.NONE


def key_shape(value: bytes) -> Shape:
    """A key is made by a machine. Hex and UUIDs are only LIKELY, since most are ids."""
    if not starts(value, r"(?=.*[A-Za-z])[\w+/=.~:-]{16,}$") or is_public(value):
        return Shape.NONE
    if not is_random(value) or starts(value, r"(?i)(?:sha\d+|md5):"):
        return Shape.NONE
    if starts(value, r"[0-9a-f-]+$"):
        return Shape.LIKELY
    if not holds(value, r"\d"):
        return Shape.LIKELY if is_scrambled(value) else Shape.NONE
    is_name = starts(value, r"[a-z\d]{1,12}(?:[_./:-]+[a-z\d]{1,12})+$|.*[a-z]{3}=\w")
    return Shape.NONE if is_name else Shape.STRONG
