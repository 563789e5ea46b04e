"""What the earlier commands of a script will have done to a repository by the time of its push."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from friendpack.entry import Source
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.transfer import UNSEEN, Transfer
from friendpack.share.guard.git_push import GitLine, git_line
from friendpack.share.guard.shell import Command
from friendpack.sources.combined import Typed
from friendpack.sources.git.commits import sides
from friendpack.sources.git.index import Staged
from friendpack.sources.git.repository import Repository
from friendpack.sources.tree import Listing

_MOVING_VERBS = names("branch checkout cherry-pick merge rebase reset switch tag")
_COMMIT_OPTIONS = names("-m -F -C -c --message --file --author --date")
_TYPED_PATH = "(the command)"


def with_moved_refs(earlier: Sequence[Command], transfer: Transfer) -> Transfer:
    """Widen a push, since earlier commands may make or move its refs from whatever they name."""
    push, *submodule_pushes = transfer.pushes
    repository = Repository.around(push.folder)
    lines = _git_lines(earlier, repository)
    if not lines:
        return transfer
    candidates = [*push.revisions, "HEAD"]
    for _command, line in lines:
        if line.verb in _MOVING_VERBS:
            candidates += [word for word in line.rest if not word.startswith("-")]
    revisions = [name for name in candidates if repository.resolve(sides(name)[0])]
    return replace(transfer, pushes=[push._replace(revisions=revisions), *submodule_pushes])


def to_be_committed(earlier: Sequence[Command], repository: Repository) -> list[Source]:
    """Return what `git add` and `git commit` earlier in the script would put into the push."""
    lines = _git_lines(earlier, repository)
    if not any(line.verb == "commit" for _command, line in lines):
        return []
    typed = [
        " ".join(command.words) + "\n" + (command.text or "")
        for command in earlier
        if command.text or (command.writes and command.program in ("echo", "printf"))
    ]
    paths: set[str] = set()
    for command, line in lines:
        if line.verb not in ("add", "stage", "commit"):
            continue
        arguments = split(line.rest, _COMMIT_OPTIONS)
        typed += arguments.values("-m", "--message")
        if line.verb != "commit" or arguments.operands or arguments.has("-a", "--all"):
            paths.update(_staged_by(command, line, arguments, repository))
    return [
        Staged(repository.top, changes_only=True),
        Listing(repository.top, sorted(paths)),
        Typed(_TYPED_PATH, "\n".join(typed)),
    ]


def _staged_by(
    command: Command, line: GitLine, arguments: Arguments, repository: Repository
) -> list[str]:
    """List the files that an `add` or a `commit` would take from the work tree."""
    prefix = Repository.around(Path(command.folder, *line.general.values("-C"))).prefix
    specs = [spec if spec.startswith((":", "/")) else prefix + spec for spec in arguments.operands]
    if any(UNSEEN in spec for spec in arguments.operands):
        specs = []  # It could be any file.
    untracked: list[str] = []
    if line.verb != "commit" and not arguments.has("-u", "--update"):
        ignoring = [] if arguments.has("-f", "--force") else ["--exclude-standard"]
        untracked += repository.words("ls-files", "-z", "-o", *ignoring, "--", *specs)
    return [*untracked, *repository.words("diff-files", "-z", "--name-only", "--", *specs)]


def _git_lines(earlier: Sequence[Command], repository: Repository) -> list[tuple[Command, GitLine]]:
    """Pick out the commands that run git in this repository."""
    lines = []
    for command in earlier:
        line = git_line(command.words[1:], command.folder) if command.program == "git" else None
        if line and line.git.repository.top == repository.top:
            lines.append((command, line))
    return lines
