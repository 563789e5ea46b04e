"""Join a project, a source, the rules and the policy into one verdict."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import IO

from friendpack.entry import Entry, Progress, Skip, Source, Why, ancestors
from friendpack.finding import Report
from friendpack.keep.locate import project_at
from friendpack.policy.exceptions import in_force
from friendpack.policy.levels import Policy, load_policy
from friendpack.policy.verdict import UNKNOWN, Destination, Verdict, decide
from friendpack.project import CONTEXT_FOLDER, Project, has_marker
from friendpack.scan.audit import audit
from friendpack.scan.rules import load_rules
from friendpack.settings import Audience, Level, strictest


@dataclass(frozen=True)
class Review:
    project: Project
    report: Report
    verdict: Verdict
    base: Path | None = None
    """The folder that the findings' paths start from, if they are paths on this machine."""


def review(
    project: Project,
    source: Source,
    audience: Audience,
    destination: Destination = UNKNOWN,
    *,
    prefix: str = "",
    level: Level | None = None,
    progress: Progress | None = None,
) -> Review:
    """Audit a source and judge it.

    `prefix` is the source's place below the project's root, such as `src/`. `level` is one that
    holds beside the project's own if it is stricter: that of an old snapshot.
    """
    watched = _Watched(source)
    report = audit(
        watched,
        load_rules(project.settings),
        prefix=project.prefix + prefix,
        personal=project.settings.personal,
        progress=progress,
    )
    return judge(
        project, report, audience, destination, prefix=prefix, level=level, paths=watched.paths
    )


def judge(
    project: Project,
    report: Report,
    audience: Audience,
    destination: Destination = UNKNOWN,
    *,
    prefix: str = "",
    level: Level | None = None,
    paths: Iterable[str] = (),
) -> Review:
    """Judge a report. `paths` are those that leave: a nested project counts if it has any."""
    level = strictest(project.level, level or project.level)
    verdict = decide(
        report,
        load_policy(level),
        audience,
        destination,
        exceptions=in_force(project.settings.allow, audience, date.today()),
        prefix=prefix,
        nested={} if project.is_global else _stricter(project.root / prefix, paths, level),
    )
    return Review(project, report, verdict, project.root / prefix)


def _stricter(base: Path, paths: Iterable[str], level: Level) -> dict[str, Policy]:
    # The disk is asked, since a route may carry a project's files and leave its settings behind.
    parents = {path.rpartition("/")[0] for path in paths} - {""}
    folders = parents.union(*map(ancestors, parents))
    nested = {}
    for folder in sorted(folders):
        if {CONTEXT_FOLDER, ".git", ".."}.isdisjoint(folder.split("/")) and has_marker(
            base / folder
        ):
            own = project_at(base / folder).level
            if strictest(own, level) is not level:
                nested[folder] = load_policy(own)
    return nested


@dataclass
class _Watched:
    """A source that notes one path in each folder as it is read."""

    source: Source
    _by_folder: dict[str, str] = field(default_factory=dict)

    @property
    def paths(self) -> Iterable[str]:
        return self._by_folder.values()

    def __iter__(self) -> Iterator[Entry | Skip]:
        for item in self.source:
            if isinstance(item, Entry) or item.why is Why.UNREAD:
                self._by_folder.setdefault(item.path.rpartition("/")[0], item.path)
            yield item

    def open(self, entry: Entry) -> IO[bytes]:
        return self.source.open(entry)
