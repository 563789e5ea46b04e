"""Judge a commit or a push, each file under the project that it belongs to."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import msgspec

from friendpack.ask import Ask
from friendpack.entry import Progress, Source, within
from friendpack.errors import FriendpackError
from friendpack.finding import Finding
from friendpack.policy.destination import destination_of, remote_name
from friendpack.policy.exceptions import widest
from friendpack.policy.verdict import Destination, Passage
from friendpack.project.find import find_project, project_at
from friendpack.project.model import Project
from friendpack.project.owner import Owners, has_marker, main_tree
from friendpack.review.gate import Admission, Warnings, admit_all, has_passed
from friendpack.review.judge import Review, prefix_of, review
from friendpack.settings.read import Audience, settings_file, strictest
from friendpack.sources.combined import Renamed
from friendpack.sources.git.index import Staged
from friendpack.sources.git.repository import Repository

_Judge = Callable[[Project, Source, str], Review]
Announce = Callable[[Sequence[Review]], None]
"""Is given the reviews before any question."""


def check_commit(folder: Path, ask: Ask[Warnings], announce: Announce) -> list[Admission]:
    """Admit what is staged, for the widest audience among the remotes that it may later go to."""
    repository = Repository.around(folder)

    def judge(project: Project, source: Source, prefix: str) -> Review:
        declared = project.settings.remotes
        remotes = (repository.lines("remote") or list(declared)) if declared else []
        audiences = [declared.get(name, Audience.PUBLISH) for name in remotes]
        audience = widest(audiences or [Audience.PUBLISH])
        return review(project, source, audience, Destination(passage=Passage.COMMIT), prefix=prefix)

    reviews = list(_by_project(repository, Staged(repository.top, changes_only=True), judge))
    announce(reviews)
    return admit_all(reviews, "git commit", ask)


def check_push(
    folder: Path, arguments: Sequence[str], updates: str, ask: Ask[Warnings], announce: Announce
) -> list[Admission]:
    """Admit a push, given the arguments and the input of git's pre-push hook."""
    from friendpack.sources.git.commits import Outgoing, read_updates

    repository = Repository.around(folder)
    if len(arguments) == 2:
        remote, url = arguments
        if not (pairs := read_updates(updates)):
            return []
        commits = Outgoing(repository.top, remote, updates=pairs, urls=[url])
    elif "PRE_COMMIT_REMOTE_URL" in os.environ:
        # The pre-commit framework keeps git's input to itself, and passes on one ref.
        remote, url = os.environ["PRE_COMMIT_REMOTE_NAME"], os.environ["PRE_COMMIT_REMOTE_URL"]
        tip = os.getenv("PRE_COMMIT_TO_REF") or os.getenv("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
        refspec = f"{tip}:{os.getenv('PRE_COMMIT_REMOTE_BRANCH', '')}"
        commits = Outgoing(repository.top, remote, revisions=[refspec], urls=[url])
    else:
        raise FriendpackError("git runs this hook", "By hand, use `friendpack audit --via push`.")
    reviews = review_push(repository, commits, remote, [url])
    if (repository.top / ".gitmodules").exists():
        from friendpack.share.guard.git_push import submodule_pushes

        for push in submodule_pushes(repository):
            inner = Outgoing(push.folder, push.remote, revisions=push.revisions, urls=push.urls)
            reviews += review_push(Repository(push.folder), inner, push.remote, push.urls)
    announce(reviews)
    return admit_all([found for found in reviews if not has_passed(found)], "git push", ask)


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
    """`commits` has its paths from the repository's top. `audience` overrules the settings."""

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
            progress=progress,
        )

    return list(_by_project(repository, commits, judge))


def _from_top(url: str, top: Path) -> str | Path:
    return url if remote_name(url) or url.startswith(("file://", "~")) else top / url


def _by_project(repository: Repository, source: Source, judge: _Judge) -> Iterator[Review]:
    """A repository that is in no project may hold several, each with its own settings."""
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
    inner: dict[str, None] = {}
    owners = Owners()
    roots_down_to = cache(lambda folder: owners.below(top, [f"{folder}/"]))

    def outside_them(path: str) -> str | None:
        roots = roots_down_to(path.rpartition("/")[0])
        inner.update(dict.fromkeys(roots[:1]))
        return None if roots else path

    yield judge(outer, Renamed(source, outside_them), prefix_of(outer, top))
    for folder in inner:
        project = _with_main(project_at(top / folder), main_top and main_top / folder)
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
