"""Predict what a Python project's sdist and wheel would hold, without running its back end."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.routes.drafts import ANY_DEPTH, Drafts, globs, ignore_lines, is_friend
from friendpack.routes.manifests import (
    Table,
    read_table,
    section,
)
from friendpack.routes.python import backends, hatchling, setuptools
from friendpack.routes.route import CannotCheckError, Carried, Shipment, Unbuilt, context_among
from friendpack.settings.read import Route

MANIFEST = "pyproject.toml"

_BACK_ENDS = {
    "hatchling": hatchling.predict,
    "setuptools": setuptools.predict,
    "flit_core": backends.flit,
    "poetry": backends.poetry,
    "pdm": backends.pdm,
    "uv_build": backends.uv,
}
_EXACT_WAY = "Build first, then `friendpack guard -- twine upload dist/*` audits the very archives."


def is_package(root: Path) -> bool:
    """Many a pyproject.toml holds only a linter's settings."""
    try:
        settings = read_table(root / MANIFEST)
        declared = {"project", "build-system"} & settings.keys() or section(settings, "tool.poetry")
    except CannotCheckError:
        return True
    return bool(declared) or (root / "setup.py").is_file()


def back_end(settings: Table) -> str:
    system = section(settings, "build-system")
    named = str(system.get("build-backend", "setuptools"))
    name = named.partition(".")[0]
    if name not in _BACK_ENDS or "backend-path" in system or named.startswith("pdm.pep517"):
        raise CannotCheckError(f"the back end {named} is not known; audit the built archives")
    return name


def carried(root: Path, tool: str | None = None) -> Carried:
    if not any((root / name).is_file() for name in (MANIFEST, "setup.py", "setup.cfg")):
        message = f"there is no {MANIFEST} or setup.py in {root}"
        raise FriendpackError(message, "Run it in the package's folder.")
    settings = read_table(root / MANIFEST)
    name, shipment = back_end(settings), Shipment(root)
    try:
        prediction = _BACK_ENDS[name](shipment, settings)
        shipment.add([*backends.described_files(root, settings), *prediction.paths])
    except (ValueError, TypeError, AttributeError) as error:
        raise CannotCheckError(f"{name} would refuse one of its settings") from error
    unbuilt = None
    if prediction.hook:
        reason = "the build runs code of the project's choosing, which may add files"
        unbuilt = Unbuilt(prediction.hook, reason, _EXACT_WAY)
    why = prediction.why if context_among(shipment.files) else ""
    paths = tuple(shipment.files)
    return Carried(Route.PYTHON, shipment, False, why, paths, None, unbuilt, _EXACT_WAY)


def exclude(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    manifest = root / MANIFEST
    settings = read_table(manifest)
    # In Python's glob, `**` enters no hidden folder.
    patterns = [
        ANY_DEPTH if is_friend(one) and f"/{one}".count("/.") == 1 else glob.escape(one)
        for one in holders
    ]
    match back_end(settings):
        case "hatchling":
            file, key, build = hatchling.build_settings(root, settings)
            # A target's own list replaces the general one.
            own = [
                one for one in ("sdist", "wheel") if "exclude" in section(build, f"targets.{one}")
            ]
            tables = [f"{key}.targets.{one}" for one in own] + ([key] if len(own) < 2 else [])
            for table in tables:
                drafts.add_to_toml(root / file, table, "exclude", ignore_lines(holders))
        case "setuptools":
            lines = [
                ("prune " if (root / one).is_dir() else "exclude ") + re.sub(r"[\s#]", "?", pattern)
                for one, pattern in zip(holders, globs(holders), strict=True)
            ]
            drafts.add_lines(root / "MANIFEST.in", lines, reopens=r"graft|\S*include")
        case "flit_core":
            drafts.add_to_toml(manifest, "tool.flit.sdist", "exclude", patterns)
        case "poetry":
            drafts.add_to_toml(manifest, "tool.poetry", "exclude", patterns)
        case "pdm":
            drafts.add_to_toml(manifest, "tool.pdm.build", "excludes", patterns)
        case "uv_build":
            # uv refuses a pattern with a blank or a symbol in it.
            lines = [re.sub(r"[^\w./-]+", "*", line) for line in ignore_lines(holders)]
            drafts.add_to_toml(manifest, "tool.uv.build-backend", "source-exclude", lines)
