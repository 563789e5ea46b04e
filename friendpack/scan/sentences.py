"""Walk the words around a cue such as "password", in English or Japanese."""

from collections.abc import Iterator

from msgspec import Struct

from friendpack.scan.candidate import Candidate
from friendpack.scan.places import Place
from friendpack.scan.values import compiled, holds

_REACH = 130
_BEHIND = 300
"""More than the longest value with what links it to its cue, so that none is cut."""
_MOST_WORDS = 12

_WORD_START = r"""[(:=]*(?=[!#-\[\]-~]|"(?![,:}\]])|「|『|“|‘)"""
_SENTENCE_END = r"""\.\s|\?\s|。|\n|\\|\x00|\x1b|"[,:}\]]"""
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
