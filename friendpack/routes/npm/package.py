"""What `npm publish` would ship, as npm itself lists it."""

from collections.abc import Sequence
from pathlib import Path

from friendpack import text
from friendpack.errors import FriendpackError
from friendpack.routes.drafts import Drafts, globs, ignore_lines
from friendpack.routes.manifests import Table, read_table, section
from friendpack.routes.npm import yarn
from friendpack.routes.npm.ask import files_of
from friendpack.routes.route import (
    THEM,
    CannotCheckError,
    Carried,
    Shipment,
    Unbuilt,
    context_among,
)
from friendpack.settings.read import Route

MANIFEST = "package.json"

_SCRIPTS = {
    "npm": ("prepublishOnly", "prepack", "prepare"),
    "pnpm": ("prepublishOnly", "prepublish", "prepack", "prepare"),
    "yarn": ("prepublishOnly", "prepublish", "prepack", "prepare"),
    "bun": ("prepublishOnly", "prepack", "prepare"),
}


def is_package(root: Path) -> bool:
    """No tool publishes a private package."""
    try:
        return (root / MANIFEST).is_file() and read_table(root / MANIFEST).get(
            "private"
        ) is not True
    except CannotCheckError:
        return True


def carried(root: Path, tool: str | None) -> Carried:
    if not (root / MANIFEST).is_file():
        raise FriendpackError(
            f"there is no {MANIFEST} in {root}", "Run it in the package's folder."
        )
    is_modern, tool = tool == yarn.MODERN, "yarn" if tool == yarn.MODERN else tool or "npm"
    if tool not in _SCRIPTS:
        raise CannotCheckError(f"{tool}'s rules are not known")
    package = read_table(root / MANIFEST)
    shipment = Shipment(root)
    wider = None
    if "directory" in section(package, "publishConfig") and tool != "npm":
        raise CannotCheckError(f"it publishes another folder; audit what `{tool} pack` makes")
    try:
        if tool == "yarn":
            shipment.add(yarn.predict(shipment, package, is_modern=is_modern))
        else:
            listed = files_of(tool, root)
            # pnpm borrows the workspace's licence.
            shipment.add_listed(
                p for p in listed if tool == "npm" or "LICEN" not in p or (root / p).exists()
            )
    except CannotCheckError as error:
        if tool == "npm":
            raise
        bundles = {"bundleDependencies", "bundledDependencies"} & package.keys()
        shipment.add(
            shipment.walk(prune=lambda f: f == ".git" or (f == "node_modules" and not bundles))
        )
        wider = str(error)
    way = f"Run `{tool} pack` first, then `friendpack guard -- {tool} publish THAT.tgz`."
    unbuilt = None
    if scripts := [name for name in _SCRIPTS[tool] if section(package, "scripts").get(name)]:
        names = text.series(f"`{name}`" for name in scripts)
        unbuilt = Unbuilt(MANIFEST, f"{names} would run after the audit, and may build files", way)
    exact = tool != "yarn" and not (unbuilt or wider)
    why = _why(root, package, tool) if context_among(shipment.files) else ""
    paths = tuple(shipment.files)
    return Carried(
        Route.NPM, shipment, exact, why, paths, None, unbuilt, None if exact else way, wider
    )


def _why(root: Path, package: Table, tool: str) -> str:
    if "files" in package:
        return f"`files` in {MANIFEST} takes {THEM}, whatever is ignored"
    if (root / ".npmignore").is_file():
        replaces = (root / ".gitignore").is_file() and tool != "yarn"
        return ".npmignore " + ("replaces .gitignore" if replaces else f"does not name {THEM}")
    if (root / ".gitignore").is_file():
        return f".gitignore, as {tool} reads it, does not name {THEM}"
    return "the package has no .npmignore or .gitignore of its own"


def exclude(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    folders = [one for one in holders if (root / one).is_dir()]
    if "files" not in read_table(root / MANIFEST):
        drafts.add_lines(_npm_ignore_file(root), ignore_lines(holders))
    elif "yarn" in yarn.tools_of(root):
        # A `!` in `files` makes yarn 1 ship the whole project.
        for folder in folders:
            drafts.add_lines(_npm_ignore_file(root / folder), ["*"])
    else:
        patterns = globs(holders) + [f"{one}/**" for one in globs(folders)]
        drafts.add_to_json(root / MANIFEST, "files", [f"!{one}" for one in patterns])


def _npm_ignore_file(folder: Path) -> Path:
    """Never a new .npmignore: it would cancel .gitignore, and so ship .env."""
    return folder / (".npmignore" if (folder / ".npmignore").exists() else ".gitignore")
