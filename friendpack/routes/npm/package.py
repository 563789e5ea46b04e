"""What `npm publish` would ship, as npm itself lists it."""

from collections.abc import Sequence
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.routes.causes import Cause, Explanation
from friendpack.routes.drafts import Drafts, globs, ignore_lines
from friendpack.routes.manifests import Table, read_table, section
from friendpack.routes.npm import yarn
from friendpack.routes.npm.ask import files_of
from friendpack.routes.route import CannotCheckError, Carried, Shipment, Unbuilt, context_among
from friendpack.settings.read import Route

MANIFEST = "package.json"

_SCRIPTS = {
    "npm": ("prepublishOnly", "prepack", "prepare"),
    "pnpm": ("prepublishOnly", "prepublish", "prepack", "prepare"),
    "yarn": ("prepublishOnly", "prepublish", "prepack", "prepare"),
    "bun": ("prepublishOnly", "prepack", "prepare"),
}


def is_package(root: Path) -> bool:
    """Tell whether `root` has a package that may be published, as a private one may not."""
    if not (root / MANIFEST).is_file():
        return False
    try:
        return read_table(root / MANIFEST).get("private") is not True
    except CannotCheckError:
        return True


def carried(root: Path, tool: str | None) -> Carried:
    if not (root / MANIFEST).is_file():
        raise FriendpackError(
            _("there is no {file} in {folder}").format(file=MANIFEST, folder=root),
            _("Run it in the package's folder."),
        )
    is_modern = tool == yarn.MODERN
    tool = "yarn" if is_modern else tool or "npm"
    if tool not in _SCRIPTS:
        raise CannotCheckError(_("{tool}'s rules are not known").format(tool=tool))
    package = read_table(root / MANIFEST)
    if "directory" in section(package, "publishConfig") and tool != "npm":
        message = _("it publishes another folder; audit what `{tool} pack` makes")
        raise CannotCheckError(message.format(tool=tool))
    shipment, wider = Shipment(root), None
    try:
        if tool == "yarn":
            shipment.add(yarn.predict(shipment, package, is_modern=is_modern))
        else:
            shipment.add_listed(_listed(tool, root))
    except CannotCheckError as error:
        if tool == "npm":
            raise
        _add_everything(shipment, package)
        wider = error.doubt
    scripts = tuple(name for name in _SCRIPTS[tool] if section(package, "scripts").get(name))
    return Carried(
        Route.NPM,
        shipment,
        exact=tool != "yarn" and not scripts and not wider,
        why=_explanation(root, package, tool) if context_among(shipment.files) else None,
        paths=tuple(shipment.files),
        unbuilt=Unbuilt(MANIFEST, Route.NPM, tool, scripts) if scripts else None,
        tool=tool,
        wider=wider,
    )


def _listed(tool: str, root: Path) -> list[str]:
    paths = files_of(tool, root)
    if tool == "npm":
        return paths
    # pnpm borrows the workspace's licence.
    return [path for path in paths if "LICEN" not in path or (root / path).exists()]


def _add_everything(shipment: Shipment, package: Table) -> None:
    """Take all that any tool could ship."""
    bundles = "bundleDependencies" in package or "bundledDependencies" in package
    never = {".git"} if bundles else {".git", "node_modules"}
    shipment.add(shipment.walk(prune=lambda folder: folder in never))


def _explanation(root: Path, package: Table, tool: str) -> Explanation:
    if "files" in package:
        return Explanation(Cause.NPM_FILES)
    has_gitignore = (root / ".gitignore").is_file()
    if (root / ".npmignore").is_file():
        if has_gitignore and tool != "yarn":
            return Explanation(Cause.NPMIGNORE_REPLACES)
        return Explanation(Cause.NOT_IN_IGNORE_FILE, ".npmignore")
    if has_gitignore:
        return Explanation(Cause.NPM_GITIGNORE, tool)
    return Explanation(Cause.NPM_NO_IGNORE_FILE)


def exclude(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    folders = [holder for holder in holders if (root / holder).is_dir()]
    if "files" not in read_table(root / MANIFEST):
        drafts.add_lines(_npm_ignore_file(root), ignore_lines(holders))
    elif "yarn" in yarn.tools_of(root):
        # A `!` in `files` makes yarn 1 ship the whole project.
        for folder in folders:
            drafts.add_lines(_npm_ignore_file(root / folder), ["*"])
    else:
        patterns = globs(holders) + [f"{pattern}/**" for pattern in globs(folders)]
        drafts.add_to_json(root / MANIFEST, "files", [f"!{pattern}" for pattern in patterns])


def _npm_ignore_file(folder: Path) -> Path:
    """Choose the file to add to. A new .npmignore would cancel .gitignore, and so ship .env."""
    return folder / (".npmignore" if (folder / ".npmignore").exists() else ".gitignore")
