"""Say what git ignores, in a repository or outside one."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

from friendpack.entry import ancestors
from friendpack.errors import FriendpackError
from friendpack.patterns import Patterns
from friendpack.reason import Reason
from friendpack.settings.read import read_text
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.sources.tree import Exclude


def ignore_lines(path: Path) -> list[str]:
    """Read an ignore file's lines, however it was saved. A missing file has none."""
    content = read_text(path) if path.is_file() else None
    return content.replace("\r\n", "\n").split("\n") if content else []


def git_ignored(root: Path) -> Exclude:
    """Exclude from a Tree of `root` what git ignores there, or would if it were a repository.

    No rule has any effect on a file that git tracks.
    """
    root = root.resolve()
    top = work_tree(root) or root
    ignored = _ignored_below(top)
    if top != root and ignored(root.relative_to(top).as_posix(), True):
        # The project is no part of the repository around it, such as one of dotfiles.
        top, ignored = root, _ignored_below(root)
    prefix = "" if top == root else root.relative_to(top).as_posix() + "/"
    return lambda path, is_dir: Reason.GIT_IGNORED if ignored(prefix + path, is_dir) else None


def _ignored_below(top: Path) -> Callable[[str, bool], bool]:
    general = Path(os.getenv("XDG_CONFIG_HOME") or Path.home() / ".config", "git", "ignore")
    private = top / ".git/info/exclude"
    tracked: set[str] = set()
    ignore_case = False
    # Without git, or where it refuses the repository, the ignore files still say what they say.
    with suppress(FriendpackError):
        repository = Repository(top)
        general = top / (repository.ask("config", "--path", "core.excludesFile") or general)
        if os.path.lexists(top / ".git"):
            private = repository.own_file("info/exclude")
            ignore_case = repository.ask("config", "--bool", "core.ignoreCase") == "true"
            tracked = set(repository.words("ls-files", "-z"))
    tracked |= {folder for path in tracked for folder in ancestors(path)}

    def rules_in(folder: str) -> Patterns:
        return Patterns(ignore_lines(top / folder / ".gitignore"), ignore_case=ignore_case)

    everywhere = Patterns(ignore_lines(general) + ignore_lines(private), ignore_case=ignore_case)
    matched = nested_rules(rules_in, everywhere)
    return lambda path, is_dir: path not in tracked and matched(path, is_dir)


def nested_rules(
    rules_in: Callable[[str], Patterns], general: Patterns
) -> Callable[[str, bool], bool]:
    """Make a test of whether a path is ignored, from each folder's rules. The nearest decides."""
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
