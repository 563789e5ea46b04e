"""The Python back ends that pack a package's folder: flit, poetry, pdm and uv."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from friendpack.entry import ancestors
from friendpack.patterns import Patterns
from friendpack.routes.manifests import Table, anchored, section, strings
from friendpack.routes.route import CannotCheckError, Shipment
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.system.programs import find_program

_LICENCES = ["LICEN[CS]E*", "COPYING*", "NOTICE*", "AUTHORS*"]


class Prediction(NamedTuple):
    paths: Iterable[str]
    """What is in the sdist, or in a wheel built straight from the folder."""
    why: str
    """The cause, should there be context among them."""
    hook: str | None = None
    """The file that makes the build run code."""


def described_files(root: Path, settings: Table) -> list[str]:
    """The files that `[project]` names, which every back end packs."""
    project = section(settings, "project")
    readme, licence = project.get("readme"), project.get("license")
    named = [one.get("file") for one in (readme, licence) if isinstance(one, dict)] + [readme]
    licences = project.get("license-files")
    found = globbed(root, licences if isinstance(licences, list) else _LICENCES)
    return ["pyproject.toml", *found, *(tidy(one) for one in named if isinstance(one, str))]


def tidy(path: str | Path) -> str:
    return Path(os.path.normpath(path)).as_posix()


def globbed(root: Path, patterns: Iterable[str], *, hidden: bool = False) -> list[str]:
    """With `hidden`, a wildcard matches a leading dot, as in pathlib and unlike in a shell."""
    return [
        tidy(path)
        for pattern in patterns
        for path in glob.iglob(pattern, root_dir=root, recursive=True, include_hidden=hidden)
    ]


def expanded(shipment: Shipment, paths: Iterable[str], *, follow: bool = False) -> Iterator[str]:
    """Each file among `paths`, and every file below each folder."""
    paths = set(map(tidy, paths))
    for path in paths:
        if not (shipment.root / path).is_dir():
            yield path
        elif (shipment.root / path).is_symlink() or paths.isdisjoint(ancestors(path)):
            yield from shipment.walk("" if path == "." else path, follow=follow)


def module_name(settings: Table) -> str:
    name = section(settings, "project").get("name") or section(settings, "tool.poetry").get("name")
    return re.sub(r"[-_.]+", "_", str(name)).lower()


def flit(shipment: Shipment, settings: Table) -> Prediction:
    root, own = shipment.root, section(settings, "tool.flit")
    name = section(own, "module").get("name") or section(own, "metadata").get("module")
    name = name or str(section(settings, "project").get("name")).replace("-", "_")
    module = _module(root, str(name).replace(".", "/"))
    folders = [module, *strings(section(own, "external-data"), "directory")]
    wheel = [path for path in expanded(shipment, folders) if not _compiled(path)]
    sdist = section(own, "sdist")
    excluded = set(globbed(root, strings(sdist, "exclude")))
    added = expanded(shipment, globbed(root, strings(sdist, "include")))
    paths = [*wheel, *(path for path in added if not _below(path, excluded))]
    return Prediction(paths, "flit packs a package's whole folder, whatever is ignored")


def poetry(shipment: Shipment, settings: Table) -> Prediction:
    root, own = shipment.root, section(settings, "tool.poetry")
    if own.get("package-mode") is False:
        return Prediction([], "")
    packages = [
        os.path.join(*strings(one, "from"), *strings(one, "include"))
        for one in map(dict, own.get("packages", []))
    ]
    found = globbed(root, packages, hidden=True) or [_module(root, module_name(settings))]
    named = [
        dict(one).get("path", "") if not isinstance(one, str) else one
        for one in own.get("include", [])
    ]
    excluded = {*globbed(root, strings(own, "exclude"), hidden=True), *_ignored_by_git(root)}
    paths = [path for path in expanded(shipment, found) if not _below(path, excluded)]
    paths += expanded(shipment, globbed(root, named, hidden=True))
    build = own.get("build")
    script = build.get("script") if isinstance(build, dict) else build
    paths += [*strings(own, "readme"), *([script] if script else [])]
    why = "poetry packs `include`, and what git does not ignore in a package's folder"
    return Prediction([path for path in paths if not _compiled(path)], why, script)


def pdm(shipment: Shipment, settings: Table) -> Prediction:
    root, own = shipment.root, section(settings, "tool.pdm.build")
    includes = strings(own, "includes")
    if not includes:
        folder = own.get("package-dir", "src" if (root / "src").is_dir() else "") or "."
        tops = globbed(root, [f"{folder}/*/__init__.py", f"{folder}/*-stubs/__init__.pyi"])
        includes = [glob.escape(os.path.dirname(top)) for top in tops] or [f"{folder}/*.py"]
    includes += strings(own, "source-includes") or ["tests"]
    taken = {path: pattern for pattern in includes for path in globbed(root, [pattern])}
    excludes = [".pdm-build", *strings(own, "excludes")]
    excluded = {path: pattern for pattern in excludes for path in globbed(root, [pattern])}
    for path in taken.keys() & excluded.keys():
        del (excluded if _weight(taken[path]) > _weight(excluded[path]) else taken)[path]
    wild = [path for path in excluded if glob.has_magic(path)]
    paths = [
        path
        for path in expanded(shipment, taken)
        if path in taken
        or not (
            _compiled(path) or _below(path, excluded) or any(fnmatch(path, one) for one in wild)
        )
    ]
    hook = str(own.get("custom-hook", "pdm_build.py"))
    runs = hook if (root / hook).is_file() else "setup.py" if own.get("run-setuptools") else None
    why = "pdm packs a package's whole folder, whatever is ignored"
    return Prediction([*paths, hook], why, runs)


def uv(shipment: Shipment, settings: Table) -> Prediction:
    own = section(settings, "tool.uv.build-backend")
    base = str(own.get("module-root", "src"))
    names = strings(own, "module-name", [module_name(settings)])
    if own.get("namespace") and "module-name" not in own:
        names = [""]
    folders = [os.path.join(base, name.replace(".", "/")) or "." for name in names]
    folders += [f"{base}/{module_name(settings).replace('_stubs', '-stubs')}"]
    folders += map(str, section(own, "data").values())
    paths = list(expanded(shipment, folders))
    if extra := anchored(strings(own, "source-include")):
        paths += filter(extra.ignores, shipment.walk())
    usual = ["__pycache__", "*.pyc", "*.pyo"] if own.get("default-excludes", True) else []
    lines = usual + strings(own, "source-exclude")
    excluded = Patterns(line if line.startswith("/") else f"**/{line}" for line in lines)
    why = "uv packs a module's whole folder, whatever is ignored"
    return Prediction([path for path in paths if not excluded.ignores(path)], why)


def _module(root: Path, name: str) -> str:
    for path in (name, f"{name}.py", f"src/{name}", f"src/{name}.py"):
        if (root / path).exists():
            return path
    raise CannotCheckError(f"the project has no module {name} to pack")


def _compiled(path: str) -> bool:
    return path.endswith(".pyc") or "__pycache__" in path.split("/")


def _below(path: str, paths: Iterable[str]) -> bool:
    return any(one in paths for one in (path, *ancestors(path)))


def _weight(pattern: str) -> tuple[int, int]:
    """Of an include and an exclude that name one path, pdm obeys the longer, then the plainer."""
    parts = Path(pattern).parts
    return len(parts), -sum(2 if part == "**" else glob.has_magic(part) for part in parts)


def _ignored_by_git(root: Path) -> list[str]:
    """poetry does not unquote git's answer, so a path that is not ASCII is never ignored."""
    if not work_tree(root) or not find_program("git"):
        return []
    repository = Repository.around(root)
    if repository.prefix and repository.ask("check-ignore", "--", repository.prefix[:-1]):
        return []
    lines = repository.lines("ls-files", "-oi", "--exclude-standard", *repository.scope)
    return list(map(repository.from_root, lines))
