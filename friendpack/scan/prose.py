"""Find the value that a sentence in English or Japanese says is a password or a key."""

import unicodedata
from collections.abc import Iterator

from friendpack.scan.candidate import Candidate
from friendpack.scan.places import Place
from friendpack.scan.values import (
    Grade,
    compiled,
    good_enough,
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

_REACH = 130
_MOST_WORDS = 12
_CLOSE = 12
"""A plain word is the password only within this many bytes of its cue."""
_PLAIN_WORD = r"[A-Za-z][a-z]{0,10}$"

_WORD_START = r"""[(:=]*(?=[!#-\[\]-~]|"(?![,:}\]])|「|『|“|‘)"""
_SENTENCE_END = r"""\.\s|\?\s|。|\n|\\|\x00|"[,:}\]]"""
# A sentence may announce the value and leave it to the next line, perhaps in a code block.
_ANNOUNCED = (
    r"(?s:.{0,8}?)"
    r"((?:[:.]|：|。|です|は|ます|(?<=ワード))[ \t]*\r?\n\s{0,8}(?:```\w*\r?\n\s{0,8})?|。 ?→ ?)"
    r'(?=[!-~]{6,2000}[ \t]*(?:[\r\n"]|$))'
)
_STATED = r"(?i)(?:(?:\bis|\bwas|'s)(?: now| still| just)?:?|は:?|は、|^:|：|＝)(?:\s|　)*$"
_LINKED = r"(?i)(?:^|\b(?:to|be|as|with|use|try)|[:=|]|を|が|→|->|—)(?:\s|　)*$"
_TECHNICAL = "(?i)" + "|".join(
    [
        r"(?:.*[_./-])?(?:sha|md|aes|rsa|utf|pbkdf|argon|base|oauth|pkcs|rfc|cve|iso|tls|ssl|http"
        r"|ipv|ed|hs|rs|es|pep|win|ec|[xskvi]|u?int|bpo|gh|ntlmv|wpa|auth|python|java|php|node"
        r"|postgres(?:ql)?|mysql|ubuntu|windows|macos|ios)[#/_-]?\d{1,5}(?:[a-z]{0,2}$|[/_.-])",
        r"utf8mb\d|latin\d$|(?-i:[A-Z]{2,5}-\d{1,5}$)",  # character sets, tickets
        r"\d+[-_ ]?[a-z]{1,10}(?:[-+]|$)|1password|#\d|@(?-i:[a-z\d_]+)$|:\w+:|[a-z]+-[a-z]+-\d$",
        r"(?-i:[a-z\d_.-]+[<>=])|(?!(?-i:[A-Z][a-z]+\d\d))[\w.-]*/[\w./-]*$",
        r"[\w.-]+\.[a-z]{2,5}(?::\d+)*$",
    ]
)
_ANOTHER_FIELD = (
    r"(?i)(?:\b(?:user(?:name)?|id|host|name)\b|ユーザー名?|ホスト)(?: is|は|：|[\W])*$"
)
_NOT_A_KEY = (
    r"(?i)\b(?:commit|sha\d*|hash|digest|id|fingerprint|checksum|public)\b|コミット|ハッシュ"
)
_A_SECRET_KEY = (
    r"(?i)(?:api|access|secret|private|licen[sc]e|signing|encryption|master|admin|auth|the|my|our"
    r"|this|new|old|prod|production|staging)[ _]?\Z"
)
_OTHER_KIND_OF_KEY = (
    r"(?i)(?:公開|キャッシュ|主|外部|ソート|ページ|冪等性?|パーティション"
    r"|(?:public|cache|page|csrf|idempotency|primary|foreign|partition|sort|routing)[ _])\Z"
)
_ADJECTIVE = r"[a-z]+(?:ed|ing|ble|ly|ive|ent|ory|ry|ure|ong|ak|rt|al)(?:-\w+)*$|\w+-\w+-\w+$"
_REMARK = (
    r"(?:ed|ing|ly|tion)$|^(?:must|should|will|with|from|your|that|this|than|when|only|least|have"
    r"|enter|leave|same|more|into|please|characters|letters|contains?|minimum|every|after)$"
)
_OF_A_POLICY = r"文字|桁|以上|以内|以下|日|回|分|時間|ビット|バイト"
_OF_A_NAME = (
    r"(?:\s|　)*(?:で(?:管理|保管|保存|生成|共有)|に(?:保管|保存|入って|あり|ある)|を参照"
    r"|コンポーネント|クラス|関数|メソッド|モジュール|ライブラリ|component|class|function|module)"
)


def password(candidate: Candidate) -> bool:
    for gap, quoted in _words(candidate):
        value = candidate.value
        if len(value) < 4 or (len(gap) > _CLOSE and starts(value, _PLAIN_WORD)):
            continue
        if is_technical(value) or is_public(value) or is_expression(value):
            continue
        if value.isalnum() and starts(candidate.after(24), _OF_A_NAME) and _is_a_name(value):
            continue
        stated = holds(gap, _STATED)
        if stated and _is_whole_statement(candidate, gap, quoted):
            least = Grade.WORD
        elif _is_mixed(value, linked=stated or holds(gap, _LINKED)):
            least = Grade.CHOSEN
        else:
            continue
        if good_enough(value, candidate.place, least) and not holds(gap, _ANOTHER_FIELD):
            return True
    return False


def japanese(candidate: Candidate) -> bool:
    """Typed with the input method on. Without digits, it cannot be told from a remark."""
    value = unicodedata.normalize("NFKC", candidate.value.decode(errors="ignore")).encode()
    if candidate.value.isascii() or candidate.place in (Place.CODE, Place.SAMPLE):
        return False
    if value.isascii():
        return not is_technical(value) and grade(value) >= Grade.WORD and holds(value, r"\d")
    return holds(value, r"\d\d") and not holds(value, _OF_A_POLICY)


def passphrase(candidate: Candidate) -> bool:
    """Several plain words, none of which a remark about a password would use."""
    words = candidate.value.split()
    if any(holds(word, _REMARK) for word in words) or sum(not grade(word) for word in words) > 1:
        return False
    return good_enough(candidate.value, candidate.place, Grade.WORD)


def key(candidate: Candidate) -> bool:
    before = candidate.before(24)
    if candidate.lead.lower() == b"key" and not (
        holds(before, _A_SECRET_KEY)
        or (not before[-1:].isalnum() and starts(candidate.after(4), " is | ?(?:は|を|：)"))
    ):
        return False
    if holds(before, _OTHER_KIND_OF_KEY):
        return False
    for gap, _ in _words(candidate):
        value = candidate.value
        if not starts(value, r"(?=.*[A-Za-z])[\w+/=.~:-]{16,}$") or is_public(value):
            continue
        linked = holds(gap, _STATED) or holds(gap, _LINKED)
        if starts(value, r"[0-9a-f-]+$"):
            fits = linked
        elif holds(value, r"\d"):
            fits = not starts(value, r"[a-z\d]{1,12}(?:[_./:-]+[a-z\d]{1,12})+$|.*[a-z]{3}=\w")
        else:
            fits = linked and is_scrambled(value)
        if fits and good_enough(value, candidate.place, Grade.RANDOM):
            return not holds(gap, _NOT_A_KEY)
    return False


def is_technical(value: bytes) -> bool:
    """Whether it is the name of a standard, a size or a path, which mix letters and digits too."""
    return starts(value, _TECHNICAL) and not is_scrambled(value)


def _is_a_name(value: bytes) -> bool:
    return not holds(value, r"\d\d|\d[A-Za-z]") and value[:1].isupper()


def _is_mixed(value: bytes, *, linked: bool) -> bool:
    """Whether it is unlike any word of a sentence. Less will do where the grammar points at it."""
    digit, symbol = holds(value, r"\d"), holds(value, r"[!@#$%^&*+?~]\w|\d[!#$%?]")
    if linked:
        random_letters = value.isalpha() and (is_random(value) or is_scrambled(value))
        return holds(value, "[A-Za-z]") and (digit or symbol or random_letters)
    if len(value) >= 10 and is_scrambled(value) and (symbol or value.isalpha()):
        return True
    if starts(value, r"[A-Za-z]{4,}_?\d{3,}$"):
        return not names_something(value)
    if starts(value, r"\w+$") and is_wordy(value):
        return False
    return len(value) >= 8 and digit and holds(value, "[a-z]") and (symbol or not value.islower())


def _is_whole_statement(candidate: Candidate, gap: bytes, quoted: bool) -> bool:
    """Whether even a plain word must be the password: `パスワードは sakura です`."""
    value, after = candidate.value, candidate.after(24)
    if starts(value, r"[a-z]{3,}(?:[ -][a-z]{3,}){3,}$"):
        return quoted or b"-" in value
    if len(gap) > _CLOSE or not starts(value, r"[A-Za-z]{6,}$|[a-z]+(?:-[a-z]+){2,}$|\d{4,}$"):
        return False
    if starts(after, r"""(?:[`'"]|」|』)? ?(?:です|だよ|でした)"""):
        return True
    if not starts(after, r"""(?:[`'"]|」|』|”|’)?(?:[.,]?(?:[\r\n"\\]|$)|[.,] |。)"""):
        return False
    mine = holds(candidate.before(8), r"(?i)\b(?:my|our|wi-?fi|admin|root|db) $")
    return quoted or value.isdigit() or (mine and not starts(value, _ADJECTIVE))


def _words(candidate: Candidate) -> Iterator[tuple[bytes, bool]]:
    """Put the span on each word after the cue. Give what leads to it, and whether it is quoted."""
    if candidate.place is Place.CODE and not holds(candidate.before(100), r"#|//|\*"):
        return
    data, cue = candidate.data, candidate.start
    candidate.key = candidate.lead.decode(errors="replace")
    end = compiled(_SENTENCE_END).search(data, cue, cue + _REACH)
    position, stop = cue, end.start() if end else cue + _REACH
    for _ in range(_MOST_WORDS):
        word = compiled(_WORD_START).search(data, position, stop + 3)
        if not word or word.end() >= stop:
            break
        quoted = candidate.read_literal(word.end())
        position = max(candidate.end + quoted, word.end() + 1)
        yield data[cue : word.end()], quoted
    announced = end and compiled(_ANNOUNCED).match(data, max(cue, stop - 8), stop + 2100)
    if announced and announced.start(1) <= stop:
        yield data[cue : announced.start(1)] + b":", candidate.read_literal(announced.end())
