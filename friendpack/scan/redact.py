"""Replace secrets and personal data with markers, and leave every other byte as it is."""

import codecs
import io
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from typing import IO, NamedTuple
from urllib.parse import quote

import msgspec

from friendpack.entry import Entry
from friendpack.finding import Category
from friendpack.scan.containers.content import END, Content
from friendpack.scan.containers.sniff import reader_for
from friendpack.scan.decode.escapes import Span
from friendpack.scan.location import Location
from friendpack.scan.match.hyperscan import Matcher, literal
from friendpack.scan.match.rules import Rules
from friendpack.scan.match.stream import Embedded, Hit, detect, fingerprint
from friendpack.scan.unwrap import Unwrapper
from friendpack.streams.compression import CHUNK

REDACTABLE = (Category.SECRET, Category.PERSONAL)

_LARGEST_JSON = 16 << 20
_LONGEST_ECHO = 256
# A plain word that serves as a password is also just a word.
_DISTINCTIVE = re.compile(rb"(?=.*[A-Za-z])(?=.*\d)[!-~]{8,%d}" % _LONGEST_ECHO)
_NUMBER = re.compile(rb"\d+\s*[,}\]]")
_NEXT_RECORD = re.compile(rb"\}\r?\n\{")
_KEY_PART = re.compile(
    rb"-{4,5}[A-Z0-9 ]+-{4,5}|(?:[\w+/=]|\\/|\\u00[23]\w){16,}+(?!\":)"
    rb'|(?<=[" ])(?:[\w+/=]|\\/|\\u00[23]\w)++(?=\\[rn]|(?<==)")'
)
_WIDE = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


class Replacement(NamedTuple):
    start: int
    end: int
    marker: bytes


class Redactor:
    """One value gets one marker in every file, numbered in the order of first appearance."""

    def __init__(self, rules: Rules, keep: Collection[str] = ()) -> None:
        """`keep` holds the fingerprints of the findings that the user has allowed."""
        self._rules, self._keep = rules, keep
        self.markers: dict[bytes, str] = {}
        self._counts: Counter[str] = Counter()
        self._echoes: dict[bytes, Hit] = {}

    def learn(self, file: IO[bytes], name: str, *, personal: bool) -> None:
        """Note the secrets of a file that stays behind, for `echoes`."""
        for hit in detect(file, self._rules, name=name, personal=personal):
            if fingerprint(hit, name) not in self._keep:
                self._expect(hit)

    def edits(self, file: IO[bytes], name: str, *, personal: bool) -> list[Replacement]:
        """What to replace in a seekable text file."""
        places, hits = [], []

        def note(inner: Embedded) -> None:
            if found := self._inside(inner, name, personal=personal):
                marker = self._marker(found, b"%d %s" % (inner.start, ascii(name).encode()))
                places.append((inner.start, inner.end, marker, inner.encoding))

        file.seek(0)
        for hit in detect(file, self._rules, name=name, personal=personal, on_container=note):
            if not hit.whole_file and fingerprint(hit, name) not in self._keep:
                self._expect(hit)
                hits.append((hit, self._marker(hit.rule.id, hit.value)))
        for hit, marker in hits:
            places += ((*span, marker, hit.encoding) for span in _parts(file, hit))
        return [_fitted(file, *place) for place in places]

    def echoes(self, file: IO[bytes]) -> Iterator[Replacement]:
        """Where a secret recurs with nothing around it to tell. Call it after all the `edits`."""
        for start in range(0, file.seek(0, io.SEEK_END) if self._echoes else 0, CHUNK):
            file.seek(start)
            spellings, matcher = self._echo_matcher
            for index, ends in matcher.ends(file.read(CHUNK + 3 * _LONGEST_ECHO)).items():
                hit, size = self._echoes[spellings[index]], len(spellings[index])
                marker = self._marker(hit.rule.id, hit.value)
                for end in ends:
                    yield _fitted(file, start + end - size, start + end, marker, "utf-8")

    @cached_property
    def _echo_matcher(self) -> tuple[list[bytes], Matcher]:
        return list(self._echoes), Matcher([literal(value) for value in self._echoes])

    def _expect(self, hit: Hit) -> None:
        for spelling in _spellings(hit):
            self._echoes.setdefault(spelling, hit)

    def _marker(self, rule: str, value: bytes) -> str:
        if value not in self.markers:
            self._counts[rule] += 1
            self.markers[value] = f"[REDACTED:{rule}:{self._counts[rule]}]"
        return self.markers[value]

    def _inside(self, embedded: Embedded, name: str, *, personal: bool) -> str | None:
        """The rule of the first thing to redact in a container that the text encodes."""
        location, unwrapper = Location(name, "", name, personal=personal), Unwrapper(self._rules)
        found = unwrapper.file(Entry(name), lambda _: io.BytesIO(embedded.data), location).findings
        wanted = (f for f in found if f.category in REDACTABLE)
        return next((f.rule for f in wanted if f.fingerprint not in self._keep), None)


def _spellings(hit: Hit) -> list[bytes]:
    """The forms in which the value gives itself away elsewhere."""
    value = hit.value
    if hit.rule.traits.in_folder_names and b"." in value:
        # As in the name that some tools give a project's folder.
        return [value.replace(b".", b"-")]
    if hit.rule.category is not Category.SECRET or not _DISTINCTIVE.fullmatch(value):
        return []
    in_urls = [quote(value, safe=safe).encode() for safe in ("", "/", "!*'()")]
    return [value, *in_urls, msgspec.json.encode(value.decode())[1:-1]]


def _parts(file: IO[bytes], hit: Hit) -> list[Span]:
    """A key that is logged a line to a record is replaced record by record."""
    if hit.rule.traits.block:
        raw = _slice(file, hit.start, hit.end)
        if _NEXT_RECORD.search(raw):
            return [(hit.start + m.start(), hit.start + m.end()) for m in _KEY_PART.finditer(raw)]
    return [(hit.start, hit.end)]


def is_redactable(file: IO[bytes]) -> bool:
    """A marker has another length than its value, which only plain text can bear."""
    file.seek(0)
    head = file.read(END)
    # Text in UTF-16 has zero bytes too, but never three in a row.
    return b"\0\0\0" not in head and reader_for(Content(head, file)) is None


def edited(file: IO[bytes], edits: Iterable[Replacement]) -> Iterator[bytes]:
    """The file's bytes with the edits made. Where two overlap, the first's marker covers both."""
    done = 0
    size = file.seek(0, io.SEEK_END)
    for start, end, marker in sorted(
        [*edits, Replacement(size, size, b"")], key=lambda e: (e.start, -e.end)
    ):
        if start >= done:
            file.seek(done)
            yield from (file.read(min(CHUNK, start - at)) for at in range(done, start, CHUNK))
            yield marker
        done = max(done, end)


def json_documents(file: IO[bytes]) -> int:
    """1 for a JSON file, and for JSON Lines the number of records. Redaction must not lower it."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    codec = "utf-16" if file.read(2) in _WIDE else "utf-8-sig"
    file.seek(0)
    reader = io.TextIOWrapper(file, codec, "replace")
    try:
        opening = reader.read(64).lstrip()[:1]
        reader.seek(0)
        if opening in ("{", "[") and size <= _LARGEST_JSON and _is_json(reader.read()):
            return 1
        if opening != "{":
            return 0
        reader.seek(0)
        lines = iter(lambda: reader.readline(_LARGEST_JSON), "")
        return sum(line.startswith("{") and _is_json(line) for line in lines)
    finally:
        reader.detach()


def _is_json(data: str) -> bool:
    try:
        msgspec.json.decode(data, type=msgspec.Raw)
    except (ValueError, RecursionError):
        return False
    return True


def _fitted(file: IO[bytes], start: int, end: int, marker: str, codec: str) -> Replacement:
    """The marker, in the form that its surroundings need."""
    colon, at = ":".encode(codec), "@".encode(codec)
    if _slice(file, start - len(colon), start) == colon and _slice(file, end, end + len(at)) == at:
        # Other scanners take anything but a template there for a URL's password.
        marker = f"{{{marker}}}"
    elif _is_json_number(file, start):
        marker = f'"{marker}"'
    return Replacement(start, end, marker.encode(codec))


def _is_json_number(file: IO[bytes], start: int) -> bool:
    """As a card number or a PIN may be."""
    if not _NUMBER.match(_slice(file, start, start + 128)):
        return False
    before = _slice(file, start - CHUNK, start)
    quotes = before.rpartition(b"\n")[2].replace(b"\\\\", b"").replace(b'\\"', b"").count(b'"')
    return quotes % 2 == 0 and before.rstrip().endswith((b'":', b'" :', b",", b"["))


def _slice(file: IO[bytes], start: int, end: int) -> bytes:
    return file.read(end - file.seek(max(0, start)))
