"""What a word, a pipe or a written file would hold, as far as the command line tells."""

import glob
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.transfer import UNSEEN, Sent, matching, substituted_files
from friendpack.share.guard.shell import Command
from friendpack.share.guard.wrappers import innermost
from friendpack.sources.git.repository import Repository

TYPED_PATH = "(the command)"
"""The path of a finding in a text that the command line itself holds."""

_PRINTERS = names("echo printf write-output")
_PASS_ALL_ON = names("cat type get-content gc base64 gzip pigz bzip2 xz zstd pv tee")
_FILTERS = names("awk cut grep head jq rg sed sort tail tr uniq wc yq")
_GIT_DOES_MORE = (
    "-o",
    "--no-index",
    "--ou",
    "--ex",
    "--rem",
    "--add",
    "--textconv",
    "--show-sig",
    "--stdin",
)
_MOST_LINES = 200_000
_TAR = names("-C -f -T -X --directory --exclude --exclude-from --file --files-from")


@dataclass(frozen=True)
class Content:
    files: Sequence[Sent] = ()
    """All of these leave."""
    partly: Sequence[Sent] = ()
    """Any part of these may leave."""
    texts: Sequence[str] = ()
    unknown: Sequence[str] = ()
    """The name of each operand that cannot be read before the command runs."""

    def __add__(self, other: "Content") -> "Content":
        return Content(
            [*self.files, *other.files],
            [*self.partly, *other.partly],
            [*self.texts, *other.texts],
            [*self.unknown, *other.unknown],
        )

    def filtered(self) -> "Content":
        """Give what remains known once a filter has picked from it."""
        return Content((), [*self.files, *self.partly], self.texts, self.unknown)


def joined(contents: Iterable[Content]) -> Content:
    return sum(contents, Content())


def of_text(text: str, name: str | None) -> Content:
    """Read a typed text with its substitutions. `name` is given if an unknown part matters."""
    typed, paths = substituted_files(text)
    unknown = [name] if name and UNSEEN in typed else []
    whole = [Sent(path) for path, is_whole in paths if is_whole]
    partly = [Sent(path) for path, is_whole in paths if not is_whole]
    return Content(whole, partly, [typed], unknown)


def named_files(words: Iterable[str], folder: Path, excludes: Sequence[str] = ()) -> Content:
    return Content([Sent(path, excludes) for word in words for path in matching(word, folder)])


def input_of(command: Command) -> Content:
    """Give what the command would read from its standard input."""
    if command.reads:
        return named_files({command.reads} - {"/dev/null"}, command.folder)
    if command.text is not None:
        return of_text(command.text, "the here-document")
    if command.feeders:
        return output_of(command.feeders[-1])
    return Content()


def output_of(command: Command) -> Content:
    """Give what the command would print."""
    command = innermost(command)
    program, words = command.program, command.words[1:]
    if program in _PRINTERS:
        return of_text(" ".join(words).replace("\\n", "\n"), f"the output of {program}")
    if program == "tar":
        return archived_by_tar(command)
    if program == "git" and (printed := _printed_by_git(words, command.folder)):
        return printed
    if program not in _PASS_ALL_ON | _FILTERS:
        return Content(unknown=[f"the output of {program}"])
    operands = [word for word in words if not word.startswith("-") and program != "tee"]
    if program in _PASS_ALL_ON:
        paths = [word for word in operands if not word.isdigit()]
        return named_files(paths, command.folder) + input_of(command)
    # A filter's other operands are its patterns and its program.
    paths = [word for word in operands if glob.glob(word, root_dir=command.folder)]
    has_input = paths or command.reads or command.feeders or command.text or "-n" in words
    if not has_input or UNSEEN in "".join(operands):
        return Content(unknown=[f"the output of {program}"])
    read = named_files(paths, command.folder) + input_of(command)
    return read.filtered() + Content(texts=[" ".join(words)])


def _printed_by_git(words: Sequence[str], folder: Path) -> Content | None:
    """Ask git itself for a patch or a log, unless an option has it write or run something."""
    verb, *rest = words or [""]
    if any(word.startswith(_GIT_DOES_MORE) or UNSEEN in word for word in rest):
        return None
    repository = Repository(folder)
    with suppress(FriendpackError, OSError):
        if verb in ("diff", "log", "show"):
            lines = repository.words(verb, "--no-ext-diff", "--no-textconv", *rest, end=b"\n")
            kept = list(islice(lines, _MOST_LINES + 1))
            return Content(texts=["\n".join(kept)]) if len(kept) <= _MOST_LINES else None
        operands = split(rest, names("--format --prefix")).operands
        # The files on disk stand for a commit's, if they are the same.
        if verb == "archive" and operands and not repository.lines("diff-index", *operands):
            listed = repository.words("ls-tree", "-rz", "--name-only", *operands)
            return Content(partly=[Sent(folder, only=list(listed))])
    return None


def tar_arguments(command: Command) -> Arguments:
    """Split tar's words, of which the first may be a bundle of options with no dash."""
    words = list(command.words[1:])
    if words and words[0].isalpha():
        words[0] = f"-{words[0]}"
    return split(words, _TAR)


def archived_by_tar(command: Command) -> Content:
    arguments = tar_arguments(command)
    folders = arguments.values("-C", "--directory")
    is_plain = len(folders) < 2 and not arguments.has("-T", "--files-from")
    if not (is_plain and arguments.has("-c", "--create")):
        return Content(unknown=["the output of tar"])
    excludes = [_as_ignore_line(pattern) for pattern in arguments.values("--exclude")]
    if arguments.has("--exclude-vcs"):
        excludes.append(".git")
    folder = command.folder.joinpath(*folders)
    content = named_files(arguments.operands, folder, excludes)
    has_other_filters = arguments.has("-X", "--exclude-from", "--exclude-vcs-ignores")
    return content.filtered() if has_other_filters else content


def _as_ignore_line(pattern: str) -> str:
    return pattern.removeprefix(".") if pattern.startswith("./") else pattern


def is_within(path: Path, place: Path) -> bool:
    """Compare by name, since neither need exist yet. `place` may be a glob."""
    path, place = Path(os.path.normpath(path)), Path(os.path.normpath(place))
    return path.is_relative_to(place) or any(up.match(str(place)) for up in (path, *path.parents))
