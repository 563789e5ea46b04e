"""Predict what yarn would ship. It cannot be asked: it would run the project's plugins."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import takewhile
from pathlib import Path

from friendpack.entry import ancestors
from friendpack.patterns import Patterns
from friendpack.routes.manifests import Table, anchored, raw_lines, strings
from friendpack.routes.route import CannotCheckError, Shipment

_VCS = {".git", ".svn", ".hg", "CVS"}
_CRUFT = [".npmignore", ".gitignore", ".npmrc", ".DS_Store", "._*", "npm-debug.log", "yarn.lock"]
_YARN_CRUFT = [*_CRUFT, "*.swp", "yarn-error.log", ".yarnrc", ".yarnrc.yml"]
_ALWAYS = ["package.json", "readme*", "license*", "licence*"]
_MOST_GLOBS = 10_000

MODERN = "yarn 2+"


def predict(shipment: Shipment, package: Table, *, is_modern: bool) -> set[str]:
    root = shipment.root
    if package.get("bundleDependencies") or package.get("bundledDependencies"):
        raise CannotCheckError("it bundles dependencies")
    walk = shipment.walk(prune=lambda f: f == "node_modules" or f.split("/")[-1] in _VCS)
    paths = list(walk)
    files = [path for path in paths if not (root / path).is_symlink()]
    # Where the signs of a later version are there, the program on PATH may still be either.
    is_later = _near(root, ".yarnrc.yml") or re.match(
        r"yarn@(?!1\.)", str(package.get("packageManager"))
    )
    found = set() if is_modern else set(_yarn(root, package, files))
    return found.union(_modern(root, package, files) if is_modern or is_later else ())


def _modern(root: Path, package: Table, paths: list[str]) -> Iterator[str]:
    """The nearest list decides, a `!` line outweighs the others in it, and `files` is the root's.

    A pattern with no slash but at its end matches at any depth. Yarn still walks an ignored folder,
    without reading its list, so an outer list that keeps the file itself is taken to win.
    """
    listed = _globs(strings(package, "files"))
    entries = [package.get(key) for key in ("main", "module", "browser", "bin")]
    entries += [
        path for entry in entries if isinstance(entry, dict) for path in (*entry, *entry.values())
    ]
    named = [entry for entry in entries if isinstance(entry, str)]
    required = anchored([*_ALWAYS, "changelog*", *named], ignore_case=True)

    @cache
    def rules_in(folder: str) -> tuple[Patterns, Patterns]:
        own = root / folder / ".npmignore"
        lines = _lines(own if own.is_file() else root / folder / ".gitignore")
        keeps = [line[1:] for line in lines if line[:1] == "!"]
        drops = [line for line in lines if line[:1] != "!" and "/" not in line]
        if not folder:
            # A slash at either end ties a name to the top. Other lines are taken to drop nothing.
            drops += [
                f"/{line.lstrip('/')}" for line in lines if re.fullmatch(r"/.+|[^!/]+/", line)
            ]
        if not folder and "files" in package:
            keeps, drops = [re.sub(r"^\./", "/", line) for line in listed if line[:1] != "!"], ["*"]
        keeps = [line.rstrip("/") for line in keeps]
        return Patterns(keeps, ignore_case=True), Patterns(drops)

    refused = Patterns(
        line[1:]
        for line in takewhile(lambda line: line[:1] == "!", reversed(listed))
        if line.startswith("!**/")
    )
    for path in paths:
        is_kept = None
        for folder in (*ancestors(path), ""):
            (keeps, drops), below = rules_in(folder), posixpath.relpath(path, folder or ".")
            if keeps.ignores(below) if is_kept is None else keeps.decide(below, False):
                is_kept = bool(folder) or not refused.ignores(path)
                break
            if drops.ignores(below):
                is_kept = False
        if is_kept is not False or required.decide(path, False):
            yield path


def tools_of(root: Path) -> list[str]:
    """Which of the two a package uses, going by its lock file or its workspace's."""
    locks = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
    return [tool for tool, lock in locks.items() if _near(root, lock)]


def _near(root: Path, name: str) -> bool:
    return any((folder / name).is_file() for folder in (root, *root.parents))


def _yarn(root: Path, package: Table, paths: list[str]) -> Iterator[str]:
    """In yarn 1, whatever a `!` line or `files` matches ships, whatever their order."""
    # It reads `!x` in `files` as "take all that is not x".
    listed = ["**" if one.startswith("!") else one for one in _globs(strings(package, "files"))]
    always = [*_ALWAYS, "changes*", "changelog*", "history*", *strings(package, "main")]
    required, taken = anchored(always, ignore_case=True), anchored(listed, ignore_case=True)

    @cache
    def rules_in(folder: str) -> tuple[Patterns, Patterns]:
        names = [name for name in (".yarnignore", ".npmignore") if (root / folder / name).is_file()]
        names = names or [".gitignore"]
        lines = [one.rstrip("/") for name in names for one in _lines(root / folder / name)]
        drops = [one for one in lines if one[:1] != "!"]
        keeps = [one[1:] for one in lines if one[:1] == "!"]
        if folder:
            return anchored(drops, ignore_case=True), anchored(keeps, ignore_case=True)
        return Patterns(drops + _YARN_CRUFT, ignore_case=True), Patterns(keeps, ignore_case=True)

    for path in paths:
        rules = [
            (rules_in(one), posixpath.relpath(path, one or ".")) for one in ("", *ancestors(path))
        ]
        kept = any(keeps.decide(below, False) for (_, keeps), below in rules)
        dropped = "files" in package or any(drops.ignores(below) for (drops, _), below in rules)
        if kept or not dropped or required.decide(path, False) or taken.ignores(path):
            yield path


def _lines(path: Path) -> list[str]:
    lines = (line.strip("\ufeff \t") for line in raw_lines(path))
    return _globs(line for line in lines if line and not line.startswith("#"))


def _globs(patterns: Iterable[str]) -> list[str]:
    """With `{a,b}` spelled out."""
    done: list[str] = []
    waiting = list(patterns)[::-1]
    while waiting:
        pattern = waiting.pop()
        if re.search(r"[@+!?*]\(", pattern) or len(done) > _MOST_GLOBS:
            raise CannotCheckError(f"the pattern `{pattern}` is beyond the prediction")
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", pattern):
            start, end = pattern[: braces.start()], pattern[braces.end() :]
            waiting += (start + choice + end for choice in braces[1].split(","))
        else:
            done.append(pattern)
    return done
