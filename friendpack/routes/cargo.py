"""What `cargo publish` would ship, as cargo itself lists it."""

import dataclasses
import json
import os
import re
import tempfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import chain
from pathlib import Path

from friendpack.entry import ancestors
from friendpack.errors import FriendpackError
from friendpack.patterns import Patterns
from friendpack.reason_words import reason_text
from friendpack.routes.arguments import names, split
from friendpack.routes.drafts import Drafts, globs, ignore_lines
from friendpack.routes.manifests import (
    Table,
    ask,
    nearest,
    read_table,
    section,
    strings,
)
from friendpack.routes.python.backends import expanded
from friendpack.routes.route import THEM, CannotCheckError, Carried, Shipment, context_among
from friendpack.routes.transfer import Package, Transfer, widened
from friendpack.settings.read import Audience, Route
from friendpack.sources.git.index import Addable
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.system.programs import find_program

MANIFEST = "Cargo.toml"

_CARGO = names("""
    -C -F -j -p -Z --color --config --exclude --features --index --jobs --manifest-path --package
    --registry --target --target-dir --token
""")
_GENERATED = {".cargo_vcs_info.json", "Cargo.toml.orig", "Cargo.lock"}


def is_package(root: Path) -> bool:
    return (root / MANIFEST).is_file()


def carried(root: Path, tool: str | None = None) -> Carried:
    """For a workspace with no package of its own, what all its members would ship."""
    if not (root / MANIFEST).is_file():
        raise FriendpackError(f"there is no {MANIFEST} in {root}", "Run it in the crate's folder.")
    manifest = read_table(root / MANIFEST)
    shipment = Shipment(root)
    exact = not _has_filters(root)
    crates = [] if "package" in manifest else _metadata(root)[0]
    for folder in [Path(c["manifest_path"]).parent for c in crates] or [root] * (
        "package" in manifest
    ):
        prefix = "" if folder == root else Path(os.path.relpath(folder, root)).as_posix() + "/"
        if not exact:
            shipment.add(prefix + name for name in _predict(folder))
            continue
        for name in _cargo(folder, "package", "--list", "--allow-dirty").splitlines():
            path = prefix + Path(name).as_posix()
            if name in _GENERATED:
                shipment.add([path])
            else:
                shipment.add_listed([path], elsewhere=_borrowed(folder, name))
    why = ""
    if context_among(shipment.files):
        why = f"git tracks {THEM} or does not ignore {THEM}"
        if "include" in section(manifest, "package"):
            why = f"`include` in {MANIFEST} takes {THEM}, whatever is ignored"
        elif work_tree(root) is None:
            why = f"`exclude` in {MANIFEST} does not name {THEM}"
    way = None if exact else "For the exact list, audit the archive that `cargo package` makes."
    return Carried(Route.CARGO, shipment, exact, why, tuple(shipment.files), exact_way=way)


def _cargo(folder: Path, *arguments: str) -> str:
    # Started outside the project, cargo and rustup obey none of its .cargo/config.toml or
    # rust-toolchain.toml, which can name programs to run.
    where = ["--offline", "--manifest-path", str(folder / MANIFEST)]
    with tempfile.TemporaryDirectory() as target:
        variables = {"CARGO_TARGET_DIR": target, "RUSTUP_AUTO_INSTALL": "0"}
        return ask("cargo", [*arguments, *where], Path(folder.anchor), variables, folder)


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


def _has_filters(root: Path) -> bool:
    """cargo looks for uncommitted changes, which runs the filters that a repository configures."""
    if not work_tree(root) or not find_program("git"):
        return False
    repository = Repository.around(root)
    found = repository.ask("config", "--show-scope", "--name-only", "--get-regexp", r"^filter\.")
    if any(line.startswith(("local", "worktree")) for line in (found or "").split("\n")):
        return True
    submodules = repository.own_file("modules").glob("**/config")
    return any(b"[filter" in file.read_bytes().lower() for file in submodules if file.is_file())


def _predict(crate: Path) -> list[str]:
    """`include` if there is one; otherwise what git tracks or would add, less `exclude`."""
    manifest, shipment = read_table(crate / MANIFEST), Shipment(crate)
    package = section(manifest, "package")
    if include := strings(package, "include"):
        rules = Patterns(include)
        paths = shipment.walk(prune={"target", ".git"}.__contains__, follow=True)
        chosen = [path for path in paths if _named(rules, path)]
    else:
        rules, git = Patterns(strings(package, "exclude")), Addable(crate)
        paths = expanded(shipment, git.tracked() + git.untracked(), follow=True)
        chosen = [path for path in paths if not (_named(rules, path) or path.startswith("target/"))]
    if shipment.skips:
        raise CannotCheckError(f"{shipment.skips[0].path}: {reason_text(shipment.skips[0])}")
    own = (
        one for one in chosen if not any((crate / up / MANIFEST).exists() for up in ancestors(one))
    )
    return [MANIFEST, "README.md", *strings(package, "license-file"), *own]


def _named(rules: Patterns, path: str) -> bool:
    """To cargo, a line about a file outweighs any about its folders."""
    answers = [rules.decide(path, False), *(rules.decide(up, True) for up in ancestors(path))]
    return next((answer for answer in answers if answer is not None), False)


def read_command(words: Sequence[str], folder: Path) -> Transfer | None:
    given = split([word for word in words if not word.startswith("+")], _CARGO, _SWITCHES)
    start = folder / (given.last("-C") or ".")
    if given.operands[:1] != ["publish"]:
        return None
    manifest = given.last("--manifest-path")
    folder = (start / manifest).parent if manifest else nearest(start, MANIFEST)
    transfer = Transfer("cargo publish", Audience.PUBLISH)
    try:
        crates, usual = _metadata(folder.resolve())
    except CannotCheckError as error:
        return widened(transfer, str(error), folder)
    wider = given.strange(_CARGO - {"-Z"}, _SWITCHES)
    specs = [re.split(r"[@:]", spec)[0] for spec in given.values("-p", "--package")]
    named = [[crate for crate in crates if fnmatchcase(crate["name"], spec)] for spec in specs]
    if not all(named):
        wider = "a package that it names is not found by that name"
    elif given.has("--workspace", "--all"):
        crates = [crate for crate in crates if crate["name"] not in given.values("--exclude")]
    elif not wider and (named or usual is not None):
        crates = [*chain(*named)] or [crate for crate in crates if crate["id"] in (usual or ())]
    packages = [Package(Path(crate["manifest_path"]).parent, Route.CARGO) for crate in crates]
    return widened(dataclasses.replace(transfer, packages=packages), wider, folder)


_SWITCHES = names("""
    -n -q -v --all --all-features --allow-dirty --default-features --dry-run --frozen --keep-going
    --locked --offline --quiet --verbose --verify --workspace
""")


def exclude(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    for holder in holders:
        above = (root / one for one in Path(holder).parents)
        crate = next(folder for folder in above if (folder / MANIFEST).is_file())
        manifest = crate / MANIFEST
        package = section(read_table(manifest), "package")
        inside = [(root / holder).relative_to(crate).as_posix()]
        if "include" in package:
            below = "/**" if (root / holder).is_dir() else ""
            drafts.add_to_toml(manifest, "package", "include", [f"!/{globs(inside)[0]}{below}"])
        elif package:
            drafts.add_to_toml(manifest, "package", "exclude", ignore_lines(inside))


def _metadata(root: Path) -> tuple[list[Table], list[str] | None]:
    """The workspace's packages that may be published, and the ids of those that cargo
    takes unasked.
    """
    try:
        answer = json.loads(_cargo(root, "metadata", "--no-deps", "--format-version=1"))
        packages = [package for package in answer["packages"] if package["publish"] != []]
        return packages, answer.get("workspace_default_members")
    except (ValueError, TypeError, KeyError) as error:
        raise CannotCheckError("cargo did not list the workspace's members") from error
