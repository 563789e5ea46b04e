"""Stand in for the repository that an earlier `git init` of the same command would make."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from friendpack.routes.arguments import names, split
from friendpack.share.guard.readers import variables_set
from friendpack.share.guard.shell import Command
from friendpack.sources.git.repository import Repository


@contextmanager
def as_if_initialised(earlier: Sequence[Command], folder: Path) -> Iterator[None]:
    """Have git see an empty repository there. It lies in a temporary folder."""
    tops = [top for top in map(_made_by, earlier) if top and folder.resolve().is_relative_to(top)]
    if not tops or os.path.lexists(tops[-1] / ".git"):
        yield
        return
    with tempfile.TemporaryDirectory() as empty:
        Repository(Path(empty)).ask("init", "-q", "--template=")
        with variables_set(
            {"GIT_DIR": os.path.join(empty, ".git"), "GIT_WORK_TREE": str(tops[-1])}
        ):
            yield


def _made_by(command: Command) -> Path | None:
    arguments = split(command.words[1:], names("-C -b -c --initial-branch --template"))
    if command.program != "git" or arguments.operands[:1] != ["init"]:
        return None
    return Path(command.folder, *arguments.values("-C"), *arguments.operands[1:2]).resolve()
