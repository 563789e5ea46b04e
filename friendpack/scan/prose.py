"""Find the value that a sentence in English or Japanese says is a password or a key."""

from collections.abc import Iterator

from friendpack.scan.assignments import good_enough, is_expression, is_identifier, read_value
from friendpack.scan.candidate import Candidate
from friendpack.scan.places import Place
from friendpack.scan.values import Grade, compiled, is_wordy

_REACH = 130
_MOST_WORDS = 12

_WORD_START = r"""[!#-\[\]-~]|"(?![,:}\]])|「|『|“|‘"""
_SENTENCE_END = r"""[.?]\s|。|\n|\\|"[,:}\]]"""
# A sentence may announce the value and leave it to the next line, perhaps in a code block.
_ANNOUNCED = r"(?:[:.]|：|。|です|は|ます)[ \t]*\r?\n\s{0,8}(?:```\w*\r?\n\s{0,8})?(?=[!-~]+[ \t]*(?:[\r\n\"]|$))"
_STATED = r"(?i)(?:\b(?:is|was|it's)(?: now| still| just)?:?|は(?:、|：|:)?|：|＝)(?:\s|　)*$"
_LINKED = r"(?i)(?:\b(?:to|be|as|with|use|try)|[:=]|を|が|→|->|—)(?:\s|　)*$"
_TECHNICAL = (
    r"(?i)(?:.*[^a-z])?(?:sha|md|aes|rsa|utf|pbkdf|argon|base|oauth|pkcs|rfc|cve|iso|tls|ssl|http|ipv"
    r"|x|ed|hs|rs|es|pep|win|python|ec|s|k|v|i|int|uint|bpo|gh|ntlmv|wpa)[#/_-]?\d+(?:[a-z]{0,2}$|[/_.-])"
    r"|\d+[-_ ]?[a-z]+(?:[-+]|$)|1password|#\d|[\w.-]*/[\w./-]*$|[\w.-]+\.[a-z]{2,5}(?::\d+)*$|[\w.-]+=|:\w+:"
)
_NAMES_OTHER = r"(?i)\b(?:commit|sha\d*|hash|digest|id|fingerprint|checksum|user(?:name)?|host|public)\b|コミット|ハッシュ|公開|ユーザー"


def password(candidate: Candidate) -> bool:
    for gap, quoted in _words(candidate):
        value = candidate.value
        stated = bool(compiled(_STATED).search(gap))
        if is_technical(value) or (not quoted and is_expression(value)):
            continue
        if stated and _is_whole_statement(candidate, gap, quoted):
            least = Grade.WORD
        elif _is_mixed(
            value, linked=stated or bool(compiled(_LINKED).search(gap)) or not gap.strip()
        ):
            least = Grade.CHOSEN
        else:
            continue
        if good_enough(value, candidate.place, least) and not is_identifier(value):
            return True
    return False


def key(candidate: Candidate) -> bool:
    for gap, _ in _words(candidate):
        value = candidate.value
        if not compiled(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.~:-]{16,}$").match(value) or is_identifier(
            value
        ):
            continue
        linked = not gap.strip() or compiled(_STATED).search(gap) or compiled(_LINKED).search(gap)
        is_hex = compiled(r"[0-9a-f-]+$").match(value)
        is_name = compiled(r"[a-z0-9]{1,12}(?:[_./:-]+[a-z0-9]{1,12})+$|.*[a-z]{3}=\w").match(value)
        fits = linked if is_hex else not is_name
        if fits and good_enough(value, candidate.place, Grade.RANDOM):
            return True
    return False


def is_technical(value: bytes) -> bool:
    """Whether it is the name of a standard, a size or a path, which mix letters and digits too."""
    return bool(compiled(_TECHNICAL).match(value))


def _is_mixed(value: bytes, *, linked: bool) -> bool:
    """Whether it is unlike any word of a sentence. Less will do where the grammar points at it."""
    digit, upper, lower, symbol = (
        bool(compiled(kind).search(value))
        for kind in (r"\d", "[A-Z]", "[a-z]", r"[!@#$%^&*+?~]\w|\d[!#$%?]")
    )
    if linked:
        return (digit or symbol) and (upper or lower)
    if is_wordy(value) and compiled(r"\w+$").match(value):
        return False
    return len(value) >= 8 and digit and lower and (upper or symbol)


def _is_whole_statement(candidate: Candidate, gap: bytes, quoted: bool) -> bool:
    """Whether even a plain word must be the password: `パスワードは sakura です`."""
    if len(gap) > 12 or not compiled(r"[a-z]{6,}$|[a-z]+(?:[ -][a-z]+){2,}$|\d{4,}$").match(
        candidate.value
    ):
        return False
    if quoted or compiled(r"\s?(?:です|だよ|でした|にし)").match(candidate.after(10)):
        return True
    is_word = compiled(
        r"[a-z]+(?:ed|ing|ble|ly|ive|ent|ory|ry|ure|ong|ak|rt|al|ed-\w+)$|\w+-\w+-\w+$"
    )
    mine = compiled(r"(?i)\b(?:my|our|wi-?fi|admin|root|db) $").search(candidate.before(8))
    ends = compiled(r"[.,]?(?:[\r\n\"\\]|$)|[.,] ").match(candidate.after(2))
    certain = candidate.value.isdigit() or candidate.value.count(b"-") > 2
    return bool(ends) and (certain or (bool(mine) and not is_word.match(candidate.value)))


def _words(candidate: Candidate) -> Iterator[tuple[bytes, bool]]:
    """Put the span on each word of the sentence in turn; give what leads to it, and if it is quoted."""
    if candidate.place is Place.CODE and not compiled(r"#|//|\*").search(
        candidate.before(100).rpartition(b"\n")[2]
    ):
        return
    data, cue = candidate.data, candidate.start
    candidate.key = candidate.lead.decode(errors="replace")
    stop = min(cue + _REACH, len(data))
    if end := compiled(_SENTENCE_END).search(data, cue, stop):
        announced = compiled(_ANNOUNCED).search(data, max(cue, end.start() - 8), end.end() + 2100)
        stop = end.start()
    else:
        announced = None
    position = cue
    for _ in range(_MOST_WORDS):
        word = compiled(_WORD_START).search(data, position, stop)
        if not word or compiled(_NAMES_OTHER).search(data, max(position - 12, cue), word.start()):
            break
        opener = compiled(r"[(:=]*").match(data, word.start())
        candidate.start = candidate.end = opener.end() if opener else word.start()
        gap = data[cue : candidate.start]
        quoted = read_value(candidate)
        position = max(candidate.end + quoted, word.end())
        yield gap, quoted
    if end and announced and announced.start() <= end.start():
        candidate.start = candidate.end = announced.end()
        yield data[cue : announced.start()] + b":", read_value(candidate)
