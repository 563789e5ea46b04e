"""Predict what a Python project's sdist and wheel would hold, without running its back end."""

import glob
import re
from collections.abc import Sequence
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.routes.drafts import ANY_DEPTH, Drafts, globs, ignore_lines, is_friend
from friendpack.routes.manifests import Table, read_table, section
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


def is_package(root: Path) -> bool:
    """Tell a package from the many projects whose pyproject.toml has only a linter's settings."""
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
        message = _("the back end {name} is not known; audit the built archives")
        raise CannotCheckError(message.format(name=named))
    return name


def carried(root: Path, tool: str | None = None) -> Carried:
    if not any((root / name).is_file() for name in (MANIFEST, "setup.py", "setup.cfg")):
        raise FriendpackError(
            _("there is no {file} or setup.py in {folder}").format(file=MANIFEST, folder=root),
            _("Run it in the package's folder."),
        )
    settings = read_table(root / MANIFEST)
    name, shipment = back_end(settings), Shipment(root)
    try:
        prediction = _BACK_ENDS[name](shipment, settings)
        shipment.add([*backends.described_files(root, settings), *prediction.paths])
    except (ValueError, TypeError, AttributeError) as error:
        message = _("{back_end} would refuse one of its settings").format(back_end=name)
        raise CannotCheckError(message) from error
    return Carried(
        Route.PYTHON,
        shipment,
        exact=False,
        why=prediction.why if context_among(shipment.files) else None,
        paths=tuple(shipment.files),
        unbuilt=Unbuilt(prediction.hook, Route.PYTHON) if prediction.hook else None,
    )


def exclude(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    manifest = root / MANIFEST
    settings = read_table(manifest)
    patterns = [_python_glob(holder) for holder in holders]
    match back_end(settings):
        case "hatchling":
            _exclude_from_hatchling(drafts, root, settings, holders)
        case "setuptools":
            _exclude_from_setuptools(drafts, root, holders)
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


def _python_glob(holder: str) -> str:
    # In Python's glob, `**` enters no hidden folder.
    is_below_hidden = any(folder.startswith(".") for folder in holder.split("/")[:-1])
    return ANY_DEPTH if is_friend(holder) and not is_below_hidden else glob.escape(holder)


def _exclude_from_hatchling(
    drafts: Drafts, root: Path, settings: Table, holders: Sequence[str]
) -> None:
    file, key, build = hatchling.build_settings(root, settings)
    targets = ("targets.sdist", "targets.wheel")
    # A target's own list replaces the general one.
    tables = [f"{key}.{target}" for target in targets if "exclude" in section(build, target)]
    if len(tables) < len(targets):
        tables.append(key)
    for table in tables:
        drafts.add_to_toml(root / file, table, "exclude", ignore_lines(holders))


def _exclude_from_setuptools(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    lines = []
    for holder, pattern in zip(holders, globs(holders), strict=True):
        command = "prune" if (root / holder).is_dir() else "exclude"
        one_word = re.sub(r"[\s#]", "?", pattern)
        lines.append(f"{command} {one_word}")
    drafts.add_lines(root / "MANIFEST.in", lines, reopens=r"graft|\S*include")
