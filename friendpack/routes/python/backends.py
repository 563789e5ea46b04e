"""The Python back ends that pack a package's folder: flit, poetry, pdm and uv."""

import glob
import os
import re
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple

from friendpack.entry import ancestors
from friendpack.language import _
from friendpack.patterns import Patterns
from friendpack.routes.causes import Cause, Explanation
from friendpack.routes.manifests import Table, anchored, section, strings
from friendpack.routes.route import CannotCheckError, Shipment
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.system.programs import find_program

_LICENCES = ["LICEN[CS]E*", "COPYING*", "NOTICE*", "AUTHORS*"]


class Prediction(NamedTuple):
    paths: Iterable[str]
    """What is in the sdist, or in a wheel built straight from the folder."""
    why: Explanation | None
    """The cause, should there be context among them."""
    hook: str | None = None
    """The file that makes the build run code."""


def described_files(root: Path, settings: Table) -> list[str]:
    """List the files that `[project]` names, which every back end packs."""
    project = section(settings, "project")
    readme, licence = project.get("readme"), project.get("license")
    named = [table.get("file") for table in (readme, licence) if isinstance(table, dict)]
    named.append(readme)
    patterns = project.get("license-files")
    licences = globbed(root, patterns if isinstance(patterns, list) else _LICENCES)
    return ["pyproject.toml", *licences, *(tidy(path) for path in named if isinstance(path, str))]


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
    """Yield each file among `paths`, and every file below each folder."""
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
    wheel = [path for path in expanded(shipment, folders) if not _is_compiled(path)]
    sdist = section(own, "sdist")
    excluded = set(globbed(root, strings(sdist, "exclude")))
    added = expanded(shipment, globbed(root, strings(sdist, "include")))
    paths = [*wheel, *(path for path in added if not _is_below(path, excluded))]
    return Prediction(paths, Explanation(Cause.WHOLE_PACKAGE, "flit"))


def poetry(shipment: Shipment, settings: Table) -> Prediction:
    root, own = shipment.root, section(settings, "tool.poetry")
    if own.get("package-mode") is False:
        return Prediction([], None)
    patterns = [
        os.path.join(*strings(package, "from"), *strings(package, "include"))
        for package in map(dict, own.get("packages", []))
    ]
    packages = globbed(root, patterns, hidden=True) or [_module(root, module_name(settings))]
    includes = [
        item if isinstance(item, str) else dict(item).get("path", "")
        for item in own.get("include", [])
    ]
    excluded = {*globbed(root, strings(own, "exclude"), hidden=True), *_ignored_by_git(root)}
    paths = [path for path in expanded(shipment, packages) if not _is_below(path, excluded)]
    paths += expanded(shipment, globbed(root, includes, hidden=True))
    paths += strings(own, "readme")
    build = own.get("build")
    script = build.get("script") if isinstance(build, dict) else build
    if script:
        paths.append(script)
    paths = [path for path in paths if not _is_compiled(path)]
    return Prediction(paths, Explanation(Cause.POETRY), script)


def pdm(shipment: Shipment, settings: Table) -> Prediction:
    root, own = shipment.root, section(settings, "tool.pdm.build")
    taken = _pattern_by_path(root, _pdm_includes(root, own))
    excluded = _pattern_by_path(root, [".pdm-build", *strings(own, "excludes")])
    for path in taken.keys() & excluded.keys():
        if _weight(taken[path]) > _weight(excluded[path]):
            del excluded[path]
        else:
            del taken[path]
    wildcards = [path for path in excluded if glob.has_magic(path)]

    def is_dropped(path: str) -> bool:
        if _is_compiled(path) or _is_below(path, excluded):
            return True
        return any(fnmatch(path, wildcard) for wildcard in wildcards)

    paths = [path for path in expanded(shipment, taken) if path in taken or not is_dropped(path)]
    custom_hook = str(own.get("custom-hook", "pdm_build.py"))
    hook = None
    if (root / custom_hook).is_file():
        hook = custom_hook
    elif own.get("run-setuptools"):
        hook = "setup.py"
    return Prediction([*paths, custom_hook], Explanation(Cause.WHOLE_PACKAGE, "pdm"), hook)


def _pdm_includes(root: Path, own: Table) -> list[str]:
    includes = strings(own, "includes")
    if not includes:
        folder = own.get("package-dir", "src" if (root / "src").is_dir() else "") or "."
        tops = globbed(root, [f"{folder}/*/__init__.py", f"{folder}/*-stubs/__init__.pyi"])
        includes = [glob.escape(os.path.dirname(top)) for top in tops] or [f"{folder}/*.py"]
    return includes + (strings(own, "source-includes") or ["tests"])


def _pattern_by_path(root: Path, patterns: Iterable[str]) -> dict[str, str]:
    """Map each path that the patterns match to the last one that does."""
    return {path: pattern for pattern in patterns for path in globbed(root, [pattern])}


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
    why = Explanation(Cause.WHOLE_MODULE, "uv")
    return Prediction([path for path in paths if not excluded.ignores(path)], why)


def _module(root: Path, name: str) -> str:
    for path in (name, f"{name}.py", f"src/{name}", f"src/{name}.py"):
        if (root / path).exists():
            return path
    raise CannotCheckError(_("the project has no module {name} to pack").format(name=name))


def _is_compiled(path: str) -> bool:
    return path.endswith(".pyc") or "__pycache__" in path.split("/")


def _is_below(path: str, paths: Iterable[str]) -> bool:
    return any(place in paths for place in (path, *ancestors(path)))


def _weight(pattern: str) -> tuple[int, int]:
    """Of an include and an exclude that name one path, pdm obeys the longer, then the plainer."""
    parts = Path(pattern).parts
    vagueness = sum(2 if part == "**" else 1 for part in parts if glob.has_magic(part))
    return len(parts), -vagueness


def _ignored_by_git(root: Path) -> list[str]:
    """poetry does not unquote git's answer, so a path that is not ASCII is never ignored."""
    if not work_tree(root) or not find_program("git"):
        return []
    repository = Repository.around(root)
    if repository.prefix and repository.ask("check-ignore", "--", repository.prefix[:-1]):
        return []
    lines = repository.lines("ls-files", "-oi", "--exclude-standard", *repository.scope)
    return list(map(repository.from_root, lines))
