"""Values that an audit has met already, and the forms in which they give themselves away again."""

import base64
import html
import json
import re
from urllib.parse import quote

from msgspec import Struct

from friendpack.finding import Category
from friendpack.scan.checks.strength import holds, is_scrambled, starts

_LONGEST = 256
# A plain word that serves as a password is also just a word.
_DISTINCTIVE = r"(?=.*[A-Za-z])(?=.*\d|.*\w[!#$%&*@^]|.{15})[!-~]{8,}$"
# Names that are also words of English or of programs. They are replaced only where a login stands.
_WORDS = frozenset(
    b"""ada amber api art baker bell best bill black bob box brown build chase code cook core data
    day dean demo deploy dev developer don drew field fox frank grace grant gray green guy hall hill
    home hope hunter ivy jack jay job joy king lab lane linux local long love mac main mark max may
    miles min office owner page park pat price ray rich rob root rose ruby sam server service smith
    stone sue sun system team tom web west white will win windows wood work young contact hello info
    mail sales security support""".split()
)
_BEFORE_A_LOGIN = (
    r"(?:[-dl][-rwxst]{9}\S? +\d+ +(?:\S+ +)?|~|(?:USER|NAME)=|(?:Users|home)-|id=\d+\()\Z"
)
_IN_A_WORD = r"(?<!\\)(?<!%\w)(?<!\\u\w{3})(?<!\[\d)(?<![\[;]\d\d)[A-Za-z0-9]\Z"


class Known(Struct, frozen=True):
    spelling: bytes
    value: bytes
    rule: str
    category: Category

    def stands_at(self, data: bytes, start: int) -> bool:
        """A secret counts anywhere. A name must be a whole word, and mean the person."""
        if self.category is Category.SECRET or not self.spelling.isascii():
            return True
        end = start + len(self.spelling)
        before, after = data[max(0, start - 60) : start], data[end : end + 16]
        if self.spelling[:1] != b"\\" and (holds(before, _IN_A_WORD) or after[:1].isalnum()):
            return False
        around = before[-16:] + after
        if starts(around, r"[A-Za-z0-9+/]{32}") and is_scrambled(around):
            return False
        is_word = self.spelling.lower() in _WORDS or len(self.spelling) < 3
        return not is_word or holds(before, _BEFORE_A_LOGIN) or starts(after, r"@[\w-]")


def secret_spellings(value: bytes) -> list[bytes]:
    if len(value) > _LONGEST or not (
        starts(value, _DISTINCTIVE) or (len(value) >= 8 and is_scrambled(value))
    ):
        return []
    words = value.decode(errors="replace")
    escaped = [quote(value, safe=safe) for safe in ("", "/", "!*'()")]
    escaped += [json.dumps(words)[1:-1], html.escape(words), value.hex(), value.hex().upper()]
    # In base64, the digits at either end depend on the neighbours.
    digits = [
        base64.b64encode(bytes(shift) + value)[-(-shift * 4 // 3) : (shift + len(value)) * 4 // 3]
        for shift in range(3)
    ]
    return [value, *map(str.encode, escaped), *digits]


def name_spellings(value: bytes) -> list[bytes]:
    """Of a login, a full name and its parts, or the mailbox of an address."""
    name = value.decode(errors="ignore").replace("\\", "").strip()
    if "@" in name:
        name = name.partition("@")[0].partition("+")[0]
        if len(name) < 5:
            return []
    parts = [part.strip(".,") for part in name.split()]
    names = [name, *(part for part in parts if len(part.encode()) > 2), "".join(parts)]
    # Agents name a project's folder after its path, with a dash for every other character.
    names.append(re.sub(r"[ ._]", "-", name))
    cased = [form for name in names for form in (name, name.lower(), name.capitalize())]
    return [form.encode() for name in cased for form in (name, json.dumps(name)[1:-1])]
