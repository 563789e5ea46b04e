"""Judge `key = value` in any language or settings format, where the key names a secret."""

from friendpack.scan.candidate import Candidate
from friendpack.scan.places import Place
from friendpack.scan.values import Grade, compiled, grade, is_wordy, names_something

_PASSWORD_WORD = (
    r"\w*(?:password|passwd|passphrase|passcode|secret)\d*$|(?:db|pg|my|ssh|ftp|smtp|key|store|user"
    r"|admin|root|bind|require|mail|login|sql|redis|proxy)?(?:pass|pwd|pw)\d*$"
)
_KEY_WORD = r"\w*(?:token|apikey|accesskey|secretkey|privatekey|authkey|appkey)\d*$|(?:key|auth|credentials?|salt|pat)\d*$"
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
_NOT_SECRET = frozenset(
    b"""public pub publishable site primary foreign sort partition cache idempotency page next prev
    continuation pagination cursor sync csrf xsrf cancel pad eos bos unk sep cls mask object row
    storage translation message resume change lock dedup routing host gpg search websocket render
    first second last compile multi no is has use show hide example sample dummy fake mock hashed
    invalid wrong bad""".split()
)
_SECRET_KINDS = frozenset(
    b"""api secret access private master encryption encrypt signing sign license licence app client
    auth account subscription service consumer shared session refresh bearer bot admin deploy hmac
    jwt aes crypto cipher webhook integration application personal oauth security write""".split()
)

_QUOTED = (
    r"""(?:[bru@]|\*\*)?(?:"((?:[^"\\\r\n]|\\.){1,2048})"|`([^`"\\\r\n]{1,2048})`"""
    r"""|'((?:[^'"\\\r\n]|"(?![,:}\]])){1,2048})'|(?:「|『|“|‘)([ !#-\[\]-~]{1,200})(?:」|』|”|’))"""
)
_BARE = r"(?:\*\*)?((?:(?!</|[,;&][A-Za-z_][\w ]{1,30}=|,\w+:)[!#-\[\]-_a-~]){1,2048})"
_FLAG = r"(?:--[a-z-]*|\b(?:ENV|setenv|setx?) \w*)\Z"
_EXPRESSION = (
    r"[&*!@(\[{+-]*([A-Za-z_$][\w$]*(?:(?:\??\.|->|::|!\.)[A-Za-z_$][\w$]*)*)([(\[<]|[!?]?$)"
)


def read_value(candidate: Candidate) -> bool:
    """Move the span onto the literal that starts there, and tell whether it is quoted."""
    data, start = candidate.data, candidate.start
    if quoted := compiled(_QUOTED).match(data, start):
        candidate.start, candidate.end = quoted.span(quoted.lastindex or 0)
        return True
    if bare := compiled(_BARE).match(data, start):
        value = bare[1].removesuffix(b"**") if bare.start(1) > start else bare[1]
        value = value.rstrip(b".,;:'")
        for opener, closer in ((b"{", b"}"), (b"[", b"]"), (b"(", b")")):
            if value.endswith(closer) and opener not in value:
                value = value.rstrip(closer + b",;'")
        candidate.start, candidate.end = bare.start(1), bare.start(1) + len(value)
    return False


def is_expression(value: bytes) -> bool:
    """Whether an unquoted value is a program's way to fetch one."""
    match = compiled(_EXPRESSION).match(value)
    if not match:
        return False
    name = match[1]
    plain = is_wordy(name) or bool(
        compiled(r"[a-z_.]{1,12}\d{0,2}$|[a-z]+\.[a-z]+\d{0,2}[a-z_.]*$").match(name)
    )
    if match[2] in (b"(", b"[", b"<") or compiled(r"(?:\.|->|::)[A-Za-z_]").search(name):
        return plain
    return plain and names_something(name) and not compiled(r"\d\d|[A-Za-z]\d[a-z]|!").search(value)


def good_enough(value: bytes, place: Place, least: Grade) -> bool:
    """Whether the value has the grade that its place asks for, which is usually `least`."""
    if place is Place.SAMPLE:
        kinds = (r"[a-z]\d", r"\d[A-Za-z]", r"[a-z][A-Z]", r"[A-Z][a-z]")
        mixed = all(compiled(kind).search(value) for kind in kinds)
        return len(value) >= 32 and mixed and grade(value) is Grade.RANDOM
    return grade(value) >= (max(least, Grade.CHOSEN) if place is Place.CODE else least)


def password(candidate: Candidate) -> bool:
    words = _key_words(candidate, _PASSWORD_WORD)
    if words is None:
        return False
    before, word, after = words
    lead, place = candidate.lead, candidate.place
    quoted = read_value(candidate)
    if not _is_literal(candidate, lead, quoted):
        return False
    if place is Place.CREDENTIALS and not after:
        return grade(candidate.value) >= Grade.STOCK and word != b"pwd" or _chosen(candidate)
    ends_line = compiled(r"[ \t]*(?:[\r\n#\\\"]|$)").match(candidate.after(40))
    is_setting = compiled(r":[ \t]+$|>$").search(lead) or candidate.key.isupper()
    firm = quoted or (ends_line and (is_setting or place is Place.SETTINGS))
    plain_key = (
        not after and (len(word) > 4 or bool(before)) and not lead.endswith((b"(", b"|", b"| "))
    )
    if firm and plain_key and len(candidate.value) >= 6 and _could_be_chosen_words(candidate.value):
        return good_enough(candidate.value, place, Grade.WORD)
    return _chosen(candidate) and (plain_key or bool(compiled(r"\d").search(candidate.value)))


def _chosen(candidate: Candidate) -> bool:
    return good_enough(candidate.value, candidate.place, Grade.CHOSEN)


def _could_be_chosen_words(value: bytes) -> bool:
    """A word or a passphrase, rather than a label, a sentence or a class."""
    return bool(compiled(r"[a-z]+(?:-[a-z]+)*$|[a-z]+(?: [a-z]{4,}){3,}$|\d+$").match(value))


def key(candidate: Candidate) -> bool:
    words = _key_words(candidate, _KEY_WORD)
    if words is None:
        return False
    before, word, after = words
    lead, place = candidate.lead, candidate.place
    if not _is_literal(candidate, lead, read_value(candidate)):
        return False
    value = candidate.value
    named = len(word) > 5 and word != b"credential" or bool(_SECRET_KINDS.intersection(before))
    exported = candidate.key.isupper() and bool(before) and place is not Place.CODE
    if (named or exported) and not after and place is Place.CREDENTIALS:
        return len(value) >= 8 and grade(value) >= Grade.WORD
    if not (named or exported or word == b"token" or place is Place.CREDENTIALS):
        return False
    if not compiled(r"\d").search(value) and (len(value) < 20 or not value.isalpha()):
        return False
    if named and not after and place is not Place.CODE and len(value) >= 10:
        return good_enough(value, place, Grade.CHOSEN) and not is_identifier(value)
    return len(value) >= 16 and good_enough(value, place, Grade.RANDOM) and not is_identifier(value)


def is_identifier(value: bytes) -> bool:
    """Whether it is known to be public: a message id, a digest, a publishable key, a date."""
    prefixes = (
        r"(?:msg|req|resp|toolu|srvtoolu|call|chatcmpl|run|thread|asst|file|org|proj|evt|cus|pi|price"
        r"|pk_(?:live|test)|pk-lf|phc|sha\d+|ssh|ecdsa)[_:-]|pk\.eyJ|age1|0x[0-9a-fA-F]{40}$|AAAA[BCE]"
        r"|\d{4}-\d\d-\d\d|v?\d+\.\d+|MII?B[IC]jAN|MFkw|MIGfMA|data:|[\w.+-]+@[\w-]+\.[a-z.]+$"
    )
    return bool(compiled(prefixes).match(value))


def _key_words(candidate: Candidate, wanted: str) -> tuple[list[bytes], bytes, list[bytes]] | None:
    """The key's words around the last one that names a secret, unless they say it is none."""
    head = compiled(r"[\w.-]*").match(candidate.before(60)[::-1])
    tail = compiled(r"[\w.-]*").match(candidate.lead)
    name = (head[0][::-1] if head else b"") + (tail[0] if tail else b"")
    candidate.key = name.strip(b"-.").decode()
    last = name.rpartition(b".")[2]
    name = last if last.lower() not in (b"key", b"token") else name
    words = [
        word.lower() for word in compiled(r"(?:[A-Z]?[a-z]+|[A-Z]+(?![a-z]))\d*").findall(name)
    ]
    index = next((i for i in reversed(range(len(words))) if compiled(wanted).match(words[i])), None)
    if index is None:
        return None
    before, after = words[:index], words[index + 1 :]
    if _ABOUT_IT.intersection(after) or _NOT_SECRET.intersection(before[-1:]) or len(after) > 2:
        return None
    if wanted is _PASSWORD_WORD and any(compiled(_KEY_WORD).match(word) for word in after):
        return None
    if not before and compiled(r"(?i)(?:api|access|secret|auth|license) $").search(
        candidate.before(8)
    ):
        before = [b"api"]
    return before, words[index], [word for word in after if word not in (b"base", b"value")]


def _is_literal(candidate: Candidate, lead: bytes, quoted: bool) -> bool:
    value = candidate.value
    if compiled(r"[\w.-]+ +\Z").match(lead) and not compiled(_FLAG).search(candidate.before(60)):
        return False
    if quoted:
        # Between two strings of a program, as in "password=" + name + "&", the quotes pair wrongly.
        joined = compiled(r"\s*[,+.%)]\s|\s|[,+.)][\w.$()\[\]]*[,+.(]$|[,:)}\]]+[{\[]?$").match(
            value
        )
        return not joined and not compiled(r"\w").match(candidate.after(2)[1:])
    if compiled(r"[,(]\s*$").search(lead) or is_expression(value):
        return False
    if candidate.place in (Place.CODE, Place.SAMPLE):
        # Only inside a string or a comment can a bare word be a value.
        in_text = compiled(r"""["'`#;?&]|//""").search(candidate.before(120).rpartition(b"\n")[2])
        code = compiled(r"[A-Za-z_]\w*$|.*[(\[{=]").match(value.rstrip(b"="))
        return bool(in_text) and (
            not code or (lead.endswith(b"=") and grade(value) is Grade.RANDOM)
        )
    return True
