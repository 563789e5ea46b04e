"""Link a git work tree and its repository again, when both have come back at new paths.

Each names the other in one small file. `git worktree repair` would follow those to any repository
that is still at the old path, so the two files are written here, and only if the restore made both.
"""

import itertools
import os
import posixpath
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from friendpack import atomic
from friendpack.agents.layout import comparable
from friendpack.change import How
from friendpack.entry import Kind, open_file
from friendpack.keep.restore.plan import RestorePlan
from friendpack.text import path_text

_REGISTRATION = re.compile(r"(?:(.+)/)?worktrees/[^/]+/gitdir")
_LEAD = "gitdir: "


class _Pointer(NamedTuple):
    """A work tree's `.git` file, or the `gitdir` file of its registration in the repository."""

    file: Path
    mode: int
    saved_as: str
    """The end of its former path, from the project's name on. A moment does not record the rest."""
    target: str
    """The other one of the two files, by the path that this one gives."""

    @property
    def is_work_trees(self) -> bool:
        return self.file.name == ".git"

    def named(self, other: "_Pointer") -> bool:
        """Tell whether it led to the other when they were saved."""
        target = comparable(self.target)
        if target.startswith("."):
            target = posixpath.normpath(f"{posixpath.dirname(self.saved_as)}/{target}")
        return target.endswith(other.saved_as)


def relink_work_trees(plans: Iterable[RestorePlan]) -> None:
    """Take the plans that have been carried out. A pair that is in doubt stays as it is."""
    pointers = [pointer for plan in plans for pointer in _pointers(plan)]
    files = {os.path.realpath(pointer.file) for pointer in pointers}
    astray = [
        pointer
        for pointer in pointers
        if os.path.realpath(pointer.file.parent / pointer.target) not in files
    ]
    pairs = [
        (tree, registration)
        for tree, registration in itertools.permutations(astray, 2)
        if tree.is_work_trees and tree.named(registration) and registration.named(tree)
    ]
    uses = Counter(itertools.chain.from_iterable(pairs))
    for tree, registration in pairs:
        if uses[tree] > 1 or uses[registration] > 1:
            continue
        # The work tree's comes last: while it leads nowhere, the restore names git's own repair.
        with suppress(OSError):
            _write(registration, tree.file.as_posix())
            _write(tree, _LEAD + registration.file.parent.as_posix())


def has_work_tree_links(plan: RestorePlan) -> bool:
    return any(_pointers(plan))


def _pointers(plan: RestorePlan) -> Iterator[_Pointer]:
    manifest = plan.archive.manifest
    name = manifest.project if manifest else plan.project.name
    added = {change.path: change.after for change in plan.changes if change.how is How.ADDED}
    for path, entry in added.items():
        if not entry or entry.kind is not Kind.FILE or not _is_pointer(path, added):
            continue
        file = plan.project.root / path
        with suppress(OSError), open_file(file) as opened:
            target = path_text(opened.readline(4096)).strip()
            if target.startswith(_LEAD):
                target = f"{target.removeprefix(_LEAD)}/gitdir"
            if "\0" not in target:
                yield _Pointer(file, entry.mode, comparable(f"/{name}/{path}"), target)


def _is_pointer(path: str, added: Container[str]) -> bool:
    """A registration counts only in a repository that was not there before."""
    if match := _REGISTRATION.fullmatch(path):
        return posixpath.join(match[1] or "", "HEAD") in added
    return posixpath.basename(path) == ".git"


def _write(pointer: _Pointer, line: str) -> None:
    atomic.write(pointer.file, os.fsencode(line) + b"\n", mode=pointer.mode)
