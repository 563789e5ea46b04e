"""Judge the secrets that no name calls one: in an address, behind a prefix, or of a wallet."""

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.candidate import Candidate
from friendpack.scan.checks.strength import (
    is_digest,
    is_filler,
    is_public,
    is_random,
    is_scrambled,
    is_wordy,
)
from friendpack.scan.decode.base64_hex import from_base64

_LONGEST_ID = 60
_SAID_FIELDS = (b'text":', b'content":', b'prompt":', b'display":')
_UUID = r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}$"
_PREFIXES = r"(?:(?:[A-Z]?[a-z]{1,12}|[A-Z]{2,8})\d{0,2}[a-z]{0,3}[_-]){1,3}?(?=[\w-]{22})"
# A prefix that is a noun says what the value is the id of.
_OF_A_THING = (
    r"(?i)(?:user|team|org|acct|account|sess?|session|sub|ch|in|pm|cs|seti|dpl|prj|prt|rs|fc|ws"
    r"|agent|task|job|batch|build|cache|tmp|temp|chunk|trace|span|event|order|item|conv|container"
    r"|mcptoolu|tooluse|gen|cmpl|commit|tree|blob|h1|md5|snapshot)[_-]"
)
_CALLED_AN_ID = r"(?:(?i:\bid|[_-]id|hash|sha\d*|digest|integrity|etag|nonce|cursor)|Id)\W{1,8}\Z"
_BEFORE_AN_ID = (
    r"(?i)/(?:tx|address|blocks?|accounts?|commits?|blob|tree|raw|runs?|d|docs?|files?|images?"
    r"|assets|ipfs|users?|tokens?|gist\.[^/]*/[^/]*)/\Z"
)
_NOT_IN_A_PHRASE = r"\b(?:the|and|for|with|are|not|from|your|words?|phrase|should)\b"
_PHRASE_LENGTHS = (12, 15, 18, 21, 24, 25)


def _is_machine_made(value: bytes) -> bool:
    if is_filler(value) or not is_random(value):
        return False
    if is_digest(value) or starts(value, _UUID):
        return True
    # Words that are joined have short pieces, or no digit among their letters.
    pieces = compiled(r"[_.-]").split(value)
    longest = max(pieces, key=len)
    is_mixed = is_scrambled(longest) or holds(longest, r"\d[A-Za-z]+\d+[A-Za-z]")
    return len(longest) >= 10 and is_mixed and not is_wordy(longest)


def may_be_prefixed(data: bytes, position: int) -> bool:
    """A quick first look at a trigger: code has many long words, and a transcript many ids."""
    is_mixed = holds(
        data[max(0, position - 13) : position + 10], r"\d|[a-z][A-Z]{2}|[A-Z][a-z][A-Z]"
    )
    return is_mixed and not _is_in_a_record_field(data, position)


def _is_in_a_record_field(data: bytes, position: int) -> bool:
    """Whether the word there is the whole of a field that no person wrote, such as an id."""
    quote = data.rfind(b'"', max(0, position - _LONGEST_ID), position)
    if quote < 2 or data[quote - 2 : quote] != b'":' or data.endswith(_SAID_FIELDS, 0, quote):
        return False
    return starts(data[quote + 1 : position], r"[\w-]*$")


def prefixed(candidate: Candidate) -> bool:
    """A long random value behind a short prefix, as nearly every provider issues them."""
    value = candidate.value
    if is_public(value) or starts(value, _OF_A_THING) or holds(candidate.before(24), _CALLED_AN_ID):
        return False
    is_a_field = _is_in_a_record_field(candidate.data, candidate.start + 1)
    if is_a_field or starts(value, _UUID) or _is_encoded_text(candidate):
        return False
    candidate.is_doubtful = True
    prefix = compiled(_PREFIXES).match(value)
    if prefix is None:
        return False
    body = value[prefix.end() :]
    is_a_name = starts(body, _UUID) and b"_" not in prefix[0] and len(prefix[0]) > 4
    return not is_a_name and _is_machine_made(_without_words(body))


def _without_words(value: bytes) -> bytes:
    return compiled(r"(?:[a-z]{1,12}[_.-]){0,3}(?=[\w-]{20})").sub(b"", value, 1)


def _is_encoded_text(candidate: Candidate) -> bool:
    """Base64 that is folded, or that decodes to text, is read under its own layer."""
    earlier = candidate.data[max(0, candidate.start - 90) : candidate.start]
    if holds(earlier, r"[\w+/-]{40}(?:\r?\n|\\n) *\Z") and len(candidate.value) >= 40:
        return not holds(earlier, r"[_-][A-Za-z0-9]{20}")
    if starts(candidate.after(60), r"(?:\r?\n|\\n) *[A-Za-z0-9+/]{40}"):
        return True
    digits = compiled(r"[\w-]{28}").match(candidate.value)
    return bool(digits and starts(from_base64(digits[0]), r"[\t-\r -~]{20}"))


def argument(candidate: Candidate) -> bool:
    """In a tool's settings, whatever is passed to a server and looks machine-made is its key."""
    value, before = candidate.value, candidate.before(60)
    if is_public(value) or holds(before, _CALLED_AN_ID) or holds(before, r"(?i)(?:ref|rev)\W+\Z"):
        return False
    body = _without_words(value)
    candidate.is_doubtful = body == value and not is_scrambled(value)
    return not starts(value, _UUID) and _is_machine_made(body)


def in_address(candidate: Candidate) -> bool:
    """The address of a webhook or a node, where knowing the path is all that it takes."""
    value = candidate.value
    if is_public(value) or value.startswith(b"0x") or holds(candidate.lead, _BEFORE_AN_ID):
        return False
    is_word_at_random = starts(value, r"[a-z]{24,}$") and not is_wordy(value)
    return _is_machine_made(value) or (is_word_at_random and not is_filler(value))


def as_login(candidate: Candidate) -> bool:
    """Some services take a token in place of the user's name."""
    value = candidate.value
    if is_public(value) or starts(value, _UUID) or not _is_machine_made(value):
        return False
    candidate.is_doubtful = not holds(candidate.lead, r"(?i)login")
    return True


def wallet_key(candidate: Candidate) -> bool:
    """A hash and a signature are spelt alike, so the last word before it decides."""
    value = candidate.value.removeprefix(b"0x")
    if holds(candidate.lead[-30:], r"(?i)hash|tx|root|salt|topic|slot|sig(?!ner)|addr|pub|id\W"):
        return False
    # The first accounts of Hardhat and Anvil, which their manuals print.
    candidate.is_doubtful = value.startswith((b"ac0974bec39a", b"59c6995e998f", b"5de4111afa1a"))
    return not is_filler(value) and len(set(value)) >= 10


def wallet_phrase(candidate: Candidate) -> bool:
    words = compiled(r"[a-z]{3,8}").findall(candidate.value)
    if holds(candidate.value, _NOT_IN_A_PHRASE):
        return False
    return len(words) in _PHRASE_LENGTHS and len(set(words)) >= len(words) - 3
