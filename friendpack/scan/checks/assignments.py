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
    is_digest,
    is_expression,
    is_name,
    is_path_with_id,
    is_public,
    is_random,
    is_scrambled,
    is_technical,
    is_wordy,
    key_shape,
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
# A name that goes on after its credential may be about it. Only these make a machine-made value
# something else: the others, such as a path or a length, show in the value itself.
_IDENTIFIES_IT = (
    r"ids?$|names?$|arn$|hash|sha|md5|digest$|checksum$|(?:finger|thumb)print$|addr|mint$"
)
# A key or a token of one of these kinds is machine-made, and yet opens nothing.
_OPENS_NOTHING = (
    r"(?:pub|public|publishable|site|verifying|ssh|gpg|pgp|host"
    r"|page|next|continuation|pagination|cursor|sync|resume"
    r"|csrf|xsrf|authenticity|(?:anti)?forgery|verification|websocket"
    r"|cache|storage|idempotency|dedupe?|partition|routing|primary|object|asset)$"
)
# A key of one of these kinds is a credential even if a person chose it.
_OPENS_SOMETHING = (
    r"(?:api|secret|access|private|master|encrypt(?:ion)?|decryption|sign(?:ing)?|licen[sc]e|app"
    r"|client|auth|account|subscription|service|consumer|(?:pre)?shared|session|refresh|admin|jwt)$"
)

_CONNECTION_SETTING = r"""(?i)(?:host|server|database|dbname|url)\w*["']?\]? *(?:=>|[:=]) *["']"""
_A_SWITCH = r"(?i:is|has|use|no|show|hide|mask)(?:[_-]|[A-Z][a-z])"
_IN_A_PAGES_ADDRESS = r"https?://(?![^\s\"']*(?i:api|hook|/v\d|rpc))[^\s\"']*[?&][\w.-]*\Z"
_RESOURCE = r"[a-z]+(?:-[a-z]+)+-?\d*$"
_SERVICE_KEY = r"(?:STORAGE|PRIMARY|SYNC|HOST|ROUTING)_(?:KEY|TOKEN)$"
_NAME_BYTES = (string.ascii_letters + string.digits + "_.-").encode()
_WORDS = r"(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z]))\d*"
_SETTER = (
    r"""(?i)(?:(?:define|env|set|put|add|get|config|property|header)\w*\(|["']string["'],)"""
    r"""\s*["'][\w.-]*\Z"""
)
_LONG_STRING = r"""["'\\]{1,3}([\w+/-]{16,})"""
_FLAG = r"(?:--[a-z-]*|\b(?:ENV|setenv|setx?|define)(?: -[a-zA-Z]+)* \w*)\Z"
# In "password=" + name + "&", the quotes pair around code.
_BETWEEN_STRINGS = r"\s|\)[,;]\w+[=.(]|[,+.%)]\s|[,+.)][\w.$()\[\]]*[,+.(]$|[,:)}\]]+[{\[]?$"
# Not a label, a sentence or a class.
_WORD_OR_PASSPHRASE = r"[a-z]+(?:-[a-z]+)*$|[a-z]+(?: [a-z]{4,}){3,}$|\d+$"


class _Key(NamedTuple):
    """A key's words, around the last one that names a secret."""

    before: list[bytes]
    word: bytes
    after: list[bytes]
    separator: bytes
    quoted: bool


def password(candidate: Candidate) -> bool:
    name = _assignment(candidate, _PASSWORD_WORD)
    if name is None or holds(candidate.before(120), r"\barn:\S*\Z"):
        return False
    value, kind = candidate.value, candidate.kind
    candidate.is_doubtful = holds(candidate.key.encode(), r"(?i)hash|digest") and is_digest(value)
    if name.after:
        return _is_password_whatever_its_name(candidate)
    if kind is FileKind.CREDENTIALS and name.word != b"pwd":
        return grade(value) >= Grade.STOCK
    if _is_something_else(candidate, name):
        return False
    plain = bool(len(name.word) > 4 or name.before) and b"(" not in name.separator
    plain = plain and not starts(candidate.key.encode(), _A_SWITCH)
    if plain and _is_setting(candidate, name) and starts(value, _WORD_OR_PASSPHRASE):
        if kind is FileKind.CODE and _is_among_connection_settings(candidate):
            kind = FileKind.SETTINGS
        return len(value) >= 6 and meets_grade(value, kind, Grade.WORD)
    if _is_made_of_words(candidate, name, plain=plain):
        return meets_grade(value, kind, Grade.WORD)
    return meets_grade(value, kind, Grade.CHOSEN) and (
        plain or holds(value, r"\d") or is_scrambled(value)
    )


def _is_password_whatever_its_name(candidate: Candidate) -> bool:
    """`PASSWORD_PROD` holds one and `PASSWORD_HINT` does not, and only the value can tell."""
    value = candidate.value
    if holds(value, r"^[$^]|://|@[\w-]+\.[a-z]|\\|[\]})][{+*]|=$| ") or is_name(value):
        return False
    shape = password_shape(value)
    if shape < Shape.LIKELY or (has_name_word(value) and not is_random(value)):
        return False
    if not (holds(value, r"[\d!#$%&*@]") or is_scrambled(value)):
        return False
    candidate.is_doubtful |= shape < Shape.STRONG and not is_random(value)
    return meets_grade(value, candidate.kind, Grade.CHOSEN)


def _is_among_connection_settings(candidate: Candidate) -> bool:
    """In a program, a plain word under `password` is otherwise a label or a field's type."""
    around = candidate.data[max(0, candidate.start - 300) : candidate.end + 300]
    return holds(around, _CONNECTION_SETTING) or starts(candidate.key.encode(), r"[A-Z]+_[A-Z_]+$")


def _is_something_else(candidate: Candidate, name: _Key) -> bool:
    """The secret that a manifest mounts, a standard that a sentence names, or a form's field."""
    value = candidate.value
    unqualified = not name.before or name.before[-1].endswith(b"existing")
    if name.word == b"secret" and unqualified and starts(value, _RESOURCE):
        return True
    if is_name(value) and (has_name_word(value) or b"/" in value):
        return not holds(value, r"\d\d$")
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
    return is_long and (name.separator == b"=" or _is_setting(candidate, name))


def key(candidate: Candidate) -> bool:
    name = _assignment(candidate, _KEY_WORD)
    if name is None or is_public(candidate.value) or candidate.is_cut_short:
        return False
    value, kind = candidate.value, candidate.kind
    qualified = any(starts(word, _OPENS_SOMETHING) for word in name.before)
    qualified = qualified or holds(name.word, r"\w(?:key|token)")
    exported = candidate.key.isupper() and name.before and kind is not FileKind.CODE
    if kind is FileKind.CREDENTIALS and (qualified or exported) and not name.after:
        return len(value) >= 8 and grade(value) >= Grade.WORD
    if is_name(value) or is_path_with_id(value):
        return False
    if name.after and not key_shape(value):
        return False
    in_query = name.word == b"key" and candidate.before(1) in (b"?", b"&")
    # The address of a page has such fields too, where they open nothing else.
    candidate.is_doubtful = not qualified and holds(candidate.before(400), _IN_A_PAGES_ADDRESS)
    if name.before and not name.after and name.word == b"key" and _is_issued(candidate, name):
        return meets_grade(value, kind, Grade.RANDOM)
    if not (
        qualified or exported or in_query or name.word == b"token" or kind is FileKind.CREDENTIALS
    ):
        # Of any other kind of key, only the value can say that it is one.
        candidate.is_doubtful |= not is_scrambled(value)
        return bool(name.before and key_shape(value) and name.word != b"auth") and (
            key_shape(value) is Shape.STRONG or b"=" in name.separator
        )
    if not holds(value, r"\d|^[a-z]{20,}$") and not (len(value) >= 16 and is_scrambled(value)):
        return False
    if qualified and not name.after and kind is not FileKind.CODE:
        candidate.is_doubtful |= is_wordy(value.rstrip(b"0123456789"))  # Nobody issues such a key.
        return len(value) >= 10 and meets_grade(value, kind, Grade.CHOSEN)
    return len(value) >= 16 and meets_grade(value, kind, Grade.RANDOM)


def _assignment(candidate: Candidate, wanted: str) -> _Key | None:
    """Read the key and the value, unless the key is only about a secret or the value is code."""
    lead = candidate.lead
    separator = lead.lstrip(_NAME_BYTES)
    if not _joins_key_and_value(candidate, separator.strip()):
        return None
    quoted = candidate.read_literal(candidate.start)
    if candidate.kind is not FileKind.CREDENTIALS and grade(candidate.value) < Grade.WORD:
        return None
    name = _whole_name(candidate.before(60), lead.removesuffix(separator))
    if separator == b":" and holds(candidate.before(80) + lead, r"\$\{\w+:\Z"):
        # ${NAME:?why} and ${NAME:+word} hold no value of NAME. ${NAME:-value} does.
        if candidate.value.startswith((b"?", b"+")):
            return None
        if candidate.value.startswith(b"-"):
            candidate.start += 1
        candidate.end = candidate.start + len(candidate.value.partition(b"}")[0])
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
    is_identified = any(starts(word, _IDENTIFIES_IT) for word in after)
    if wanted == _PASSWORD_WORD:
        # In `secret_key`, the key is what counts.
        names_a_key = any(starts(word, _KEY_WORD) for word in after)
        if words[index].endswith(b"secret") and (is_identified or names_a_key):
            return None
    elif is_identified or _opens_nothing(before, name, candidate.value):
        return None
    if not before and holds(candidate.before(8), r"(?i)(?:api|access|secret|auth|license) $"):
        before = [b"api"]
    found = _Key(before, words[index], after, separator, quoted)
    return found if _is_literal(candidate, found) else None


def _opens_nothing(words_before: list[bytes], name: bytes, value: bytes) -> bool:
    if not (words_before and starts(words_before[-1], _OPENS_NOTHING)):
        return False
    # AZURE_STORAGE_KEY is the key to a service, though storageKey is a place in one.
    return not (holds(name, _SERVICE_KEY) and len(value) >= 32 and is_scrambled(value))


def _is_issued(candidate: Candidate, name: _Key) -> bool:
    """Whether a key named only after its provider, as `acme_key` is, looks machine-made."""
    if starts(candidate.value, r"[0-9a-f]{32,64}$"):
        # Elsewhere such a key is more often a digest by which something is looked up.
        return candidate.key.isupper() or b":" not in name.separator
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
        second = compiled(_LONG_STRING).match(candidate.after(200))
        is_pair = bool(second and key_shape(second[1]) and not has_name_word(second[1]))
        return is_pair or holds(candidate.before(80), _SETTER) or holds(candidate.before(40), _FLAG)
    # In a wider table the next cell is another column, and no value of this one.
    in_pair = candidate.lead.endswith(b" ") and candidate.before(2000).count(b" | ") < 2
    return not holds(separator, r"(?<!\|)\|\Z") or in_pair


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
    if candidate.kind not in (FileKind.CODE, FileKind.PROGRAM):
        return True
    if _in_connection_string(candidate, name):
        return not holds(value, r"[(\[{]")
    # In a program, a bare word is a value only inside a string or a comment.
    if not holds(candidate.before(120), r"""["'`#;?&]|//"""):
        return False
    is_code = starts(value.rstrip(b"="), r"[A-Za-z_]\w*$|.*[(\[{=]")
    is_token = starts(value, r"[\w+/.-]+=*$") and grade(value) is Grade.RANDOM
    return not is_code or (name.separator == b"=" and is_token)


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
