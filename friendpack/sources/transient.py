"""Tell which files a checkpoint leaves out: build caches, and the locks of running programs."""

import os
import re
from collections.abc import Callable

from friendpack.context import CONTEXT_FOLDER
from friendpack.entry import in_git_folder
from friendpack.reason import Reason

_NODE = ("package.json",)
_GRADLE = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_PYTHON = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "noxfile.py")
# Each cache's name, and the files beside it of which one shows that its tool works there.
_CACHES = {
    ".next": (*_NODE, "next.config.js", "next.config.mjs", "next.config.ts"),
    ".turbo": (*_NODE, "turbo.json"),
    ".svelte-kit": (*_NODE, "svelte.config.js"),
    ".nuxt": _NODE,
    ".astro": _NODE,
    ".vite": _NODE,
    ".swc": _NODE,
    ".parcel-cache": _NODE,
    ".docusaurus": _NODE,
    ".angular": ("angular.json",),
    ".gradle": _GRADLE,
    ".kotlin": _GRADLE,
    ".cxx": _GRADLE,
    ".dart_tool": ("pubspec.yaml",),
    ".zig-cache": ("build.zig",),
    ".stack-work": ("stack.yaml",),
    ".jekyll-cache": ("_config.yml",),
    ".godot": ("project.godot",),
    ".tox": _PYTHON,
    ".nox": _PYTHON,
}
_VIM_OR_LIBREOFFICE = re.compile(r"\..+\.sw[m-px]|\.~lock\..+#", re.DOTALL)
# Emacs and Microsoft Office write a few bytes. CVS keeps whole backups under the same names.
_SMALL_LOCK_STARTS, _LARGEST_LOCK = (".#", "~$"), 512


def why_transient(path: str, is_dir: bool, disk_of: Callable[[str], str]) -> Reason | None:
    """Give the reason to leave a path out of a checkpoint, if there is one."""
    name = path.rpartition("/")[2]
    if is_dir:
        is_cache = name in _CACHES and not in_git_folder(path) and _is_cache(name, disk_of(path))
        return Reason.REGENERABLE if is_cache else None
    if name.startswith((".", "~")) and _is_editors_lock(name, disk_of(path)):
        return Reason.LOCK_FILE
    return Reason.LOCK_FILE if is_gits_lock(path) else None


def is_gits_lock(path: str) -> bool:
    """Whether git makes this file only while it works. No branch's name may end in `.lock`."""
    if path.endswith((".lock", "/gc.pid")):
        return in_git_folder(path)
    return "/tmp_" in path and "/objects/" in path and in_git_folder(path)


def _is_cache(name: str, disk: str) -> bool:
    if os.path.lexists(os.path.join(disk, CONTEXT_FOLDER)):
        return False
    parent = os.path.dirname(disk)
    return any(os.path.exists(os.path.join(parent, evidence)) for evidence in _CACHES[name])


def _is_editors_lock(name: str, disk: str) -> bool:
    if not name.startswith(_SMALL_LOCK_STARTS):
        return bool(_VIM_OR_LIBREOFFICE.fullmatch(name))
    try:
        return os.lstat(disk).st_size <= _LARGEST_LOCK
    except OSError:
        return False
