"""Grade a value by how much it looks like a real secret."""

import string
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.file_kinds import FileKind
from friendpack.scan.decode.base64_hex import from_base64

# In any language or tool, a name in brackets stands for a value: ${NAME}, #{cfg}, env(NAME),
# $__file{/run/x}, {{ name }}, <%= name %>, ((name)), \\(name) or @Vault(Name=x).
_NAME_IN_BRACKETS = (
    r"(?:[$#%@\\][\w.]{0,30}|^[A-Za-z_][\w.:]{0,30}|[{(<])[{(%][-=!]? ?[\"'$@./:]{0,2}"
    r"(?P<name>[A-Za-z_][\w./:-]*)"
)
# Or a store's name comes before the path of the value in it: vault:kv/app, ssm:/app/db.
_PATH_IN_A_STORE = r"[a-z][a-z\d+.-]{1,24}(?::|://|=)(?P<name>/?[A-Za-z_][\w.-]*(?:[/:#][\w.-]+)*)$"
_NEVER_GENERATED = r"\*{3}|\.{3}|://|[^!-~]|^\$\{.*\}$|^ENC"
# A call, a list of strings, a class's constant, a declaration of CSS, a pattern or a colour.
_CODE = (
    r"[A-Za-z_][\w.]*\((?:[a-z_$]+\)*|\))$|\[['\x22][a-z]|\w+::[a-z]{4}"
    r"|(?:style=)?[a-z]{3,}(?:-[a-z]+)*:(?:#[\da-fA-F]{3}|-?[\d.]+(?:px|r?em|pt|%)|[\w-]+;[a-z-]+:)"
    r"|.*\[(?:\^|A-Z|a-z|0-9)[^\]]*\][+*{]"
    r"|#[\da-fA-F]{6}(?:;|$)|[\d.]+(?:px|r?em|pt)\b"
)


class Grade(IntEnum):
    NONE = 0
    """A placeholder, a mask, or a reference to the secret."""
    STOCK = 1
    """`password`, `admin`: what manuals write, and what careless people really use."""
    WORD = 2
    CHOSEN = 3
    """Letters with digits or symbols, as people make up passwords."""
    RANDOM = 4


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
# Each letter, then those that commonly follow it in English or in romanised Japanese.
_FOLLOWERS = b"""abcdgiklmnprstuvwy baeilorsu cacehiklorstu dadeilorsu eabcdefgilmnpqrstvwxy
    faefilortu gaehilnorsu haeiortu iabcdefglmnoprstvxz jis kaeiosu ladeilostuy
    mabeimopsu nacdefgiklnostuv oabcdfgiklmnoprstuvw paeiloprstuy qu
    racdefgiklmnoprstuy sacehiklopstuwy tacehiloprstuy uabcefgilmnprst vaei
    waehinors xaceipt yaopst ze"""
_PAIRS = frozenset((row[0], follower) for row in _FOLLOWERS.split() for follower in row[1:])

_SYMBOLS = frozenset(string.punctuation.encode())
_CODE_OR_PROSE = r"[a-z]{3} [a-z]{3}|\(\?|\]\{|\{\{\w|\{\w+(?::\d+)?\}"
_PIECES = r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
_VOCABULARY = (
    r"(?i)(?<!com)pass(?!ion)|(?<!mon|don|tur|hoc|mic|his)key|(?<!sa)cred|name"
    r"|pwd|secret|token|auth|user|login|hash(?!i)|value|field|config|param|data|input|text|string"
    r"|error|option|default|(?<!la|ea)test|(?<![a-z])(?:env|arg)|(?-i:Env|Arg)"
    r"|(?:^|[_.-])(?:pw|new|old|get|my|id)"
)
_MADE_UP = (
    r"(?i)example|placeholder|redacted|change[_-]?(?:me|this|it)|replace[_-]?(?:me|this|with)"
    r"|dummy|sample|random[_-]?(?:chars|string)|x{6}|insert[_-]|not[_-]?(?:a[_-]?)?real"
    r"|[_-]here$|goeshere|personal_?access_?token|(?:^|[^a-z0-9])(?:your|fake|mock|x{4})"
    r"|4eC39HqLyjWD|BQokikJOvBiI"  # The keys in Stripe's manual.
)
_REFERENCE = "|".join(
    [
        r"\$(?:env:)?(?:[A-Z_][A-Z0-9_]*|[a-z_]+(?:[A-Z][a-z]+)*\d?|\d)(?:$|[/.:\[-])",  # $NAME
        r"\$[({]|\$\$\w+$|__\w+__$|@[\w.]+@$|[:@&*!]{1,2}[a-z_]+$",  # other variables
        r"%(?:[A-Z\d_]+|[a-z\d_.]+|[A-Za-z_.]+)%$",
        r"\{@|%[(\[{]|%[-\d.]*[a-z](?:$|\W)|\{[\w.]*(?:[}:!\[(]|$)",  # format strings
        r".*(?:\$\{[\w.:-]+\}|\{\{.*\}\}|\{(?:[a-z_.]{2,}|\w+:\d+)?\}|<[a-z_ -]{3,}>)",  # templates
        r"[<\[({].*[>\])}]$|<[\w%?/]|\[[A-Z]{4}|[A-Z]+(?:_[A-Z0-9]+)+$",  # <name>, [NAME], A_NAME
        r".*(?:\*{3}|\.{3}|#{4}|…|•|●|＊)",  # masks
        r"[a-z][a-z0-9+]*://|(?:vault|env|file|secret|ref):|ENC[(\[]|\{cipher\}",  # stores
        r"[A-Za-z]:[\\/]|(?:~|\.\.?)/|/[a-z._-]+(?:/|$)",  # paths
        r"[\w./-]+\.(?:txt|json|pem|key|ya?ml|env|py|js|ts|md|html)$",
        r"--?[a-z][a-z-]*(?:=|$)",  # flags
        r"\^.*\$$|\)?\(?\?(?:[:i]|<?[!=])|.*\[\^.{1,4}\]",  # regular expressions
        r"\d+\.[a-z]+$|\*[a-z]+\*$|#[a-z_]+$",  # 5.days, *emphasis*, #method
        r"(?:[\^~]|[<>=]=?)v?\d+\.[\dx*]|\d*\*[A-Z]+$",  # a range of versions, a grammar's rule
        r"[a-z_]+(?::[\w,]+)?(?:\|[a-z_]+(?::[\w,]+)?)+$",  # Laravel's required|min:8
        r"(?:\\x[0-9a-fA-F]{2}){1,5}$|anonymous@",  # a few bytes, FTP's guest
    ]
)
_PUBLIC = (
    r"(?:msg|req|resp|toolu|srvtoolu|call|chatcmpl|run|thread|asst|file|org|proj|evt|cus|pi|price"
    r"|pk_(?:live|test)|pk-lf|phc|sb_publishable|sha\d+|ssh|ecdsa)[_:-]|pk\.eyJ|age1|0x[0-9a-fA-F]{40}$"
    r"|AAAA[BCE]|MII?B[IC]jAN|MFkw|MIGfMA|\d{4}-\d\d-\d\d|v?\d+\.\d+|data:"
    r"|[\w.+-]+@[\w-]+\.[a-z.]+$|AC[0-9a-f]{32}$"
)
_EXPRESSION = (
    r"[&*!@(\[{+-]*([A-Za-z_$][\w$]*(?:(?:[?!]?\.|->|::)[A-Za-z_$][\w$]*)*)([(\[<]|[!?]?$)"
)
_DOTTED_PASSWORD = (
    r"[A-Za-z]+\.[A-Za-z]+(?:19|20)\d\d!?$"
    r"|[A-Z][a-z]{2,}\.(?!(?i:u?int|float|complex|base|sha|utf|aes|item|field))[A-Za-z]{3,}\d{2,}!?$"
)
_SPACED = r"(?=.*[A-Za-z]{4}\d\d)(?!.*\b[a-z]{2,} [a-z]{2,}\b)[!-~]+(?: [!-~]+){1,2}$"
_PIECE_OF_A_NAME = r"(?:[a-z]+(?:[A-Z][a-z]+)*|[A-Z]+)(?:\d{1,2}[a-z]{0,2})?$|\d{1,2}$"
_SHORT_NAME = r"[a-z_.]{1,12}\d?$|[a-z]+\.[a-z]+\d{0,2}[a-z_.]*$"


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
    if len(value) < 300 and holds(value, _MADE_UP):
        return True
    head = value[:200].lower()
    steps = sum(0 <= second - first <= 1 for first, second in pairwise(head))
    return steps >= 0.6 * len(head) > 3


def is_random(value: bytes) -> bool:
    return len(value) >= 12 and len(set(value)) >= 7 and b" " not in value and not is_wordy(value)


def is_scrambled(value: bytes) -> bool:
    """Whether its letters change case as no name's do."""
    return len(compiled(r"[a-z][A-Z]|[A-Z]{2}[a-z]").findall(value)) >= 2 and not is_wordy(value)


def is_public(value: bytes) -> bool:
    """Whether it is a message id, a digest, a public key, a date or the like."""
    return starts(value, _PUBLIC)


def is_expression(value: bytes) -> bool:
    """Whether an unquoted value is a program's way to fetch one."""
    match = compiled(_EXPRESSION).match(value)
    if (
        not match
        or _is_generated(value)
        or not (is_wordy(match[1]) or starts(match[1], _SHORT_NAME))
    ):
        return False
    if starts(value, _DOTTED_PASSWORD):
        return False
    if match[2] in (b"(", b"[", b"<"):
        return not holds(value, r"[#%^@]\w|\d\d\)!")
    if holds(value, r"(?:\.|->|::)[A-Za-z_]"):
        return True
    return has_name_word(value) and not holds(value, r"\d\d|[A-Za-z]\d[a-z]|!")


def is_reference(value: bytes) -> bool:
    """Whether it only says where the value is to be found."""
    if match := compiled(_NAME_IN_BRACKETS).search(value):
        is_template = starts(value, r"[$#\\][{(]|\{[{%]|<%")
        if is_template or not _is_generated(value):
            return _is_plain_name(match["name"]) or (
                is_template and not is_scrambled(match["name"])
            )
    match = compiled(_PATH_IN_A_STORE).match(value)
    return bool(match and holds(match["name"], r"[/_]") and is_name(match["name"]))


def _is_plain_name(name: bytes) -> bool:
    return (
        is_name(name)
        or starts(name, r"[a-z]{2,}$|[A-Z]{2,}$")
        or (len(name) > 3 and is_wordy(name))
    )


def is_name(value: bytes) -> bool:
    """Whether it is words joined as programs join them, with no more digits than `s3` or `v2`."""
    pieces = compiled(r"[_./:#-]+").split(value.strip(b"/_"))
    if len(pieces) < 2 or not all(starts(piece, _PIECE_OF_A_NAME) for piece in pieces):
        return False
    return not any(len(piece) > 7 and not is_wordy(piece) for piece in pieces)


def is_digest(value: bytes) -> bool:
    return starts(value, r"[0-9a-f]{32,128}$|[0-9A-F]{32,128}$")


def is_stock(value: bytes) -> bool:
    return value.lower() in _STOCK


def has_name_word(value: bytes) -> bool:
    """Whether it holds a word that programs use in the names of things."""
    return holds(value, _VOCABULARY)


@lru_cache(maxsize=1024)
def grade(value: bytes) -> Grade:
    lower = value.lower()
    if is_stock(value):
        return Grade.STOCK
    if len(value) < 4 or len(set(value)) < 3 or lower in _NOT_VALUES or is_filler(value):
        return Grade.NONE
    if not holds(value, r"[A-Za-z0-9].*[A-Za-z0-9]|[\x80-\xff]\d"):
        return Grade.NONE
    if value.startswith(b"arn:") or is_reference(value) or starts(value, _CODE):
        return Grade.NONE
    if len(value) >= 40 and len(set(value) & _SYMBOLS) >= 8 and not is_wordy(value):
        return Grade.NONE if holds(value, _CODE_OR_PROSE) else Grade.RANDOM
    if starts(value, _REFERENCE) and not _is_generated(value):
        return Grade.NONE
    if starts(value, r"[A-Za-z]+(?:[ _./:,'-]+[A-Za-z]+)*[.:?]?$") and not _is_gibberish(value):
        return Grade.STOCK if has_name_word(value) else Grade.WORD
    if starts(value, _SPACED) and not has_name_word(value):
        return Grade.CHOSEN
    if starts(lower, r"(?:test|some|foo)[_-][a-z_-]+\d*$|[a-z0-9_]*_(?:password|secret)\d?$|.* "):
        return Grade.STOCK
    if not value.isascii() and not _is_chosen_in_any_script(value):
        return Grade.STOCK
    if len(value) < 6 or starts(value, r"[\d.,:/_-]+$"):
        return Grade.WORD
    return Grade.RANDOM if is_random(value) else Grade.CHOSEN


def _is_chosen_in_any_script(value: bytes) -> bool:
    """A translated label has no digit, and a rule about passwords has one before its unit."""
    if holds(value, r"(?=.*\d)(?=.*[A-Za-z])[!-~]{6}"):
        return True
    words = value.decode(errors="replace")
    if not 6 <= len(words) <= 40 or holds(value, r"、|。|，|：|（|[{<%]"):
        return False
    if holds(value, r"[\xe3-\xed]"):
        return holds(value, r"\d{3}|\d\d\W?$|[A-Za-z]{3}.*\d") and not holds(
            value, "文字|桁|位|字|자"
        )
    return holds(value, r"\d|.[!#$*@].")


def _is_gibberish(letters: bytes) -> bool:
    return is_random(letters) or (len(letters) >= 8 and letters.isalpha() and is_scrambled(letters))


def _is_generated(value: bytes) -> bool:
    """Generated passwords hold every symbol, and so can start as a reference or a call does."""
    if len(value) < 10 or holds(value, _NEVER_GENERATED):
        return False
    mixed = compiled(r"[A-Za-z]\d+[A-Za-z]|[a-z][A-Z]{2}|[A-Z][#%^@&*!]|[#%^@&*!][A-Z\d]")
    return len(mixed.findall(value)) >= 2 and not holds(value, r"[a-z]{6}|[A-Z]{6}|[a-z]-[a-z]\w-")


def meets_grade(value: bytes, kind: FileKind, least: Grade) -> bool:
    """Whether the value has the grade that its kind of file asks for, which is usually `least`."""
    if kind is FileKind.PROGRAM:
        return is_strong(value)
    return grade(value) >= (max(least, Grade.CHOSEN) if kind is FileKind.CODE else least)


def is_strong(value: bytes) -> bool:
    """Whether it is a long random key, or a strong password that does not call itself one."""
    if not starts(value, r"(?=.*[A-Z])(?=.*[a-z])(?=.*\d)[!-~]{10,}$"):
        return False
    if starts(value, r"[\w+/=.%-]+$"):
        jwt_or_words = holds(value, r"^eyJ|[a-z]{12}")
        if len(value) < 32 or jwt_or_words or grade(value) is not Grade.RANDOM:
            return False
        return not (value.rstrip(b"=").isalnum() and is_filler(from_base64(value.rstrip(b"="))))
    odd = holds(value, r"(?i)p[a@4][s$5]{2}|s[e3]cr[e3]t|123|%[0-9A-F]{2}|[\\:;,=()\[\]{}<>]")
    return not odd and not has_name_word(value) and grade(value) >= Grade.CHOSEN


class Shape(IntEnum):
    NONE = 0
    WORD = 1
    """Only a whole statement makes it a password: `sakura`, `4917`."""
    LIKELY = 2
    """It could as well name a user or a host: `tanuki42`, `maple-river-coffee`."""
    STRONG = 3
    """Few things but passwords are spelt so: `tanuki0805`, `MapleRiver42`."""
    SURE = 4
    """Nothing else is: `Maple#42`, `qZxRtv8LmKw2`."""


_VERSIONED = (
    r"sha|md|aes|rsa|utf|pbkdf|argon|base|oauth|pkcs|rfc|cve|iso|tls|ssl|http|ipv|ed|hs|rs|es|pep"
    r"|win|ec|[xskvi]|u?int|bpo|gh|ntlmv|wpa|auth|saml|fido|soc|latin|utf8mb|zxcvbn"
    r"|python|java|jdk|php|node|ruby|postgres(?:ql)?|mysql|redis|sqlserver|oracle|nginx|openss[hl]"
    r"|ubuntu|debian|centos|rhel|windows|macos|ios|android|iphone|ipad|pixel|chrome|safari|edge"
    r"|firefox|office|outlook|excel|microsoft|keycloak|bitwarden|lastpass|1password|yubikey"
)
_UNIT = r"[a-z]{1,3}|(?:bit|byte|char|character|digit|day|hour|min|minute|sec|second|time|round)s?"
_TECHNICAL = "(?i)" + "|".join(
    [
        rf"(?:.*[_./-])?(?:{_VERSIONED})[#/_-]?\d{{1,5}}(?:[a-z]{{0,2}}\??$|[/_.-])",
        r"(?-i:[A-Z]{2,5}-\d{1,5}$|0x[0-9a-fA-F]+$)|[a-z]:\\",  # tickets, codes, Windows' paths
        rf"\d+(?:[-_ ][a-z]{{1,10}}|{_UNIT})(?:[-+]|$)|1password",
        r"(?:pr|mr|issue)#\d+$|[\w/-]+@\d+\.\d|\d+x\d+$",  # pull requests, packages, sizes
        r"#\d|@(?-i:[a-z\d_]+)$|:\w+:|[a-z]+-[a-z]+-\d$",
        r"(?-i:[a-z\d_.-]+[<>=])|(?!(?-i:[A-Z][a-z]+\d\d))[\w.-]*/[\w./-]*$",
        r"[\w.-]+\.(?:[a-z]{2,5}|mp[34])(?::\d+)*$",
    ]
)
_SYMBOL = r"[!@#$%^&*+?~]\w|\d[!@#$%?*]"
_STRONG = "|".join(
    [
        r"[A-Za-z]{4,}[_-]?\d{3,}$|[A-Za-z]{2,3}\d{6,8}$",  # a word or initials, and a date
        r"(?:[A-Z][a-z]{2,}){2,}\d{2,}$|\d{2,}[A-Z][a-z]{3,}$",
        r"(?i:.*(?:qwer|asdf|zxcv|1qaz|zaq1|2wsx|xsw2))",  # a walk over the keyboard
    ]
)
_DICED = r"[a-z]{3,}(?:-[a-z]{3,}){2,}$"
_PHRASE = r"(?:^|-)(?:and|for|the|not|non|per|one|use|out|off|with|only|from)(?:-|$)|(?:ed|ing)$"
_ENGLISH_ENDING = (
    r"(?:ions?|ing|ed|ly|ity|ies|ments?|[ai]ble|ness|ive|[ae]nce|ware|ical|[tl]ors?|llers?)$"
)


def is_technical(value: bytes) -> bool:
    """Whether it is the name of a standard, a size or a path, which mix letters and digits too."""
    return starts(value, _TECHNICAL) and not is_scrambled(value)


@lru_cache(maxsize=1024)
def password_shape(value: bytes) -> Shape:
    if len(value) < 4 or is_technical(value) or is_public(value) or is_expression(value):
        return Shape.NONE
    if grade(value) < Grade.CHOSEN:
        return _of_words(value)
    digit, symbol = holds(value, r"\d"), holds(value, _SYMBOL)
    if not holds(value, "[A-Za-z]") or not (digit or symbol or value.isalpha()):
        return Shape.NONE
    if len(value) < 8 or starts(value, r"@\w+$"):
        return Shape.LIKELY
    if (digit and symbol) or (len(value) >= 10 and is_scrambled(value)):
        return Shape.SURE
    if starts(value, _STRONG):
        return Shape.LIKELY if has_name_word(value) else Shape.STRONG
    mixed_case = holds(value, "[a-z]") and not value.islower()
    is_identifier = starts(value, r"\w+$") and is_wordy(value)
    return Shape.STRONG if digit and mixed_case and not is_identifier else Shape.LIKELY


def _of_words(value: bytes) -> Shape:
    if grade(value) < Grade.WORD:
        return Shape.NONE
    if starts(value, _DICED):
        return Shape.WORD if holds(value, _PHRASE) else Shape.LIKELY
    if starts(value, r"[a-z]{15,}$") and not holds(value, _ENGLISH_ENDING):
        return Shape.LIKELY
    plain = starts(value, r"[A-Za-z]{6,}$|\d{4,}$|[a-z]{3,}(?: [a-z]{3,}){3,}$")
    return Shape.WORD if plain else Shape.NONE


def is_path_with_id(value: bytes) -> bool:
    """Whether it is words around a digest or an id, as a cache's or a bucket's keys are."""
    pieces = compiled(r"[/:]").split(value)
    words = sum(starts(piece, r"[a-z][a-z_.-]{2,}$") and is_wordy(piece) for piece in pieces)
    return words >= 2 or (
        words == 1 and len(pieces) > 1 and not is_scrambled(value) and b"/" in value
    )


def key_shape(value: bytes) -> Shape:
    """A key is made by a machine. Hex and UUIDs are only LIKELY, since most are ids."""
    if not starts(value, r"(?=.*[A-Za-z])[\w+/=.~:-]{16,}$") or is_public(value):
        return Shape.NONE
    if not is_random(value) or starts(value, r"(?i)(?:sha\d+|md5):") or is_path_with_id(value):
        return Shape.NONE
    if starts(value, r"[0-9a-f-]+$"):
        return Shape.LIKELY
    if not holds(value, r"\d"):
        return Shape.LIKELY if is_scrambled(value) else Shape.NONE
    is_joined = starts(value, r"[a-z\d]{1,12}(?:[_./:-]+[a-z\d]{1,12})+$|.*[a-z]{3}=\w")
    return Shape.NONE if is_joined else Shape.STRONG
