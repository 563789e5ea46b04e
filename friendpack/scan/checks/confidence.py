"""Tell samples, test values and development defaults from secrets that may be live.

A value is of low confidence only on evidence: from the value, its key, or the place where it is.
"""

from enum import Enum, auto
from functools import lru_cache

from friendpack import lazy
from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.file_kinds import FileKind, is_sample
from friendpack.scan.checks.strength import (
    Grade,
    Shape,
    grade,
    has_name_word,
    is_random,
    is_wordy,
    password_shape,
)
from friendpack.scan.decode.base64_hex import from_base64

_DEVELOPMENT = lazy.pattern(
    r"(?:^|[/_.-])(?:dev|develop|development|devcontainer|test|testing|ci|e2e|demos?|seed(?:er)?s?"
    r"|compose|dockerfile|makefile|vagrantfile|tiltfile|travis|circleci|workflows|appveyor|gitpod|cypress|factories"
    r"|stories|playground|quickstart|guides?|manuals?|how-?tos?|cookbook|lessons?|chapters?\d*)"
    r"(?:[/_.-]|$)|\.(?:adoc|mdx|http)$"
)
_PRODUCTION = lazy.pattern(r"(?:^|[/_.-])(?:prod|production|prd|staging|stg|live)(?:[/_.-]|$)|本番")
_LOG = lazy.pattern(r"[._](?:log|jsonl|ndjson|har|out|history)(?:[.-][\w.-]*)?$|(?:^|/)logs?/")
_ENV = lazy.pattern(r"(?:^|/)(?:\.env(?:\.[^/]*)?|[^/]*\.env|\.flaskenv|\.envrc)$")
_LEET = bytes.maketrans(b"@$0143", b"asoiae")
_STOCK_WORDS = (
    r"(?:pass(?:w(?:or)?d)?|pwd?|secret|key|token|admin|root|user|guest|super|strong|very|top|my|some"
    r"|the|db|app|jwt|letmein|welcome|qwerty|abc)"
)
_SAYS_SO = (
    r"(?:^|[^a-z])(?:dev(?:elopment)?|test(?:ing)?|local|demo|default|ci|unsafe|insecure)"
    rf"(?:[^a-z]|{_STOCK_WORDS}|$)|not.?(?:a.?|so.?|very.?)?(?:secret|secure|for|in|real)"
    r"|never.?(?:use|guess)|change|keyboard.?cat|(?:secret|password|key)(?:for|to)[a-z]"
)
_SAMPLE_KEY = r"(?i)(?:dummy|fake|mock|sample|example|demo)\w*[\"']? ?[:=]+ ?[\"']?\Z"
_FALLBACK = r"\$\{\w+:[-=]?\Z"
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
_NEAR, _LONGEST_LISTING = 600, 1 << 17
_NOTES = lazy.pattern(
    r"\.(?:md|markdown|txt|org|[ct]sv|eml|html?|rtf|docx?|xlsx?)$|(?:^|/)\.?[^./]*$"
)


class _Place(Enum):
    LIVE = auto()
    """A log, production's settings, a store of credentials, or a stream with no name."""
    PERSONAL = auto()
    """Notes and .env files, where people write the passwords that they really use."""
    ORDINARY = auto()
    DEVELOPMENT = auto()


def is_sample_value(value: bytes, data: bytes, start: int, path: str, kind: FileKind) -> bool:
    """For a password or a key that was found at `start`, outside context files."""
    place, before = _place(path, kind), data[max(0, start - 80) : start]
    if place is _Place.LIVE:
        return False
    if starts(value, r"\$\w+\$|pbkdf2|\{S?SHA"):
        return place is _Place.DEVELOPMENT or holds(before, _SAMPLE_KEY)
    value = _decoded(value)
    if _is_made_up(value, is_likely=place is _Place.DEVELOPMENT):
        return True
    if _is_strong(value):
        return False
    if place is _Place.DEVELOPMENT or holds(before, _FALLBACK) or holds(before, _SAMPLE_KEY):
        return True
    is_word = grade(value) <= Grade.WORD and not value.isdigit()
    in_listing = (
        path.endswith(".md") and data.count(b"\n```", max(0, start - _LONGEST_LISTING), start) % 2
    )
    is_ordinary = place is _Place.ORDINARY or bool(in_listing)
    return (is_word and is_ordinary) or _repeats_a_name(value, data, start, path)


@lru_cache(maxsize=64)
def _place(path: str, kind: FileKind) -> _Place:
    path = path.lower()
    if not path or path.startswith("(") or _LOG.search(path) or _PRODUCTION.search(path):
        return _Place.LIVE
    if kind is FileKind.CREDENTIALS and not _ENV.search(path) and not is_sample(path):
        return _Place.LIVE
    if kind is FileKind.SAMPLE or is_sample(path) or _DEVELOPMENT.search(path):
        return _Place.DEVELOPMENT
    is_personal = kind is FileKind.CREDENTIALS or (kind is FileKind.NOTES and _NOTES.search(path))
    return _Place.PERSONAL if is_personal else _Place.ORDINARY


def _decoded(value: bytes) -> bytes:
    """Kubernetes writes even the weakest password in base64."""
    plain = from_base64(value.rstrip(b"=")).rstrip() if starts(value, _BASE64) else b""
    return plain if starts(plain, r"[!-~]{4,}$") else value


def _is_made_up(value: bytes, *, is_likely: bool) -> bool:
    """Whether it is nothing but stock words, or is words that say that it is no secret."""
    plain = compiled(r"\d{0,5}\W{0,2}$").sub(b"", value[:200].lower()).translate(_LEET)
    if starts(plain, rf"(?:{_STOCK_WORDS}[\W_]{{0,3}}){{1,5}}$"):
        return True
    says_so = holds(plain, _SAYS_SO) and is_wordy(plain)
    return says_so and (is_likely or password_shape(value) < Shape.STRONG)


def _is_strong(value: bytes) -> bool:
    is_long = len(value) >= 16 and not has_name_word(value)
    return is_long or is_random(value) or password_shape(value) >= Shape.STRONG


def _repeats_a_name(value: bytes, data: bytes, start: int, path: str) -> bool:
    """Whether it is also the name of the user, the database or the service, or of the file."""
    if not starts(value, r"[A-Za-z][\w-]{2,30}$"):
        return False
    name = value.lower()
    lines = data[max(0, start - _NEAR) : start + _NEAR].lower().splitlines()
    others = b"\n".join(line for line in lines if not holds(line, r"pass|pw|secret|パスワ"))
    return name in compiled(r"[\w-]+").findall(
        others + b" " + path.lower().encode(errors="replace")
    )
