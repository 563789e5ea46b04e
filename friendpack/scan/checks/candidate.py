"""A pattern's match as a check sees it, and the reading of the literal that follows a key."""

from msgspec import Struct

from friendpack.lazy import compiled, holds, starts
from friendpack.scan.checks.file_kinds import FileKind

_QUOTED = (
    r"(?:[bruL@]|u8|\*\*)?(?:"
    # A literal inside a literal, as a build script writes one into a program.
    r"""(?:"\\"|'"|"')([^"'\\\s]{4,2048})(?:\\""|"'|'")|"""
    r'"((?:[^"\\\r\n]|\\.){1,2048})"'
    r'|`([^`"\\\r\n]{1,2048})`'
    r"""|'((?:[^'"\\\r\n]|"(?![,:}\]])){1,2048})'"""
    r"""|'((?:[^'"\\\s]|\\[^"\s]){1,200})'"""
    # ODBC quotes a value that has a semicolon or a symbol with braces.
    r"""|(?<=[dD]=)\{(?=[^{}\s]*(?:[;@#$%^&*]|\d\w*!))([^{}\s"]{4,200})\}(?=[;"'\r\n]|$)"""
    r"|(?:「|『|“|‘)([ !#-\[\]-~]{1,200})(?:」|』|”|’))"
)
# A closing tag, the next field of a query or a connection string, or the end of a Markdown link.
_NEXT_THING = (
    r"</|[,;][A-Za-z_][\w ]{0,30}=|&[a-z_]{1,30}(?:[A-Z][a-z]+){0,3}(?:SSL|TLS|ID)?="
    r"|,\w{1,30}:|\)?\]\(|&(?:quot|amp|lt|gt|#\w{1,6});"
)
# No bare value holds an escape or a double quote, so none reaches out of a JSON string.
_NO_ESCAPE = r"\\(?![bfnrtu0]|x1|e\[|[wds]\W)[\w!#$%&*@]"
# The letters of Latin, Greek and Cyrillic. Japanese would run on into the rest of the sentence.
_LETTER = r"[A-Za-z0-9]|[\xc3-\xc5\xce-\xd1][\x80-\xbf]"
_BARE = rf"(?:\*\*)?((?:{_LETTER}|{_NO_ESCAPE}|(?!{_NEXT_THING})[!#-/:-@\[\]^_{{-~]){{1,2048}})"
_CONTROL = r"[\x00-\x06\x0e-\x1a\x1c-\x1f]"
_LONGEST_LEAD = 400


class Candidate(Struct):
    """A check may move the value's span, and name its key."""

    data: bytes
    match_start: int
    start: int
    end: int
    kind: FileKind
    key: str = ""
    others: list[tuple[int, int]] = []
    """The spans of other values that the same match leads to, such as a column's cells."""
    is_doubtful: bool = False
    """Its name or its form may mean something else, so it is of low confidence."""

    @property
    def value(self) -> bytes:
        return self.data[self.start : self.end]

    @property
    def lead(self) -> bytes:
        """What the pattern matched before the value."""
        return self.data[self.match_start : self.start]

    def before(self, size: int) -> bytes:
        """What precedes the whole match on its line."""
        return self.data[max(0, self.match_start - size) : self.match_start].rpartition(b"\n")[2]

    def after(self, size: int) -> bytes:
        return self.data[self.end : self.end + size]

    @property
    def is_cut_short(self) -> bool:
        """Whether it is only the start of a key, as manuals show one."""
        return len(self.value) < 32 and starts(self.after(4), r"[_-]?(?:\.{3}|…|\*{3})")

    def read_literal(self, start: int) -> bool:
        """Put the span on the literal that starts there, and tell whether it is quoted."""
        self.start = self.end = start
        if quoted := compiled(_QUOTED).match(self.data, start):
            self.start, self.end = quoted.span(quoted.lastindex or 0)
        elif bare := compiled(_BARE).match(self.data, start):
            value = bare[1].rstrip(b".,;:&'")
            value = value.removesuffix(b"**") if bare.start(1) > start else value
            for opener, closer in ((b"{", b"}"), (b"[", b"]"), (b"(", b")")):
                if value.endswith(closer) and opener not in value:
                    value = value.rstrip(closer + b",;'")
            self.start, self.end = bare.start(1), bare.start(1) + len(value)
        return bool(quoted)

    def is_noise(self, *, sentence: bool) -> bool:
        """Whether it lies in binary data, and is no text from its cue to its value."""
        start, end = min(self.start, self.match_start), max(self.end, self.match_start)
        start = max(start, end - _LONGEST_LEAD)
        if not holds(self.data[max(0, start - 32) : end + 32], _CONTROL):
            return False
        words = self.data[start:end]
        is_text = not holds(words, _CONTROL) and words.decode(errors="ignore").encode() == words
        return not is_text or (
            sentence and not holds(words, r"(?i)pass|secret|token|key| |[\x80-\xff]")
        )
