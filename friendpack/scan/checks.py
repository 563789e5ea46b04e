"""The checks that a rule can name: each says whether a match is what its pattern looks for."""

import binascii
from collections.abc import Callable

from friendpack.scan import assignments, personal, prose
from friendpack.scan.assignments import good_enough
from friendpack.scan.candidate import Candidate
from friendpack.scan.places import Place
from friendpack.scan.values import Grade, compiled, grade, is_filler, is_random, is_wordy

_KEY_CUE = r"(?i)key|token|secret|auth|credential|password|login|キー|トークン|鍵|シークレット"
_OTHER_CUE = r"(?i)(?:commit|sha\d*|hash|digest|[\W_]id|[a-z](?-i:Id)|uuid|version|revision|tenant|public\w*)\W{0,6}\Z"


def _token(candidate: Candidate) -> bool:
    value = candidate.value
    body = compiled(r"^(?:[A-Za-z]{1,10}\d{0,2}[_.-]){1,3}").sub(b"", value)
    cut_short = len(value) < 32 and compiled(r"[A-Za-z0-9]|\.{3}|\*{4}|…").match(candidate.after(4))
    if cut_short or is_filler(value) or is_filler(body):
        return False
    if is_wordy(body) and not compiled(r"[A-Z0-9]+$").match(body):
        return False
    before = candidate.before(40)
    # In a long run of base64, a short prefix turns up by chance.
    if len(value) - len(body) < 7 and compiled(r"[\w+/-]{40}").match(before) and is_random(before):
        return before.endswith(b"/") and not compiled(r"[A-Z].*[A-Z]").search(before)
    # A database's columns lie end to end, so a distinctive prefix counts even inside a word.
    distinctive = compiled(r"[a-z]{3,}_|[a-z]{4,}-|sk[_-][a-z]{3,4}[_-]").match(value)
    return not before[-1:].isalnum() or bool(distinctive and len(body) >= 30)


def _near(candidate: Candidate) -> bool:
    """A key with no prefix, known by its provider's name."""
    lead, value = candidate.lead, candidate.value
    if not compiled(_KEY_CUE).search(candidate.before(40) + lead) or compiled(_OTHER_CUE).search(
        lead
    ):
        return False
    if compiled(r'"[,}\]]\s*[{"].*"[,}\]]|/\Z').search(lead) or assignments.is_identifier(value):
        return False
    return good_enough(value, candidate.place, Grade.RANDOM)


def _private_key(candidate: Candidate) -> bool:
    """There must be a body, and not just code that mentions the armour."""
    body = b"".join(compiled(r"[A-Za-z0-9+/]{16,}").findall(candidate.value))
    return (
        len(body) >= 40
        and len(body) * 4 >= len(candidate.value)
        and not is_filler(body[-120:])
        and is_random(body[:400])
    )


def _jwt(candidate: Candidate) -> bool:
    _, claims, signature = candidate.value.split(b".")[:3]
    # The sample that every manual copies.
    is_sample = compiled(r'"sub": ?"1234567890"|"John Doe"').search(_decoded(claims))
    return not is_sample and not is_filler(signature) and candidate.place is not Place.SAMPLE


def _decoded(digits: bytes) -> bytes:
    try:
        return binascii.a2b_base64(digits.replace(b"-", b"+").replace(b"_", b"/") + b"==")
    except binascii.Error:
        return b""


def _given(candidate: Candidate) -> bool:
    """The layout leaves no doubt that this is a password, so only placeholders are let off."""
    if candidate.start == candidate.end:
        quoted = assignments.read_value(candidate)
        if not quoted and assignments.is_expression(candidate.value):
            return False
    return _is_password(candidate.value, candidate.key.encode(), candidate.place)


def _is_password(value: bytes, user: bytes, place: Place) -> bool:
    if place is Place.CREDENTIALS:
        return grade(value) >= Grade.STOCK
    return value != user and good_enough(value, place, Grade.WORD)


def _chosen(candidate: Candidate) -> bool:
    """The layout suggests a password, and the value must bear that out."""
    mixed = _given(candidate) and compiled(r"(?=.*[A-Za-z])(?=.*[\d!@#$%])").match(candidate.value)
    return (
        bool(mixed)
        and grade(candidate.value) >= Grade.CHOSEN
        and not prose.is_technical(candidate.value)
    )


def _url(candidate: Candidate) -> bool:
    # In http://host:8080/@name the digits are a port.
    if compiled(r"\d{1,5}[/?#]|.*//|[^@]*[{<$]\w*[}>]").match(candidate.value):
        return False
    return (
        _given(candidate) and grade(compiled("%[0-9A-F]{2}").sub(b"", candidate.value)) > Grade.NONE
    )


def _basic(candidate: Candidate) -> bool:
    """Base64 of `user:password`."""
    pair = compiled(r"([ -9;-~]*):([ -~]*)\n?\Z").match(_decoded(candidate.value))
    if not pair or pair[2] in (b"open sesame", b"opensesame"):
        return False
    return _is_password(pair[2], pair[1], candidate.place) or good_enough(
        pair[1], candidate.place, Grade.RANDOM
    )


def _bearer(candidate: Candidate) -> bool:
    value = candidate.value
    if assignments.is_identifier(value) or assignments.is_expression(value) or is_wordy(value):
        return False
    return good_enough(value, candidate.place, Grade.CHOSEN)


def _hash(candidate: Candidate) -> bool:
    return candidate.place is not Place.SAMPLE and not is_filler(candidate.value[-22:])


def _dumped(candidate: Candidate) -> bool:
    """A bare digest counts in a table that has a column of passwords."""
    table = candidate.before(4096).rpartition(b"CREATE TABLE")[2]
    return _hash(candidate) and bool(compiled(r"(?i)passw(?:or)?d|_pass\b|\bpwd?\b").search(table))


CHECKS: dict[str, Callable[[Candidate], bool]] = {
    "none": lambda _: True,
    "token": _token,
    "near": _near,
    "private-key": _private_key,
    "jwt": _jwt,
    "given": _given,
    "chosen": _chosen,
    "url": _url,
    "basic": _basic,
    "bearer": _bearer,
    "hash": _hash,
    "dumped": _dumped,
    "password": assignments.password,
    "key": assignments.key,
    "prose-password": prose.password,
    "prose-key": prose.key,
    "email": personal.email,
    "phone": personal.phone,
    "card": personal.card,
    "my-number": personal.my_number,
    "home-folder": personal.home_folder,
}
