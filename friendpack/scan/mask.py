"""Hide the secrets in a text that is about to be shown."""

import io

from friendpack.scan.detect import detect, preview
from friendpack.scan.rules import Rules, load_rules


def mask(text: str, rules: Rules | None = None, *, name: str = "") -> str:
    """The text with each secret replaced by its preview. The number of lines stays the same.

    `name` is the path that the text came from, for the rules that go by a file's name.
    """
    data = text.encode("utf-8", "surrogatepass")
    pieces, done = [], 0
    for hit in detect(io.BytesIO(data), rules or load_rules(), name=name):
        if not hit.whole_file:
            breaks = b"\n" * data.count(b"\n", hit.start, hit.end)
            pieces += [data[done : hit.start], preview(hit).encode(), breaks]
            done = hit.end
    masked = b"".join([*pieces, data[done:]])
    try:
        return masked.decode("utf-8", "surrogatepass")
    except UnicodeDecodeError:
        # A user's pattern counts bytes, and may have ended inside a character.
        return masked.decode("utf-8", "replace")
