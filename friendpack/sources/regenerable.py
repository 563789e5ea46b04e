"""Tell by evidence which folders a tool can make again."""

import os
import re
from collections.abc import Collection, Sequence

from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import in_git_folder, open_file

_NAMES = {"node_modules", "__pycache__"}
_CACHE_SIGNATURE = b"Signature: 8a477f597d28d172789f06886806bc55"
_VENV_MARK = "pyvenv.cfg"
_VENV_PARTS = {_VENV_MARK, "bin", "scripts", "lib", "lib64", "include", "share", "etc", "man"}
_VENV_PARTS |= {".gitignore", "cachedir.tag", ".lock", ".ds_store", "pip-selfcheck.json"}
_PACKAGES = re.compile(
    r"(?:^|/)(lib(?:64)?/(?:(?:python|pypy)[^/]*/)?site-packages)\Z", re.IGNORECASE
)


def is_regenerable(path: str, disk: str, inside: Sequence[os.DirEntry[str]]) -> bool:
    """Of a virtual environment that shares its folder with source, only the packages are."""
    name, names = path.rpartition("/")[2], {child.name: child for child in inside}
    # A branch may be named node_modules.
    if in_git_folder(path) or CONTEXT_FOLDER in names or name == CONTEXT_FOLDER:
        return False
    if name in _NAMES:
        return True
    if _VENV_MARK in names:
        return _is_only_a_venv(name, disk, names)
    if name == "site-packages" and (match := _PACKAGES.search(path)):
        return os.path.exists(disk[: -len(match[1])] + _VENV_MARK)
    if "CACHEDIR.TAG" not in names:
        return False
    try:
        with open_file(names["CACHEDIR.TAG"].path) as tag:
            return tag.read(len(_CACHE_SIGNATURE)) == _CACHE_SIGNATURE
    except OSError:
        return False


def _is_only_a_venv(name: str, disk: str, names: Collection[str]) -> bool:
    if not _VENV_PARTS.issuperset(map(str.lower, names)):
        return False
    if "env" in name.lower():
        return True
    # A folder of scripts or a library has some of the same subfolders.
    for part in (part for part in names if os.path.isdir(os.path.join(disk, part))):
        for inner in os.listdir(os.path.join(disk, part)):
            is_tool = re.match(r"python|pypy|pip|(?:de)?activate|site", inner, re.IGNORECASE)
            is_command = part.lower() in ("bin", "scripts") and os.path.splitext(inner)[1] in (
                "",
                ".exe",
            )
            if not (is_tool or is_command):
                return False
    return True
