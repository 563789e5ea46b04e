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
from friendpack.scan.match.rules import Rules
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

    @cached_property
    def rules(self) -> Rules:
        """With all that has been learnt: an audit by these finds what redaction has left."""
        return self._plain_rules.knowing(self._known.values()) if self._known else self._plain_rules

    def redact(
        self, opener: Opener, name: str, scratch: Scratch, *, personal: bool
    ) -> tuple[range, int] | None:
        """The redacted copy and its number of replacements. None if there can be no such copy."""
        with opener() as file:
            if not is_redactable(file):
                return None
            before = documents(file, name)
        for bare in (False, True):
            with opener() as source, opener() as scanned:
                places = self._places(scanned, source, name, personal)
                editor = _Editor(source, before.syntax, bare=bare)
                copy = scratch.add(editor.edited(places))
            with scratch.open(copy) as file:
                if (
                    not before.number
                    or documents(file, name, before.syntax).number >= before.number
                ):
                    return copy, editor.replacements
        return None

    def path(self, path: str) -> str:
        """Without the names of people, in letters that every file system takes."""
        data = path.encode("utf-8", "surrogateescape")
        hits = detect(io.BytesIO(data), self.rules, personal=True)
        places = [self._place(hit) for hit in hits if hit.rule.category is Category.PERSONAL]
        edited = _Editor(io.BytesIO(data), None, bare=True).edited(places)
        return b"".join(edited).decode("utf-8", "surrogateescape")

    def _note(self, hit: Hit, here: Location) -> None:
        if hit.value in self._met or fingerprint(hit, here.identity) in self._keep:
            return
        rule, spellings = hit.rule, []
        if rule.traits.names_a_person:
            spellings = name_spellings(hit.value)
        elif rule.category is Category.SECRET and (
            here.personal or hit.confidence is Confidence.HIGH
        ):
            spellings = secret_spellings(hit.value)
        for spelling in spellings:
            self._met.add(hit.value)
            self._known.setdefault(spelling, Known(spelling, hit.value, rule.id, rule.category))

    def _places(
        self, scanned: IO[bytes], source: IO[bytes], name: str, personal: bool
    ) -> Iterator[_Place]:
        """In order of their starts."""
        containers: list[_Place] = []

        def note(inner: Embedded) -> None:
            if found := self._inside(inner, name, personal=personal):
                marker = self._marker(found, b"%d %s" % (inner.start, ascii(name).encode()))
                containers.append(_Place(inner.start, inner.end, marker, inner.encoding))

        for hit in detect(scanned, self.rules, name=name, personal=personal, on_container=note):
            yield from containers
            containers.clear()
            if not hit.whole_file and not (self._keep and fingerprint(hit, name) in self._keep):
                place = self._place(hit)
                yield from (place._replace(start=a, end=b) for a, b in _parts(source, hit))
        yield from containers

    def _place(self, hit: Hit) -> _Place:
        return _Place(hit.start, hit.end, self._marker(hit.rule.id, hit.value), hit.encoding)

    def _marker(self, rule: str, value: bytes) -> str:
        if value not in self.markers:
            self._counts[rule] += 1
            self.markers[value] = f"[REDACTED:{rule}:{self._counts[rule]}]"
        return self.markers[value]

    def _inside(self, embedded: Embedded, name: str, *, personal: bool) -> str | None:
        """The rule of the first thing to redact in a container that the text encodes."""
        location, unwrapper = Location(name, "", name, personal=personal), Unwrapper(self.rules)
        found = unwrapper.file(Entry(name), lambda _: io.BytesIO(embedded.data), location).findings
        wanted = (f for f in found if f.category in self._categories)
        return next((f.rule for f in wanted if f.fingerprint not in self._keep), None)


class _Editor:
    """Copies a file once, front to back, with each marker in the form that its place needs."""

    def __init__(self, file: IO[bytes], syntax: Syntax | None, *, bare: bool) -> None:
        """A `bare` marker has no brackets or colons, which mean something in YAML."""
        self._file, self._syntax, self._bare = file, syntax, bare
        self._quotes = 0
        self.replacements = 0

    def edited(self, places: Iterable[_Place]) -> Iterator[bytes]:
        """Where two places overlap, the first's marker covers both."""
        done = 0
        for place in places:
            if place.start >= done:
                yield from self._copied(done, place.start)
                self.replacements += 1
                yield self._fitted(place).encode(place.codec)
            done = max(done, place.end)
        yield from self._copied(done, self._file.seek(0, io.SEEK_END))

    def _copied(self, start: int, end: int) -> Iterator[bytes]:
        for at in range(start, end, CHUNK):
            yield (chunk := _slice(self._file, at, min(end, at + CHUNK)))
            if self._syntax:
                _, newline, line = chunk.replace(b"\0", b"").rpartition(b"\n")
                quotes = line.replace(b"\\\\", b"").replace(b'\\"', b"").count(b'"')
                self._quotes = quotes if newline else self._quotes + quotes

    def _fitted(self, place: _Place) -> str:
        start, end, marker, codec = place
        before = _slice(self._file, start - _NEAR, start).decode(codec, "replace")
        after = _slice(self._file, end, end + _NEAR).decode(codec, "replace")
        if self._bare:
            marker = marker.strip("[]").replace(":", "-")
        elif before.endswith(":") and after.startswith("@"):
            # Other scanners take anything but a template there for a URL's password.
            return f"{{{marker}}}"
        if self._syntax is Syntax.YAML and not self._bare:
            is_scalar = re.search(r"[:-] +\Z", before) and re.match(r" *(?:[\r\n]|\Z)| +#", after)
            if is_scalar and not self._quotes % 2:
                return f'"{marker}"'
        elif self._syntax in (Syntax.JSON, Syntax.TOML) and not self._quotes % 2:
            # A number, as a card's or a PIN may be.
            is_value = re.search(r"[:=,\[]\s*\Z", before) and re.match(
                r"\s*(?:[,}\]#\r\n]|\Z)", after
            )
            return f'"{marker}"' if is_value else marker
        return marker


def is_redactable(file: IO[bytes]) -> bool:
    """A marker has another length than its value, which only plain text can bear."""
    file.seek(0)
    head = file.read(END)
    # Text in UTF-16 has zero bytes too, but never three in a row.
    return not (b"\0\0\0" in head or _PICTURE.match(head) or reader_for(Content(head, file)))


def _parts(file: IO[bytes], hit: Hit) -> list[Span]:
    """A key that is logged a line to a record is replaced record by record."""
    if hit.rule.traits.block:
        raw = _slice(file, hit.start, hit.end)
        if _NEXT_RECORD.search(raw):
            return [(hit.start + m.start(), hit.start + m.end()) for m in _KEY_PART.finditer(raw)]
    return [(hit.start, hit.end)]


def _slice(file: IO[bytes], start: int, end: int) -> bytes:
    return file.read(end - file.seek(max(0, start)))
