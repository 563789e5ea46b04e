"""Predict setuptools' sdist and wheel, reading setup.py but never running it."""

import ast
import configparser
import glob
import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path

from friendpack.language import _
from friendpack.routes.causes import Cause, Explanation
from friendpack.routes.manifests import Table, anchored, raw_lines, section, strings
from friendpack.routes.python.backends import Prediction, expanded, globbed, tidy
from friendpack.routes.route import CannotCheckError, Shipment, context_among
from friendpack.sources.git.index import Addable
from friendpack.sources.git.repository import work_tree
from friendpack.system.programs import find_program

_STANDARD = ["README", "README.rst", "README.txt", "README.md", "setup.py", "setup.cfg"]
_STANDARD += ["MANIFEST.in", "tests/test*.py", "test/test*.py"]
_PRUNED = re.compile(r"(build|\.tox|\.nox|\.venv)/|(.*/)?(RCS|CVS|\.svn|\.hg|\.git|\.bzr|_darcs)/")
# The names at the root that automatic discovery passes over.
_NOT_PACKAGES = re.compile(
    r"[._].*|(tests?|unit_tests?|docs?|examples?|benchmarks?|exercises?|utils?|v?env|bin|ci|build"
    r"|dist|debian|documentation|manpages|news|newsfragments|changelog|scripts|tools|python|tasks"
    r"|requirements|fabfile|site_scons|htmlcov)"
)
_KEYS = ("packages", "py_modules", "package_dir", "package_data", "data_files", "scripts")
# What a setting is taken to be when only running setup.py would tell.
_WIDEST: Table = {"packages": {"find": {}}, "package_data": {"*": ["**", "**/.*", "**/.*/**"]}}


def predict(shipment: Shipment, settings: Table) -> Prediction:
    root = shipment.root
    options = {**_from_cfg(root), **_from_script(root), **_from_toml(settings)}
    code = list(_code_and_data(shipment, options))
    if _uses_scm(root, settings) and work_tree(root):
        listed_by, listed = Cause.SETUPTOOLS_SCM, _tracked(shipment)
    else:
        listed_by, listed = Cause.SETUPTOOLS_SOURCES, _earlier_sources(root)
    defaults = {*globbed(root, _STANDARD), *code, *listed}
    sdist = {path for path in _apply_template(shipment, defaults) if not _PRUNED.match(path)}
    # A wheel built straight from the folder takes whatever an earlier one left in build/lib.
    leftovers = list(shipment.walk("build/lib"))
    paths = sdist.union(code, leftovers)
    taken_by = {
        Cause.SETUPTOOLS_TEMPLATE: list(sdist - defaults),
        Cause.SETUPTOOLS_DATA: code,
        listed_by: listed,
        Cause.SETUPTOOLS_LEFTOVERS: leftovers,
    }
    context = set(context_among(paths))
    causes = [cause for cause, taken in taken_by.items() if context.intersection(taken)]
    why = Explanation(causes[0]) if causes else None
    return Prediction(paths, why, "setup.py" if (root / "setup.py").is_file() else None)


def _earlier_sources(root: Path) -> list[str]:
    lists = globbed(root, ["*.egg-info/SOURCES.txt", "*/*.egg-info/SOURCES.txt"])
    return [line for path in lists for line in raw_lines(root / path) if line]


def _from_toml(settings: Table) -> Table:
    own = section(settings, "tool.setuptools")
    return {key.replace("-", "_").replace("script_files", "scripts"): own[key] for key in own}


def _from_cfg(root: Path) -> Table:
    parser = configparser.ConfigParser(interpolation=None)
    parser.optionxform = str  # type: ignore[assignment, method-assign]
    try:
        parser.read_string("\n".join(raw_lines(root / "setup.cfg")))
    except configparser.Error as error:
        raise CannotCheckError(_("setup.cfg is not valid")) from error

    def lists(name: str) -> Table:
        table = parser[name] if parser.has_section(name) else {}
        return {key: re.findall(r"[^\s,][^,\n]*", table[key]) for key in table}

    options = lists("options")
    if options.get("packages") in (["find:"], ["find_namespace:"]):
        namespaces = options["packages"] != ["find:"]
        options["packages"] = {"find": {**lists("options.packages.find"), "namespaces": namespaces}}
    pairs = (line.partition("=") for line in options.get("package_dir", []))
    options["package_dir"] = {name.strip(): folder.strip() for name, _equals, folder in pairs}
    return options | {key: lists(f"options.{key}") for key in ("package_data", "data_files")}


def _from_script(root: Path) -> Table:
    if not (root / "setup.py").is_file():
        return {}
    try:
        tree = ast.parse((root / "setup.py").read_bytes())
    except (SyntaxError, RecursionError) as error:
        raise CannotCheckError(_("setup.py is not valid Python")) from error
    options = {}
    for node in ast.walk(tree):
        if isinstance(node, ast.keyword) and node.arg in _KEYS:
            try:
                options[node.arg] = ast.literal_eval(node.value)
            except ValueError:
                options[node.arg] = _WIDEST.get(node.arg, {})
    return options


def _code_and_data(shipment: Shipment, options: Table) -> Iterator[str]:
    root, folders = shipment.root, section(options, "package_dir")
    data = section(options, "package_data")
    unwanted = section(options, "exclude_package_data")
    for name, folder in _packages(shipment, options).items():
        place = root / folder
        patterns = ["*.pyi", "py.typed", *_patterns_for(name, data)]
        dropped = _patterns_for(name, unwanted)
        data_files = [path for path in globbed(place, patterns) if not _matches(path, dropped)]
        yield from (tidy(f"{folder}/{path}") for path in globbed(place, ["*.py"]) + data_files)
    base = folders.get("", "src" if (root / "src").is_dir() and "packages" not in options else ".")
    automatic = not {"packages", "py_modules"} & options.keys()
    modules = ["*"] if automatic else options.get("py_modules", [])
    yield from globbed(root, [f"{base}/{name.replace('.', '/')}.py" for name in modules])
    yield from globbed(root, options.get("scripts", []))
    for patterns in dict(options.get("data_files", {})).values():
        yield from globbed(root, patterns)


def _patterns_for(package: str, table: Table) -> list[str]:
    """List the patterns that a table such as `package_data` has for this package or for all."""
    return [pattern for key in ("", "*", package) for pattern in strings(table, key)]


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _packages(shipment: Shipment, options: Table) -> dict[str, str]:
    """Map each package's name to its folder."""
    root, folders = shipment.root, section(options, "package_dir")
    packages = options.get("packages")
    if isinstance(packages, list | tuple):
        return {name: _folder_of(name, folders) for name in packages}
    if packages is None and "py_modules" in options:
        return {}
    find = section(packages or {}, "find")
    default = folders.get("", "src" if packages is None and (root / "src").is_dir() else ".")
    discovered = {}
    for where in map(tidy, strings(find, "where", [default])):
        flat = packages is None and where == "."
        for name in _discover(root / where, "", find.get("namespaces", True), flat):
            wanted = _matches(name, strings(find, "include", ["*"]))
            if wanted and not _matches(name, strings(find, "exclude")):
                discovered[name] = tidy(f"{where}/{name.replace('.', '/')}")
    return discovered | {name: folder for name, folder in folders.items() if name}


def _folder_of(name: str, folders: Table) -> str:
    parts = name.split(".")
    for cut in range(len(parts), -1, -1):
        key = ".".join(parts[:cut])
        if key in folders:
            return tidy(posixpath.join(folders[key], *parts[cut:]) or ".")
    return "/".join(parts)


def _discover(folder: Path, prefix: str, namespaces: bool, flat: bool) -> Iterator[str]:
    for name in globbed(folder, ["*/"]):
        child = folder / name
        if "." in name or name == "__pycache__" or folder.resolve().is_relative_to(child.resolve()):
            continue
        if flat and (not name.isidentifier() or (not prefix and _NOT_PACKAGES.fullmatch(name))):
            continue
        if namespaces or (child / "__init__.py").is_file():
            yield prefix + name
            yield from _discover(child, f"{prefix}{name}.", namespaces, flat)


def _uses_scm(root: Path, settings: Table) -> bool:
    requires = strings(section(settings, "build-system"), "requires")
    lines = [*requires, *section(settings, "tool")]
    lines += raw_lines(root / "setup.py") + raw_lines(root / "setup.cfg")
    return any(re.search(r"(?i)setuptools[-_.]scm|use_scm_version", line) for line in lines)


def _tracked(shipment: Shipment) -> list[str]:
    if not find_program("git"):
        raise CannotCheckError(_("setuptools-scm asks git, which is not installed"))
    root = shipment.root
    tracked = Addable(root).tracked()
    inside = (path for path in tracked if (root / path).resolve().is_relative_to(root))
    return list(expanded(shipment, inside))


def _apply_template(shipment: Shipment, defaults: set[str]) -> set[str]:
    """Each command of MANIFEST.in in turn adds to the list, or removes from it."""
    root, paths = shipment.root, set(defaults)
    template = "\n".join(
        re.sub(r"(?<!\\)#.*", "", line).strip() for line in raw_lines(root / "MANIFEST.in")
    )
    for line in template.replace("\\\n", " ").replace("\\#", "#").split("\n"):
        command, *words = line.split() or [""]
        if command.startswith("recursive-"):
            words = [f"{words[0]}/**/{word}" for word in words[1:]]
        elif command.startswith("global-"):
            words = [f"**/{word}" for word in words]
        if command == "graft":
            paths.update(expanded(shipment, globbed(root, words, hidden=True), follow=True))
        elif command.endswith("include"):
            for word in words:
                paths.update(_matching(shipment, word, recursive=command != "include"))
        elif command == "prune" or command.endswith("exclude"):
            if command == "prune":
                words = [f"{word}/**" for word in words]
            removed = anchored(map(tidy, words))
            paths = {path for path in paths if not removed.decide(path, False)}
    return paths


def _matching(shipment: Shipment, pattern: str, *, recursive: bool) -> Iterator[str]:
    pattern = tidy(pattern if recursive else pattern.replace("**", "*"))
    if not recursive:
        return iter(globbed(shipment.root, [pattern], hidden=True))
    start = pattern.partition("**")[0].rstrip("/")
    wanted = anchored([pattern])
    below = shipment.walk("" if glob.has_magic(start) else start, follow=True)
    return (path for path in below if wanted.decide(path, False))
