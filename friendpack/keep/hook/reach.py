"""Which folders a tool can reach: those that the agent works in, and the projects that it names.

A hook asks before every tool that may write, so this imports nothing that takes time.
"""

import os

from friendpack.keep.checkpoint.look import has_look, is_within
from friendpack.system.left_alone import is_left_alone

_MARKERS = (".git", ".friend", "friendpack.toml")


def real_path(word: str, folder: str) -> str | None:
    """Resolve a word as a path from a folder. Gives None for a word that can be no path."""
    if "\0" in word:
        return None
    try:
        return os.path.realpath(os.path.join(folder, os.path.expanduser(word)))
    except (OSError, ValueError):
        return None


def project_around(path: str) -> str | None:
    """Find the nearest folder at or above a real path that is known to be a project."""
    home = os.path.realpath(os.path.expanduser("~"))
    while not is_within(home, path) and os.path.dirname(path) != path:
        if os.path.isdir(path):
            is_marked = any(os.path.lexists(os.path.join(path, name)) for name in _MARKERS)
            if is_marked or has_look(path):
                return path
        path = os.path.dirname(path)
    return None


def project_reached(path: str) -> str | None:
    """Find the project that a named path is in.

    Tools such as nvm and Homebrew are clones, and to run a program of theirs is not to work there.
    """
    folder = project_around(path)
    if folder and is_left_alone(folder) and not has_look(folder):
        return None
    return folder


def paths_named(words: list[str], folder: str) -> list[str]:
    """Resolve a command's words, each also from the folders that earlier words have named.

    So `cd ..; rm -r lib` is followed without being parsed. Patterns are expanded.
    """
    bases, paths = [folder], []
    for word in words:
        for base in bases[-3:] if not os.path.isabs(word) else [folder]:
            paths += _expanded(real_path(word, base))
        is_way_out = word.startswith(("..", "~")) or os.path.isabs(word)
        place = real_path(word, bases[-1]) if is_way_out else None
        if place and os.path.isdir(place):
            bases.append(place)
        if len(bases) > 3:
            paths += _expanded(real_path(word, folder))
    return list(dict.fromkeys(paths))


def _expanded(path: str | None) -> list[str]:
    if path is None:
        return []
    if "*" not in path and "?" not in path:
        return [path]
    # One level is enough to tell the project, and a deep pattern could take long.
    first = min(at for at in (path.find("*"), path.find("?")) if at >= 0)
    parent = os.path.dirname(path[: first + 1])
    pattern = path[len(parent) :].lstrip(os.sep).partition(os.sep)[0]
    try:
        names = os.listdir(parent)
    except OSError:
        return []
    import fnmatch

    matches = (os.path.join(parent, name) for name in fnmatch.filter(names, pattern))
    return [parent, *filter(os.path.isdir, matches)]
