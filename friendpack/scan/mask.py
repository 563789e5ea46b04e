"""Hide the secrets in a text that is about to be shown."""

import io
import re

from friendpack.finding import Category
from friendpack.scan.match.rules import Rules, load_rules
from friendpack.scan.match.stream import detect, preview

_SLASH = "\t/\t"


def mask(text: str, rules: Rules | None = None, *, name: str = "") -> str:
    """Replace each secret in a text by its preview. The number of lines stays the same.

    `name` is the path that the text came from. It can only widen what is masked.
    """
    rules = rules or load_rules()
    if rules.for_file(name):
        text = _masked(text, rules, name)
    return _masked(text, rules, "", as_context=True)


def _masked(text: str, rules: Rules, name: str, *, as_context: bool = False) -> str:
    data = text.encode("utf-8", "surrogatepass")
    pieces, copied = [], 0
    for hit in detect(io.BytesIO(data), rules, name=name, personal=as_context):
        if hit.rule.category is Category.PERSONAL:
            continue
        if hit.whole_file and name:
            return re.sub(r"[^\n]+", "********", text)
        if not hit.whole_file:
            breaks = b"\n" * data.count(b"\n", hit.start, hit.end)
            pieces += [data[copied : hit.start], preview(hit).encode(), breaks]
            copied = hit.end
    masked = b"".join([*pieces, data[copied:]])
    try:
        return masked.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        # A user's pattern counts bytes, and may have ended inside a character.
        return masked.decode("utf-8", "replace")


def masked_names(names: set[str], rules: Rules) -> dict[str, str]:
    """Give those of the names that hold a secret, each with the form in which it may be shown."""
    if not names:
        return {}
    ordered = sorted(names)
    lines = _masked("\n".join(map(as_line, ordered)), rules, "").split("\n")
    shown = [line.replace(_SLASH, "/").replace("\0", "\n") for line in lines]
    return {name: safe for name, safe in zip(ordered, shown, strict=True) if safe != name}


def as_line(name: str) -> str:
    """Write a name as one line to be searched, in which each part of a path stands alone.

    With a slash after it, a token would look like base64.
    """
    if "://" not in name:
        name = name.replace("/", _SLASH)
    return name.replace("\n", "\0")
