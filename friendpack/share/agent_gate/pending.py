"""What the earlier commands of a script will have done to a repository by the time of its push."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from friendpack.context.catalogue import context_paths
from friendpack.entry import Source
from friendpack.patterns import Patterns
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.transfer import UNSEEN, Sent, Transfer
from friendpack.share.agent_gate.content import (
    TYPED_PATH,
    Content,
    input_of,
    is_within,
    joined,
    named_files,
    of_text,
)
from friendpack.share.agent_gate.written import Written, after, written_by
from friendpack.share.guard.git_push import GitLine, git_line
from friendpack.share.guard.shell import Command
from friendpack.sources.combined import Typed
from friendpack.sources.copied import Given
from friendpack.sources.git.commits import sides
from friendpack.sources.git.index import Staged
from friendpack.sources.git.repository import Repository
from friendpack.sources.tree import Listing

_MOVING_VERBS = names("branch checkout cherry-pick merge rebase reset switch tag")
_COMMIT_OPTIONS = names("-m -F -C -c --message --file --author --date")
_INTERPRETERS = names("python python3 node ruby perl")

_Lines = Sequence[tuple[Command, GitLine]]


@dataclass
class Pending:
    sources: list[Source] = field(default_factory=list)
    """What will be in the commits."""
    doubtful: Content = field(default_factory=Content)
    """What may be, and what cannot be read yet."""


def as_it_will_be(earlier: Sequence[Command], transfer: Transfer) -> Transfer:
    """Give a push the refs that earlier commands make or move, and the address that they set."""
    push, *submodule_pushes = transfer.pushes
    repository = Repository.around(push.folder)
    lines = _git_lines(earlier, repository)
    if not lines:
        return transfer
    candidates = [*push.revisions, "HEAD"]
    for _command, line in lines:
        operands = [word for word in line.rest if not word.startswith("-")]
        if line.verb in _MOVING_VERBS:
            candidates += operands
        if [line.verb, *operands[:-1]] in (
            ["remote", "add", push.remote],
            ["remote", "set-url", push.remote],
            ["config", f"remote.{push.remote}.url"],
            ["config", f"remote.{push.remote}.pushurl"],
        ):
            push = push._replace(urls=operands[-1:])
    revisions = [name for name in candidates if repository.resolve(sides(name)[0])]
    return replace(transfer, pushes=[push._replace(revisions=revisions), *submodule_pushes])


def to_be_committed(earlier: Sequence[Command], repository: Repository) -> Pending:
    """Work out what the earlier commands would put into the push."""
    lines = _git_lines(earlier, repository)
    writes = written_by(earlier)
    messages = after(writes, joined(_messages(lines)))
    pending = Pending()
    _add(pending, messages, repository.top)
    if not any(line.verb == "commit" for _command, line in lines):
        return pending
    paths: set[str] = set()
    for command, line in lines:
        arguments = split(line.rest, _COMMIT_OPTIONS)
        takes_files = arguments.operands or arguments.has("-a", "--all")
        if line.verb in ("add", "stage", "mv") or (line.verb == "commit" and takes_files):
            adding = _Adding(command, line, arguments, repository, writes)
            paths.update(adding.changed_files())
            for write in filter(adding.takes, writes):
                _add(pending, write.content, repository.top, write.path)
    programs = [step.text or "" for step in earlier if step.program in _INTERPRETERS]
    _add(pending, Content(texts=programs) + after(writes, _patches(lines)), repository.top)
    pending.sources.append(Staged(repository.top, changes_only=True))
    pending.sources.append(Listing(repository.top, sorted(paths)))
    return pending


def _messages(lines: _Lines) -> Iterator[Content]:
    for command, line in lines:
        if line.verb not in ("commit", "tag", "merge"):
            continue
        arguments = split(line.rest, _COMMIT_OPTIONS)
        for message in arguments.values("-m", "--message"):
            yield of_text(message, None)
        for file in arguments.values("-F", "--file"):
            yield input_of(command) if file == "-" else named_files([file], command.folder)


def _patches(lines: _Lines) -> Content:
    """Give what git itself would bring into the work tree from elsewhere."""
    content, has_stashed = Content(), False
    for command, line in lines:
        operands = split(line.rest, ()).operands
        if line.verb in ("apply", "am"):
            content += (named_files(operands, command.folder) + input_of(command)).filtered()
        elif line.verb == "stash" and operands[:1] not in (["pop"], ["apply"]):
            has_stashed = True
        elif line.verb == "stash" and not has_stashed:
            content += Content(unknown=["the stash"])
    return content


def _add(pending: Pending, content: Content, top: Path, place: Path | None = None) -> None:
    """Add what would be committed as the file `place`, or else as a message."""
    name = place.relative_to(top).as_posix() if place else TYPED_PATH
    for sent in content.files:
        pending.sources.append(Given(sent.path, _name_for(sent, top, name), sent.excludes))
    if text := "\n".join(content.texts).strip():
        pending.sources.append(Typed(name, text))
    unknown = [name] if place and content.unknown else content.unknown
    # A file that is edited in place is among the sources, where the remote's version counts.
    partly = [sent for sent in content.partly if sent.path != place]
    pending.doubtful += Content(partly=partly, unknown=unknown)


def _name_for(sent: Sent, top: Path, new_name: str) -> str:
    """A copy of context is known for what it is only by the name that it had."""
    old_name = Path(os.path.relpath(sent.path, top)).as_posix()
    is_context = context_paths([old_name, f"{old_name}/notes.md"])
    return old_name if is_context and not old_name.startswith("..") else new_name


@dataclass(frozen=True)
class _Adding:
    """A `git add`, or a `git commit` that takes files from the work tree."""

    command: Command
    line: GitLine
    arguments: Arguments
    repository: Repository
    writes: Sequence[Written]

    @property
    def _folder(self) -> Path:
        return Path(self.command.folder, *self.line.general.values("-C")).resolve()

    @property
    def _operands(self) -> list[str]:
        """An operand that only the shell knows could be any file."""
        operands = self.arguments.operands
        return [] if any(UNSEEN in word for word in operands) else operands

    @property
    def _takes_new_files(self) -> bool:
        return self.line.verb != "commit" and not self.arguments.has("-u", "--update")

    @property
    def _is_forced(self) -> bool:
        return self.arguments.has("-f", "--force")

    def changed_files(self) -> list[str]:
        prefix = Repository.around(self._folder).prefix
        specs = [spec if spec.startswith((":", "/")) else prefix + spec for spec in self._operands]
        changed = list(self.repository.words("diff-files", "-z", "--name-only", "--", *specs))
        if self._takes_new_files:
            ignoring = [] if self._is_forced else ["--exclude-standard"]
            new = self.repository.words("ls-files", "-z", "-o", *ignoring, "--", *specs)
            newly_ignored = self._newly_ignored()
            changed += [path for path in new if not newly_ignored.ignores(path)]
        return changed

    def takes(self, write: Written) -> bool:
        top = self.repository.top
        if not write.path.is_relative_to(top):
            return False
        places = [top if word[:1] == ":" else self._folder / word for word in self._operands]
        if not any(is_within(write.path, place) for place in places or [top]):
            return False
        path = write.path.relative_to(top).as_posix()
        if self.repository.ask("ls-files", "--", f":(literal){path}"):
            return True
        is_ignored = self.repository.ask("check-ignore", "--", path) is not None
        is_left = not self._is_forced and (is_ignored or self._newly_ignored().ignores(path))
        return self._takes_new_files and not is_left

    def _newly_ignored(self) -> Patterns:
        """Give the lines that the script itself types into .gitignore."""
        ignore_file = self.repository.top / ".gitignore"
        writes = [write for write in self.writes if write.path == ignore_file]
        texts = [text for write in writes for text in write.content.texts]
        lines = "\n".join(texts).removeprefix("-e ").split("\n")
        return Patterns([] if self._is_forced else lines)


def _git_lines(earlier: Sequence[Command], repository: Repository) -> _Lines:
    """Pick out the commands that run git in this repository."""
    lines = []
    for command in earlier:
        line = git_line(command.words[1:], command.folder) if command.program == "git" else None
        if line and line.git.repository.top == repository.top:
            lines.append((command, line))
    return lines
