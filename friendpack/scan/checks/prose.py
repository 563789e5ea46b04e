"""Find the value that a sentence in English or Japanese says is a password or a key.

The more plainly the grammar points at a word, the less that word must look like a secret.
"""

import unicodedata
from collections.abc import Iterator

from msgspec import Struct

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.candidate import Candidate
from friendpack.scan.checks.file_kinds import FileKind
from friendpack.scan.checks.strength import (
    Grade,
    Shape,
    grade,
    is_technical,
    key_shape,
    meets_grade,
    password_shape,
)

_REACH = 130
_BEHIND = 300
"""More than the longest value with what links it to its cue, so that none is cut."""
_MOST_WORDS = 12

_WORD_START = r"""[(:=]*(?=[!#-\[\]-~]|"(?![,:}\]])|「|『|“|‘)"""
_SENTENCE_END = r"""\.\s|\?\s|。|\n|\\|\x00|\x1b|"[,:}\]]|</(?:title|h\d|div|label|button)>"""
_OWN_LINE = r'[ \t]*\r?\n\s{0,8}(?:```\w*\r?\n\s{0,8})?(?=[!-~]{6,2000}[ \t]*(?:[\r\n"]|$))'
_OFFERED = r"(?i)\bhere(?: is|'s) (?:\w+ ){1,3}\Z"
# A sentence may announce the value and leave it to the next one, or to a line of its own.
_ANNOUNCED = (
    r"(?s:.{0,8}?)("
    rf"(?:[:.]|：|。|です|は|ます|(?<=ワード)){_OWN_LINE}"
    r"|。 ?(?:→ ?|(?:正しく|正解|新しいの|今の|本当)は ?)?"
    r"(?=[!-~]{6,2000} ?(?:です|だよ|で(?:開|入|ログイン|解凍)|[\r\n\"]|$))"
    r"|[.?] (?i:(?:it|mine|ours|that)(?: is| was|'s)|a:|answer:) )"
)
_VALUE = r"[!#-&(-\[\]-_a-~]"
# `X is the root password`, `use X as the key`, `X が今のパスワード`, `X ←トークン`
_NAMED_AFTERWARDS = (
    rf"(?<!{_VALUE})(?<![\\\x1b])({_VALUE}{{6,200}}?)(?:[`'\"]|」|』)?"
    r"(?: (?i:(?:is|was|as|for|in|into) (?:the|my|our|your) (?:[\w-]{1,20} ){0,2})"
    r"| ?(?:<-+|←|が|を|(?:と|って)いう|って)(?:(?!。|、)[^\n\"\\]){0,24}?)\Z"
)
_MAY_BE_NAMED = r"(?i)(?:the|my|our|your) |<-|←|が|を|いう|って"


class Word(Struct, frozen=True):
    """How the word that the candidate's span is on stands to the cue."""

    gap: bytes
    """What lies between them."""
    quoted: bool = False
    before_cue: bool = False


def words_around(candidate: Candidate) -> Iterator[Word]:
    """Put the span on each word after the cue, and then on one that the cue names afterwards."""
    if candidate.kind is FileKind.CODE and not holds(candidate.before(100), r"#|//|\*"):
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
        after_value = candidate.end + 1 if quoted else candidate.end
        position = max(after_value, word.end() + 1)
        yield Word(data[cue : word.end()], quoted)
    offered = stop == cue and holds(candidate.before(40), _OFFERED)
    pattern = f"(){_OWN_LINE}" if offered else _ANNOUNCED
    announced = end and compiled(pattern).match(data, max(cue, stop - 8), stop + 2100)
    if announced and announced.start(1) <= stop:
        quoted = candidate.read_literal(announced.end())
        yield Word(data[cue : announced.start(1)] + b":", quoted)
    before = candidate.before(_BEHIND)
    named = holds(before[-50:], _MAY_BE_NAMED) and compiled(_NAMED_AFTERWARDS).search(before)
    if named:
        offset = candidate.match_start - len(before)
        candidate.start, candidate.end = offset + named.start(1), offset + named.end(1)
        yield Word(before[named.end(1) :], before_cue=True)


_CLOSE = 12
"""A plain word is the password only within this many bytes of its cue."""
_PLAIN_WORD = r"[A-Za-z][a-z]{0,10}$"
_STATED = (
    r"(?i)(?:(?:\bis|\bwas|'s)(?: now| still| just| literally| actually)?:?|は:?|は、|^:|：|＝)"
    r"(?:\s|　)*$"
)
_LINKED = (
    r"(?i)(?:^|\b(?:to|be|as|with|use|try|type|enter|still|now)|^ of|--body"
    r"|[:=|]|を|が|って|として|→|->|—|〜)(?:\s|　)*$"
)
_ONLY_PUNCTUATION = r"(?:[\s,(-]|　|、|（|】|に|も)*$"
# What Japanese puts after a value that it states, or tells someone to use.
_USED = (
    r"""(?:[`'"]|」|』|\*\*)?(?: |、)?(?:です|でした|だ(?!け)|やで|っす|ね|のまま|って|とな"""
    r"|なので|に(?:し|な|変|設)|を(?:使|お使|ご利用|設定|指定)|(?:を|と)(?:入力|打)"
    r"|で(?:ログイン|入|通|いけ|開|お願|統一|試|[\r\n\"]|$))"
)
# The cue only describes another noun, as in "password manager".
_COMPOUND = (
    r"(?i) (?:manager|validat|error|prompt|polic|field|reset|hash|strength|screen|page|form|input"
    r"|column|regex|auth|rotation|database|file|change\b|box|length|limit|count"
    r"|(?:var)?char\(|text not)"
    r"|(?:の)?(?:入力|認証|リセット|ポリシー|管理|欄|画面|方式|再設定|なし|付き|ハッシュ|バリデ|件)"
)
_OWNER = r"(?i)(?:^|\W\W|\x22|\b(?:the|my|our|new|old|admin|root|db|ssh|ftp|vpn|wi-?fi|and) )\Z"
_OF_A_PLACE = r"(?i)\b(?:on|in|for|from|by|at|via|per|under|account|named|called) (?:the )?$"
_ANOTHER_FIELD = (
    r"(?i)(?:\b(?:user(?:name)?|id|host|name)\b|ユーザー名?|ホスト)(?: is|は|：|[\W])*$"
    r"|\b[A-Z]:[\\\t]"
)
_OF_A_NAME = (
    r"(?:\s|　)*(?:で(?:管理|保管|保存|生成|共有)|に(?:保管|保存|入って|あり|ある|聞|登録)"
    r"|に(?:移行|まとめ|記載|書)|を参照"
    r"|さん|様|だけ|から|経由|コンポーネント|クラス|関数|メソッド|モジュール|ライブラリ"
    r"|component|class|function|module|edition)"
)
_NOT_A_KEY = (
    r"(?i)\b(?:commit|sha\d*|hash|digest|fingerprint|checksum|public)\b|(?:\b|_)id\b"
    r"|\bcach|コミット|ハッシュ|フィンガープリント|キャッシュ"
)
_A_SECRET_KEY = (
    r"(?i)(?:api|access|secret|private|licen[sc]e|signing|encryption|master|admin|auth|the|my|our"
    r"|this|new|old|prod|production|staging)[ _]?\Z"
)
_A_SECRET_KIND = r"(?i)(?:api|アクセス|シークレット|秘密|認証|ライセンス|本番)(?: |の|用)*\Z"
_OTHER_KIND_OF_KEY = (
    r"(?i)(?:公開|キャッシュ|主|外部|ソート|ページ|冪等(?:性)?|パーティション"
    r"|(?:public|cache|page|csrf|idempotency|primary|foreign|partition|sort|routing)[ _])\Z"
)
_ADJECTIVE = r"[a-z]+(?:ed|ing|ble|ly|ive|ent|ory|ry|ure|ong|ak|rt|al)(?:-\w+)*$|\w+-\w+-\w+$"
_REMARK = (
    r"(?:ed|ing|ly|tion)$|^(?:must|should|will|with|from|your|that|this|than|when|only|least|have"
    r"|enter|leave|same|more|into|please|characters|letters|contains?|minimum|every|after)$"
)
_OF_A_POLICY = r"文字|桁|以上|以内|以下|日|回|分|時間|ビット|バイト"


def password(candidate: Candidate) -> bool:
    doubtful = _may_mean_another_thing(candidate)
    spans = []
    for word in words_around(candidate):
        value = candidate.value
        if len(word.gap) > _CLOSE and starts(value, _PLAIN_WORD):
            continue
        shape = password_shape(value)
        if not shape or (not word.before_cue and holds(word.gap, _ANOTHER_FIELD)):
            continue
        needed = _shape_needed(candidate, word)
        if doubtful and not _is_typed_in(candidate, word):
            needed = Shape.SURE if needed >= Shape.STRONG else Shape.STRONG
        if shape >= needed and meets_grade(value, candidate.kind, Grade.WORD):
            spans.append((candidate.start, candidate.end))
    if spans:
        (candidate.start, candidate.end), *candidate.others = spans
    return bool(spans)


def _may_mean_another_thing(candidate: Candidate) -> bool:
    """`passwd` is also a command, and `pass` a verb or a compiler's stage."""
    cue, after = candidate.lead.lower(), candidate.after(30)
    if cue == b"passwd":
        return starts(after, r" (?!is )\w")
    if cue == b"pass" and starts(after, r" \w"):
        return not holds(candidate.before(12), _OWNER)
    return starts(after, _COMPOUND)


def _is_typed_in(candidate: Candidate, word: Word) -> bool:
    """As in "enter X in the password field"."""
    if word.before_cue:
        return holds(word.gap, r"^\W* in")
    return starts(candidate.after(16), r"(?:」)? ?(?:を|と)(?:入力|打)")


def _shape_needed(candidate: Candidate, word: Word) -> Shape:
    if word.before_cue:
        return Shape.STRONG if holds(word.gap, r"^\W* for ") else Shape.LIKELY
    after = candidate.after(30)
    if holds(word.gap, _OF_A_PLACE) or starts(after, _OF_A_NAME):
        return Shape.SURE
    if holds(word.gap, _STATED):
        return Shape.WORD if _is_whole_statement(candidate, word) else Shape.LIKELY
    return Shape.LIKELY if _is_pointed_at(candidate, word) else Shape.STRONG


def _is_pointed_at(candidate: Candidate, word: Word) -> bool:
    if holds(word.gap, _STATED) or holds(word.gap, _LINKED) or starts(word.gap, _ONLY_PUNCTUATION):
        return True
    return starts(candidate.after(30), _USED)


def _is_whole_statement(candidate: Candidate, word: Word) -> bool:
    """Whether even a plain word must be the password: `パスワードは sakura です`."""
    value, after = candidate.value, candidate.after(24)
    if starts(value, r"[a-z]{3,}(?:[ -][a-z]{3,}){3,}$"):
        return word.quoted or b"-" in value
    if len(word.gap) > _CLOSE or holds(candidate.before(8), r"(?i)\b(?:an?|each|every) $"):
        return False
    if starts(after, r"""(?:[`'"]|」|』)? ?(?:です|だよ|でした)"""):
        return True
    if not starts(after, r"""(?:[`'"]|」|』|”|’)?(?:[.,]?(?:[\r\n"\\]|$)|[.,] |。)"""):
        return False
    mine = holds(candidate.before(8), r"(?i)\b(?:my|our|wi-?fi|admin|root|db) $")
    return word.quoted or value.isdigit() or (mine and not starts(value, _ADJECTIVE))


def japanese(candidate: Candidate) -> bool:
    """Typed with the input method on. Without digits, it cannot be told from a remark."""
    value = unicodedata.normalize("NFKC", candidate.value.decode(errors="ignore")).encode()
    if candidate.value.isascii() or candidate.kind in (FileKind.CODE, FileKind.PROGRAM):
        return False
    if value.isascii():
        return not is_technical(value) and grade(value) >= Grade.WORD and holds(value, r"\d")
    return holds(value, r"\d\d") and not holds(value, _OF_A_POLICY)


def passphrase(candidate: Candidate) -> bool:
    """Several plain words, none of which a remark about a password would use."""
    words = candidate.value.split()
    if any(holds(word, _REMARK) for word in words) or sum(not grade(word) for word in words) > 1:
        return False
    return meets_grade(candidate.value, candidate.kind, Grade.WORD)


def key(candidate: Candidate) -> bool:
    before = candidate.before(24)
    if candidate.lead.lower() == b"key" and not (
        holds(before, _A_SECRET_KEY)
        or (not before[-1:].isalnum() and starts(candidate.after(4), " is | ?(?:は|を|：)"))
    ):
        return False
    if holds(before, _OTHER_KIND_OF_KEY):
        return False
    for word in words_around(candidate):
        if not (shape := key_shape(candidate.value)) or _is_fingerprint(candidate):
            continue
        if word.before_cue:
            introduced = candidate.data[max(0, candidate.start - 20) : candidate.start]
            only_used_for = holds(word.gap, r"^\W* (?:for|in)|^ ?を")
            fits = not only_used_for and not holds(introduced, _NOT_A_KEY)
        else:
            fits = shape is Shape.STRONG or _is_pointed_at(candidate, word)
        if fits and meets_grade(candidate.value, candidate.kind, Grade.RANDOM):
            is_any_key = candidate.lead == "キー".encode() and not holds(before, _A_SECRET_KIND)
            candidate.is_doubtful = is_any_key and shape < Shape.STRONG
            return not holds(word.gap, _NOT_A_KEY)
    return False


def _is_fingerprint(candidate: Candidate) -> bool:
    """A conversation often quotes friendpack's own `[github-token 0123456789abcdef]`."""
    return starts(candidate.value + candidate.after(1), r"[0-9a-f]{16}\]$")
