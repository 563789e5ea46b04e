"""Hide the secrets in a text that is about to be shown."""

import io

from friendpack.scan.detect import detect, preview
from friendpack.scan.rules import Rules, load_rules


def mask(text: str, rules: Rules | None = None) -> str:
    """The text with each secret replaced by its preview. The number of lines stays the same."""
    data = text.encode("utf-8", "surrogatepass")
    pieces, done = [], 0
    for hit in detect(io.BytesIO(data), rules or load_rules()):
        breaks = b"\n" * data.count(b"\n", hit.start, hit.end)
        pieces += [data[done : hit.start], preview(hit).encode(), breaks]
        done = hit.end
    return b"".join([*pieces, data[done:]]).decode("utf-8", "surrogatepass")
