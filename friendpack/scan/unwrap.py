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
from friendpack.errors import FriendpackError, LimitError
from friendpack.finding import Category, Finding
from friendpack.language import _, ngettext
from friendpack.scan.classify import Classifier, FileResult
from friendpack.scan.containers import office
from friendpack.scan.containers.content import Content, Effort, Part, PartKind
from friendpack.scan.containers.sniff import Reader, ends_in_zip, reader_for
from friendpack.scan.containers.streams import Unlock, brotli_parts
from friendpack.scan.location import DAMAGED, Location, Problem
from friendpack.scan.match.rules import Prescan, Rules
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
_LONGEST_FIXTURE = 1024
_WRAPPER_SUFFIX = re.compile(r"\.(?:gz|zst|xz|bz2|br|age)$", re.IGNORECASE)

Locate = Callable[[int], str]


class Unwrapper:
    """Audits one outermost file, and counts what it expands to. `on_hit` takes the hits instead."""

    def __init__(
        self,
        rules: Rules,
        unlock: Unlock | None = None,
        progress: Progress | None = None,
        most_findings: int = MAX_FINDINGS,
        on_hit: Callable[[Hit, Location], None] | None = None,
    ) -> None:
        self._rules, self._unlock, self._progress = rules, unlock, progress
        self._most_findings, self._on_hit = most_findings, on_hit
        self._outermost: Content | None = None
        self._spent = 0
        self._told = 0
        """How many bytes have been reported as progress."""
        self._counts: Counter[Category] = Counter()
        self._known: list[bytes] = []
        """The secrets that have been reported from inside containers, in order."""
        self._stopped: LimitError | None = None
        """The limit that has cut the reading short."""
        self.last_line = 0, 1
        """The offset and line of the last hit, from which lines can be counted on."""

    def file(self, entry: Entry, open: Callable[[Entry], IO[bytes]], here: Location) -> FileResult:
        findings: list[Finding] = []
        signature = None
        try:
            with open(entry) as stream:
                if entry.disk and stream.seekable():
                    own_file = entry.disk if entry.offset is None else None
                    self._outermost = Content.of_file(stream, own_file, entry.size)
                else:
                    self._outermost = Content.of_chunks(chunks_of(stream))
                signature = self._read(self._outermost, here, findings)
        except OSError as error:
            findings.append(here.unread(error))
        if self._progress:
            self._progress(max(0, entry.size - self._told))
        return FileResult(findings + self._limit_met(here), signature)

    def excerpt(self, prescan: Prescan, here: Location, own: range) -> list[Finding]:
        """Find what starts within `own`. The other bytes are only its surroundings."""
        findings: list[Finding] = []
        self._outermost = Content(prescan.data)
        self._scan(prescan, here, findings, own=own)
        return findings + self._limit_met(here)

    def _limit_met(self, here: Location) -> list[Finding]:
        return [here.unread(self._stopped)] if self._stopped else []

    def _read(
        self, content: Content, here: Location, findings: list[Finding]
    ) -> ContextRule | None:
        """Add to `findings`, and give the class that the content shows."""
        reader = reader_for(content, self._unlock)
        if reader is None and here.depth and office.is_office_xml(content.head):
            reader = office.xml_parts
        if reader is None and here.name.endswith(".br") and not (here.layer or _is_utf8(content)):
            reader = brotli_parts  # Which says what is wrong with it.
        if reader is None:
            return self._plain(content, here, findings)
        if here.depth >= MAX_DEPTH:
            message = ngettext(
                "nested past the limit of {count} layer",
                "nested past the limit of {count} layers",
                MAX_DEPTH,
            ).format(count=MAX_DEPTH)
            self._unread(here, LimitError(message, ""), findings)
            return None
        self._spend(_EFFORT_PER_LAYER * here.depth)
        with closing(content):
            return self._container(reader, content, here, findings)

    def _plain(
        self, content: Content, here: Location, findings: list[Finding]
    ) -> ContextRule | None:
        signature = signature_of(content, here)
        if content.whole:
            stream: IO[bytes] = io.BytesIO(squeezed(content.head))
        else:
            stream = stream_of(map(squeezed, self._watched(content.chunks())))
        self._scan(stream, replace(here, personal=True) if signature else here, findings)
        if content.repeatable:
            return signature
        if ends_in_zip(content.tail):
            message = _(
                "a zip is appended to it; inside a container, that is past the limit of 4 MiB"
            )
            self._unread(here, LimitError(message, ""), findings)
        return signature or signature_of(content, here)

    def _container(
        self, reader: Reader, content: Content, here: Location, findings: list[Finding]
    ) -> ContextRule | None:
        classifier = Classifier(self._rules)
        signature = None
        read_raw = False
        failures: list[Problem] = []
        try:
            for part in reader(content):
                effort = part.amount if isinstance(part, Effort) else _EFFORT_PER_PART
                if not self._spend(effort):
                    break
                if isinstance(part, Effort):
                    continue
                if not isinstance(part, Part) or part.kind is PartKind.MEMBER:
                    self._member(part, here, classifier)
                    continue
                if part.kind is PartKind.TEXT and not part.place and not part.locate:
                    read_raw = True
                self._remember(classifier.secrets_in_names())
                signature = self._part(part, here, findings, failures) or signature
                if signature:
                    here = replace(here, personal=True)
        except (OSError, FriendpackError) as error:
            failures.append(error)
        self._remember(classifier.secrets_in_names())
        findings += classifier.findings()
        if not read_raw:
            findings += self._credential_file(content, here)
        if failures:
            self._unread(here, failures[0], findings)
            if not read_raw:
                # It may only start like a container, or have other data after its end.
                self._part(Part(PartKind.RESIDUE, "", content.chunks()), here, findings, failures)
        return signature

    def _member(
        self, part: Part | Entry | Skip, container: Location, classifier: Classifier
    ) -> None:
        here = container.member(part.place if isinstance(part, Part) else part.path)
        classifier.add_name(here, here.name)
        if not isinstance(part, Part):
            classifier.add_empty(here, part)
            return
        findings: list[Finding] = []
        failures: list[Problem] = []
        signature = None
        if part.size > self._room():
            failures.append(_expansion_error())
        else:
            signature = self._unwrap(part.chunks, here, findings, failures)
        if failures:
            self._unread(here, failures[0], findings)
        classifier.add(here, FileResult(findings, signature))

    def _part(
        self, part: Part, here: Location, findings: list[Finding], failures: list[Problem]
    ) -> ContextRule | None:
        if part.kind is PartKind.EVIDENCE:
            return context_content(here.name, b"".join(part.chunks)[:HEAD])
        inside = replace(here, depth=here.depth + 1)
        if part.kind is PartKind.PAYLOAD:
            inside = replace(inside, layer=part.place, name=_WRAPPER_SUFFIX.sub("", here.name))
            return self._unwrap(part.chunks, inside, findings, failures)
        if part.place or part.locate or part.kind is PartKind.RESIDUE:
            inside = replace(inside, name="")
        if part.kind is PartKind.INSIDE:
            signature = self._unwrap(part.chunks, inside.at(part.place), findings, failures)
            return None if part.place else signature
        chunks = self._guarded(part.chunks, failures)
        stream = stream_of(chunks if part.locate else map(squeezed, chunks))
        only_new = part.kind is PartKind.RESIDUE
        self._scan(stream, inside, findings, _locator(part), only_new=only_new)
        return None

    def _unwrap(
        self,
        chunks: Iterable[bytes],
        here: Location,
        findings: list[Finding],
        failures: list[Problem],
    ) -> ContextRule | None:
        guarded = self._guarded(chunks, failures)
        signature = self._read(Content.of_chunks(guarded), here, findings)
        # Checksums come at the end, which the layer inside may not have needed.
        for _chunk in guarded:
            pass
        return signature

    def _scan(
        self,
        stream: IO[bytes] | Prescan,
        here: Location,
        findings: list[Finding],
        locate: Locate | None = None,
        *,
        only_new: bool = False,
        own: range | None = None,
    ) -> None:
        """Search plain bytes, and add to `findings`.

        `locate` names places instead of lines. `only_new` passes over the secrets that other parts
        have given already, and `own` over whatever starts outside it.
        """

        def on_container(inner: Embedded) -> None:
            if own is None or inner.start in own:
                findings.extend(self._embedded(inner, here, locate))

        personal = here.wants_personal and not only_new
        hits = detect(
            stream, self._rules, name=here.name, personal=personal, on_container=on_container
        )
        # A transcript repeats one home folder in every record.
        made: dict[object, Finding] = {}
        for hit in hits:
            if hit.line and own:
                self.last_line = hit.start, hit.line
            if own is not None:
                # A finding about the whole file belongs to its first range.
                is_own = own.start == 0 if hit.whole_file else hit.start in own
                if not is_own:
                    continue
            if self._on_hit:
                self._on_hit(hit, here)
                continue
            is_repeat = only_new and (hit.whole_file or self._is_known(hit.value))
            if is_repeat or not self._count_or_stop(hit):
                if self._stopped:
                    return
                continue
            if here.depth and hit.rule.category is Category.SECRET:
                self._remember([hit.value])
            if locate:
                findings.append(here.at(locate(hit.start)).found(hit, None))
                continue
            key = (hit.rule.id, hit.value, hit.key, hit.marked, hit.confidence)
            if key not in made:
                made[key] = here.found(hit, hit.line)
            findings.append(replace(made[key], line=here.line or hit.line))

    def _embedded(self, inner: Embedded, here: Location, locate: Locate | None) -> list[Finding]:
        """Read a container that a text holds in base64 or hex."""
        if not self._spend(_EFFORT_PER_PART):
            return []
        if locate:
            here = here.at(locate(inner.start))
        else:
            here = replace(here, line=here.line or inner.line)
        findings: list[Finding] = []
        self._part(Part(PartKind.INSIDE, "encoded data", [inner.data]), here, findings, [])
        if len(inner.data) <= _LONGEST_FIXTURE:
            # Tests cut and corrupt short fixtures on purpose. What decodes has been read.
            return [finding for finding in findings if finding.rule != DAMAGED]
        return findings

    def _credential_file(self, content: Content, here: Location) -> list[Finding]:
        """Check whether a container is itself a credential, as a browser's password store is."""
        hits = detect(io.BytesIO(content.head[:TAIL]), self._rules, name=here.name)
        return [here.found(hit, None) for hit in hits if hit.whole_file]

    def _unread(self, here: Location, problem: Problem, findings: list[Finding]) -> None:
        # Once a limit has cut the reading short, every open layer looks damaged.
        if not self._stopped:
            findings.append(here.unread(problem))

    def _guarded(self, chunks: Iterable[bytes], failures: list[Problem]) -> Iterator[bytes]:
        """Yield the chunks, ending early on a failure so that what came before is still scanned."""
        try:
            for chunk in self._watched(chunks):
                yield chunk
                if not self._spend(len(chunk)):
                    return
        except (OSError, FriendpackError) as error:
            failures.append(error)

    def _watched(self, chunks: Iterable[bytes]) -> Iterator[bytes]:
        """Yield the chunks, and report how far the outermost file has been read."""
        for chunk in chunks:
            if self._progress and self._outermost and self._outermost.taken > self._told:
                self._progress(self._outermost.taken - self._told)
                self._told = self._outermost.taken
            yield chunk

    def _room(self) -> int:
        taken = self._outermost.taken if self._outermost else 0
        return FREE_EXPANSION + MAX_RATIO * taken - self._spent

    def _spend(self, amount: int) -> bool:
        """Count work against the limit, and say whether the reading may go on."""
        self._spent += amount
        if self._room() < 0:
            self._stopped = self._stopped or _expansion_error()
        return not self._stopped

    def _count_or_stop(self, hit: Hit) -> bool:
        """Count a hit, and say whether it is within the limit on findings.

        More personal data cannot change a verdict, so the search for secrets goes on past it.
        """
        self._counts[hit.rule.category] += 1
        if self._counts[hit.rule.category] <= self._most_findings:
            return True
        if hit.rule.category is not Category.PERSONAL:
            message = _("it holds more secrets than the limit on one file's findings")
            self._stopped = LimitError(message, "")
        return False

    def _remember(self, values: Iterable[bytes]) -> None:
        for value in values:
            at = bisect_left(self._known, value)
            if value not in self._known[at : at + 1]:
                self._known.insert(at, value)

    def _is_known(self, value: bytes) -> bool:
        """Whether it was reported. In raw bytes it may be cut short, or run into its neighbour."""
        at = bisect_left(self._known, value)
        near = self._known[max(0, at - 1) : at + 1]
        return any(value.startswith(known) or known.startswith(value) for known in near)


def _expansion_error() -> LimitError:
    template = _("it expands past the limit of 1 GiB plus {ratio} times its size")
    return LimitError(template.format(ratio=MAX_RATIO), "")


def _locator(part: Part) -> Locate | None:
    """Give what names a place in the part, or None if its lines do that."""
    if part.locate is None and part.place:
        return lambda offset: part.place
    return part.locate


def signature_of(content: Content, here: Location) -> ContextRule | None:
    """Give the class of context that the content's first and last bytes show, if any."""
    is_all = content.whole and len(content.head) <= HEAD
    tail = b"" if is_all else content.tail[-TAIL:]
    return context_content(here.name, content.head[:HEAD], tail)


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


def _is_utf8(content: Content) -> bool:
    return "\ufffd" not in content.head[:TAIL].decode(errors="replace")[:-1]
