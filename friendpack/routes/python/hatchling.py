"""Predict hatchling's sdist and wheel."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from friendpack.routes.causes import Cause, Explanation
from friendpack.routes.manifests import Table, raw_lines, read_table, section, strings
from friendpack.routes.python.backends import Prediction, expanded, globbed, module_name, tidy
from friendpack.routes.route import Shipment

_NEVER = {
    *["__pycache__", ".venv", ".git", ".hg", ".hatch", ".tox", ".nox", ".pixi"],
    *[".ruff_cache", ".pytest_cache", ".mypy_cache", ".DS_Store"],
}
# These hooks write a version number and nothing else.
_HARMLESS_HOOKS = {"vcs", "version"}


def build_settings(root: Path, settings: Table) -> tuple[str, str, Table]:
    """Return the file that holds hatchling's `build` table, its key there, and the table."""
    own = read_table(root / "hatch.toml")
    if "build" in own:
        return "hatch.toml", "build", section(own, "build")
    return "pyproject.toml", "tool.hatch.build", section(settings, "tool.hatch.build")


def nearest_gitignore(root: Path) -> Path | None:
    """Find the one .gitignore that hatchling reads."""
    for folder in (root, *root.parents):
        if (folder / ".gitignore").is_file():
            return folder / ".gitignore"
        if os.path.lexists(folder / ".git"):
            break
    return None


def predict(shipment: Shipment, settings: Table) -> Prediction:
    root = shipment.root
    file, _key, build = build_settings(root, settings)
    gitignore = nearest_gitignore(root)
    lines = raw_lines(gitignore) if gitignore else []
    cause = Cause.HATCHLING_GITIGNORE if gitignore else Cause.HATCHLING_NO_GITIGNORE
    if _matcher(lines)(str(root)):
        lines, cause = [], Cause.HATCHLING_OWN_PATH
    sdist = build | section(build, "targets.sdist")
    wheel = build | section(build, "targets.wheel")
    if not any(wheel.get(key) for key in ("include", "packages", "only-include")):
        wheel["only-include"] = _default_packages(root, module_name(settings))
        wheel["include"] = ["/pyproject.toml"]
    paths = [".gitignore", "hatch.toml", "hatch_build.py"]
    paths += [*_selected(shipment, sdist, lines), *_selected(shipment, wheel, lines)]
    hooks = {name for table in (build, sdist, wheel) for name in section(table, "hooks")}
    return Prediction(paths, Explanation(cause), file if hooks - _HARMLESS_HOOKS else None)


def _default_packages(root: Path, name: str) -> list[str]:
    # The folder may keep the name's capitals.
    name = "".join(f"[{letter}{letter.upper()}]" for letter in name)
    for pattern in (f"{name}/__init__.py", f"src/{name}/__init__.py"):
        if matches := globbed(root, [pattern]):
            return [os.path.dirname(matches[0])]
    inside = globbed(root, [f"*/{name}/__init__.py"])
    return globbed(root, [f"{name}.py"]) or [path.partition("/")[0] for path in inside]


def _selected(shipment: Shipment, target: Table, gitignore: list[str]) -> Iterator[str]:
    root = shipment.root
    lines = ["*.py[cdo]", "/dist"]
    if not target.get("ignore-vcs"):
        lines += gitignore
    lines += strings(target, "exclude")
    excluded, artifact = _matcher(lines), _matcher(strings(target, "artifacts"))
    named = strings(target, "only-include") or strings(target, "packages")
    only = [tidy(path.lstrip("/")) for path in named]
    include = [] if only else strings(target, "include")
    included = _matcher(include)
    can_return = target.get("artifacts") or any(line.startswith("!") for line in lines)

    def prune(folder: str) -> bool:
        return folder.rpartition("/")[2] in _NEVER or (not can_return and excluded(folder + "/"))

    for start in only or ["."]:
        if (root / start).is_file():
            yield start
        for path in shipment.walk("" if start == "." else start, prune, follow=True):
            wanted = not excluded(path) and (not include or included(path))
            if path.rpartition("/")[2] not in _NEVER and (wanted or artifact(path)):
                yield path
    yield from _forced(shipment, target)


def _forced(shipment: Shipment, target: Table) -> Iterator[str]:
    """Yield the files that a target takes whatever is excluded, even from outside the project."""
    root = shipment.root
    for key in ("force-include", "shared-data", "shared-scripts", "extra-metadata"):
        places = [root / os.path.expanduser(written) for written in section(target, key)]
        relative = [os.path.relpath(place, root) for place in places]
        for path in expanded(shipment, relative, follow=True):
            if _NEVER.isdisjoint(path.split("/")):
                yield path


def _matcher(lines: Iterable[str]) -> Callable[[str], bool]:
    """hatchling matches with pathspec, which differs from git where lines are negated."""
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines(lines, backend="simple").match_file
