"""Predict what pnpm and yarn would ship. Asking either may run hooks or download itself."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from friendpack.entry import ancestors
from friendpack.patterns import Patterns
from friendpack.routes.manifests import Table, anchored, raw_lines, section, strings
from friendpack.routes.route import CannotCheckError, Shipment
from friendpack.sources.git.ignore import nested_rules

_VCS = {".git", ".svn", ".hg", "CVS"}
_CRUFT = [".npmignore", ".gitignore", ".npmrc", ".DS_Store", "._*", "npm-debug.log", "yarn.lock"]
_PNPM_CRUFT = [*_CRUFT, ".*.swp", "*.orig", "/package-lock.json", "/pnpm-lock.yaml"]
_YARN_CRUFT = [*_CRUFT, "*.swp", "yarn-error.log", ".yarnrc", ".yarnrc.yml"]
_ALWAYS = ["package.json", "readme*", "license*", "licence*"]
_MOST_GLOBS = 10_000


def predict(shipment: Shipment, package: Table, tool: str) -> list[str]:
    root = shipment.root
    if package.get("bundleDependencies") or package.get("bundledDependencies"):
        raise CannotCheckError(f"it bundles dependencies; audit what `{tool} pack` makes")
    if "directory" in section(package, "publishConfig"):
        raise CannotCheckError(f"it publishes another folder; audit what `{tool} pack` makes")
    paths = [
        path
        for path in shipment.walk(prune=lambda f: f == "node_modules" or f.split("/")[-1] in _VCS)
        if not (root / path).is_symlink()
    ]
    # Later versions of yarn, known by their settings file, let the last line win, as pnpm does.
    model = _yarn if tool == "yarn" and not _near(root, ".yarnrc.yml") else _pnpm
    return list(model(root, package, paths))


def tools_of(root: Path) -> list[str]:
    """Which of the two a package uses, going by its lock file or its workspace's."""
    locks = {"pnpm": "pnpm-lock.yaml", "yarn": "yarn.lock"}
    return [tool for tool, lock in locks.items() if _near(root, lock)]


def _near(root: Path, name: str) -> bool:
    return any((folder / name).is_file() for folder in (root, *root.parents))


def _pnpm(root: Path, package: Table, paths: list[str]) -> Iterator[str]:
    """Unlike npm's, a line that ends in a slash holds only in its own folder."""
    listed = _globs(strings(package, "files"))

    def rules_in(folder: str) -> Patterns:
        if not folder and "files" in package:
            return Patterns([])
        own = root / folder / ".npmignore"
        lines = _lines(own if own.is_file() else root / folder / ".gitignore")
        tied = (re.sub(r"^(!?)([^/]+/)$", r"\1/\2", line) for line in lines)
        return Patterns(tied, ignore_case=True)

    ignored = nested_rules(rules_in, Patterns(_PNPM_CRUFT))
    programs = package.get("bin")
    entries = [package.get("main"), package.get("browser")]
    entries += programs.values() if isinstance(programs, dict) else [programs]
    named = [one for one in entries + listed if isinstance(one, str) and (root / one).is_file()]
    always = anchored([*_ALWAYS, "copying*", "npm-shrinkwrap.json", *named], ignore_case=True)
    choices = [(anchored([one.lstrip("!")], ignore_case=True), one[:1] != "!") for one in listed]

    def chosen(path: str) -> bool:
        # pnpm turns what a negation matches back into patterns, and these then miss an odd name.
        odd = re.search(r"[\[{(\\]", path)
        matches = (takes for glob, takes in reversed(choices) if glob.ignores(path))
        verdicts = (takes for takes in matches if takes or not odd)
        return next(verdicts, "files" not in package)

    for path in paths:
        if always.decide(path, False) or (chosen(path) and not ignored(path, False)):
            yield path


def _yarn(root: Path, package: Table, paths: list[str]) -> Iterator[str]:
    """In yarn 1 every ignore file counts, and whatever a `!` line or `files` matches ships."""
    # It reads `!x` in `files` as "take all that is not x".
    listed = ["**" if one.startswith("!") else one for one in _globs(strings(package, "files"))]
    always = [*_ALWAYS, "changes*", "changelog*", "history*", *strings(package, "main")]
    required, taken = anchored(always, ignore_case=True), anchored(listed, ignore_case=True)

    @cache
    def rules_in(folder: str) -> tuple[Patterns, Patterns]:
        names = (".yarnignore", ".npmignore", ".gitignore")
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
