"""Grade a value by how much it looks like a real secret, from its characters alone."""

import re
from enum import IntEnum
from functools import cache, lru_cache
from itertools import pairwise


class Grade(IntEnum):
    NONE = 0
    """A placeholder, a mask, or a reference to the secret."""
    STOCK = 1
    """`password`, `admin`: what manuals write, and what careless people really use."""
    WORD = 2
    CHOSEN = 3
    """Letters with digits or symbols, as people make up passwords."""
    RANDOM = 4


@cache
def compiled(pattern: str) -> re.Pattern[bytes]:
    """Compiled on first use: a clean file needs almost none of the expressions."""
    return re.compile(pattern.encode())


_NOT_VALUES = frozenset(
    b"""none null nil true false yes no on off undefined empty unset default required optional
    string str bytes int bool boolean number text varchar char any object unknown hidden value
    auto prompt ask always never enabled disabled include omit same-origin env file stdin await new
    function lambda return self this that await require yield typeof async not todo tbd n/a
    incorrect invalid wrong correct missing expired changed reset blank encrypted hashed plaintext
    failed error success valid protected private public masked removed omitted generated random
    provided stored saved needed ignored different unchanged below above here there set unused
    bcrypt scrypt argon2 argon2id pbkdf2 md5 sha1 sha256 sha512 base64 utf8 utf-8 oauth oauth2
    scram-sha-256 basic bearer write read inherit input field label length write-only""".split()
)
_STOCK = frozenset(
    b"""password passwd pass pwd pw passphrase secret token key apikey user username admin root test
    testing guest demo foo bar baz foobar abc abcd xyz qwerty postgres mysql redis mongo rabbitmq
    minioadmin tiger 123 1234 12345 123456 12345678 abc123 p@ssword p@ssw0rd passw0rd hoge fuga
    hogehoge""".split()
)
_VOCABULARY = (
    r"(?i)pass|pwd|secret|token|key|auth|cred|user|name|login|hash|value|field|config|param|data"
    r"|env|arg|input|text|string|error|option|default|test|(?:^|[_.-])(?:pw|new|old|get|my|id)"
)
_MADE_UP = (
    r"(?i)example|placeholder|redacted|change[_-]?(?:me|this|it)|replace[_-]?(?:me|this|with)|dummy"
    r"|sample|x{6}|insert[_-]|not[_-]?(?:a[_-]?)?real|(?:^|[^a-z0-9])(?:your|fake|mock|x{4})"
    r"|[_-]here$|goeshere"
)
_REFERENCE = (
    r"(?:\$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*\d?|\d)(?:$|[/.:\[-])|\$[({]|\$\$\w+$"
    r"|%[\w.]+%$|%[(\[{]|%[-\d.]*[a-z](?:$|\W)|[<\[({].*[>\])}]$|<[\w%?/]|\[[A-Z]{4}|\{[\w.]*(?:[}:!\[(]|$)"
    r"|__\w+__$|@[\w.]+@$|[:@&*!]{1,2}[a-z_]+$|--?[a-z][a-z-]*(?:=|$)|[A-Z]+(?:_[A-Z0-9]+)+$|ENC[(\[]"
    r"|[a-z][a-z0-9+]*://|(?:arn|vault|env|file|secret|ref|keychain|ssm):|[A-Za-z]:[\\/]|\^.*\$$|\(\?"
    r"|(?:~|\.\.?)/|/(?:[a-z._-]+/|[a-z._-]+$)|[\w./-]+\.(?:txt|json|pem|key|ya?ml|env|py|js|ts|md|html)$"
    r"|.*(?:\$\{[\w.:-]+\}|\{\{.*\}\}|[#%]?\{[a-z_.]+\}|<[a-z_ -]{3,}>|\*{3}|\.{3}|#{4}|…|•|●|＊))"
)
_PIECES = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
# Each letter, then those that commonly follow it in English or in romanised Japanese.
_FOLLOWERS = b"""abcdgiklmnprstuvwy baeilorsu cacehiklorstu dadeilorsu eabcdefgilmnpqrstvwxy
    faefilortu gaehilnorsu haeiortu iabcdefglmnoprstvxz jis kaeiosu ladeilostuy
    mabeimopsu nacdefgiklnostuv oabcdfgiklmnoprstuvw paeiloprstuy qu
    racdefgiklmnoprstuy sacehiklopstuwy tacehiloprstuy uabcefgilmnprst vaei
    waehinors xaceipt yaopst ze"""
_PAIRS = frozenset((row[0], follower) for row in _FOLLOWERS.split() for follower in row[1:])


def is_wordy(value: bytes) -> bool:
    """Whether it is mostly words, as a name in a program is."""
    value = value[:200]
    words = [piece for piece in compiled(_PIECES).findall(value) if _is_word(piece.lower())]
    covered = sum(map(len, words))
    characters = len(value.translate(None, b"_-./: "))
    return covered >= 0.65 * characters and covered >= 3.5 * len(words) > 0


def _is_word(letters: bytes) -> bool:
    rare = sum(pair not in _PAIRS for pair in pairwise(letters))
    return len(letters) > 1 and rare <= len(letters) // 6


def is_filler(value: bytes) -> bool:
    """Whether someone typed it to stand for a token: `xxxxxxxx`, `0123456789abcdef`, `YOUR_KEY`."""
    if len(value) < 300 and compiled(_MADE_UP).search(value):
        return True
    head = value[:200].lower()
    steps = sum(0 <= second - first <= 1 for first, second in pairwise(head))
    return steps >= 0.6 * len(head) > 3


def is_random(value: bytes) -> bool:
    return len(value) >= 12 and len(set(value)) >= 7 and b" " not in value and not is_wordy(value)


def names_something(value: bytes) -> bool:
    """Whether it holds a word that programs use in the names of things."""
    return bool(compiled(_VOCABULARY).search(value))


@lru_cache(maxsize=1024)
def grade(value: bytes) -> Grade:
    lower = value.lower()
    if lower in _STOCK:
        return Grade.STOCK
    if len(value) < 4 or len(set(value)) < 3 or lower in _NOT_VALUES or is_filler(value):
        return Grade.NONE
    if not compiled(r"[A-Za-z0-9].*[A-Za-z0-9]").search(value):
        return Grade.NONE
    if compiled(_REFERENCE).match(value) and not _is_noise(value):
        return Grade.NONE
    if compiled(r"[A-Za-z]+(?:[ _./:,'-]+[A-Za-z]+)*[.:?]?$").match(value) and not is_random(value):
        return Grade.STOCK if names_something(value) else Grade.WORD
    if b" " in value or not value.isascii():
        return Grade.STOCK
    if len(value) < 6 or compiled(r"[\d.,:_-]+$").match(value):
        return Grade.WORD
    return Grade.RANDOM if is_random(value) else Grade.CHOSEN


def _is_noise(value: bytes) -> bool:
    """Generated passwords hold every symbol, and so can start as a reference does."""
    if len(value) < 14 or compiled(r"\*{3}|\.{3}|://|[^!-~]|^\$\{.*\}$|^ENC|^arn:").search(value):
        return False
    mixed = compiled(r"[A-Za-z]\d+[A-Za-z]|[a-z][A-Z]{2}|[^\w\s]\d[A-Za-z]").findall(value)
    return len(mixed) >= 2 and not compiled(r"[a-z]{6}|[A-Z]{6}|[a-z]-[a-z]\w-").search(value)
