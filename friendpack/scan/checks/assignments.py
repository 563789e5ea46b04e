"""Judge `key = value` in any language or settings format, where the key names a secret."""

import string
from typing import NamedTuple

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.candidate import Candidate
from friendpack.scan.checks.file_kinds import FileKind
from friendpack.scan.checks.strength import (
    Grade,
    Shape,
    grade,
    has_name_word,
    is_expression,
    is_public,
    is_scrambled,
    is_technical,
    meets_grade,
    password_shape,
)

_PASSWORD_WORD = (
    r"\w*(?:password|passwd|passphrase|passcode|secret)\d*$|(?:db|pg|my|ssh|ftp|smtp|key|store"
    r"|user|admin|root|bind|require|mail|login|sql|redis|proxy)?(?:pass|pwd|pw)\d*$"
)
_KEY_WORD = (
    r"\w*(?:token|(?:api|access|secret|private|auth|app)key)\d*$"
    r"|(?:key|auth|credentials?|salt|pat)\d*$"
)
_ABOUT_IT = frozenset(
    b"""name names id ids arn file filename path dir url uri endpoint host field fields type types
    kind length len size min max count limit label title text message msg error errors hint help
    prompt placeholder policy pattern regex re format header prefix suffix param parameter attr var
    env ref reset expiry expires expiration ttl timeout age lifetime at date time version algorithm
    alg method mode scheme provider manager store class selector input template view form page route
    required enabled changed strength rules chars characters alphabet index number hasher hashers
    validator validators encoding encoder command cmd callback handler description location usage
    fingerprint thumbprint digest checksum sha md5 hash hashed rate through thru address mint user
    username email icon button column table scope scopes audience issuer source region""".split()
)
# Any other word before `password` says whose it is.
_NOT_WHOSE = frozenset(
    b"""render first second last next prev compile multi no is has use show hide mask change verify
    example sample dummy fake mock hashed invalid wrong bad""".split()
)
# These make a `key` or a `token` something else than a credential.
_NOT_SECRET = _NOT_WHOSE | frozenset(
    b"""public pub publishable site primary foreign sort partition cache idempotency page
    continuation pagination cursor sync csrf xsrf cancel pad eos bos unk sep cls object row
    storage translation message resume lock dedup routing host gpg search websocket
    authenticity forgery antiforgery verification asset content file blob s3 item
    record entity node parent unique index lookup dedupe build image product project issue event
    ssh pgp verifying""".split()
)
_SECRET_KINDS = frozenset(
    b"""api secret access private master encryption encrypt signing sign license licence app client
    auth account subscription service consumer shared session refresh bearer bot admin deploy hmac
    jwt aes crypto cipher validation decryption hash webhook integration application personal oauth
    security write preshared unseal""".split()
)

_RESOURCE = r"[a-z]+(?:-[a-z]+)+-?\d*$"
_SERVICE_KEY = r"(?:STORAGE|SEARCH|PRIMARY|SYNC|HOST|ROUTING|TRANSLATION)_(?:KEY|TOKEN)$"
_NAME_BYTES = (string.ascii_letters + string.digits + "_.-").encode()
_WORDS = r"(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z]))\d*"
_SETTER = r"""(?i)(?:define|env|set|put|add|get|config|property|header)\w*\(\s*["'][\w.-]*\Z"""
_FLAG = r"(?:--[a-z-]*|\b(?:ENV|setenv|setx?|define)(?: -[a-zA-Z]+)* \w*)\Z"
# In "password=" + name + "&", the quotes pair around code.
_BETWEEN_STRINGS = r"\s|[,+.%)]\s|[,+.)][\w.$()\[\]]*[,+.(]$|[,:)}\]]+[{\[]?$"
# Not a label, a sentence or a class.
_WORD_OR_PASSPHRASE = r"[a-z]+(?:-[a-z]+)*$|[a-z]+(?: [a-z]{4,}){3,}$|\d+$"


class _Key(NamedTuple):
    """A key's words, around the last one that names a secret."""

    before: list[bytes]
    word: bytes
    after: list[bytes]
    separator: bytes
    quoted: bool
    is_doubtful: bool = False
    """Another of its words may mean that it is only about a password, as in `password_hint`."""


def password(candidate: Candidate) -> bool:
    name = _assignment(candidate, _PASSWORD_WORD)
    if name is None or holds(candidate.before(120), r"\barn:\S*\Z"):
        return False
    value, kind = candidate.value, candidate.kind
    if name.is_doubtful:
        return _is_unmistakable_password(value) and meets_grade(value, kind, Grade.CHOSEN)
    if kind is FileKind.CREDENTIALS and not name.after and name.word != b"pwd":
        return grade(value) >= Grade.STOCK
    if _is_something_else(candidate, name):
        return False
    plain = not name.after and bool(len(name.word) > 4 or name.before)
    plain = plain and b"(" not in name.separator
    if plain and _is_setting(candidate, name) and starts(value, _WORD_OR_PASSPHRASE):
        return len(value) >= 6 and meets_grade(value, kind, Grade.WORD)
    if _is_made_of_words(candidate, name, plain=plain):
        return meets_grade(value, kind, Grade.WORD)
    return meets_grade(value, kind, Grade.CHOSEN) and (
        plain or holds(value, r"\d") or is_scrambled(value)
    )


def _is_unmistakable_password(value: bytes) -> bool:
    """Whether it is spelt as no label, path, address, pattern or digest is."""
    if holds(value, r"^[$^]|://|@[\w-]+\.[a-z]|\\|[\]})][{+*]|=$"):
        return False
    return password_shape(value) is Shape.SURE and not has_name_word(value)


def _is_something_else(candidate: Candidate, name: _Key) -> bool:
    """The secret that a manifest mounts, a standard that a sentence names, or a form's field."""
    value = candidate.value
    unqualified = not name.before or name.before[-1].endswith(b"existing")
    if name.word == b"secret" and unqualified and starts(value, _RESOURCE):
        return True
    in_a_sentence = candidate.key == "pass" or starts(candidate.after(4), r" [a-z]{3}")
    if in_a_sentence and not name.quoted and is_technical(value):
        return True
    return candidate.kind is FileKind.CODE and starts(value, r"(?:[a-z]+_)*password\d$")


def _is_made_of_words(candidate: Candidate, name: _Key, *, plain: bool) -> bool:
    """Whether words with no digit or symbol are the password. `plain`: the key says just that."""
    value = candidate.value
    if plain and candidate.key.isupper() and starts(value, r"(?:[A-Z][a-z]{2,}){2,}$"):
        return True
    if plain and _is_exported(candidate, name):
        return True
    is_long = grade(value) is Grade.WORD and password_shape(value) is Shape.LIKELY
    return is_long and not name.after and (name.separator == b"=" or _is_setting(candidate, name))


def key(candidate: Candidate) -> bool:
    name = _assignment(candidate, _KEY_WORD)
    if name is None or is_public(candidate.value):
        return False
    value, kind = candidate.value, candidate.kind
    qualified = _SECRET_KINDS.intersection(name.before) or holds(name.word, r"\w(?:key|token)")
    exported = candidate.key.isupper() and name.before and kind is not FileKind.CODE
    if kind is FileKind.CREDENTIALS and (qualified or exported) and not name.after:
        return len(value) >= 8 and grade(value) >= Grade.WORD
    in_query = name.word == b"key" and candidate.before(1) in (b"?", b"&")
    if name.before and not name.after and name.word == b"key" and _is_issued(candidate, name):
        return meets_grade(value, kind, Grade.RANDOM)
    if not (
        qualified or exported or in_query or name.word == b"token" or kind is FileKind.CREDENTIALS
    ):
        return False
    if not holds(value, r"\d|^[a-z]{20,}$") and not (len(value) >= 16 and is_scrambled(value)):
        return False
    if qualified and not name.after and kind is not FileKind.CODE:
        return len(value) >= 10 and meets_grade(value, kind, Grade.CHOSEN)
    return len(value) >= 16 and meets_grade(value, kind, Grade.RANDOM)


def _assignment(candidate: Candidate, wanted: str) -> _Key | None:
    """Read the key and the value, unless the key is only about a secret or the value is code."""
    lead = candidate.lead
    separator = lead.lstrip(_NAME_BYTES)
    if not _joins_key_and_value(candidate, separator.strip()):
        return None
    quoted = candidate.read_literal(candidate.start)
    kind = candidate.kind
    if kind is not FileKind.CREDENTIALS and not meets_grade(candidate.value, kind, Grade.WORD):
        return None
    name = _whole_name(candidate.before(60), lead.removesuffix(separator))
    if separator == b":" and holds(candidate.before(80) + lead, r"\$\{\w+:\Z"):
        # ${NAME:?why} and ${NAME:+word} hold no value of NAME. ${NAME:-value} does.
        if candidate.value.startswith((b"?", b"+")):
            return None
        if candidate.value.startswith(b"-"):
            candidate.start += 1
    candidate.key = name.strip(b"-.").decode()
    last = name.rpartition(b".")[2]
    if last.lower() in (b"key", b"token"):
        last = name
    words = [word.lower() for word in compiled(_WORDS).findall(last)]
    index = next((i for i in reversed(range(len(words))) if starts(words[i], wanted)), None)
    if index is None:
        return None
    before = words[:index]
    after = [word for word in words[index + 1 :] if word not in (b"base", b"value")]
    if before[-2:] == [b"public", b"key"] or words[index].startswith(b"csrf"):
        return None
    is_about_it = bool(_ABOUT_IT.intersection(after)) or len(after) > 2
    is_doubtful = False
    if wanted == _PASSWORD_WORD:
        names_a_key = any(starts(word, _KEY_WORD) for word in after)
        # A `secret_id` or a `secret_name` is often machine-made too, and is no secret.
        if words[index].endswith(b"secret") and (is_about_it or names_a_key):
            return None
        is_doubtful = is_about_it or names_a_key or bool(_NOT_WHOSE.intersection(before[-1:]))
    else:
        is_no_credential = _NOT_SECRET.intersection(before[-1:])
        if is_about_it or (is_no_credential and not _names_a_service(name, candidate.value)):
            return None
    if not before and holds(candidate.before(8), r"(?i)(?:api|access|secret|auth|license) $"):
        before = [b"api"]
    found = _Key(before, words[index], after, separator, quoted, is_doubtful)
    return found if _is_literal(candidate, found) else None


def _names_a_service(name: bytes, value: bytes) -> bool:
    """AZURE_STORAGE_KEY is the key to a service, though storageKey is a place in one."""
    return holds(name, _SERVICE_KEY) and len(value) >= 32 and is_scrambled(value)


def _is_issued(candidate: Candidate, name: _Key) -> bool:
    """Whether a key named only after its provider, as `acme_key` is, looks machine-made."""
    if starts(candidate.value, r"[0-9a-f]{32,64}$"):
        return candidate.kind is FileKind.SETTINGS and name.separator.strip() == b"="
    return starts(candidate.value, r"(?=.*\d)[\w-]{24,}$") and is_scrambled(candidate.value)


def _in_connection_string(candidate: Candidate, name: _Key) -> bool:
    """Whether it is one of a string's pairs, as in "host=db password=x" or "Pwd=x;Uid=app"."""
    before = candidate.before(200)
    if name.separator != b"=" or not holds(before, r"""["'`]"""):
        return False
    after_pair = holds(before, r"""\w=[^\s"'`,;=]+[; &] ?\w*\Z""")
    return after_pair or starts(candidate.after(40), r";[A-Za-z ]+=| [a-z]+=\w")


def _joins_key_and_value(candidate: Candidate, separator: bytes) -> bool:
    """A space does so after a flag and in Gradle, a comma in a setter, and a bar in a table."""
    if not separator:
        return holds(candidate.before(60), _FLAG) or (
            candidate.lead == b"Password " and starts(candidate.after(1), "[\"']")
        )
    if separator.endswith(b","):
        return holds(candidate.before(80), _SETTER) or holds(candidate.before(40), _FLAG)
    # In a wider table the next cell is another column, and no value of this one.
    in_pair = candidate.lead.endswith(b" ") and candidate.before(2000).count(b" | ") < 2
    return separator != b"|" or in_pair


def _whole_name(before: bytes, matched: bytes) -> bytes:
    """The key, of which the pattern matched only the end."""
    outside = before.rstrip(_NAME_BYTES)
    name = before[len(outside) :] + matched
    return name[1:] if outside.endswith(b"\\") and name[:1] in b"nrt" else name


def _is_literal(candidate: Candidate, name: _Key) -> bool:
    value, separator = candidate.value, name.separator.strip()
    if name.quoted:
        return not starts(value, _BETWEEN_STRINGS) and not starts(candidate.after(2), r".\w")
    if separator.endswith((b",", b"(", b"||", b"??")):
        return False
    # In `Partial<Secret>)` and `<password>@host`, the brackets are no tag.
    if separator == b">" and value.startswith((b")", b"@")) and candidate.after(2) != b"</":
        return False
    if is_expression(value) and not _is_exported(candidate, name):
        return candidate.kind is FileKind.CREDENTIALS and starts(value, r"\w+$")
    if candidate.kind not in (FileKind.CODE, FileKind.SAMPLE):
        return True
    if _in_connection_string(candidate, name):
        return not holds(value, r"[(\[{]")
    # In a program, a bare word is a value only inside a string or a comment.
    if not holds(candidate.before(120), r"""["'`#;?&]|//"""):
        return False
    is_code = starts(value.rstrip(b"="), r"[A-Za-z_]\w*$|.*[(\[{=]")
    return not is_code or (name.separator == b"=" and grade(value) is Grade.RANDOM)


def _is_exported(candidate: Candidate, name: _Key) -> bool:
    """In `DB_PASSWORD=Summer.Rain`, words are the value itself."""
    if name.separator != b"=" or not candidate.key.isupper() or candidate.kind is FileKind.CODE:
        return False
    words = starts(candidate.value, r"(?=.{8})[A-Za-z]+(?:[. ][A-Za-z]+){0,5}$")
    return words and not has_name_word(candidate.value) and _is_setting(candidate, name)


def _is_setting(candidate: Candidate, name: _Key) -> bool:
    """Whether a plain word there must be the value itself, and not a variable or a remark."""
    if name.quoted:
        return True
    if name.separator == b"=" and candidate.before(1) in (b"?", b"&", b";"):
        return starts(candidate.after(1), r"""[&;\s"'\\]|$""")
    looks_it = holds(name.separator, r":[ \t]+$|>$") or candidate.key.isupper()
    ends_line = starts(candidate.after(40), r"""[ \t]*(?:[\r\n#\\"<]|$)""")
    return ends_line and (looks_it or candidate.kind is FileKind.SETTINGS)
