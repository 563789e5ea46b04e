"""Tell which folders nobody would miss: temporary ones, caches, and what a build makes."""

import os
import re
import tempfile
from functools import cache
from pathlib import Path

from friendpack.sources.regenerable import is_regenerable
from friendpack.sources.transient import why_transient

_ALWAYS = re.compile(
    r"\.?(te?mp|caches?)|.+[._-]cache|.+\.egg-info|\.eggs|htmlcov|\.nyc_output|\.hypothesis"
    r"|\.terraform|DerivedData|cmake-build-.+",
    re.IGNORECASE,
)
_USUAL_OUTPUTS = ("dist", "build", "target", "coverage")
_OUTPUTS = (*_USUAL_OUTPUTS, "out", "obj", "_build", ".build", ".output", "_site", "zig-out")
_BUILD_FILE = re.compile(
    r"package\.json|pyproject\.toml|setup\.(py|cfg)|Cargo\.toml|go\.mod|pom\.xml|Makefile"
    r"|CMakeLists\.txt|meson\.build|build\.(gradle(\.kts)?|sbt|zig)|mix\.exs|pubspec\.yaml"
    r"|Package\.swift|_config\.yml|conf\.py|.+\.(cs|fs|vb)proj"
)
# Each of these folders is filled from the file beside it.
_MADE_FROM = {
    "vendor": re.compile(r"composer\.lock|go\.sum"),
    "Pods": re.compile(r"Podfile\.lock"),
    "deps": re.compile(r"mix\.lock"),
    "bin": re.compile(r".+\.(cs|fs|vb)proj"),
    "site": re.compile(r"mkdocs\.yml"),
    **dict.fromkeys(_OUTPUTS, _BUILD_FILE),
}
_MARKS_OF_A_BUILD = ("CMakeCache.txt", "meson-private")
_DOWNLOADS_IN_HOME = """.npm .pnpm-store .local/share/pnpm/store Library/pnpm/store .cargo/registry
    .cargo/git .rustup/toolchains .m2/repository .gradle/wrapper .gradle/daemon .nuget/packages
    go/pkg .node-gyp .nvm/versions .pyenv/versions .local/share/uv .Trash .local/share/Trash"""
_SYSTEM_PLACES = ("/var/folders", "/dev/shm", "/var/lib/apt/lists")


def is_disposable(folder: Path, *, is_in_project: bool) -> bool:
    """Judge one real folder, and not those above it.

    Outside a project, a name such as `build` needs evidence: people keep sources in `~/build`.
    """
    name = folder.name
    if _ALWAYS.fullmatch(name) or folder in _known_places(Path.home()):
        return True
    if is_in_project and name in _USUAL_OUTPUTS:
        return True
    try:
        if name in _MADE_FROM and any(map(_MADE_FROM[name].fullmatch, os.listdir(folder.parent))):
            return True
        with os.scandir(folder) as listing:
            inside = list(listing)
    except OSError:
        return False
    return (
        any(child.name in _MARKS_OF_A_BUILD for child in inside)
        or is_regenerable(folder.as_posix(), str(folder), inside)
        or bool(why_transient(name, True, lambda path: str(folder)))
    )


@cache
def _known_places(home: Path) -> set[Path]:
    places = [str(home / name) for name in _DOWNLOADS_IN_HOME.split()]
    places += [*_SYSTEM_PLACES, tempfile.gettempdir(), os.getenv("XDG_CACHE_HOME", "")]
    return {Path(place).resolve() for place in places if place}
