"""Class files as context, which can depend on their neighbours, and check their names."""

import io
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from friendpack.context.catalogue import ContextRule, context_paths
from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.finding import Category, Confidence, Finding
from friendpack.scan.location import Location
from friendpack.scan.mask import as_line
from friendpack.scan.match.rules import Rules
from friendpack.scan.match.stream import detect

_NAMES_AT_ONCE = 256 << 10


class FileResult(Struct, frozen=True):
    """What reading one file gave."""

    findings: list[Finding]
    signature: ContextRule | None = None
    """The class that its content shows."""


class Classifier:
    """Collects the results for the files of one source or one container."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._files: list[tuple[Location, FileResult]] = []
        self._names: list[tuple[Location, str, bytes]] = []
        self._names_size = 0
        self._in_names: dict[bytes, Finding] = {}

    def add(self, here: Location, result: FileResult) -> None:
        if here.rule or result.findings or result.signature:
            self._files.append((here, result))

    def add_name(self, here: Location, name: str, where: str = " in a file's name") -> None:
        self._names.append((here, where, as_line(name).encode("utf-8", "surrogatepass") + b"\n"))
        self._names_size += len(name)
        if self._names_size > _NAMES_AT_ONCE:
            self.secrets_in_names()

    def add_empty(self, here: Location, item: Entry | Skip) -> None:
        """Something whose bytes are not read: a folder, a link or what could not be opened."""
        if isinstance(item, Skip):
            if item.why is Why.UNREAD:
                self.add(here, FileResult([here.unread(item)]))
        elif item.kind is Kind.LINK:
            self.add_name(here, item.target or "", " in a link's target")
        elif item.kind is not Kind.DIR:
            self.add(here, FileResult([]))

    def secrets_in_names(self) -> list[bytes]:
        """The values that were not met before. A folder's name counts once, not once a file."""
        names, self._names, self._names_size = self._names, [], 0
        if not names:
            return []
        ends, values = list(accumulate(len(name) for _, _, name in names)), []
        for hit in detect(io.BytesIO(b"".join(name for _, _, name in names)), self._rules):
            here, where, _ = names[min(bisect_right(ends, hit.start), len(names) - 1)]
            if hit.value not in self._in_names and not hit.whole_file:
                self._in_names[hit.value] = replace(here.found(hit, None, where), marked=False)
                values.append(hit.value)
        return values

    def findings(self, root: Path | None = None) -> list[Finding]:
        self.secrets_in_names()
        classes = context_paths((here.name for here, _ in self._files if here.rule), root)
        findings = []
        for here, result in self._files:
            found = result.findings
            if rule := classes.get(here.name, result.signature):
                findings.append(here.classed(rule))
                # An assistant repeats what it reads, so a marker in context is nobody's decision.
                # And people paste the passwords that they really use.
                found = [
                    replace(f, marked=False, confidence=Confidence.HIGH)
                    if f.marked or f.confidence is Confidence.LOW
                    else f
                    for f in found
                ]
            elif here.rule and not here.personal:
                found = [f for f in found if f.category is not Category.PERSONAL]
            findings += found
        return findings + list(self._in_names.values())
