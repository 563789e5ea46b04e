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
# The titles of findings in names. Like the rules' own titles, they are data.
_IN_A_NAME = "{title} in a file's name"
_IN_A_TARGET = "{title} in a link's target"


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
        """The names that are still to be searched: where each is, its title's form, its line."""
        self._names_size = 0
        self._in_names: dict[bytes, Finding] = {}

    def add(self, here: Location, result: FileResult) -> None:
        if here.rule or result.findings or result.signature:
            self._files.append((here, result))

    def add_name(self, here: Location, name: str, title: str = _IN_A_NAME) -> None:
        line = as_line(name).encode("utf-8", "surrogatepass") + b"\n"
        self._names.append((here, title, line))
        self._names_size += len(name)
        if self._names_size > _NAMES_AT_ONCE:
            self.secrets_in_names()

    def add_empty(self, here: Location, item: Entry | Skip) -> None:
        """Add something whose bytes are not read: a folder, a link or what could not be opened."""
        if isinstance(item, Skip):
            if item.why is Why.UNREAD:
                self.add(here, FileResult([here.unread(item)]))
        elif item.kind is Kind.LINK:
            self.add_name(here, item.target or "", _IN_A_TARGET)
        elif item.kind is not Kind.DIR:
            self.add(here, FileResult([]))

    def secrets_in_names(self) -> list[bytes]:
        """Search the names added since the last call, and give the values not met before.

        So a folder's name counts once, and not once for each file in it.
        """
        names = self._names
        self._names, self._names_size = [], 0
        if not names:
            return []
        lines = [line for _, _, line in names]
        ends = list(accumulate(map(len, lines)))
        values = []
        for hit in detect(io.BytesIO(b"".join(lines)), self._rules):
            if hit.value in self._in_names or hit.whole_file:
                continue
            here, title, _ = names[min(bisect_right(ends, hit.start), len(names) - 1)]
            self._in_names[hit.value] = replace(
                here.found(hit, None), title=title.format(title=hit.rule.title), marked=False
            )
            values.append(hit.value)
        return values

    def findings(self, root: Path | None = None) -> list[Finding]:
        self.secrets_in_names()
        classes = context_paths((here.name for here, _ in self._files if here.rule), root)
        findings = []
        for here, result in self._files:
            if rule := classes.get(here.name, result.signature):
                findings.append(here.classed(rule))
                findings += map(_as_in_context, result.findings)
            elif here.rule and not here.personal:
                # Its name suggested context, but the evidence for that is missing.
                findings += (
                    finding
                    for finding in result.findings
                    if finding.category is not Category.PERSONAL
                )
            else:
                findings += result.findings
        return findings + list(self._in_names.values())


def _as_in_context(finding: Finding) -> Finding:
    # An assistant repeats what it reads, so a marker in context is nobody's decision.
    # And people paste the passwords that they really use.
    if finding.is_public:
        return replace(finding, marked=False)
    if finding.marked or finding.confidence is Confidence.LOW:
        return replace(finding, marked=False, confidence=Confidence.HIGH)
    return finding
