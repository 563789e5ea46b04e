"""Find the secrets in the context's versions, with their values. Those stay in memory."""

import hashlib
import io
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from msgspec.structs import replace

from friendpack.context.agent_paths import agent_path
from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError, explain
from friendpack.finding import Category, Confidence, Finding
from friendpack.history.secrets.versions import Form, Version, Versions, decompressed_blocks
from friendpack.project.known import rules_of
from friendpack.project.model import Project
from friendpack.scan.location import Location
from friendpack.scan.match.rules import Rules
from friendpack.scan.match.stream import Hit, detect
from friendpack.scan.overwrite import Spelling, spellings_of
from friendpack.scan.unwrap import Unwrapper
from friendpack.store.moment import Moment
from friendpack.streams.blocks import Block, Window, windows
from friendpack.streams.compression import stream_of

_STEP, _SURROUNDINGS = 128 << 10, 8 << 10
_BEFORE_A_MARK, _LEAST_BEFORE_A_MARK = 200, 24
_MOST_PLACES = 20


class Sighting(NamedTuple):
    finding: Finding
    moment: Moment | None
    """None for a file on disk."""


class Place(NamedTuple):
    """Where a value stands, told by what stays when it is overwritten."""

    mark: str
    before: bytes


@dataclass
class Secret:
    value: bytes = field(repr=False)
    sightings: dict[tuple[str, str, bool], Sighting] = field(default_factory=dict)
    """The first for each path and fingerprint, on disk and in the moments."""
    spellings: set[Spelling] = field(default_factory=set, repr=False)
    places: set[Place] = field(default_factory=set, repr=False)

    @property
    def first(self) -> Sighting:
        return next(iter(self.sightings.values()))

    @property
    def fingerprints(self) -> set[str]:
        return {sighting.finding.fingerprint for sighting in self.sightings.values()}


@dataclass
class Search:
    versions: Versions
    rules: Rules
    secrets: dict[bytes, Secret] = field(default_factory=dict)
    unread: list[tuple[Moment, FriendpackError]] = field(default_factory=list)
    unread_files: set[str] = field(default_factory=set)
    """The paths of those that could not be read to their end, or through all their layers."""
    _seen: set[Hashable] = field(default_factory=set)

    def in_moments(self, moments: Iterable[Moment]) -> None:
        """Give the oldest first, so that a secret's first sighting is where it came in."""
        seen: set[object] = set()
        for moment in moments:
            try:
                for version in self.versions.new_in(moment, seen):
                    self.in_version(version, moment)
            except FriendpackError as error:
                self.unread.append((moment, error))
            except OSError as error:
                if moment.path.exists():  # If not, it has just been thinned out.
                    self.unread.append((moment, explain(error)))

    def in_version(self, version: Version, moment: Moment | None) -> None:
        path = version.entry.path
        is_context = self.versions.is_context(path)
        here = Location.of(path, self.versions.project.prefix, None, personal=is_context)
        form, blocks = self.versions.with_form(version)
        if form is Form.CONTAINER:
            self._in_container(version, blocks, here, moment)
            return
        if form is Form.COMPRESSED_LOG:
            blocks = decompressed_blocks(blocks)
        for key, load in windows(blocks):
            if key is None or (path, key) not in self._seen:
                for step in _steps(load()):
                    self._in_window(step, here, moment)
                self._seen.add((path, key))

    def _in_window(self, window: Window, here: Location, moment: Moment | None) -> None:
        """The versions of a log begin alike, so each stretch of text is searched once."""
        key = here.path, moment is None, hashlib.sha256(window.data).digest()
        if key in self._seen:
            return
        self._seen.add(key)
        last_end = 0
        hits = detect(io.BytesIO(window.data), self.rules, name=here.name, personal=here.personal)
        for hit in filter(_is_a_value, hits):
            if window.start <= hit.start < window.end:
                secret = self._note(hit, here, moment)
                secret.spellings |= spellings_of(hit, window.data)
                before = window.data[max(last_end, hit.start - _BEFORE_A_MARK) : hit.start]
                is_telling = len(before) >= _LEAST_BEFORE_A_MARK or not last_end
                if is_telling and len(secret.places) < _MOST_PLACES:
                    secret.places.add(Place(_mark(here.path, before, hit), before))
            last_end = hit.end

    def _in_container(
        self, version: Version, blocks: Iterable[Block], here: Location, moment: Moment | None
    ) -> None:
        def note(hit: Hit, inner: Location) -> None:
            if _is_a_value(hit):
                alone = replace(hit, start=0, end=len(hit.value))
                self._note(hit, inner, moment).spellings |= spellings_of(alone, hit.value)

        stream = stream_of(block.load() for block in blocks)
        entry = replace(version.entry, disk=None)
        result = Unwrapper(self.rules, on_hit=note).file(entry, lambda entry: stream, here)
        if any(finding.category is Category.UNSCANNED for finding in result.findings):
            self.unread_files.add(entry.path)

    def _note(self, hit: Hit, here: Location, moment: Moment | None) -> Secret:
        secret = self.secrets.setdefault(hit.value, Secret(hit.value))
        finding = here.found(hit, None)
        if here.personal and not hit.is_public:
            finding = replace(finding, confidence=Confidence.HIGH)  # People paste what they use.
        key = finding.path, finding.fingerprint, moment is None
        secret.sightings.setdefault(key, Sighting(finding, moment))
        return secret


def stored_findings(project: Project, keys: Keys | None) -> list[Finding]:
    """Give each secret of the saved context where it first was, and name the moments not read."""
    search = Search(Versions(project, keys or Keys()), rules_of(project))
    search.in_moments(reversed(project.store.moments()))
    findings = [
        replace(finding, inner=moment.ref if moment else None)
        for finding, moment in (secret.first for secret in search.secrets.values())
    ]
    unread = [
        Location.of(moment.shown_ref, "", None, personal=False).unread(error)
        for moment, error in search.unread[:1]
    ]
    return findings + unread


def _is_a_value(hit: Hit) -> bool:
    return hit.rule.category is Category.SECRET and not hit.whole_file and bool(hit.value)


def _steps(window: Window) -> Iterator[Window]:
    for start in range(window.start, window.end, _STEP):
        first, end = max(0, start - _SURROUNDINGS), min(start + _STEP, window.end)
        yield Window(window.data[first : end + _SURROUNDINGS], start - first, end - first)


def _mark(path: str, before: bytes, hit: Hit) -> str:
    """A conversation keeps its id on every machine, though not its path."""
    parsed = agent_path(path)
    name = parsed.conversation if parsed and parsed.is_conversation else path
    return hashlib.sha256(ascii((name, before, hit.end - hit.start)).encode()).hexdigest()[:16]
