"""Tell personal data from the numbers and addresses that only look like it."""

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.candidate import Candidate

_IMPERSONAL_DOMAIN = (
    r"(?i)(?:^|\.)(?:example(?:\.[a-z.]{2,6})?|test|invalid|local|localhost|localdomain|internal"
    r"|(?:your|my)(?:domain|company)\.com|(?:domain|noreply\.github|gserviceaccount|openssh)\.com"
    r"|png|jpe?g|gif|svg|webp|js|ts|css|json|py|txt|html|service|socket|timer|patch|tgz)$"
)
_IMPERSONAL_MAILBOX = r"(?i)(?:git|hg|(?:do-?)?not?[_-]?reply.*|your.*|user(?:name)?|name|foo|x+)$"
_LOGIN = r"://(?:[^\s/@]*:)?\Z|\b(?:ssh|scp|sftp) (?:-\S+ )*\Z"
_STOCK_LOGINS = frozenset(
    b"""user username users you your yourname your_name your-name your-username your_username me
    name foo bar example test runner ubuntu ec2-user admin administrator node app vscode shared
    public default guest linuxbrew jovyan vagrant docker git www all xxx someone myuser
    runneradmin redacted""".split()
)
_CARD = r"4\d{15}$|(?:5[1-5]|2[2-7]|35|6[025])\d{14}$|3[47]\d{13}$|3[068]\d{12}$"
_NAMES_A_NUMBER = r"(?i)(?:id|time|stamp|_[anmu]?[st]|seed|size)\W{1,4}\Z"
_MY_NUMBER_CUE = r"(?i)マイナンバー|個人番号|my[ _-]?number|individual number"
_MY_NUMBER_WEIGHTS = (6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2)


def email(candidate: Candidate) -> bool:
    mailbox, _, domain = candidate.value.rpartition(b"@")
    if holds(domain, _IMPERSONAL_DOMAIN) or starts(mailbox, _IMPERSONAL_MAILBOX):
        return False
    is_host = holds(candidate.before(80), _LOGIN) or starts(candidate.after(2), r"[(\w]|:[\w~/]")
    return not is_host


def phone(candidate: Candidate) -> bool:
    digits = _digits(candidate)
    if candidate.value.startswith(b"+"):
        fits = 10 <= len(digits) <= 15
    else:
        mobile = digits[:3] in (b"050", b"070", b"080", b"090")
        fits = len(digits) == (11 if mobile else 10) and not digits.startswith(b"00")
    return fits and len(set(digits[-8:])) > 1 and _stands_alone(candidate)


def card(candidate: Candidate) -> bool:
    digits = _digits(candidate)
    if not starts(digits, _CARD) or not _stands_alone(candidate) or _in_series(candidate):
        return False
    numbers = [digit - ord("0") for digit in reversed(digits)]
    luhn = sum(numbers[::2]) + sum(sum(divmod(2 * number, 10)) for number in numbers[1::2])
    # One number in ten passes the check, so an id or a time must not be taken for a card.
    return luhn % 10 == 0 and not holds(candidate.before(12), _NAMES_A_NUMBER)


def my_number(candidate: Candidate) -> bool:
    *digits, check = (digit - ord("0") for digit in _digits(candidate))
    if len(set(digits)) < 3 or not _stands_alone(candidate) or _in_series(candidate):
        return False
    remainder = sum(a * b for a, b in zip(digits, _MY_NUMBER_WEIGHTS, strict=True)) % 11
    if check != (0 if remainder <= 1 else 11 - remainder):
        return False
    # Cloud accounts and times have twelve digits too, and one in ten passes the check.
    nearby = candidate.data[max(0, candidate.start - 120) : candidate.end + 60]
    return not candidate.value.isdigit() or holds(nearby, _MY_NUMBER_CUE)


def home_folder(candidate: Candidate) -> bool:
    in_url = candidate.lead[:1] == b"/" and holds(candidate.before(8), r"[\w.}][\w.~}]\Z")
    return not in_url and candidate.value.lower() not in _STOCK_LOGINS


def _digits(candidate: Candidate) -> bytes:
    """In ASCII, also if they were typed full-width."""
    typed = candidate.value.decode(errors="ignore")
    return bytes(ord("0") + int(character) for character in typed if character.isdecimal())


def _stands_alone(candidate: Candidate) -> bool:
    """Whether the digits are not part of a longer number, an id or a decimal."""
    before = candidate.data[max(0, candidate.start - 2) : candidate.start]
    joined = holds(before, r"(?:[\w+]|\w[-/]|\d\.)\Z") and not starts(before, r"(?i)el")
    return not joined and not starts(candidate.after(3), r"\w|-\w|\.\d|\xef\xbc[\x90-\x99]")


def _in_series(candidate: Candidate) -> bool:
    return holds(candidate.before(6), r"(?<![\d:/-])\d{4} \Z") or starts(
        candidate.after(6), r" \d{4}(?![\d/-])"
    )


def person(candidate: Candidate) -> bool:
    """The name that git and mail programs write before an address."""
    mailbox = compiled(r'"? ?<([^@]*)@([\w.-]*)').match(candidate.after(160))
    if not mailbox or starts(mailbox[1], _IMPERSONAL_MAILBOX) or b"[" in candidate.value:
        return False
    return mailbox[2].endswith(b"noreply.github.com") or not holds(mailbox[2], _IMPERSONAL_DOMAIN)


def address(candidate: Candidate) -> bool:
    """With no postal code or prefecture, it must not be a date or a score after some words."""
    value = candidate.value
    if starts(value, r"〒|\d") or holds(value, "都|道|府|県|丁目|番地"):
        return True
    return holds(value, r"(?:市|区)(?:[\xe4-\xe9]..){2,}\d{1,2}-\d{1,2}-\d{1,3}") and not holds(
        value, r"\d{4}-"
    )
