"""The forms in which a secret or a name gives itself away elsewhere."""

import base64
import html
import json
import math
import re
from urllib.parse import quote

from friendpack.lazy import starts
from friendpack.scan.checks.strength import is_scrambled

_LONGEST = 256


# A plain word that serves as a password is also just a word.
_DISTINCTIVE = r"(?=.*[A-Za-z])(?=.*\d|.*\w[!#$%&*@^]|.{15})[!-~]{8,}$|[!-~][ -~]{14,}$"


def secret_spellings(value: bytes) -> list[bytes]:
    """Give a secret as it is, escaped and encoded. One that is not distinctive has no spellings."""
    if len(value) > _LONGEST:
        return []
    is_distinctive = starts(value, _DISTINCTIVE) or (len(value) >= 8 and is_scrambled(value))
    if not is_distinctive:
        return []
    words = value.decode(errors="replace")
    escaped = [quote(value, safe=safe) for safe in ("", "/", "!*'()")]
    escaped += [_in_json(words), html.escape(words), value.hex(), value.hex().upper()]
    encoded = [_in_base64(value, shift) for shift in range(3)]
    return [value, *map(str.encode, escaped), *encoded]


def name_spellings(value: bytes) -> list[bytes]:
    """Give the spellings of a login, of a full name and its parts, or of an address's mailbox."""
    name = value.decode(errors="ignore").replace("\\", "").strip()
    if "@" in name:
        name = name.partition("@")[0].partition("+")[0]
        if len(name) < 5:
            return []
    parts = [part.strip(".,") for part in name.split()]
    long_parts = [part for part in parts if len(part.encode()) > 2]
    # Agents name a project's folder after its path, with a dash for every other character.
    dashed = re.sub(r"[ ._]", "-", name)
    spellings = []
    for form in (name, *long_parts, "".join(parts), dashed):
        for cased in (form, form.lower(), form.capitalize()):
            spellings += [cased.encode(), _in_json(cased).encode()]
    return spellings


def _in_json(words: str) -> str:
    return json.dumps(words)[1:-1]


def _in_base64(value: bytes, shift: int) -> bytes:
    """Encode a value that follows `shift` other bytes, less the digits that neighbours change."""
    first = math.ceil(shift * 4 / 3)
    end = (shift + len(value)) * 4 // 3
    return base64.b64encode(bytes(shift) + value)[first:end]
