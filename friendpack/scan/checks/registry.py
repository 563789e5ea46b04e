"""The checks that a rule can name: each says whether a match is what its pattern looks for."""

from collections.abc import Callable
from enum import Enum, auto
from typing import NamedTuple

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks import assignments, multiline, personal, prose, tables, unlabelled
from friendpack.scan.checks.candidate import Candidate
from friendpack.scan.checks.file_kinds import FileKind
from friendpack.scan.checks.strength import (
    Grade,
    Shape,
    grade,
    has_name_word,
    is_expression,
    is_filler,
    is_name,
    is_public,
    is_random,
    is_scrambled,
    is_stock,
    is_strong,
    is_technical,
    is_wordy,
    key_shape,
    meets_grade,
    password_shape,
)
from friendpack.scan.decode.base64_hex import from_base64

_PREFIX = r"^(?:[A-Za-z]{1,10}\d{0,2}[_.-]){1,3}"
_DISTINCTIVE = r"[a-z]{3,}_|[a-z]{4,}-|sk[_-][a-z]{3,4}[_-]"
_SHORT_WORD = r"(?:^|[^A-Za-z0-9+/\\%])(?:[A-Za-z][a-z]{0,11}|[A-Z]{2,8}|[a-z]{0,8}\d{1,6})\Z"
# A prefix that is also how words end: task-, feature_, hotkey-.
_ENDING = (
    r"(?:.?[aiou]|de)sk[_-](?!ant-|proj-|or-|live_)|.?[a-z](?:re|key|cs|pa|fc|rt|ls|secret)[_-]"
)
_SSH_KEY_TYPE = r"sk-(?:ssh|ecdsa)-"
_KEY_CUE = (
    r"(?i:key|token|secret|auth|credential|password|login|ssws)|キー|トークン|鍵|シークレット"
)
_POINTS_AT_IT = rf"(?:(?:{_KEY_CUE})\w*|\b(?:is|to|value)|[:=]|[\x80-\xff])\W{{0,40}}\Z"
# A later field of the same record, a path's next part, or the commit that an action is pinned to.
_ANOTHER_THING = r'",\s*"\w+":.*",|[/@]\Z'
_NOT_A_KEY = r"(?:(?i:commit|sha\d*|hash|[\W_]id|uuid|version|tenant|public\w*)|[a-z]Id)\W{0,6}\Z"
_TAKES_A_SECRET = (
    r"(?i)pass|secret|token|key|login|auth|credential|vault|unlock|sudo -S|kinit|gpg|cryptsetup"
    r"|\benv(?::| )(?:add|set)"
)
_TEXT_FILTER = (
    r"\s*(?:e?grep|sed|awk|cut|tr|wc|sort|head|tail|jq|rev|xxd|od|base64 -+[dD]|\w+sum)\b"
)
_BLOB = r"(?=.*[A-Z].*[A-Z])[\w+/-]"


def _token(candidate: Candidate) -> bool:
    value = candidate.value
    body = compiled(_PREFIX).sub(b"", value)
    cut_short = len(value) < 32 and starts(candidate.after(4), r"[A-Za-z0-9]|\.{3}|\*{4}|…")
    if cut_short or is_filler(value) or is_filler(body) or starts(value, _SSH_KEY_TYPE):
        return False
    if is_wordy(body) and not starts(body, r"[A-Z0-9]+$"):
        return False
    before = candidate.before(40)
    if holds(before, r"[a-z]-?\Z") and is_name(value):  # The middle of a title in an address.
        return False
    if len(value) - len(body) < 7 and _amid_base64(candidate, before):
        return False
    # A database's columns lie end to end, so a distinctive prefix counts even inside a word.
    if not before[-1:].isalnum() or (len(body) >= 30 and starts(value, _DISTINCTIVE)):
        return True
    ends_there = not starts(candidate.after(1), r"[A-Za-z0-9+]")
    return ends_there and holds(before, _SHORT_WORD) and not starts(before[-2:] + value, _ENDING)


def _amid_base64(candidate: Candidate, before: bytes) -> bool:
    """In a long run of base64, a short prefix turns up by chance."""
    if len(before) == 40 and starts(before, _BLOB + "{40}") and is_random(before):
        return True
    rest = compiled(r"[+/][A-Za-z0-9+/]*").match(candidate.after(40))
    folded = compiled(r"([A-Za-z0-9+/]{40})(?:\\n|\r?\n)[A-Za-z0-9+/]{0,76}\Z").search(
        candidate.data, max(0, candidate.start - 120), candidate.start
    )
    if folded and candidate.value.isalnum() and not is_wordy(folded[1]):
        return bool(rest or starts(candidate.after(42), r"(?:\\n|\r?\n)[A-Za-z0-9+/]{40}"))
    if (run := compiled(_BLOB + r"{24,}\Z").search(before)) and starts(
        candidate.after(8), r"[\w-]{8}"
    ):
        return is_scrambled(run[0])
    if not rest or not candidate.value.isalnum() or not starts(before, r"[\w+/-]*$"):
        return False
    return b"+" in rest[0] or is_scrambled(before + rest[0])


def _near(candidate: Candidate) -> bool:
    """A key with no prefix, known by its provider's name."""
    lead = candidate.lead
    if not holds(candidate.before(40) + lead, _KEY_CUE) or not holds(lead, _POINTS_AT_IT):
        return False
    if holds(lead, _NOT_A_KEY) or holds(lead, _ANOTHER_THING) or is_public(candidate.value):
        return False
    return meets_grade(candidate.value, candidate.kind, Grade.RANDOM)


def _private_key(candidate: Candidate) -> bool:
    """There must be a body, and not just code that mentions the armour."""
    body = b"".join(compiled(r"[A-Za-z0-9+/]{16,}").findall(candidate.value))
    if not holds(candidate.value, r"END[ +][\w +]+-{4,5}\Z|Private-MAC"):
        end = multiline.key_end(candidate.data, candidate.end, begun=bool(body))
        if end > candidate.end:
            candidate.end = end
            return True
    if len(body) < max(40, len(candidate.value) // 8):
        return False
    return not is_filler(body[-120:]) and is_random(body[:400])


def _jwt(candidate: Candidate) -> bool:
    _, claims, signature = candidate.value.replace(b"=", b"").split(b".")
    from_a_manual = holds(from_base64(claims), r'"sub": ?"1234567890"|"John Doe"')
    return not (from_a_manual or is_filler(signature) or candidate.kind is FileKind.PROGRAM)


def _given(candidate: Candidate) -> bool:
    """The layout leaves no doubt that this is a password, so anything but a placeholder counts."""
    bare = not candidate.value and not candidate.read_literal(candidate.start)
    if bare and is_expression(candidate.value):
        return False
    return _is_password(candidate.value, candidate.key.encode(), candidate.kind)


def _is_password(value: bytes, user: bytes, kind: FileKind) -> bool:
    if kind is FileKind.CREDENTIALS:
        return grade(value) >= Grade.STOCK
    return value != user and meets_grade(value, kind, Grade.WORD)


def _chosen(candidate: Candidate) -> bool:
    """The layout suggests a password, and the value must look like one."""
    if not _given(candidate) or is_technical(value := candidate.value):
        return False
    mixed = holds(value, r"[\d!@#$%]") and grade(value) >= Grade.CHOSEN
    return mixed or password_shape(value) >= Shape.LIKELY


def _compared(candidate: Candidate) -> bool:
    """A program compares a password with a mode or a state as well, but not with digits."""
    if not _given(candidate) or is_technical(value := candidate.value) or is_name(value):
        return False
    is_pin = starts(value, r"\d{6,}$")
    return (
        is_pin or (grade(value) >= Grade.CHOSEN and not has_name_word(value)) or _chosen(candidate)
    )


def _signing_in(candidate: Candidate) -> bool:
    """Nothing calls it a password, so it must be unlike any user's or product's name."""
    after_user = holds(candidate.lead, r" (?:as|with|using) \S+ (?:and|with|using) \Z")
    if not _given(candidate) or candidate.kind is FileKind.CODE:
        return False
    return password_shape(candidate.value) >= (Shape.LIKELY if after_user else Shape.STRONG)


def _given_key(candidate: Candidate) -> bool:
    candidate.read_literal(candidate.start)
    value = candidate.value
    return bool(key_shape(value)) and meets_grade(value, candidate.kind, Grade.RANDOM)


def _piped(candidate: Candidate) -> bool:
    """What is given on standard input. Unless the command speaks of a secret, it must be strong."""
    here_text = candidate.lead.startswith(b"<<")
    command = candidate.before(160) if here_text else candidate.after(200).partition(b"|")[2]
    commands = compiled(r"\n|;|&&|\\n").split(command)
    command = commands[-1] if here_text else commands[0]
    value = candidate.value
    if starts(command, _TEXT_FILTER) or is_public(value) or starts(value, r"\w+=[^=]|[{\[<$]"):
        return False
    if holds(command, _TAKES_A_SECRET):
        return _chosen(candidate) or bool(key_shape(value) and _given(candidate))
    return is_strong(value) and not is_technical(value)


def _url(candidate: Candidate) -> bool:
    if default := compiled(r"\$\{\w+:?[-=]([^{}]*)\}\Z").search(candidate.value):
        candidate.start, candidate.end = candidate.start + default.start(1), candidate.end - 1
        return meets_grade(candidate.value, candidate.kind, Grade.WORD)
    # In http://host:8080/@name the digits are a port.
    if starts(candidate.value, r"\d{1,5}[/?#,]|.*//|[^@]*[{<$]\w*[}>]"):
        return False
    remote = starts(candidate.after(80), r"@(?!127\.|0\.0|host\.)[\w-]+\.[\w-]")
    if remote and candidate.kind is FileKind.SETTINGS and not is_stock(candidate.value):
        return grade(candidate.value) >= Grade.STOCK
    unescaped = compiled("%[0-9A-F]{2}").sub(b"-", candidate.value)
    return _given(candidate) and _is_password(unescaped, b"", candidate.kind)


def _basic(candidate: Candidate) -> bool:
    """Base64 of `user:password`, or of a key and a colon."""
    pair = compiled(r"([ -9;-~]*):([ -~]*)\n?\Z").match(from_base64(candidate.value.rstrip(b"=")))
    if not pair:
        return False
    user, password = pair.groups()
    is_key = not password and meets_grade(user, candidate.kind, Grade.RANDOM)
    return is_key or _is_password(password, user, candidate.kind)


def _bearer(candidate: Candidate) -> bool:
    value = candidate.value
    names_a_scheme = starts(value, r"[A-Z0-9]{1,6}(?:-[A-Z0-9]{1,6})+$|x-[a-z]+-[a-z\d-]+$")
    if (
        candidate.is_cut_short
        or names_a_scheme
        or is_public(value)
        or is_expression(value)
        or is_wordy(value)
    ):
        return False
    return meets_grade(value, candidate.kind, Grade.CHOSEN)


def _hash(candidate: Candidate) -> bool:
    if candidate.kind is FileKind.CODE and starts(candidate.before(200), r"\s*(?:#|//|\*) "):
        return False
    return candidate.kind is not FileKind.PROGRAM and not is_filler(candidate.value[-22:])


def _dumped(candidate: Candidate) -> bool:
    """A bare digest counts in a table that has a column of passwords."""
    earlier = candidate.data[max(0, candidate.start - 4096) : candidate.start].lower()
    table = earlier.rpartition(b"create table")[2]
    return (b"passw" in table or b"_pass" in table or b"pwd" in table) and _hash(candidate)


class Origin(Enum):
    """Who made a value, which decides whether a hash of it may be shown."""

    PERSON = auto()
    EITHER = auto()
    PROVIDER = auto()


class Check(NamedTuple):
    accepts: Callable[[Candidate], bool]
    origin: Origin = Origin.PERSON
    prefixed: bool = False
    """The value's start is public, and a preview shows it."""
    wraps: bool = False
    """The value may go on in the next line."""
    block: bool = False
    """The value has many lines, and no part of it may be left."""
    literal: bool = False
    """Whatever the pattern matched is a finding, and no part of it may be left."""
    password: bool = False
    """A few characters that an overlapping find leaves of it are still a secret."""
    inferred: bool = False
    """A sentence or a heading only points to it, so it gives way to other rules."""
    by_name: bool = False
    """Only a name beside it says that the value is a secret."""
    is_table: bool = False
    """Its pattern finds a heading, and its check follows the rows."""
    in_context: bool = False
    """It is looked for only in context, where people paste keys with nothing around them."""
    in_each_record: bool = False
    """Transcripts repeat it thousands of times."""
    names_a_person: bool = False
    """Redaction replaces the value wherever else it stands for that person."""


CHECKS = {
    "none": Check(lambda _: True, literal=True),
    "token": Check(_token, Origin.PROVIDER, prefixed=True, wraps=True),
    "near": Check(_near, Origin.PROVIDER, by_name=True),
    "private-key": Check(_private_key, Origin.PROVIDER, prefixed=True, block=True),
    "jwt": Check(_jwt, Origin.PROVIDER, prefixed=True, wraps=True),
    "given": Check(_given, password=True),
    "chosen": Check(_chosen),
    "compared": Check(_compared, password=True),
    "prefixed": Check(unlabelled.prefixed, Origin.EITHER, inferred=True, in_context=True),
    "argument": Check(unlabelled.argument, Origin.EITHER, inferred=True),
    "in-address": Check(unlabelled.in_address, Origin.EITHER),
    "as-login": Check(unlabelled.as_login, Origin.EITHER, by_name=True),
    "wallet-key": Check(unlabelled.wallet_key, Origin.EITHER),
    "wallet-phrase": Check(unlabelled.wallet_phrase, password=True),
    "prose-login": Check(_signing_in, inferred=True),
    "given-key": Check(_given_key),
    "piped": Check(_piped),
    "url": Check(_url, password=True),
    "basic": Check(_basic),
    "bearer": Check(_bearer, Origin.EITHER),
    "hash": Check(_hash),
    "dumped": Check(_dumped),
    "table": Check(tables.passwords, password=True, inferred=True, is_table=True),
    "long-table": Check(tables.is_long, is_table=True),
    "passphrase": Check(prose.passphrase),
    "password": Check(assignments.password, password=True, by_name=True),
    "key": Check(assignments.key, Origin.EITHER, by_name=True),
    "prose-password": Check(prose.password, password=True, inferred=True),
    "prose-japanese": Check(prose.japanese, inferred=True),
    "prose-key": Check(prose.key, Origin.EITHER, inferred=True),
    "email": Check(personal.email, names_a_person=True),
    "phone": Check(personal.phone),
    "card": Check(personal.card),
    "my-number": Check(personal.my_number),
    "home-folder": Check(personal.home_folder, in_each_record=True, names_a_person=True),
    "person": Check(personal.person, names_a_person=True),
    "address": Check(personal.address),
}
