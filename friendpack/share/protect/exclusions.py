"""Write the exclusion of context in each route's own dialect."""

import glob
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from friendpack.context import CONTEXT_FOLDER
from friendpack.context.catalogue import context_holder
from friendpack.routes import cargo, docker
from friendpack.routes.manifests import read_table, section
from friendpack.routes.npm import package as npm
from friendpack.routes.npm import pnpm_yarn
from friendpack.routes.python import build as python
from friendpack.routes.python import hatchling
from friendpack.settings.read import Route
from friendpack.share.protect.edits import Drafts
from friendpack.sources.git.repository import Repository

_ANY_DEPTH = f"**/{CONTEXT_FOLDER}"


def draft(drafts: Drafts, root: Path, route: Route, paths: Sequence[str]) -> None:
    """Add to `drafts` what keeps these context files off the route."""
    holders = sorted({context_holder(path) for path in paths if not path.startswith("../")})
    if holders:
        _DIALECTS[route](drafts, root, holders)


def _is_friend(holder: str) -> bool:
    """One line for any depth also covers the nested projects of the future."""
    return holder.rpartition("/")[2] == CONTEXT_FOLDER


def _literal(path: str) -> str:
    """A pattern for one path. Each dialect quotes in its own way, but all have `?`."""
    return re.sub(r"[\0-\x1f\\{}\[\]*?\udc80-\udcff]| $", "?", path)


def _ignore_lines(holders: Sequence[str]) -> list[str]:
    """No slash at the end: with one, git misses a link and pnpm a nested folder."""
    return [CONTEXT_FOLDER if _is_friend(one) else "/" + _literal(one) for one in holders]


def _globs(holders: Sequence[str]) -> list[str]:
    return [_ANY_DEPTH if _is_friend(one) else _literal(one) for one in holders]


def _git(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    above = _gitignore_above(root)
    if above and above.is_relative_to(Repository.around(root).top):
        prefix = _literal(root.relative_to(above.parent).as_posix())
        drafts.add_lines(above, [f"/{prefix}/{one}" for one in _globs(holders)])
    else:
        drafts.add_lines(root / ".gitignore", _ignore_lines(holders))


def _gitignore_above(root: Path) -> Path | None:
    """The .gitignore that hatchling would stop reading if the root got one of its own."""
    nearest = hatchling.nearest_gitignore(root)
    if nearest is None or nearest.parent == root or not (root / python.MANIFEST).is_file():
        return None
    return nearest if b"hatchling" in (root / python.MANIFEST).read_bytes() else None


def _npm(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    folders = [one for one in holders if (root / one).is_dir()]
    if "files" not in read_table(root / npm.MANIFEST):
        drafts.add_lines(_npm_ignore_file(root), _ignore_lines(holders))
    elif "yarn" in pnpm_yarn.tools_of(root):
        # A `!` in `files` makes yarn 1 ship the whole project.
        for folder in folders:
            drafts.add_lines(_npm_ignore_file(root / folder), ["*"])
    else:
        globs = _globs(holders) + [f"{one}/**" for one in _globs(folders)]
        drafts.add_to_json(root / npm.MANIFEST, "files", [f"!{one}" for one in globs])


def _npm_ignore_file(folder: Path) -> Path:
    """Never a new .npmignore: it would cancel .gitignore, and so ship .env."""
    return folder / (".npmignore" if (folder / ".npmignore").exists() else ".gitignore")


def _python(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    manifest = root / python.MANIFEST
    settings = read_table(manifest)
    # In Python's glob, `**` enters no hidden folder.
    globs = [
        _ANY_DEPTH if _is_friend(one) and f"/{one}".count("/.") == 1 else glob.escape(one)
        for one in holders
    ]
    match python.back_end(settings):
        case "hatchling":
            file, key, build = hatchling.build_settings(root, settings)
            # A target's own list replaces the general one.
            own = [
                one for one in ("sdist", "wheel") if "exclude" in section(build, f"targets.{one}")
            ]
            tables = [f"{key}.targets.{one}" for one in own] + ([key] if len(own) < 2 else [])
            for table in tables:
                drafts.add_to_toml(root / file, table, "exclude", _ignore_lines(holders))
        case "setuptools":
            lines = [
                ("prune " if (root / one).is_dir() else "exclude ") + re.sub(r"[\s#]", "?", pattern)
                for one, pattern in zip(holders, _globs(holders), strict=True)
            ]
            drafts.add_lines(root / "MANIFEST.in", lines, reopens=r"graft|\S*include")
        case "flit_core":
            drafts.add_to_toml(manifest, "tool.flit.sdist", "exclude", globs)
        case "poetry":
            drafts.add_to_toml(manifest, "tool.poetry", "exclude", globs)
        case "pdm":
            drafts.add_to_toml(manifest, "tool.pdm.build", "excludes", globs)
        case "uv_build":
            # uv refuses a pattern with a blank or a symbol in it.
            lines = [re.sub(r"[^\w./-]+", "*", line) for line in _ignore_lines(holders)]
            drafts.add_to_toml(manifest, "tool.uv.build-backend", "source-exclude", lines)


def _cargo(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    for holder in holders:
        above = (root / one for one in Path(holder).parents)
        crate = next(folder for folder in above if (folder / cargo.MANIFEST).is_file())
        manifest = crate / cargo.MANIFEST
        package = section(read_table(manifest), "package")
        inside = [(root / holder).relative_to(crate).as_posix()]
        if "include" in package:
            below = "/**" if (root / holder).is_dir() else ""
            drafts.add_to_toml(manifest, "package", "include", [f"!/{_globs(inside)[0]}{below}"])
        elif package:
            drafts.add_to_toml(manifest, "package", "exclude", _ignore_lines(inside))


def _docker(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    obeyed = {docker.ignore_file(root, one) for one in docker.dockerfiles(root)}
    for path in sorted(obeyed or {root / ".dockerignore"}):
        drafts.add_lines(path, [re.sub(r"^([#!])", r"/\1", one) for one in _globs(holders)])


_DIALECTS: dict[Route, Callable[[Drafts, Path, Sequence[str]], None]] = {
    Route.GIT: _git,
    Route.NPM: _npm,
    Route.PYTHON: _python,
    Route.CARGO: _cargo,
    Route.DOCKER: _docker,
}
