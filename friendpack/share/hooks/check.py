"""Admit a commit or a push, as git's hooks ask."""

import os
from collections.abc import Sequence
from pathlib import Path

from friendpack.ask import Ask
from friendpack.entry import Source
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.policy.exceptions import widest
from friendpack.policy.verdict import Destination, Passage
from friendpack.project.model import Project
from friendpack.review.gate import Admission, Warnings, admit_all, has_passed
from friendpack.review.judge import Review, review
from friendpack.settings.read import Audience
from friendpack.share.guard.commits import Announce, by_project, review_push
from friendpack.sources.git.index import Staged
from friendpack.sources.git.repository import Repository


def check_commit(folder: Path, ask: Ask[Warnings], announce: Announce) -> list[Admission]:
    """Admit what is staged, for the widest audience among the remotes that it may later go to."""
    repository = Repository.around(folder)

    def judge(project: Project, source: Source, prefix: str) -> Review:
        declared = project.settings.remotes
        audience = Audience.PUBLISH
        if declared:
            remotes = repository.lines("remote") or list(declared)
            audience = widest([declared.get(name, Audience.PUBLISH) for name in remotes])
        return review(project, source, audience, Destination(passage=Passage.COMMIT), prefix=prefix)

    reviews = list(by_project(repository, Staged(repository.top, changes_only=True), judge))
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
        pairs = read_updates(updates)
        if not pairs:
            return []
        commits = Outgoing(repository.top, remote, updates=pairs, urls=[url])
    elif "PRE_COMMIT_REMOTE_URL" in os.environ:
        # The pre-commit framework keeps git's input to itself, and passes on one ref.
        remote, url = os.environ["PRE_COMMIT_REMOTE_NAME"], os.environ["PRE_COMMIT_REMOTE_URL"]
        tip = os.getenv("PRE_COMMIT_TO_REF") or os.getenv("PRE_COMMIT_LOCAL_BRANCH") or "HEAD"
        refspec = f"{tip}:{os.getenv('PRE_COMMIT_REMOTE_BRANCH', '')}"
        commits = Outgoing(repository.top, remote, revisions=[refspec], urls=[url])
    else:
        raise FriendpackError(
            _("git runs this hook"), _("By hand, use `friendpack audit --via push`.")
        )
    reviews = review_push(repository, commits, remote, [url])
    if (repository.top / ".gitmodules").exists():
        from friendpack.share.guard.git_push import submodule_pushes

        for push in submodule_pushes(repository):
            inner = Outgoing(push.folder, push.remote, revisions=push.revisions, urls=push.urls)
            reviews += review_push(Repository(push.folder), inner, push.remote, push.urls)
    announce(reviews)
    unanswered = [judged for judged in reviews if not has_passed(judged)]
    return admit_all(unanswered, "git push", ask)
