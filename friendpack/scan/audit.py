"""Read everything that a source holds, and report what is in it."""

from pathlib import Path

from msgspec.structs import replace

from friendpack.entry import Entry, Kind, Progress, Skip, Source, Why
from friendpack.finding import Finding, Report
from friendpack.scan.classify import Census, Outcome
from friendpack.scan.containers.streams import Unlock
from friendpack.scan.location import Spot
from friendpack.scan.mask import masked_names
from friendpack.scan.match.rules import Rules
from friendpack.scan.tasks import Task, joined, split
from friendpack.scan.unwrap import Reading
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
    census, left_out, size = Census(rules), [], 0
    everywhere = personal is Personal.EVERYWHERE
    spots: list[Spot] = []
    outcomes: dict[int, Outcome] = {}
    with Workers(rules, unlock, progress) as workers:
        for item in source:
            if isinstance(item, Skip) and item.why is not Why.UNREAD:
                left_out.append(item)
                continue
            place = item.place if isinstance(item, Entry) else None
            spot = Spot.of(item.path, prefix, place, personal=everywhere)
            census.add_name(spot, item.path)
            if isinstance(item, Skip) or item.kind is not Kind.FILE:
                census.add_empty(spot, item)
                continue
            number, size = len(spots), size + item.size
            spots.append(spot)
            if not item.disk:
                outcomes[number] = Reading(rules, unlock, progress).file(item, source.open, spot)
                continue
            for task in split(Task(number, item.disk, item.size, spot)):
                workers.add(task)
        workers.finish()
    outcomes |= joined(workers.done)
    for number, spot in enumerate(spots):
        if spot.rule or number in outcomes:
            census.add(spot, outcomes.get(number) or Outcome([]))
    return _report(census.findings(root), left_out, rules, files=len(spots), size=size)


def _report(
    findings: list[Finding], left_out: list[Skip], rules: Rules, *, files: int, size: int
) -> Report:
    """A secret may stand in a name as well, so every name that will be shown is masked."""
    names = {name for one in findings for name in (one.path, one.inner) if name}
    if shown := masked_names(names | {skip.path for skip in left_out}, rules):
        findings = [
            replace(
                one, path=shown.get(one.path, one.path), inner=shown.get(one.inner or "", one.inner)
            )
            for one in findings
        ]
        left_out = [replace(skip, path=shown.get(skip.path, skip.path)) for skip in left_out]
    return Report(findings=tuple(findings), files=files, bytes=size, left_out=tuple(left_out))
