"""Join a project, a source, the rules and the policy into one verdict."""

import os
import shutil
import tempfile
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import partial
from pathlib import Path
from typing import IO, TYPE_CHECKING

import msgspec

from friendpack.archive.formats import format_of
from friendpack.entry import Progress, Source
from friendpack.errors import FriendpackError
from friendpack.finding import Finding, Report
from friendpack.language import _
from friendpack.policy.exceptions import exception_for, in_force
from friendpack.policy.levels import Action, Policy, load_policy
from friendpack.policy.verdict import UNKNOWN, Destination, Verdict, decide
from friendpack.project.find import nested_projects
from friendpack.project.known import rules_of
from friendpack.project.model import Project
from friendpack.review.nested import NestedRepositories
from friendpack.review.pushed import RemoteVersions, excuse_pushed
from friendpack.review.subject import Subject, locate, snapshot_level
from friendpack.routes.causes import Doubt
from friendpack.scan.audit import audit
from friendpack.scan.containers.streams import Unlock
from friendpack.settings.read import Allow, Audience, Level, Route, strictest, user_folder
from friendpack.sources.combined import Chain, Held, Noted
from friendpack.sources.copied import folder_source
from friendpack.sources.tree import Listing

if TYPE_CHECKING:
    from friendpack.crypto.keys import Keys
    from friendpack.routes.route import Carried

STREAM = "(stdin)"


@dataclass(frozen=True)
class Review:
    project: Project
    report: Report
    verdict: Verdict
    base: Path | None = None
    """The folder that the findings' paths start from, if they are paths on this machine."""
    routes: Sequence["Carried"] = ()
    """The routes whose files were audited. Empty for a whole folder or a file."""
    lapsed: Sequence[Allow] = ()
    """The exceptions that would cover a finding, if their last day had not passed."""
    wider: Doubt | None = None
    """What was not understood of a command, so that all that it could send was audited."""


def review_path(
    path: Path | str,
    audience: Audience | str = Audience.SHARE,
    via: Route | str | None = None,
    *,
    everything: bool = False,
    with_agents: bool = False,
    keys: "Keys | None" = None,
    progress: Progress | None = None,
) -> Review:
    """Say what would leave, and whether it may, of a folder, a file or an archive.

    `via` audits just what that route would carry. Without it, a project whose settings name its
    usual routes is judged by those. `everything` includes regenerable folders.
    """
    audience = Audience(audience)
    via = Route(via) if via else None
    if os.path.realpath(path) == os.path.realpath(Path.home()):
        path = user_folder()
    subject = locate(path)
    project = subject.project
    if with_agents and subject.path != project.root:
        raise FriendpackError(
            _("--with-agents is about a whole project"), _("Drop PATH, or give its root.")
        )
    if not subject.path.is_dir():
        if via not in (None, Route.FOLDER):
            message = _("--via {route} needs a folder").format(route=via)
            raise FriendpackError(message, _("Audit a file without --via."))
        return _review_file(subject, audience, keys, progress)
    named = [via] if via else _usual_routes(subject)
    routes = _carried(subject.path, [route for route in named if route is not Route.FOLDER])
    sources = [route.source for route in routes]
    if Route.FOLDER in named:
        sources.insert(0, folder_source(subject.path, everything=everything))
    stored: list[Finding] = []
    if with_agents:
        from friendpack.history.conversations import AgentContext
        from friendpack.history.secrets.search import stored_findings

        sources.append(AgentContext(project, keys))
        stored = stored_findings(project, keys)
    if Route.HISTORY in named:
        sources.append(NestedRepositories(subject.path))
    source = sources[0] if len(sources) == 1 else Chain(sources)
    prefix = prefix_of(project, subject.path)
    level = snapshot_level(subject.path)
    result = review(
        project,
        source,
        audience,
        prefix=prefix,
        level=level,
        stored=stored,
        keys=keys,
        progress=progress,
        on_remote=_remote_versions(source) if named == [Route.PUSH] else None,
    )
    return replace(result, routes=routes)


def _remote_versions(source: Source) -> RemoteVersions | None:
    from friendpack.sources.git.commits import Outgoing

    return source.on_remote if isinstance(source, Outgoing) else None


def review_stream(
    project: Project,
    stream: IO[bytes],
    audience: Audience,
    *,
    keys: "Keys | None" = None,
    progress: Progress | None = None,
) -> Review:
    """Audit a stream's bytes under a project's policy."""
    project = replace(project, is_global=False)
    # A zip is read from its end. The file has no name, and only its owner could open it.
    with tempfile.TemporaryFile() as held:
        shutil.copyfileobj(stream, held)
        result = review(project, Held(STREAM, held), audience, keys=keys, progress=progress)
    return replace(result, base=None)


def review(
    project: Project,
    source: Source,
    audience: Audience,
    destination: Destination = UNKNOWN,
    *,
    prefix: str = "",
    level: Level | None = None,
    unchecked: Sequence[Finding] = (),
    stored: Sequence[Finding] = (),
    on_remote: RemoteVersions | None = None,
    keys: "Keys | None" = None,
    progress: Progress | None = None,
) -> Review:
    """Audit a source and judge it.

    `prefix` is the source's place below the project's root, such as `src/`. `level` is one that
    holds beside the project's own if it is stricter: that of an old snapshot. `unchecked` is what
    would leave too, and is in no source. Of `stored`, the secrets in saved moments, those count
    that the source's own context does not have. With `on_remote` it is a push, which answers only
    for what it adds.
    """
    listed = Noted(source)
    report = audit(
        listed,
        rules_of(project),
        prefix=project.prefix + prefix,
        personal=project.settings.personal,
        progress=progress,
        unlock=_unlock(keys) if keys else None,
        root=None if project.is_global else project.root,
    )
    if stored:
        found = {(finding.path, finding.fingerprint) for finding in report.findings}
        unchecked = [
            *unchecked,
            *(each for each in stored if (each.path, each.fingerprint) not in found),
        ]
    report = msgspec.structs.replace(report, findings=(*report.findings, *unchecked))
    paths = listed.paths
    result = judge(project, report, audience, destination, prefix=prefix, level=level, paths=paths)
    if on_remote is None:
        return result
    verdict = excuse_pushed(result.verdict, project, source, prefix, on_remote)
    lapsed = _lapsed(result.lapsed, verdict, prefix, date.today())
    return replace(result, verdict=verdict, lapsed=lapsed)


def judge(
    project: Project,
    report: Report,
    audience: Audience,
    destination: Destination = UNKNOWN,
    *,
    prefix: str = "",
    level: Level | None = None,
    paths: Collection[str] = (),
) -> Review:
    """Give a report its verdict under the project's policy and exceptions.

    `paths` are those that leave: they bring in a nested project's or a snapshot's level.
    """
    level = strictest(project.level, level or project.level)
    today = date.today()
    verdict = decide(
        report,
        load_policy(level),
        audience,
        destination,
        exceptions=in_force(project.settings.allow, audience, today),
        prefix=prefix,
        nested=_stricter(project, prefix, paths, level),
    )
    lapsed = _lapsed(project.settings.allow, verdict, prefix, today)
    return Review(project, report, verdict, project.root / prefix, lapsed=lapsed)


def _lapsed(exceptions: Sequence[Allow], verdict: Verdict, prefix: str, today: date) -> list[Allow]:
    """Pick the exceptions that would cover a finding, if their last day had not passed."""
    standing = verdict.findings(Action.BLOCK) + verdict.findings(Action.WARN)
    expired = [exception for exception in exceptions if exception.until and exception.until < today]
    return [
        exception
        for exception in expired
        if any(exception_for(finding, [exception], prefix) for finding in standing)
    ]


def prefix_of(project: Project, folder: Path) -> str:
    """Give the way from the project's root to a folder, such as `src/`. The root's is empty."""
    return "" if folder == project.root else folder.relative_to(project.root).as_posix() + "/"


def starting_point(project: Project, via: Route | None) -> Path:
    """Give the project's root, or the nearest package in it if `via` is a packager's route."""
    root, here = project.root, project.start or project.root
    if via in (None, Route.GIT) or here == root or not here.is_relative_to(root):
        return root
    from friendpack.routes.registry import routes_of

    for folder in (here, *here.parents):
        if folder.is_relative_to(root) and via in routes_of(folder):
            return folder
    return root


def _usual_routes(subject: Subject) -> list[Route]:
    """Give the routes that a whole project's settings name. Anything else goes as a folder."""
    project = subject.project
    if subject.path == project.root and not project.is_global and project.settings.routes:
        return list(dict.fromkeys(project.settings.routes))
    return [Route.FOLDER]


def _carried(folder: Path, routes: Sequence[Route]) -> list["Carried"]:
    if not routes:
        return []
    from friendpack.routes.registry import carried

    return [carried(folder, route) for route in routes]


def _review_file(
    subject: Subject, audience: Audience, keys: "Keys | None", progress: Progress | None
) -> Review:
    path = subject.path
    if not path.is_file():
        message = _("{path} is not a file or a folder").format(path=path)
        raise FriendpackError(message, _("`audit -` reads a stream."))
    from friendpack.crypto.header import is_encrypted_file

    return review(
        subject.project,
        Listing(path.parent, {path.name: os.path.realpath(path)}),
        audience,
        Destination(encrypted=is_encrypted_file(path)),
        prefix=prefix_of(subject.project, path.parent),
        level=snapshot_level(path, keys),
        keys=keys,
        progress=progress,
    )


def _unlock(keys: "Keys") -> Unlock:
    from friendpack.crypto.age import decrypt

    return partial(decrypt, keys=keys)


def _stricter(
    project: Project, prefix: str, paths: Collection[str], level: Level
) -> dict[str, Policy]:
    """Give the policies of the nested projects and snapshots in `paths` that are stricter."""
    nested = nested_projects(project, (prefix + path for path in paths))
    levels = {
        folder.removeprefix(prefix): inner.level
        for folder, inner in nested.items()
        if folder.startswith(prefix)
    }
    for path in filter(format_of, paths):
        levels[path] = snapshot_level(project.root / prefix / path) or level
    return {
        path: load_policy(its_level)
        for path, its_level in levels.items()
        if strictest(its_level, level) is not level
    }
