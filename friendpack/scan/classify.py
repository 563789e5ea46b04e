"""What can be said of files only once their fellows are known: their classes and their names."""

import io
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from friendpack.context.catalogue import ContextRule, context_paths
from friendpack.entry import Entry, Kind, Skip, Why
from friendpack.finding import Category, Finding
from friendpack.scan.location import Spot
from friendpack.scan.mask import as_line
from friendpack.scan.match.rules import Rules
from friendpack.scan.match.stream import detect

_NAMES_AT_ONCE = 256 << 10


class Outcome(Struct, frozen=True):
    """What reading one file gave."""

    findings: list[Finding]
    signature: ContextRule | None = None
    """The class that its content shows."""


class Census:
    """The files of one source or one container."""

    def __init__(self, rules: Rules) -> None:
        self._rules = rules
        self._files: list[tuple[Spot, Outcome]] = []
        self._names: list[tuple[Spot, str, bytes]] = []
        self._names_size = 0
        self._in_names: dict[bytes, Finding] = {}

    def add(self, spot: Spot, outcome: Outcome) -> None:
        if spot.rule or outcome.findings or outcome.signature:
            self._files.append((spot, outcome))

    def add_name(self, spot: Spot, name: str, where: str = " in a file's name") -> None:
        self._names.append((spot, where, as_line(name).encode("utf-8", "surrogatepass") + b"\n"))
        self._names_size += len(name)
        if self._names_size > _NAMES_AT_ONCE:
            self.secrets_in_names()

    def add_empty(self, spot: Spot, item: Entry | Skip) -> None:
        """Something whose bytes are not read: a folder, a link or what could not be opened."""
        if isinstance(item, Skip):
            if item.why is Why.UNREAD:
                self.add(spot, Outcome([spot.unread(item.reason)]))
        elif item.kind is Kind.LINK:
            self.add_name(spot, item.target or "", " in a link's target")
        elif item.kind is not Kind.DIR:
            self.add(spot, Outcome([]))

    def secrets_in_names(self) -> list[bytes]:
        """The values that were not met before. A folder's name counts once, not once a file."""
        names, self._names, self._names_size = self._names, [], 0
        if not names:
            return []
        ends, values = list(accumulate(len(name) for _, _, name in names)), []
        for hit in detect(io.BytesIO(b"".join(name for _, _, name in names)), self._rules):
            spot, where, _ = names[min(bisect_right(ends, hit.start), len(names) - 1)]
            if hit.value not in self._in_names and not hit.whole_file:
                self._in_names[hit.value] = replace(spot.found(hit, None, where), marked=False)
                values.append(hit.value)
        return values

    def findings(self, root: Path | None = None) -> list[Finding]:
        self.secrets_in_names()
        classes = context_paths((spot.name for spot, _ in self._files if spot.rule), root)
        findings = []
        for spot, outcome in self._files:
            found = outcome.findings
            if rule := classes.get(spot.name, outcome.signature):
                findings.append(spot.classed(rule))
                # An assistant repeats what it reads, so a marker in context is nobody's decision.
                found = [replace(one, marked=False) if one.marked else one for one in found]
            elif spot.rule and not spot.personal:
                found = [one for one in found if one.category is not Category.PERSONAL]
            findings += found
        return findings + list(self._in_names.values())
