"""The forms in which a secret or a name gives itself away elsewhere."""

import base64
import html
import json
import re
from urllib.parse import quote

from friendpack.scan.checks.strength import is_scrambled, starts

_LONGEST = 256


# A plain word that serves as a password is also just a word.
_DISTINCTIVE = r"(?=.*[A-Za-z])(?=.*\d|.*\w[!#$%&*@^]|.{15})[!-~]{8,}$"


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
