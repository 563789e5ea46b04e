"""Tell a repository from a `.git` folder that has lost what makes it one."""

import os
from collections.abc import Container

_ESSENTIALS = ("HEAD", "objects", "refs")
"""Without any one of these, git says "not a git repository"."""


def is_gutted(git_folder: str) -> bool:
    """A link, a work tree's `.git` file and a folder that cannot be read are not gutted."""
    if os.path.islink(git_folder):
        return False
    try:
        names = set(os.listdir(git_folder))
        if "commondir" in names:  # Its objects and refs are in another folder.
            return False
        if not names.issuperset(_ESSENTIALS):
            return True
        return os.lstat(os.path.join(git_folder, "HEAD")).st_size == 0
    except OSError:
        return False


def holds_repository(paths: Container[str], git_folder: str) -> bool:
    return all(f"{git_folder}/{name}" in paths for name in _ESSENTIALS)
