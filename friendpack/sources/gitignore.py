"""Say what git ignores, in a repository or outside one."""

import os
import shutil
from collections.abc import Callable
from functools import cache
from pathlib import Path

from friendpack.entry import ancestors
from friendpack.patterns import Patterns
from friendpack.settings import read_text
from friendpack.sources.repository import Repository, work_tree
from friendpack.sources.tree import Exclude

IGNORED = "ignored by git"


def ignore_lines(path: Path) -> list[str]:
    """An ignore file's lines, however it was saved, or none if there is no such file."""
    content = read_text(path) if path.is_file() else None
    return content.replace("\r\n", "\n").split("\n") if content else []


def git_ignored(root: Path) -> Exclude:
    """For a Tree of `root`: the ignore rules that git would apply, whatever it tracks.

    A tracked file that a rule matches is not ignored by git, and is not left out here.
    """
    root = root.resolve()
    top, prefix, tracked = root, "", set()
    general = [Path(os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")]
    ignore_case = False
    if shutil.which("git"):
        repository = Repository.around(root)
        if named := repository.ask("config", "--path", "core.excludesFile"):
            general = [repository.top / named]
        if work_tree(root):
            top, prefix = repository.top, repository.prefix
            general.append(repository.own_file("info/exclude"))
            ignore_case = repository.ask("config", "--bool", "core.ignoreCase") == "true"
            tracked = set(repository.words("ls-files", "-z"))
            tracked |= {folder for path in tracked for folder in ancestors(path)}
    lines = [line for path in general for line in ignore_lines(path)]
    ignored = nested_rules(
        lambda folder: Patterns(ignore_lines(top / folder / ".gitignore"), ignore_case=ignore_case),
        Patterns(lines, ignore_case=ignore_case),
    )

    def exclude(path: str, is_dir: bool) -> str | None:
        path = prefix + path
        return IGNORED if path not in tracked and ignored(path, is_dir) else None

    return exclude


def nested_rules(
    rules_in: Callable[[str], Patterns], general: Patterns
) -> Callable[[str, bool], bool]:
    """Whether a path is ignored, given each folder's own rules. The nearest folder decides."""
    rules_in = cache(rules_in)

    def ignored(path: str, is_dir: bool) -> bool:
        folders = list(ancestors(path))
        if folders and folder_ignored(folders[0]):
            return True
        for folder in (*folders, ""):
            answer = rules_in(folder).decide(path[len(folder) :].lstrip("/"), is_dir)
            if answer is not None:
                return answer
        return bool(general.decide(path, is_dir))

    @cache
    def folder_ignored(folder: str) -> bool:
        return ignored(folder, True)

    return ignored
