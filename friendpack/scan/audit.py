"""Read everything that a source holds, and report what is in it."""

from pathlib import Path

from msgspec.structs import replace

from friendpack.entry import Entry, Kind, Progress, Skip, Source, Why
from friendpack.finding import Finding, Report
from friendpack.scan.classify import Classifier, FileResult
from friendpack.scan.containers.streams import Unlock
from friendpack.scan.location import Location
from friendpack.scan.mask import masked_names
from friendpack.scan.match.rules import Rules
from friendpack.scan.tasks import Task, joined, split
from friendpack.scan.unwrap import Unwrapper
from friendpack.scan.workers import Workers
from friendpack.settings.read import Personal

__all__ = ["Unlock", "audit"]


def audit(
    source: Source,
    rules: Rules,
    *,
    prefix: str = "",
    personal: Personal = Personal.CONTEXT,
    progress: Progress | None = None,
    unlock: Unlock | None = None,
    root: Path | None = None,
) -> Report:
    """Find the source's context, secrets and personal data, and whatever could not be read.

    `prefix` leads from the project's root to the source. `root` is that root on disk, where a
    source that holds only some of the files may find the evidence that a name like MEMORY.md needs.
    """
    everywhere = personal is Personal.EVERYWHERE
    left_out: list[Skip] = []
    files = size = 0
    with Workers(rules, unlock, progress) as workers:
        reading = _Reading(source, rules, workers, unlock, progress)
        for item in source:
            if isinstance(item, Skip) and item.why is not Why.UNREAD:
                left_out.append(item)
                continue
            place = item.place if isinstance(item, Entry) else None
            here = Location.of(item.path, prefix, place, personal=everywhere)
            if isinstance(item, Entry) and item.committed:
                here = replace(here, committed=True)
            if isinstance(item, Entry) and item.kind is Kind.FILE:
                files += 1
                size += item.size
            reading.add(item, here, reading.classifier)
        workers.finish()
    return _report(reading.findings(root), left_out, rules, files=files, size=size)


class _Reading:
    """Hands each file to whoever can read it, and puts the results back in the source's order."""

    def __init__(
        self,
        source: Source,
        rules: Rules,
        workers: Workers,
        unlock: Unlock | None,
        progress: Progress | None,
    ) -> None:
        self._source, self._rules, self._workers = source, rules, workers
        self._unlock, self._progress = unlock, progress
        self.classifier = Classifier(rules)
        self._files: list[tuple[Location, Classifier]] = []
        """Each file, with the classifier that takes its result. Its index is its number."""
        self._snapshots: list[tuple[Location, Classifier]] = []
        """Each snapshot that is read member by member, with the classifier of those members."""
        self._results: dict[int, FileResult] = {}

    def add(self, item: Entry | Skip, here: Location, owner: Classifier) -> None:
        owner.add_name(here, item.path)
        if isinstance(item, Skip) or item.kind is not Kind.FILE:
            owner.add_empty(here, item)
            return
        if item.path.endswith(".tar.zst") and self._add_snapshot(item, here):
            return
        number = len(self._files)
        self._files.append((here, owner))
        if item.disk:
            for task in split(
                Task(number, item.disk, item.size, here, offset=item.offset), item.audited
            ):
                self._workers.add(task)
        else:
            # Only the source can open it, and only until its next entry is taken.
            unwrapper = Unwrapper(self._rules, self._unlock, self._progress)
            self._results[number] = unwrapper.file(item, self._source.open, here)

    def _add_snapshot(self, entry: Entry, here: Location) -> bool:
        """Add each member of a snapshot. False means that it must be read as one file."""
        from friendpack.scan.framed import members_of

        members = members_of(entry)
        if not members:
            return False
        inner = Classifier(self._rules)
        self._snapshots.append((here, inner))
        for member in members:
            self.add(member, replace(here, depth=1).member(member.path), inner)
        return True

    def findings(self, root: Path | None) -> list[Finding]:
        """Class what was read. The workers must have finished."""
        results = self._results | joined(self._workers.done)
        for number, (here, owner) in enumerate(self._files):
            if here.rule or number in results:
                owner.add(here, results.get(number) or FileResult([]))
        for here, inner in self._snapshots:
            self.classifier.add(here, FileResult(inner.findings()))
        return self.classifier.findings(root)


def _report(
    findings: list[Finding], left_out: list[Skip], rules: Rules, *, files: int, size: int
) -> Report:
    """Make the report, masking every name that will be shown: a secret may stand in one."""
    names = {finding.path for finding in findings}
    names |= {finding.inner for finding in findings if finding.inner}
    names |= {skip.path for skip in left_out}
    if shown := masked_names(names, rules):
        findings = [_renamed(finding, shown) for finding in findings]
        left_out = [replace(skip, path=shown.get(skip.path, skip.path)) for skip in left_out]
    return Report(findings=tuple(findings), files=files, bytes=size, left_out=tuple(left_out))


def _renamed(finding: Finding, shown: dict[str, str]) -> Finding:
    inner = finding.inner and shown.get(finding.inner, finding.inner)
    return replace(finding, path=shown.get(finding.path, finding.path), inner=inner)
