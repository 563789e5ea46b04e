"""Tell personal data from the numbers and addresses that only look like it."""

from friendpack.scan.candidate import Candidate
from friendpack.scan.values import compiled

_NOBODYS_DOMAIN = (
    r"(?i)(?:^|\.)(?:example(?:\.[a-z.]{2,6})?|test|invalid|local|localhost|localdomain|internal"
    r"|(?:your|my)?(?:domain|company|email|host)\.com|noreply\.github\.com|gserviceaccount\.com|openssh\.com"
    r"|png|jpe?g|gif|svg|webp|js|ts|css|json|py|txt|html|service|socket|timer|patch|tgz)$"
)
_NOBODYS_MAILBOX = (
    r"(?i)(?:git|hg|(?:do-?)?not?[_-]?reply.*|your.*|user(?:name)?|name|foo|bar|x+|test|email)$"
)
_NOBODY = frozenset(
    b"""user username users you your yourname your_name your-name your-username your_username me name
    foo bar example test runner ubuntu ec2-user admin administrator node app vscode shared public
    default guest linuxbrew jovyan vagrant docker git www all xxx someone myuser runneradmin""".split()
)
_CARD_LENGTHS = r"4\d{15}$|(?:5[1-5]|2[2-7]|35|6[025])\d{14}$|3[47]\d{13}$|3[068]\d{12}$"
_MY_NUMBER_CUE = r"(?i)マイナンバー|個人番号|my[ _-]?number|individual number"


def _digits(candidate: Candidate) -> bytes:
    wide = candidate.value.decode(errors="ignore")
    return "".join(str(int(c)) for c in wide if c.isdecimal()).encode()


def _stands_alone(candidate: Candidate) -> bool:
    """Whether the digits are not part of a longer number, an id or a decimal."""
    before = candidate.data[max(0, candidate.start - 2) : candidate.start]
    joined = compiled(r"(?:[\w+]|\w[-/]|\d\.)\Z").search(before)
    return not joined and not compiled(r"\w|-\w|\.\d").match(candidate.after(2))


def _in_series(candidate: Candidate) -> bool:
    return bool(
        compiled(r"\d{4} \Z").search(candidate.before(5))
        or compiled(r" \d{4}\b").match(candidate.after(6))
    )


def email(candidate: Candidate) -> bool:
    mailbox, _, domain = candidate.value.rpartition(b"@")
    if compiled(_NOBODYS_DOMAIN).search(domain) or compiled(_NOBODYS_MAILBOX).match(mailbox):
        return False
    login = compiled(r"://(?:[^\s/@]*:)?\Z|\b(?:ssh|scp|sftp) (?:-\S+ )*\Z").search(
        candidate.before(80)
    )
    return not login and not compiled(r"[(\w]|:[\w~/]").match(candidate.after(2))


def phone(candidate: Candidate) -> bool:
    digits = _digits(candidate)
    if candidate.value.startswith((b"+", "＋".encode())):
        fits = 10 <= len(digits) <= 15
    else:
        mobile = digits[:3] in (b"050", b"070", b"080", b"090")
        fits = len(digits) == (11 if mobile else 10) and not digits.startswith(b"00")
    return fits and len(set(digits[-8:])) > 1 and _stands_alone(candidate)


def card(candidate: Candidate) -> bool:
    digits = _digits(candidate)
    if not compiled(_CARD_LENGTHS).match(digits) or not _stands_alone(candidate):
        return False
    numbers = [digit - 48 for digit in reversed(digits)]
    luhn = sum(numbers[::2]) + sum(sum(divmod(2 * number, 10)) for number in numbers[1::2])
    if luhn % 10 or _in_series(candidate):
        return False
    # One number in ten passes the check, so an id or a time must not be taken for a card.
    return not compiled(r"(?i)(?:id|time|stamp|_[anmu]?[st]|seed|size)\W{1,4}\Z").search(
        candidate.before(12)
    )


def my_number(candidate: Candidate) -> bool:
    digits = [digit - 48 for digit in _digits(candidate)]
    if (
        len(digits) != 12
        or len(set(digits)) < 3
        or not _stands_alone(candidate)
        or _in_series(candidate)
    ):
        return False
    weights = (6, 5, 4, 3, 2, 7, 6, 5, 4, 3, 2)
    remainder = sum(digit * weight for digit, weight in zip(digits, weights, strict=False)) % 11
    if digits[11] != (0 if remainder <= 1 else 11 - remainder):
        return False
    # Cloud accounts and times have twelve digits too, and one in ten passes the check.
    nearby = candidate.before(120) + candidate.after(60)
    return not candidate.value.isdigit() or bool(compiled(_MY_NUMBER_CUE).search(nearby))


def home_folder(candidate: Candidate) -> bool:
    in_url = (
        compiled(r"(?<!/mnt/)(?<!/)[\w.~}]\Z").search(candidate.before(8))
        and candidate.lead[:1] == b"/"
    )
    return not in_url and candidate.value.lower() not in _NOBODY
