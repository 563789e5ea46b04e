"""Replace secrets and personal data with markers, and leave every other byte as it is."""

import io
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cached_property
from typing import IO, NamedTuple

from friendpack.crypto.scratch import Scratch
from friendpack.entry import Entry
from friendpack.finding import Category, Confidence
from friendpack.scan.containers.content import END, Content
from friendpack.scan.containers.sniff import reader_for
from friendpack.scan.decode.escapes import Span
from friendpack.scan.location import Location
from friendpack.scan.match.known import Known
from friendpack.scan.match.rules import Rules, load_rules
from friendpack.scan.match.stream import Embedded, Hit, detect, fingerprint
from friendpack.scan.spellings import name_spellings, secret_spellings
from friendpack.scan.syntax import Syntax, documents
from friendpack.scan.unwrap import Unwrapper
from friendpack.streams.compression import CHUNK

REDACTABLE = (Category.SECRET, Category.PERSONAL)
_NEXT_RECORD = re.compile(rb"\}\r?\n\{")
_KEY_PART = re.compile(
    rb"-{4,5}[A-Z0-9 ]+-{4,5}|(?:[\w+/=]|\\/|\\u00[23]\w){16,}+(?!\":)"
    rb'|(?<=[" ])(?:[\w+/=]|\\/|\\u00[23]\w)++(?=\\[rn]|(?<==)")'
)
_PICTURE = re.compile(rb"\xff\xd8\xff|GIF8[79]a|RIFF|II\*\0|MM\0\*|BM....\0\0|....ftyp", re.DOTALL)
_NEAR = 64
_PERSONS_NAME = "person-name"

Opener = Callable[[], IO[bytes]]


class _Place(NamedTuple):
    start: int
    end: int
    marker: str
    codec: str


class Redactor:
    """One value gets one marker in every file, numbered in the order of first appearance.

    Let it `learn` every file first, so that a value is replaced where it stands alone too.
    """

    def __init__(
        self, rules: Rules, keep: Collection[str] = (), *, unread_too: bool = False
    ) -> None:
        """`keep` holds the fingerprints of the findings that the user has allowed.

        `unread_too` also replaces encoded data that cannot be read.
        """
        self._plain_rules, self._keep = rules, keep
        self._categories = (*REDACTABLE, Category.UNSCANNED) if unread_too else REDACTABLE
        self.markers: dict[bytes, str] = {}
        self._counts: Counter[str] = Counter()
        self._met: set[bytes] = set()
        self._known: dict[bytes, Known] = {}

    def learn(self, opener: Opener, name: str, *, personal: bool) -> None:
        here = Location(name, name, name, personal=personal)
        Unwrapper(self._plain_rules, on_hit=self._note).file(Entry(name), lambda _: opener(), here)

    def learn_name(self, name: str) -> None:
        """Learn a person's name, unless it has a stock word, as `Test User` and `runner` have."""
        words = name.split()
        homes = "".join(f"/home/{word.strip('.,')}/\n" for word in words if len(word.encode()) > 2)
        logins = list(detect(io.BytesIO(homes.encode()), load_rules(), personal=True))
        if not logins or len(logins) < homes.count("\n"):
            return
        for spelling in name_spellings(name.encode()):
            known = Known(spelling, name.encode(), _PERSONS_NAME, Category.PERSONAL)
            self._known.setdefault(spelling, known)

    @cached_property
    def rules(self) -> Rules:
        """The rules with all that has been learnt. An audit by them finds what was left."""
        return self._plain_rules.knowing(self._known.values())

    def redact(
        self, opener: Opener, name: str, scratch: Scratch, *, personal: bool
    ) -> tuple[range, int] | None:
        """Give a redacted copy and its number of replacements, or None if there can be none."""
        with opener() as file:
            if not is_redactable(file):
                return None
            before = documents(file, name)
        for bare in (False, True):
            with opener() as source, opener() as scanned:
                places = self._places(scanned, source, name, personal)
                editor = _Editor(source, before.syntax, bare=bare)
                copy = scratch.add(editor.edited(places))
            if not before.number:
                return copy, editor.replacements
            with scratch.open(copy) as file:
                after = documents(file, name, before.syntax)
            if after.number >= before.number:
                return copy, editor.replacements
        return None

    def path(self, path: str) -> str:
        """Replace the names of people in a path, with letters that every file system takes."""
        data = path.encode("utf-8", "surrogateescape")
        hits = detect(io.BytesIO(data), self.rules, personal=True)
        places = [self._place(hit) for hit in hits if hit.rule.category is Category.PERSONAL]
        edited = _Editor(io.BytesIO(data), None, bare=True).edited(places)
        return b"".join(edited).decode("utf-8", "surrogateescape")

    def _note(self, hit: Hit, here: Location) -> None:
        if hit.value in self._met or fingerprint(hit, here.identity) in self._keep:
            return
        rule = hit.rule
        # People paste the passwords that they really use into context.
        may_be_live = here.personal or hit.confidence is Confidence.HIGH
        spellings = []
        if rule.traits.names_a_person:
            spellings = name_spellings(hit.value)
        elif rule.category is Category.SECRET and may_be_live:
            spellings = secret_spellings(hit.value)
        for spelling in spellings:
            self._met.add(hit.value)
            self._known.setdefault(spelling, Known(spelling, hit.value, rule.id, rule.category))

    def _places(
        self, scanned: IO[bytes], source: IO[bytes], name: str, personal: bool
    ) -> Iterator[_Place]:
        """Yield the places to replace, in order of their starts."""
        containers: list[_Place] = []

        def note(inner: Embedded) -> None:
            if rule := self._inside(inner, name, personal=personal):
                marker = self._marker(rule, b"%d %s" % (inner.start, ascii(name).encode()))
                containers.append(_Place(inner.start, inner.end, marker, inner.encoding))

        for hit in detect(scanned, self.rules, name=name, personal=personal, on_container=note):
            yield from containers
            containers.clear()
            if hit.whole_file or (self._keep and fingerprint(hit, name) in self._keep):
                continue
            place = self._place(hit)
            for start, end in _parts(source, hit):
                yield place._replace(start=start, end=end)
        yield from containers

    def _place(self, hit: Hit) -> _Place:
        return _Place(hit.start, hit.end, self._marker(hit.rule.id, hit.value), hit.encoding)

    def _marker(self, rule: str, value: bytes) -> str:
        if value not in self.markers:
            self._counts[rule] += 1
            self.markers[value] = f"[REDACTED:{rule}:{self._counts[rule]}]"
        return self.markers[value]

    def _inside(self, embedded: Embedded, name: str, *, personal: bool) -> str | None:
        """Give the rule of the first thing to redact in a container that the text encodes."""
        here = Location(name, "", name, personal=personal)
        result = Unwrapper(self.rules).file(Entry(name), lambda _: io.BytesIO(embedded.data), here)
        for finding in result.findings:
            if finding.category in self._categories and finding.fingerprint not in self._keep:
                return finding.rule
        return None


class _Editor:
    """Copies a file once, front to back, with each marker in the form that its place needs."""

    def __init__(self, file: IO[bytes], syntax: Syntax | None, *, bare: bool) -> None:
        """A `bare` marker has no brackets or colons, which mean something in YAML."""
        self._file, self._syntax, self._bare = file, syntax, bare
        self._quotes = 0
        """How many double quotes the current line has had so far."""
        self.replacements = 0

    def edited(self, places: Iterable[_Place]) -> Iterator[bytes]:
        """Yield the edited file. Where two places overlap, the first's marker covers both."""
        position = 0
        for place in places:
            if place.start >= position:
                yield from self._copied(position, place.start)
                self.replacements += 1
                yield self._fitted(place).encode(place.codec)
            position = max(position, place.end)
        yield from self._copied(position, self._file.seek(0, io.SEEK_END))

    def _copied(self, start: int, end: int) -> Iterator[bytes]:
        for at in range(start, end, CHUNK):
            chunk = _slice(self._file, at, min(end, at + CHUNK))
            yield chunk
            if self._syntax:
                _, newline, line = chunk.replace(b"\0", b"").rpartition(b"\n")
                quotes = line.replace(b"\\\\", b"").replace(b'\\"', b"").count(b'"')
                self._quotes = quotes if newline else self._quotes + quotes

    def _fitted(self, place: _Place) -> str:
        """Give the marker in a form that keeps the text around it well-formed."""
        start, end, marker, codec = place
        before = _slice(self._file, start - _NEAR, start).decode(codec, "replace")
        after = _slice(self._file, end, end + _NEAR).decode(codec, "replace")
        if self._bare:
            marker = marker.strip("[]").replace(":", "-")
        elif before.endswith(":") and after.startswith("@"):
            # Other scanners take anything but a template there for a URL's password.
            return f"{{{marker}}}"
        return f'"{marker}"' if self._needs_quotes(before, after) else marker

    def _needs_quotes(self, before: str, after: str) -> bool:
        """Whether what stands between these texts is a whole value that has no quotes yet."""
        is_in_string = self._quotes % 2 == 1
        if is_in_string:
            return False
        if self._syntax is Syntax.YAML and not self._bare:
            opening, closing = r"[:-] +\Z", r" *(?:[\r\n]|\Z)| +#"
        elif self._syntax in (Syntax.JSON, Syntax.TOML):
            # A number, as a card's or a PIN may be.
            opening, closing = r"[:=,\[]\s*\Z", r"\s*(?:[,}\]#\r\n]|\Z)"
        else:
            return False
        return bool(re.search(opening, before) and re.match(closing, after))


def is_redactable(file: IO[bytes]) -> bool:
    """Whether it is plain text. Nothing else can bear a marker of another length than its value."""
    file.seek(0)
    head = file.read(END)
    # Text in UTF-16 has zero bytes too, but never three in a row.
    return not (b"\0\0\0" in head or _PICTURE.match(head) or reader_for(Content(head, file)))


def _parts(file: IO[bytes], hit: Hit) -> list[Span]:
    """Give the spans to replace. A key that is logged a line to a record has one in each record."""
    if hit.rule.traits.block:
        raw = _slice(file, hit.start, hit.end)
        if _NEXT_RECORD.search(raw):
            parts = _KEY_PART.finditer(raw)
            return [(hit.start + part.start(), hit.start + part.end()) for part in parts]
    return [(hit.start, hit.end)]


def _slice(file: IO[bytes], start: int, end: int) -> bytes:
    start = max(0, start)
    file.seek(start)
    return file.read(end - start)
