"""Read one file through all its layers, within the limits."""

import io
import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from typing import IO

from msgspec.structs import replace

from friendpack.context.catalogue import HEAD, TAIL, ContextRule, context_content
from friendpack.entry import Entry, Progress, Skip
from friendpack.errors import FriendpackError, UnsupportedError
from friendpack.finding import Category, Finding
from friendpack.scan.classify import Census, Outcome
from friendpack.scan.containers import office
from friendpack.scan.containers.content import Content, Effort, Part, Role
from friendpack.scan.containers.sniff import Reader, ends_in_zip, reader_for
from friendpack.scan.containers.streams import Unlock
from friendpack.scan.location import Spot
from friendpack.scan.match.rules import Glance, Rules
from friendpack.scan.match.stream import Embedded, Hit, detect
from friendpack.streams.compression import chunks_of, stream_of

MAX_DEPTH = 16
FREE_EXPANSION = 1 << 30
MAX_RATIO = 100
"""A file's layers may together come to FREE_EXPANSION and this many times its own size."""
MAX_FINDINGS = 100_000
"""Of each category, in one file."""

# Opening things takes time as well, and only a bomb has many containers deep down.
_EFFORT_PER_PART, _EFFORT_PER_LAYER = 4 << 10, 16 << 10
# They differ by a multiple of 12, so that base64 and UTF-16 keep their alignment.
_RUN, _SHORT_RUN = 32 << 10, 8
_EXPANDS = f"it expands past the limit of 1 GiB plus {MAX_RATIO} times its size"
_WRAPPER_SUFFIX = re.compile(r"\.(?:gz|zst|xz|bz2|age)$", re.IGNORECASE)

Locate = Callable[[int], str]


class Reading:
    """The audit of one outermost file."""

    def __init__(
        self,
        rules: Rules,
        unlock: Unlock | None = None,
        progress: Progress | None = None,
        most_findings: int = MAX_FINDINGS,
    ) -> None:
        self._rules, self._unlock, self._progress = rules, unlock, progress
        self._most_findings = most_findings
        self._outermost: Content | None = None
        self._spent = self._told = 0
        self._counts: Counter[Category] = Counter()
        self._known: list[bytes] = []
        self._stopped = ""
        self.last_line = 0, 1
        """The offset and line of the last hit, from which lines can be counted on."""

    def file(self, entry: Entry, open: Callable[[Entry], IO[bytes]], spot: Spot) -> Outcome:
        outcome = Outcome([])
        try:
            with open(entry) as stream:
                if entry.disk and stream.seekable():
                    self._outermost = Content.of_file(stream, entry.disk, entry.size)
                else:
                    self._outermost = Content.of_chunks(chunks_of(stream))
                outcome = Outcome(
                    outcome.findings, self._read(self._outermost, spot, outcome.findings)
                )
        except OSError as error:
            outcome.findings.append(spot.unread(error))
        if self._progress:
            self._progress(max(0, entry.size - self._told))
        outcome.findings.extend(self._limit_met(spot))
        return outcome

    def excerpt(self, glance: Glance, spot: Spot, own: range) -> list[Finding]:
        """What starts within `own`. The rest of the bytes are there to be looked at around it."""
        found: list[Finding] = []
        self._outermost = Content(glance.data)
        self._scan(glance, spot, found, own=own)
        return found + self._limit_met(spot)

    def _limit_met(self, spot: Spot) -> list[Finding]:
        return [spot.unread(self._stopped)] if self._stopped else []

    def _read(self, content: Content, spot: Spot, found: list[Finding]) -> ContextRule | None:
        """Adds to `found`, and gives the class that the content shows."""
        reader = reader_for(content, self._unlock)
        if reader is None and spot.depth and office.is_office_xml(content.head):
            reader = office.parts
        if reader is None:
            return self._plain(content, spot, found)
        if spot.depth >= MAX_DEPTH:
            self._unread(spot, f"nested past the limit of {MAX_DEPTH} layers", found)
            return None
        self._spend(_EFFORT_PER_LAYER * spot.depth)
        with closing(content):
            return self._container(reader, content, spot, found)

    def _plain(self, content: Content, spot: Spot, found: list[Finding]) -> ContextRule | None:
        signature = signature_of(content, spot)
        if content.whole:
            stream: IO[bytes] = io.BytesIO(squeezed(content.head))
        else:
            stream = stream_of(map(squeezed, self._watched(content.chunks())))
        self._scan(stream, replace(spot, personal=True) if signature else spot, found)
        if content.repeatable:
            return signature
        if ends_in_zip(content.tail):
            reason = "a zip is appended to it; inside a container, that is past the limit of 4 MiB"
            self._unread(spot, reason, found)
        return signature or signature_of(content, spot)

    def _container(
        self, reader: Reader, content: Content, spot: Spot, found: list[Finding]
    ) -> ContextRule | None:
        census, signature, read_raw = Census(self._rules), None, False
        failures: list[OSError | FriendpackError] = []
        try:
            for part in reader(content):
                if not self._spend(part.amount if isinstance(part, Effort) else _EFFORT_PER_PART):
                    break
                if isinstance(part, Part) and part.role is not Role.MEMBER:
                    read_raw |= part.role is Role.TEXT and not part.place and not part.locate
                    self._remember(census.secrets_in_names())
                    signature = self._part(part, spot, found, failures) or signature
                elif not isinstance(part, Effort):
                    self._member(part, spot, census)
        except (OSError, FriendpackError) as error:
            failures.append(error)
        self._remember(census.secrets_in_names())
        found += census.findings()
        if not read_raw:
            found += self._credential_file(content, spot)
        if failures:
            self._unread(spot, failures[0], found)
            if not read_raw:
                # It may only start like a container, or have other data after its end.
                self._part(Part(Role.RESIDUE, "", content.chunks()), spot, found, failures)
        return signature

    def _member(self, part: Part | Entry | Skip, container: Spot, census: Census) -> None:
        spot = container.member(part.place if isinstance(part, Part) else part.path)
        census.add_name(spot, spot.name)
        if not isinstance(part, Part):
            census.add_empty(spot, part)
            return
        found: list[Finding] = []
        failures: list[OSError | FriendpackError] = []
        signature = None
        if part.size > self._room():
            failures.append(UnsupportedError(_EXPANDS, ""))
        else:
            signature = self._unwrap(part.chunks, spot, found, failures)
        if failures:
            self._unread(spot, failures[0], found)
        census.add(spot, Outcome(found, signature))

    def _part(
        self,
        part: Part,
        spot: Spot,
        found: list[Finding],
        failures: list[OSError | FriendpackError],
    ) -> ContextRule | None:
        inside = replace(spot, depth=spot.depth + 1)
        if part.role is Role.PAYLOAD:
            inside = replace(inside, layer=part.place, name=_WRAPPER_SUFFIX.sub("", spot.name))
            return self._unwrap(part.chunks, inside, found, failures)
        if part.place or part.locate or part.role is Role.RESIDUE:
            inside = replace(inside, name="")
        if part.role is Role.INSIDE:
            signature = self._unwrap(part.chunks, inside.at(part.place), found, failures)
            return None if part.place else signature
        chunks = self._guarded(part.chunks, failures)
        stream = stream_of(chunks if part.locate else map(squeezed, chunks))
        locate = part.locate or ((lambda offset: part.place) if part.place else None)
        self._scan(stream, inside, found, locate, only_new=part.role is Role.RESIDUE)
        return None

    def _unwrap(
        self,
        chunks: Iterable[bytes],
        spot: Spot,
        found: list[Finding],
        failures: list[OSError | FriendpackError],
    ) -> ContextRule | None:
        guarded = self._guarded(chunks, failures)
        signature = self._read(Content.of_chunks(guarded), spot, found)
        # Checksums come at the end, which the layer inside may not have needed.
        for _ in guarded:
            pass
        return signature

    def _scan(
        self,
        stream: IO[bytes] | Glance,
        spot: Spot,
        found: list[Finding],
        locate: Locate | None = None,
        *,
        only_new: bool = False,
        own: range | None = None,
    ) -> None:
        def embedded(one: Embedded) -> None:
            if own is None or one.start in own:
                here = spot.at(locate(one.start)) if locate else spot
                self._embedded(
                    one, here if locate else replace(here, line=spot.line or one.line), found
                )

        personal = spot.wants_personal and not only_new
        hits = detect(stream, self._rules, name=spot.name, personal=personal, on_container=embedded)
        for hit in hits:
            if hit.line and own:
                self.last_line = hit.start, hit.line
            if own is not None and (own.start > 0 if hit.whole_file else hit.start not in own):
                continue
            if (only_new and (hit.whole_file or self._is_known(hit.value))) or not self._counted(
                hit
            ):
                if self._stopped:
                    return
                continue
            if spot.depth and hit.rule.category is Category.SECRET:
                self._remember([hit.value])
            found.append(
                spot.at(locate(hit.start)).found(hit, None) if locate else spot.found(hit, hit.line)
            )

    def _embedded(self, embedded: Embedded, spot: Spot, found: list[Finding]) -> None:
        if self._spend(_EFFORT_PER_PART):
            self._part(Part(Role.INSIDE, "encoded data", [embedded.data]), spot, found, [])

    def _credential_file(self, content: Content, spot: Spot) -> list[Finding]:
        """A container can be one by its name or its start: a browser's password store, say."""
        hits = detect(io.BytesIO(content.head[:TAIL]), self._rules, name=spot.name)
        return [spot.found(hit, None) for hit in hits if hit.whole_file]

    def _unread(
        self, spot: Spot, problem: str | OSError | FriendpackError, found: list[Finding]
    ) -> None:
        # Once a limit has cut the reading short, every open layer looks damaged.
        if not self._stopped:
            found.append(spot.unread(problem))

    def _guarded(
        self, chunks: Iterable[bytes], failures: list[OSError | FriendpackError]
    ) -> Iterator[bytes]:
        """Ends early rather than raising, so that what came before a failure is still scanned."""
        try:
            for chunk in self._watched(chunks):
                yield chunk
                if not self._spend(len(chunk)):
                    return
        except (OSError, FriendpackError) as error:
            failures.append(error)

    def _watched(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        for chunk in chunks:
            if self._progress and self._outermost and self._outermost.taken > self._told:
                self._progress(self._outermost.taken - self._told)
                self._told = self._outermost.taken
            yield chunk

    def _room(self) -> int:
        taken = self._outermost.taken if self._outermost else 0
        return FREE_EXPANSION + MAX_RATIO * taken - self._spent

    def _spend(self, amount: int) -> bool:
        self._spent += amount
        if self._room() < 0:
            self._stopped = self._stopped or _EXPANDS
        return not self._stopped

    def _counted(self, hit: Hit) -> bool:
        """More personal data cannot change a verdict, so the search for secrets goes on."""
        self._counts[hit.rule.category] += 1
        if self._counts[hit.rule.category] <= self._most_findings:
            return True
        if hit.rule.category is not Category.PERSONAL:
            self._stopped = "it holds more secrets than the limit on one file's findings"
        return False

    def _remember(self, values: Iterable[bytes]) -> None:
        for value in values:
            at = bisect_left(self._known, value)
            if value not in self._known[at : at + 1]:
                self._known.insert(at, value)

    def _is_known(self, value: bytes) -> bool:
        """In raw bytes a value may be cut short, or run on into its neighbour."""
        at = bisect_left(self._known, value)
        near = self._known[max(0, at - 1) : at + 1]
        return any(value.startswith(known) or known.startswith(value) for known in near)


def signature_of(content: Content, spot: Spot) -> ContextRule | None:
    is_all = content.whole and len(content.head) <= HEAD
    tail = b"" if is_all else content.tail[-TAIL:]
    return context_content(spot.name, content.head[:HEAD], tail)


def squeezed(data: bytes) -> bytes:
    """Shorten long runs of one byte, which is what holes and bombs are made of. Lines stay."""
    if len(data) < _RUN:
        return data
    runs = [
        at
        for at in range(0, len(data) - _RUN + 1, _RUN)
        if data[at] == data[at + _RUN - 1] != ord("\n")
        and data.startswith(data[at : at + 1] * _RUN, at)
    ]
    if not runs:
        return data
    starts = [0, *(at + _RUN - _SHORT_RUN for at in runs)]
    return b"".join(data[start:end] for start, end in zip(starts, [*runs, None], strict=True))
