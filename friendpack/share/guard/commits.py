"""Review what is in a repository's commits, each file under the project that it belongs to."""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import msgspec

from friendpack.entry import Progress, Source, within
from friendpack.finding import Finding
from friendpack.policy.destination import destination_of, remote_name
from friendpack.policy.verdict import Passage
from friendpack.project.find import find_project, project_at
from friendpack.project.model import Project
from friendpack.project.owner import Owners, has_marker, main_tree
from friendpack.review.judge import Review, prefix_of, review
from friendpack.settings.read import Audience, settings_file, strictest
from friendpack.sources.combined import Chain, Renamed
from friendpack.sources.git.commits import Outgoing
from friendpack.sources.git.repository import Repository

_Judge = Callable[[Project, Source, str], Review]
"""Is given a project, its files, and their place below its root."""
Announce = Callable[[Sequence[Review]], None]
"""Is given the reviews before any question."""


def review_push(
    repository: Repository,
    commits: Source,
    remote: str,
    urls: Sequence[str],
    *,
    audience: Audience | None = None,
    unchecked: Sequence[Finding] = (),
    progress: Progress | None = None,
) -> list[Review]:
    """Review `commits`, whose paths start at the repository's top.

    `audience` overrules the one that the settings declare for the remote. If `commits` is an
    Outgoing, or a Chain with one, what the remote's version of a file already has is excused.
    """
    outgoing = _outgoing_in(commits)

    def judge(project: Project, source: Source, prefix: str) -> Review:
        declared = audience or project.settings.remotes.get(remote)
        passage = Passage.COPY if declared is Audience.PUBLISH else Passage.PUSH
        places = [
            destination_of(_from_top(url, repository.top), project.settings, passage=passage)
            for url in urls
        ]
        return review(
            project,
            source,
            declared or Audience.PUBLISH,
            min(places, key=lambda place: len(place.conditions)),
            prefix=prefix,
            unchecked=unchecked,
            on_remote=partial(_on_remote, outgoing, project) if outgoing else None,
            progress=progress,
        )

    return list(by_project(repository, commits, judge))


def _outgoing_in(source: Source) -> Outgoing | None:
    if isinstance(source, Chain):
        return next(filter(None, map(_outgoing_in, source.sources)), None)
    return source if isinstance(source, Outgoing) else None


def _on_remote(outgoing: Outgoing, project: Project, paths: Collection[str]) -> Source:
    """The paths of a project inside the repository start at its own root."""
    top = outgoing.repository.top
    if top.is_relative_to(project.root):
        return outgoing.on_remote(paths)
    folder = project.root.relative_to(top).as_posix()
    versions = outgoing.on_remote({f"{folder}/{path}" for path in paths})
    return Renamed(versions, partial(_from_folder, folder))


def _from_top(url: str, top: Path) -> str | Path:
    return url if remote_name(url) or url.startswith(("file://", "~")) else top / url


def by_project(repository: Repository, source: Source, judge: _Judge) -> Iterator[Review]:
    """Judge a repository's files. One that is in no project may hold several projects."""
    top, main_top = repository.top, main_tree(repository.top)
    outer = find_project(top)
    if main_top or not top.is_relative_to(outer.root):
        outer = project_at(top)
    is_project = (
        outer.is_global or has_marker(main_top or outer.root) or settings_file(top).exists()
    )
    outer = _with_main(outer, main_top)
    if is_project:
        yield judge(outer, source, prefix_of(outer, top))
        return
    inner_roots: dict[str, None] = {}
    owners = Owners()
    roots_down_to = cache(lambda folder: owners.below(top, [f"{folder}/"]))

    def if_in_no_project(path: str) -> str | None:
        roots = roots_down_to(path.rpartition("/")[0])
        if not roots:
            return path
        inner_roots[roots[0]] = None
        return None

    # This first audit also discovers the inner projects.
    yield judge(outer, Renamed(source, if_in_no_project), prefix_of(outer, top))
    for folder in inner_roots:
        project = _with_main(project_at(top / folder), main_top / folder if main_top else None)
        yield judge(project, Renamed(source, partial(_from_folder, folder)), "")


def _from_folder(folder: str, path: str) -> str | None:
    return path[len(folder) + 1 :] if path != folder and within(path, folder) else None


def _with_main(project: Project, main_root: Path | None) -> Project:
    """A linked work tree lacks the untracked settings, and must not shed the boundary with them."""
    if main_root is None:
        return project
    main = project_at(main_root)
    if not settings_file(project.root).exists():
        return replace(main, root=project.root, store=project.store)
    approved = project.settings.approved_destinations + main.settings.approved_destinations
    return replace(
        project,
        level=strictest(project.level, main.level),
        settings=msgspec.structs.replace(project.settings, approved_destinations=approved),
    )
