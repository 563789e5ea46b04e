"""Tell by evidence which folders a tool can make again."""

import os
import re
from collections.abc import Collection, Sequence

from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import in_git_folder, open_file

_NAMES = {"node_modules", "__pycache__"}
_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"
_VENV_MARK = "pyvenv.cfg"
_VENV_PARTS = {
    _VENV_MARK,
    "bin",
    "scripts",
    "lib",
    "lib64",
    "include",
    "share",
    "etc",
    "man",
    ".gitignore",
    "cachedir.tag",
    ".lock",
    ".ds_store",
    "pip-selfcheck.json",
}
_PACKAGES = re.compile(
    r"(?:^|/)(lib(?:64)?/(?:(?:python|pypy)[^/]*/)?site-packages)\Z", re.IGNORECASE
)


def is_regenerable(path: str, disk: str, inside: Sequence[os.DirEntry[str]]) -> bool:
    """Tell whether a tool can make a folder again, given what is inside it.

    Of a virtual environment that shares its folder with source, only the packages count.
    """
    name = path.rpartition("/")[2]
    names = {child.name: child for child in inside}
    # A branch may be named node_modules.
    if in_git_folder(path) or CONTEXT_FOLDER in names or name == CONTEXT_FOLDER:
        return False
    if name in _NAMES:
        return True
    if _VENV_MARK in names:
        return _is_only_a_venv(name, disk, names)
    if name == "site-packages" and (match := _PACKAGES.search(path)):
        return os.path.exists(disk[: -len(match[1])] + _VENV_MARK)
    return "CACHEDIR.TAG" in names and _is_cache_tag(names["CACHEDIR.TAG"].path)


def _is_cache_tag(disk: str) -> bool:
    try:
        with open_file(disk) as tag:
            return tag.read(len(_CACHE_SIGNATURE)) == _CACHE_SIGNATURE
    except OSError:
        return False


def _is_only_a_venv(name: str, disk: str, names: Collection[str]) -> bool:
    if not _VENV_PARTS.issuperset(map(str.lower, names)):
        return False
    if "env" in name.lower():
        return True
    # A folder of scripts or a library has some of the same subfolders.
    for part in names:
        folder = os.path.join(disk, part)
        if os.path.isdir(folder) and not all(
            _fits_venv(part, inner) for inner in os.listdir(folder)
        ):
            return False
    return True


def _fits_venv(subfolder: str, name: str) -> bool:
    """Tell whether a virtual environment would have such a name in that subfolder."""
    if re.match(r"python|pypy|pip|(?:de)?activate|site", name, re.IGNORECASE):
        return True
    return subfolder.lower() in ("bin", "scripts") and os.path.splitext(name)[1] in ("", ".exe")
