"""Tell samples, test values and development defaults from secrets that may be live.

A place lowers confidence, and never silences. Only a value that is a placeholder is dismissed.
"""

from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple

from friendpack import lazy
from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.file_kinds import FileKind, in_documentation, is_sample, outside_package
from friendpack.scan.checks.hosts import is_for_outside_host
from friendpack.scan.checks.public_keys import claims_of
from friendpack.scan.checks.strength import (
    Grade,
    Shape,
    grade,
    has_name_word,
    is_random,
    is_scrambled,
    is_strong,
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
_NOTES = lazy.pattern(
    r"\.(?:md|markdown|txt|org|[ct]sv|eml|html?|rtf|docx?|xlsx?)$|(?:^|/)\.?[^./]*$"
)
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
_CALLS_ITSELF = r"(?i)token|secret|passw|api.?key|(?:^|[_-])(?:test|key|invalid|valid)"
_SAMPLE_KEY = r"(?i)(?:dummy|fake|mock|sample|example|demo)\w*[\"']? ?[:=]+ ?[\"']?\Z"
_FALLBACK = r"\$\{\w+:?[-=]?\Z"
_HASH = r"\$\w+\$|pbkdf2|\{S?SHA"
_IN_A_TEST = r"(?i)(?:assert|expect|\btest|should|verif|check|compare|matches)[\w. ]*\("
_BASE64 = r"(?:[A-Za-z0-9+/]{4})*(?:[A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?$"
_NEAR, _LONGEST_LISTING = 600, 1 << 17
_SHORTEST_RSA_KEY = 400


class Standing(Enum):
    LIVE = auto()
    SAMPLE = auto()
    """Of low confidence, unless it is in context."""
    PUBLIC = auto()
    """Of low confidence anywhere, since its provider means it to be seen."""
    PLACEHOLDER = auto()
    """No finding."""


class _Place(Enum):
    LIVE = auto()
    """A log, production's settings, a store of credentials, or a stream with no name."""
    ENV = auto()
    NOTES = auto()
    """Where people write the passwords that they really use."""
    ORDINARY = auto()
    DEVELOPMENT = auto()
    SAMPLE = auto()
    """Tests, examples and manuals, which are full of made-up passwords."""


class Value(NamedTuple):
    """A value that a check has accepted, and where it is."""

    data: bytes
    start: int
    end: int
    key: str
    path: str
    kind: FileKind
    is_context: bool

    @property
    def text(self) -> bytes:
        return self.data[self.start : self.end]

    @property
    def before(self) -> bytes:
        return self.data[max(0, self.start - 80) : self.start]

    @property
    def place(self) -> _Place:
        if self.kind is FileKind.CODE and in_documentation(self.data, self.start):
            return _Place.SAMPLE
        return _place(self.path, self.kind, is_context=self.is_context)


def standing_of_issued(value: Value) -> Standing:
    """For what a machine made, but no prefix tells from a sample: a web token, or a bare key."""
    if value.place is not _Place.SAMPLE or holds(claims_of(value.text), r'"role": ?"service_role"'):
        return Standing.LIVE
    is_plain_key = not claims_of(value.text) and is_strong(value.text)
    return Standing.LIVE if is_plain_key or _is_for_outside_host(value) else Standing.SAMPLE


def standing_of_private_key(value: Value) -> Standing:
    """Tests write a line or two between the armour, which no RSA key fits in."""
    is_stub = b"BEGIN RSA" in value.text and len(value.text) < _SHORTEST_RSA_KEY
    return Standing.SAMPLE if is_stub and value.place is _Place.SAMPLE else Standing.LIVE


def standing_of(value: Value) -> Standing:
    """For a password, or a key that is known only by its name."""
    if claims_of(value.text):
        return standing_of_issued(value)
    if starts(value.text, _HASH):
        return Standing.SAMPLE if _is_sample_hash(value) else Standing.LIVE
    place, text = value.place, _decoded(value.text)
    is_made_up = _is_made_up(text, is_likely=place in (_Place.DEVELOPMENT, _Place.SAMPLE))
    if place is _Place.LIVE:
        is_default = is_made_up and holds(value.before, _FALLBACK)
        return Standing.SAMPLE if is_default else Standing.LIVE
    is_dressed_up = is_made_up and _is_dressed_up(text)
    if place is _Place.SAMPLE and (is_made_up or _describes_itself(text)):
        is_in_use = is_dressed_up and _is_for_outside_host(value)
        return Standing.SAMPLE if is_in_use else Standing.PLACEHOLDER
    if is_made_up and not is_dressed_up:
        return Standing.SAMPLE
    if place is _Place.SAMPLE and not is_strong(text):
        is_live = grade(text) >= Grade.CHOSEN and _is_for_outside_host(value)
    elif is_made_up:
        is_live = value.kind is FileKind.CREDENTIALS or _is_for_outside_host(value)
    else:
        is_live = _is_hard_to_guess(text) or not _is_default(value, text)
        is_live = is_live or _is_for_outside_host(value)
    return Standing.LIVE if is_live else Standing.SAMPLE


def _is_for_outside_host(value: Value) -> bool:
    return is_for_outside_host(value.data, value.start, value.end, value.key)


def _is_default(value: Value, text: bytes) -> bool:
    """Whether something says that a weak value serves only on a developer's own machine."""
    place, before = value.place, value.before
    if place is _Place.DEVELOPMENT or holds(before, _FALLBACK) or holds(before, _SAMPLE_KEY):
        return True
    is_word = grade(text) <= Grade.WORD and not text.isdigit()
    earliest = max(0, value.start - _LONGEST_LISTING)
    in_listing = (
        value.path.endswith(".md") and value.data.count(b"\n```", earliest, value.start) % 2
    )
    is_ordinary = place is _Place.ORDINARY or bool(in_listing)
    return (is_word and is_ordinary) or _repeats_a_name(value, text)


def _is_sample_hash(value: Value) -> bool:
    """A hash that code checks something against opens no account."""
    if value.place in (_Place.DEVELOPMENT, _Place.SAMPLE) or holds(value.before, _SAMPLE_KEY):
        return True
    around = value.data[max(0, value.start - 300) : value.end + 300]
    return value.kind is not FileKind.CREDENTIALS and holds(around, _IN_A_TEST)


@lru_cache(maxsize=64)
def _place(path: str, kind: FileKind, *, is_context: bool) -> _Place:
    is_a_sample = is_sample(path, kind) and not (is_context and kind is not FileKind.CODE)
    path = outside_package(path).lower()
    if not path or path.startswith("("):
        return _Place.LIVE
    if _LOG.search(path) or _PRODUCTION.search(path):
        return _Place.SAMPLE if is_a_sample else _Place.LIVE
    if is_a_sample:
        return _Place.SAMPLE
    if kind is FileKind.CREDENTIALS and not _ENV.search(path):
        return _Place.LIVE
    if _DEVELOPMENT.search(path):
        return _Place.DEVELOPMENT
    if kind is FileKind.CREDENTIALS:
        return _Place.ENV
    return _Place.NOTES if kind is FileKind.NOTES and _NOTES.search(path) else _Place.ORDINARY


def _decoded(text: bytes) -> bytes:
    """Kubernetes writes even the weakest password in base64."""
    plain = from_base64(text.rstrip(b"=")).rstrip() if starts(text, _BASE64) else b""
    return plain if starts(plain, r"[!-~]{4,}$") else text


def _is_made_up(text: bytes, *, is_likely: bool) -> bool:
    """Whether it is nothing but stock words, or is words that say that it is no secret."""
    plain = compiled(r"\d{0,5}\W{0,2}$").sub(b"", text[:200].lower()).translate(_LEET)
    if starts(plain, rf"(?:{_STOCK_WORDS}[\W_]{{0,3}}){{1,5}}$"):
        return True
    says_so = holds(plain, _SAYS_SO) and is_wordy(plain)
    return says_so and (is_likely or password_shape(text) < Shape.STRONG)


def _is_dressed_up(text: bytes) -> bool:
    """People add a year, or digits and a symbol, to a stock word that they really use."""
    says_so = holds(text.lower(), _SAYS_SO)
    return not says_so and holds(text, r"(?:19|20)\d\d|\d[!@#$%&*?]|[!@#$%&*?]\d")


def _describes_itself(text: bytes) -> bool:
    """Such as `wrong-password-1` or `NewSecretKey42`."""
    if holds(text, _CALLS_ITSELF) and not is_scrambled(text):
        return not holds(text, r"[0-9a-f]{16}")
    return has_name_word(text) and is_wordy(compiled(r"[\d!]+").sub(b"_", text))


def _is_hard_to_guess(text: bytes) -> bool:
    is_long = len(text) >= 16 and not has_name_word(text)
    return is_long or is_random(text) or password_shape(text) >= Shape.STRONG


def _repeats_a_name(value: Value, text: bytes) -> bool:
    """Whether it is also the name of the user, the database or the service, or of the file."""
    if not starts(text, r"[A-Za-z][\w-]{2,30}$"):
        return False
    lines = value.data[max(0, value.start - _NEAR) : value.start + _NEAR].lower().splitlines()
    others = b"\n".join(line for line in lines if not holds(line, r"pass|pw|secret|パスワ"))
    names = compiled(r"[\w-]+").findall(others + b" " + value.path.lower().encode(errors="replace"))
    return text.lower() in names
