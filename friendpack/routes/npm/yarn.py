"""Predict what yarn would ship. It cannot be asked: it would run the project's plugins."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from friendpack.entry import ancestors
from friendpack.language import _
from friendpack.patterns import Patterns
from friendpack.routes.manifests import Table, anchored, raw_lines, strings
from friendpack.routes.route import CannotCheckError, Shipment

_VCS = {".git", ".svn", ".hg", "CVS"}
_CRUFT = [".npmignore", ".gitignore", ".npmrc", ".DS_Store", "._*", "npm-debug.log", "yarn.lock"]
_YARN_CRUFT = [*_CRUFT, "*.swp", "yarn-error.log", ".yarnrc", ".yarnrc.yml"]
_ALWAYS = ["package.json", "readme*", "license*", "licence*"]
_MOST_GLOBS = 10_000

MODERN = "yarn 2+"


class _Rules(NamedTuple):
    """The lines of one folder's ignore file."""

    keeps: Patterns
    drops: Patterns


def predict(shipment: Shipment, package: Table, *, is_modern: bool) -> set[str]:
    root = shipment.root
    if package.get("bundleDependencies") or package.get("bundledDependencies"):
        raise CannotCheckError(_("it bundles dependencies"))
    files = [path for path in shipment.walk(prune=_is_never_read) if not (root / path).is_symlink()]
    if is_modern:
        return set(_modern(root, package, files))
    shipped = set(_classic(root, package, files))
    # Where the signs of a later version are there, the program on PATH may still be either.
    names_later = re.match(r"yarn@(?!1\.)", str(package.get("packageManager")))
    if names_later or _is_in_or_above(root, ".yarnrc.yml"):
        shipped.update(_modern(root, package, files))
    return shipped


def _is_never_read(folder: str) -> bool:
    return folder == "node_modules" or posixpath.basename(folder) in _VCS


def _modern(root: Path, package: Table, paths: list[str]) -> Iterator[str]:
    """Yield the paths that yarn 2 and later ship.

    The nearest list decides, a `!` line outweighs the others in it, and `files` is the root's.
    A pattern with no slash but at its end matches at any depth. Yarn still walks an ignored folder,
    without reading its list, so an outer list that keeps the file itself is taken to win.
    """
    listed = _globs(strings(package, "files"))
    required = anchored([*_ALWAYS, "changelog*", *_entry_points(package)], ignore_case=True)
    last_negations = takewhile(lambda line: line.startswith("!"), reversed(listed))
    refused = Patterns(line[1:] for line in last_negations if line.startswith("!**/"))
    rules_in = cache(partial(_modern_rules, root, listed if "files" in package else None))

    def is_shipped(path: str) -> bool:
        is_dropped = False
        for folder in (*ancestors(path), ""):
            keeps, drops = rules_in(folder)
            below = posixpath.relpath(path, folder or ".")
            is_kept = keeps.decide(below, False) if is_dropped else keeps.ignores(below)
            if is_kept:
                return bool(folder) or not refused.ignores(path)
            if drops.ignores(below):
                is_dropped = True
        return not is_dropped

    return (path for path in paths if is_shipped(path) or required.decide(path, False))


def _entry_points(package: Table) -> list[str]:
    entries = []
    for key in ("main", "module", "browser", "bin"):
        value = package.get(key)
        entries += [*value, *value.values()] if isinstance(value, dict) else [value]
    return [entry for entry in entries if isinstance(entry, str)]


def _modern_rules(root: Path, listed: list[str] | None, folder: str) -> _Rules:
    """Read a folder's rules. `listed` is the package's `files`, if it has that key."""
    npmignore = root / folder / ".npmignore"
    lines = _lines(npmignore if npmignore.is_file() else root / folder / ".gitignore")
    keeps = [line[1:] for line in lines if line.startswith("!")]
    drops = [line for line in lines if not line.startswith("!") and "/" not in line]
    if not folder and listed is not None:
        keeps = [re.sub(r"^\./", "/", line) for line in listed if not line.startswith("!")]
        drops = ["*"]
    elif not folder:
        # A slash at either end ties a name to the top. Other lines are taken to drop nothing.
        drops += [f"/{line.lstrip('/')}" for line in lines if re.fullmatch(r"/.+|[^!/]+/", line)]
    keeps = [line.rstrip("/") for line in keeps]
    return _Rules(Patterns(keeps, ignore_case=True), Patterns(drops))


def tools_of(root: Path) -> list[str]:
    """Tell which of pnpm and yarn a package uses, going by its lock file or its workspace's."""
    lock_files = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
    return [tool for tool, name in lock_files.items() if _is_in_or_above(root, name)]


def _is_in_or_above(root: Path, name: str) -> bool:
    return any((folder / name).is_file() for folder in (root, *root.parents))


def _classic(root: Path, package: Table, paths: list[str]) -> Iterator[str]:
    """Yield the paths that yarn 1 ships: all that a `!` line or `files` matches, in any order."""
    # It reads `!x` in `files` as "take all that is not x".
    listed = ["**" if line.startswith("!") else line for line in _globs(strings(package, "files"))]
    always = [*_ALWAYS, "changes*", "changelog*", "history*", *strings(package, "main")]
    required, taken = anchored(always, ignore_case=True), anchored(listed, ignore_case=True)
    rules_in = cache(partial(_classic_rules, root))
    for path in paths:
        is_kept, is_dropped = False, "files" in package
        for folder in ("", *ancestors(path)):
            keeps, drops = rules_in(folder)
            below = posixpath.relpath(path, folder or ".")
            is_kept = is_kept or bool(keeps.decide(below, False))
            is_dropped = is_dropped or drops.ignores(below)
        if is_kept or not is_dropped or required.decide(path, False) or taken.ignores(path):
            yield path


def _classic_rules(root: Path, folder: str) -> _Rules:
    names = [name for name in (".yarnignore", ".npmignore") if (root / folder / name).is_file()]
    lines = []
    for name in names or [".gitignore"]:
        lines += [line.rstrip("/") for line in _lines(root / folder / name)]
    keeps = [line[1:] for line in lines if line.startswith("!")]
    drops = [line for line in lines if not line.startswith("!")]
    if folder:
        return _Rules(anchored(keeps, ignore_case=True), anchored(drops, ignore_case=True))
    drops += _YARN_CRUFT
    return _Rules(Patterns(keeps, ignore_case=True), Patterns(drops, ignore_case=True))


def _lines(path: Path) -> list[str]:
    lines = (line.strip("\ufeff \t") for line in raw_lines(path))
    return _globs(line for line in lines if line and not line.startswith("#"))


def _globs(patterns: Iterable[str]) -> list[str]:
    """Spell out each `{a,b}` in the patterns."""
    spelled: list[str] = []
    waiting = list(patterns)[::-1]
    while waiting:
        pattern = waiting.pop()
        if re.search(r"[@+!?*]\(", pattern) or len(spelled) > _MOST_GLOBS:
            message = _("the pattern `{pattern}` is beyond the prediction")
            raise CannotCheckError(message.format(pattern=pattern))
        if braces := re.search(r"\{([^{}]*,[^{}]*)\}", pattern):
            start, end = pattern[: braces.start()], pattern[braces.end() :]
            waiting += (start + choice + end for choice in braces[1].split(","))
        else:
            spelled.append(pattern)
    return spelled
