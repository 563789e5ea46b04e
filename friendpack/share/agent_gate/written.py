"""The files that the earlier steps of a shell command would write, and with what."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from friendpack.routes.arguments import names, split
from friendpack.routes.transfer import Sent, matching
from friendpack.share.agent_gate.content import (
    Content,
    archived_by_tar,
    input_of,
    is_within,
    joined,
    named_files,
    of_text,
    output_of,
    tar_arguments,
)
from friendpack.share.guard.shell import Command

_COPIERS = names("cp mv ln install copy move copy-item move-item rsync")
_COPY_OPTIONS = names("-m -t --exclude --include --mode --target-directory")
_NO_FILES = names("/dev/null /dev/stderr /dev/stdout nul 1 2 -")
_BUILD_WORDS = names("build bundle compile dist export generate pack package sdist bdist_wheel")
_BUILDERS = names("make hugo jekyll tsc webpack vite rollup esbuild mvn gradle gradlew")
_NEVER_BUILD = names("cat cd cp docker echo git gh ls mkdir mv podman rm rsync scp tar test zip")


class Written(NamedTuple):
    path: Path
    content: Content


def written_by(earlier: Sequence[Command]) -> list[Written]:
    """List the writes in their order. A copy of an earlier one holds what that one will."""
    writes: list[Written] = []
    for command in earlier:
        for path, content in _writes_of(command):
            place = Path(os.path.normpath(command.folder / path))
            writes.append(Written(place, after(writes, content)))
    return writes


def after(writes: Sequence[Written], content: Content) -> Content:
    """Give what the content will be once the writes are done. A file still absent is unknown."""
    sure = joined(_after(writes, sent) for sent in content.files)
    partly = joined(_after(writes, sent) for sent in content.partly).filtered()
    return sure + partly + Content(texts=content.texts, unknown=content.unknown)


def _after(writes: Sequence[Written], sent: Sent) -> Content:
    inside = [write for write in writes if is_within(write.path, sent.path)]
    around = [write for write in writes if write not in inside and is_within(sent.path, write.path)]
    new = joined(write.content for write in inside)
    new += joined(write.content for write in around).filtered()
    if not os.path.lexists(sent.path):
        return new if inside or around else Content(unknown=[_shown(sent.path)])
    if sent.path.is_dir():
        is_filtered = sent.excludes or sent.only is not None
        return Content([sent]) + (new.filtered() if is_filtered else new)
    # What it holds now may be overwritten, or only added to.
    return Content(partly=[sent]) + new if inside else Content([sent])


def _shown(path: Path) -> str:
    return "/".join(path.parts[-2:]) if "*" in path.name else path.name


def is_build(command: Command) -> bool:
    """Tell a step whose purpose is to write files that the command line does not name."""
    if command.program in _NEVER_BUILD:
        return False
    verbs = [word.partition(":")[0] for word in command.words[:4]]
    return command.program in _BUILDERS or not _BUILD_WORDS.isdisjoint(verbs)


def _writes_of(command: Command) -> Iterator[tuple[str | Path, Content]]:
    for target in command.writes:
        if target.lower() not in _NO_FILES:
            yield target, output_of(command)
    program, words = command.program, command.words[1:]
    if program == "git" and words[:1] == ["mv"]:
        yield from _copies(words[1:], command.folder)
    elif program in _COPIERS:
        yield from _copies(words, command.folder)
    elif program == "tee":
        for target in split(words, ()).operands:
            yield target, input_of(command)
    elif program in ("sed", "perl"):
        yield from _edits(words, command.folder)
    elif program == "tar":
        arguments = tar_arguments(command)
        if arguments.has("-c", "--create") and (archive := arguments.last("-f", "--file")):
            yield archive, archived_by_tar(command)
    elif program == "zip":
        yield from _zipped(words, command.folder)
    elif program in ("curl", "wget"):
        options = ("-o", "--output") if program == "curl" else ("-O", "--output-document")
        for target in set(split(words, options).values(*options)) - _NO_FILES:
            yield target, Content(unknown=[target])


def _copies(words: Sequence[str], folder: Path) -> Iterator[tuple[str | Path, Content]]:
    arguments = split(words, _COPY_OPTIONS)
    into = arguments.last("-t", "--target-directory")
    *sources, target = [*arguments.operands, into] if into else arguments.operands or [""]
    paths = [path for word in sources for path in matching(word, folder)]
    is_folder = len(paths) > 1 or target.endswith("/") or (folder / target).is_dir()
    for path in paths:
        content = Content([Sent(path, arguments.values("--exclude"))])
        yield Path(target, path.name) if is_folder else target, content


def _edits(words: Sequence[str], folder: Path) -> Iterator[tuple[Path, Content]]:
    """An edit in place leaves what the file holds, and what the edit's own script brings."""
    if not split(words, ()).has("-i", "--in-place"):
        return
    typed = of_text(" ".join(words), None)
    for word in split(words, names("-e --expression")).operands:
        for path in filter(os.path.isfile, matching(word, folder)):
            yield path, typed + Content([Sent(path)])


def _zipped(words: Sequence[str], folder: Path) -> Iterator[tuple[str, Content]]:
    cut = words.index("-x") if "-x" in words else len(words)
    archive, *members = split(words[:cut], names("-P")).operands or [""]
    if members:
        excludes = [word if word.startswith("*") else f"/{word}" for word in words[cut + 1 :]]
        yield archive, named_files(members, folder, excludes)
