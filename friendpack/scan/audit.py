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
    """The source's context, secrets and personal data, and whatever could not be read.

    `prefix` leads from the project's root to the source. `root` is that root on disk, where a
    source that holds only some of the files may find the evidence that a name like MEMORY.md needs.
    """
    classifier, left_out, files, size = Classifier(rules), [], 0, 0
    everywhere = personal is Personal.EVERYWHERE
    numbered: list[tuple[Location, Classifier]] = []
    snapshots: list[tuple[Location, Classifier]] = []
    results: dict[int, FileResult] = {}

    def add(item: Entry | Skip, here: Location, owner: Classifier) -> None:
        owner.add_name(here, item.path)
        if isinstance(item, Skip) or item.kind is not Kind.FILE:
            owner.add_empty(here, item)
        elif item.path.endswith(".tar.zst") and (members := _members(item)):
            snapshots.append((here, inner := Classifier(rules)))
            for member in members:
                add(member, replace(here, depth=1).member(member.path), inner)
        elif item.disk:
            numbered.append((here, owner))
            for task in split(
                Task(len(numbered) - 1, item.disk, item.size, here, offset=item.offset)
            ):
                workers.add(task)
        else:
            results[len(numbered)] = Unwrapper(rules, unlock, progress).file(
                item, source.open, here
            )
            numbered.append((here, owner))

    with Workers(rules, unlock, progress) as workers:
        for item in source:
            if isinstance(item, Skip) and item.why is not Why.UNREAD:
                left_out.append(item)
                continue
            place = item.place if isinstance(item, Entry) else None
            here = Location.of(item.path, prefix, place, personal=everywhere)
            if isinstance(item, Entry) and item.committed:
                here = replace(here, committed=True)
            if isinstance(item, Entry) and item.kind is Kind.FILE:
                files, size = files + 1, size + item.size
            add(item, here, classifier)
        workers.finish()
    results |= joined(workers.done)
    for number, (here, owner) in enumerate(numbered):
        if here.rule or number in results:
            owner.add(here, results.get(number) or FileResult([]))
    for here, inner in snapshots:
        classifier.add(here, FileResult(inner.findings()))
    return _report(classifier.findings(root), left_out, rules, files=files, size=size)


def _report(
    findings: list[Finding], left_out: list[Skip], rules: Rules, *, files: int, size: int
) -> Report:
    """A secret may stand in a name as well, so every name that will be shown is masked."""
    names = {name for f in findings for name in (f.path, f.inner) if name}
    if shown := masked_names(names | {skip.path for skip in left_out}, rules):
        findings = [
            replace(f, path=shown.get(f.path, f.path), inner=shown.get(f.inner or "", f.inner))
            for f in findings
        ]
        left_out = [replace(skip, path=shown.get(skip.path, skip.path)) for skip in left_out]
    return Report(findings=tuple(findings), files=files, bytes=size, left_out=tuple(left_out))


def _members(entry: Entry) -> list[Entry] | None:
    from friendpack.scan.framed import members_of

    return members_of(entry)
