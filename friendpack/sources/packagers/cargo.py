"""What `cargo publish` would ship, as cargo itself lists it."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.settings import Route
from friendpack.sources.carried import CannotCheckError, Carried, Shipment, context_among
from friendpack.sources.packagers.tools import ask, read_table, section
from friendpack.sources.repository import Repository, work_tree

MANIFEST = "Cargo.toml"

_GENERATED = {".cargo_vcs_info.json", "Cargo.toml.orig", "Cargo.lock"}


def carried(root: Path) -> Carried:
    """For a workspace with no package of its own, what all its members would ship."""
    if not (root / MANIFEST).is_file():
        raise FriendpackError(f"there is no {MANIFEST} in {root}", "Run it in the crate's folder.")
    manifest = read_table(root / MANIFEST)
    shipment = Shipment(root)
    with tempfile.TemporaryDirectory() as target:
        variables = {"CARGO_TARGET_DIR": target, "RUSTUP_AUTO_INSTALL": "0", **_no_filters(root)}
        for folder in [root] if "package" in manifest else _members(root, variables):
            names = _cargo(folder, ["package", "--list", "--allow-dirty"], variables).splitlines()
            for name in names:
                path = Path(os.path.relpath(folder / name, root)).as_posix()
                if name in _GENERATED:
                    shipment.add([path])
                else:
                    shipment.add_listed([path], elsewhere=_borrowed(folder, name))
    why = ""
    if context_among(shipment.files):
        why = "they are tracked, or not ignored by git"
        if "include" in section(manifest, "package"):
            why = f"`include` in {MANIFEST} takes them, whatever is ignored"
        elif work_tree(root) is None:
            why = f"`exclude` in {MANIFEST} does not name them"
    return Carried(Route.CARGO, shipment, True, why, tuple(shipment.files))


def _cargo(folder: Path, arguments: list[str], variables: dict[str, str]) -> str:
    # Started outside the project, cargo and rustup obey none of its .cargo/config.toml or
    # rust-toolchain.toml, which can name programs to run.
    where = ["--offline", "--manifest-path", str(folder / MANIFEST)]
    return ask("cargo", [*arguments, *where], Path(folder.anchor), variables)


def _members(root: Path, variables: dict[str, str]) -> list[Path]:
    output = _cargo(root, ["metadata", "--no-deps", "--format-version=1"], variables)
    try:
        packages = json.loads(output)["packages"]
        return [Path(one["manifest_path"]).parent for one in packages if one["publish"] != []]
    except (ValueError, TypeError, KeyError) as error:
        raise CannotCheckError("cargo did not list the workspace's members") from error


def _borrowed(folder: Path, name: str) -> Path | None:
    """cargo copies in a readme or licence that lies outside the crate, and lists its bare name."""
    if os.path.lexists(folder / name):
        return None
    for home in (folder, *folder.parents):
        manifest = read_table(home / MANIFEST)
        package = section(manifest, "package") if home == folder else {}
        for table in (package, section(manifest, "workspace.package")):
            for named in (table.get("readme"), table.get("license-file")):
                if isinstance(named, str) and Path(named).name == name:
                    return home / named
    return None


def _no_filters(root: Path) -> dict[str, str]:
    """cargo looks for uncommitted changes, and that would run the repository's clean filters."""
    if not work_tree(root) or not shutil.which("git"):
        return {}
    repository = Repository.around(root)
    submodules = repository.own_file("modules").glob("**/config")
    query = ["-z", "--name-only", "--get-regexp", r"^filter\..*\.(clean|process|required)$"]
    variables: dict[str, str] = {}
    count = int(os.environ.get("GIT_CONFIG_COUNT") or 0)
    for scope in ([], *(["--file", str(file)] for file in submodules if file.is_file())):
        for key in (repository.ask("config", *scope, *query) or "").split("\0")[:-1]:
            variables |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": ""}
            count += 1
    return {**variables, "GIT_CONFIG_COUNT": str(count)}
