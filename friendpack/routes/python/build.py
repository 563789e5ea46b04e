"""Predict what a Python project's sdist and wheel would hold, without running its back end."""

from pathlib import Path

from friendpack.errors import FriendpackError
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


def carried(root: Path) -> Carried:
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
