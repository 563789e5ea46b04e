"""Find the secrets and personal data in one file's bytes, whatever their size."""

import hashlib
import io
import re
from collections.abc import Callable, Iterator
from typing import IO

from msgspec import Struct

from friendpack import text
from friendpack.finding import Category, Confidence
from friendpack.scan.checks import strength
from friendpack.scan.checks.confidence import Standing
from friendpack.scan.checks.file_kinds import is_template
from friendpack.scan.checks.registry import Origin
from friendpack.scan.decode import escapes
from friendpack.scan.match.found import Found
from friendpack.scan.match.rules import Prescan, Rule, Rules
from friendpack.scan.match.window import Search

WINDOW = 2 << 20
MARGIN = 64 << 10
"""What windows share at each side, and so the longest value that is sure to be found whole."""
MAX_EMBEDDED = 16 << 20

_HEAD = 4096
_MARKER_REACH = 2000
_MARKERS = ("friendpack:allow", "gitleaks:allow", "allowlist secret", "whitelist secret")
_NEXT_LINE_MARKER = "allowlist nextline secret"
_PUBLIC_START = re.compile(rb"-----BEGIN [A-Z0-9 ]+-----|(?:[A-Za-z]{2,10}[_-]){1,2}|[A-Za-z]{3,4}")


class Hit(Struct, frozen=True, kw_only=True, gc=False):
    rule: Rule
    start: int
    end: int
    """With `start`, the span of the raw stream to replace in order to remove the value."""
    line: int | None
    value: bytes
    """Decoded, as UTF-8."""
    key: str = ""
    confidence: Confidence = Confidence.HIGH
    """As it would be outside context."""
    is_public: bool = False
    """Its provider means it to be seen."""
    marked: bool = False
    """Its line carries an inline allow marker."""
    encoding: str = "utf-8"
    """The codec in which to write a replacement."""
    whole_file: bool = False
    """The file as such is the credential: no replacement makes it safe."""


class Embedded(Struct, frozen=True, kw_only=True):
    """A container (gzip, zip, PDF and so on) that the text holds as base64 or hex."""

    data: bytes
    """Decoded. Cut short past MAX_EMBEDDED digits, so that its reader calls it damaged."""
    start: int
    end: int
    line: int | None
    encoding: str = "utf-8"


def detect(
    stream: IO[bytes] | Prescan,
    rules: Rules,
    *,
    name: str = "",
    personal: bool = False,
    on_container: Callable[[Embedded], None] | None = None,
) -> Iterator[Hit]:
    """Yield the hits in order of position. Their spans never overlap.

    Bytes that are in memory may be given as their prescan, which is then not repeated.
    """
    prescan = stream if isinstance(stream, Prescan) else None
    window = _Window(stream)
    named = rules.for_file(name)
    whole_file_rule = None
    if window.data:
        whole_file_rule = next((rule for rule in named if rule.whole_file), None)
    if whole_file_rule:
        yield _whole_file(whole_file_rule)
    search = Search(rules, name, personal, named, prescan)
    for found in _finds(window, search, bool(on_container)):
        start, end = window.offset + found.start, window.offset + found.end
        line, codec = window.line_at(found.start), found.codec or window.codec or "utf-8"
        if found.rule is None:
            if on_container:
                data = found.value
                on_container(Embedded(data=data, start=start, end=end, line=line, encoding=codec))
        elif not found.rule.whole_file:
            yield Hit(
                rule=found.rule,
                start=start,
                end=end,
                line=line,
                value=found.value,
                key=found.key,
                confidence=Confidence.HIGH if found.standing is Standing.LIVE else Confidence.LOW,
                is_public=found.standing is Standing.PUBLIC,
                marked=search.has_markers and window.marked(found),
                encoding=codec,
            )
        elif not whole_file_rule and (start == 0 or not found.rule.traits.literal):
            # What knows a file by its first bytes may also match where a later window starts.
            whole_file_rule = found.rule
            yield _whole_file(found.rule)


def has_no_triggers(prescan: Prescan, rules: Rules, name: str) -> bool:
    """Whether `detect` is sure to find nothing, as in most source files."""
    data = prescan.data
    maybe_wide = b"\0" in data or text.has_utf16_bom(data)
    return not (prescan.met or maybe_wide or rules.for_file(name))


def _whole_file(rule: Rule) -> Hit:
    return Hit(rule=rule, start=0, end=0, line=None, value=b"", whole_file=True)


def _finds(window: "_Window", search: Search, whole_containers: bool) -> Iterator[Found]:
    """Each find once, while `window` is on it."""
    ends = {"match": 0, "container": 0}
    while True:
        finds = search.window(window.data, window.codec)
        if whole_containers and window.cuts_container(finds):
            window.fill(min(len(window.data) * 4, MAX_EMBEDDED))
            continue
        for found in finds:
            kind = "match" if found.rule else "container"
            if window.owns(found.start) and window.offset + found.start >= ends[kind]:
                ends[kind] = window.offset + found.end
                yield found
        if not window.advance():
            return


class _Window:
    """A stretch of the stream. What starts in a margin belongs to the neighbouring window."""

    def __init__(self, stream: IO[bytes] | Prescan) -> None:
        self._stream: IO[bytes]
        if isinstance(stream, Prescan):
            self._stream, self.data, self._last = io.BytesIO(), stream.data, True
        else:
            self._stream, self.data, self._last = stream, b"", False
        self.offset = 0
        self.fill(WINDOW)
        self.codec = escapes.wide_codec(self.data[:_HEAD])
        self._binary: bool | None = False if self.codec else None
        self._line, self._counted = 1, 0

    def fill(self, size: int) -> None:
        # With no empty piece among them, a single piece is joined without being copied.
        pieces = [self.data] if self.data else []
        have = len(self.data)
        while have < size and not self._last:
            # Asking for megabytes costs more than reading a small file does.
            piece = self._stream.read(size - have if have >= MARGIN else MARGIN)
            if piece:
                pieces.append(piece)
                have += len(piece)
            else:
                self._last = True
        self.data = b"".join(pieces)

    def advance(self) -> bool:
        if self._last:
            return False
        cut = len(self.data) - 2 * MARGIN
        self.line_at(cut + MARGIN)
        self.data, self.offset, self._counted = self.data[cut:], self.offset + cut, MARGIN
        self.fill(WINDOW)
        return True

    def owns(self, position: int) -> bool:
        after_start = position >= MARGIN or not self.offset
        return after_start and (self._last or position < len(self.data) - MARGIN)

    def cuts_container(self, finds: list[Found]) -> bool:
        """Whether a container runs on past the window's end, and the window can still grow."""
        size = len(self.data)
        if self._last or size >= MAX_EMBEDDED:
            return False
        containers = (found for found in finds if not found.rule)
        return any(self.owns(found.start) and found.end > size - 256 for found in containers)

    def line_at(self, position: int) -> int | None:
        """Give a position's line, or None in binary data. Positions must come in order."""
        if self._binary is None:
            self._binary = b"\0\0\0" in self.data[:_HEAD]
        if self._binary:
            return None
        if self.codec:
            position &= ~1
            self._line += self._text(self._counted, position).count("\n")
        else:
            self._line += self.data.count(b"\n", self._counted, position)
        self._counted = position
        return self._line

    def marked(self, found: Found) -> bool:
        """Whether an inline allow marker is on the find's line, or points to it from above."""
        start, end = (found.start & ~1, found.end & ~1) if self.codec else (found.start, found.end)
        *earlier, before = self._text(max(0, start - _MARKER_REACH), start).rsplit("\n", 2)
        line = before + " " + self._text(end, end + _MARKER_REACH).partition("\n")[0]
        if earlier and _NEXT_LINE_MARKER in earlier[-1]:
            return True
        return any(marker in line for marker in _MARKERS)

    def _text(self, start: int, end: int) -> str:
        return self.data[start:end].decode(self.codec or "latin-1", "replace")


def _guessable(hit: Hit) -> bool:
    """Whether someone who holds a hash of the value could find it by trying."""
    origin = hit.rule.traits.origin
    if origin is Origin.PERSON or hit.whole_file:
        return True
    if origin is Origin.PROVIDER:
        return len(hit.value) < 20
    # What a person chose can look random and still be in a word list, or encode what is.
    return len(hit.value) < 24 or not strength.is_random(hit.value)


def fingerprint(hit: Hit, path: str) -> str:
    """Give an id that survives moved lines. Users commit it, so it cannot test a guess."""
    place = f"{text.nfc(path)}\0{hit.key}".encode("utf-8", "surrogatepass")
    identity = b"place\0" + place if _guessable(hit) else b"value\0" + hit.value
    return hashlib.sha256(hit.rule.id.encode() + b"\0" + identity).hexdigest()[:16]


def preview(hit: Hit) -> str:
    """Show enough to recognise a token by, and nothing of a value that could be guessed."""
    if hit.whole_file or hit.rule.category is Category.UNSCANNED:
        return ""
    if _guessable(hit):
        return "********"
    start = _PUBLIC_START.match(hit.value) if hit.rule.traits.prefixed else None
    if start and start[0].startswith(b"-"):
        return start[0].decode().strip("-").removeprefix("BEGIN ") + " ****"
    public = start[0] if start else hit.value[:2]
    shown = public[: len(hit.value) // 4]
    return shown.decode("ascii", "ignore") + "********"


def is_credential_file(path: str, rules: Rules) -> bool:
    """Whether its name alone says so. `.env.example` and its like are meant to be shared."""
    return any(rule.credential_file for rule in rules.for_file(path)) and not is_template(path)
