"""What `cargo publish` would ship, as cargo itself lists it."""

import json
import os
import re
import tempfile
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from friendpack.entry import ancestors
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.patterns import Patterns
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.causes import Cause, Doubt, Explanation, Unclear
from friendpack.routes.drafts import Drafts, globs, ignore_lines
from friendpack.routes.manifests import Table, ask, nearest, read_table, section, strings
from friendpack.routes.python.backends import expanded
from friendpack.routes.route import CannotCheckError, Carried, Shipment, context_among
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
_SWITCHES = names("""
    -n -q -v --all --all-features --allow-dirty --default-features --dry-run --frozen --keep-going
    --locked --offline --quiet --verbose --verify --workspace
""")
_GENERATED = {".cargo_vcs_info.json", "Cargo.toml.orig", "Cargo.lock"}


def is_package(root: Path) -> bool:
    return (root / MANIFEST).is_file()


def carried(root: Path, tool: str | None = None) -> Carried:
    """List the crate's files or, for a workspace with no package of its own, all its members'."""
    if not (root / MANIFEST).is_file():
        raise FriendpackError(
            _("there is no {file} in {folder}").format(file=MANIFEST, folder=root),
            _("Run it in the crate's folder."),
        )
    manifest = read_table(root / MANIFEST)
    shipment = Shipment(root)
    exact = not _has_filters(root)
    if "package" in manifest:
        folders = [root]
    else:
        members, _default_ids = _metadata(root)
        folders = [_folder_of(crate) for crate in members]
    for folder in folders:
        prefix = "" if folder == root else Path(os.path.relpath(folder, root)).as_posix() + "/"
        if exact:
            _add_listed(shipment, folder, prefix)
        else:
            shipment.add(prefix + name for name in _predict(folder))
    why = Explanation(_cause(root, manifest)) if context_among(shipment.files) else None
    return Carried(Route.CARGO, shipment, exact, why, tuple(shipment.files))


def _add_listed(shipment: Shipment, crate: Path, prefix: str) -> None:
    for name in _cargo(crate, "package", "--list", "--allow-dirty").splitlines():
        path = prefix + Path(name).as_posix()
        if name in _GENERATED:
            shipment.add([path])
        else:
            shipment.add_listed([path], elsewhere=_borrowed(crate, name))


def _cause(root: Path, manifest: Table) -> Cause:
    if "include" in section(manifest, "package"):
        return Cause.CARGO_INCLUDE
    return Cause.CARGO_GIT if work_tree(root) else Cause.CARGO_EXCLUDE


def _folder_of(crate: Table) -> Path:
    return Path(crate["manifest_path"]).parent


def _cargo(folder: Path, *arguments: str) -> str:
    # Started outside the project, cargo and rustup obey none of its .cargo/config.toml or
    # rust-toolchain.toml, which can name programs to run.
    where = ["--offline", "--manifest-path", str(folder / MANIFEST)]
    with tempfile.TemporaryDirectory() as target:
        variables = {"CARGO_TARGET_DIR": target, "RUSTUP_AUTO_INSTALL": "0"}
        return ask("cargo", [*arguments, *where], Path(folder.anchor), variables, folder)


def _borrowed(folder: Path, name: str) -> Path | None:
    """Find a readme or licence outside the crate, which cargo copies in under its bare name."""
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
    """Tell whether the repository configures filters, which cargo's look for changes would run."""
    if not work_tree(root) or not find_program("git"):
        return False
    repository = Repository.around(root)
    filters = repository.ask("config", "--show-scope", "--name-only", "--get-regexp", r"^filter\.")
    if any(line.startswith(("local", "worktree")) for line in (filters or "").split("\n")):
        return True
    submodules = repository.own_file("modules").glob("**/config")
    return any(b"[filter" in file.read_bytes().lower() for file in submodules if file.is_file())


def _predict(crate: Path) -> list[str]:
    """Take `include` if there is one; otherwise what git tracks or would add, less `exclude`."""
    package = section(read_table(crate / MANIFEST), "package")
    shipment = Shipment(crate)
    if include := strings(package, "include"):
        rules = Patterns(include)
        paths = shipment.walk(prune=lambda folder: folder in ("target", ".git"), follow=True)
        chosen = [path for path in paths if _is_named(rules, path)]
    else:
        rules, git = Patterns(strings(package, "exclude")), Addable(crate)
        paths = expanded(shipment, git.tracked() + git.untracked(), follow=True)
        chosen = [
            path for path in paths if not _is_named(rules, path) and not path.startswith("target/")
        ]
    if shipment.skips:
        # A walk skips only what it cannot read, and gives the system's own words for that.
        unread = shipment.skips[0]
        raise CannotCheckError(_("{path}: {error}").format(path=unread.path, error=unread.reason))
    own = [path for path in chosen if not _is_in_inner_crate(crate, path)]
    return [MANIFEST, "README.md", *strings(package, "license-file"), *own]


def _is_in_inner_crate(crate: Path, path: str) -> bool:
    return any((crate / folder / MANIFEST).exists() for folder in ancestors(path))


def _is_named(rules: Patterns, path: str) -> bool:
    """To cargo, a line about a file outweighs any about its folders."""
    answers = [rules.decide(path, False), *(rules.decide(up, True) for up in ancestors(path))]
    return next((answer for answer in answers if answer is not None), False)


def read_command(words: Sequence[str], folder: Path) -> Transfer | None:
    without_toolchain = [word for word in words if not word.startswith("+")]
    arguments = split(without_toolchain, _CARGO, _SWITCHES)
    if arguments.operands[:1] != ["publish"]:
        return None
    start = folder / (arguments.last("-C") or ".")
    manifest = arguments.last("--manifest-path")
    root = (start / manifest).parent if manifest else nearest(start, MANIFEST)
    try:
        members, default_ids = _metadata(root.resolve())
    except CannotCheckError as error:
        return widened(Transfer("cargo publish", Audience.PUBLISH), error.doubt, root)
    crates, doubt = _chosen(arguments, members, default_ids)
    packages = [Package(_folder_of(crate), Route.CARGO) for crate in crates]
    return widened(Transfer("cargo publish", Audience.PUBLISH, packages=packages), doubt, root)


def _chosen(
    arguments: Arguments, members: list[Table], default_ids: list[str] | None
) -> tuple[list[Table], Doubt | None]:
    """Pick the members that the command would publish. In doubt, none is left out."""
    named = []
    for spec in arguments.values("-p", "--package"):
        pattern = re.split(r"[@:]", spec)[0]
        matches = [crate for crate in members if fnmatchcase(crate["name"], pattern)]
        if not matches:
            return members, Doubt(Unclear.PACKAGE_NAME)
        named += matches
    doubt = arguments.unknown_option(_CARGO - {"-Z"}, _SWITCHES)
    if arguments.has("--workspace", "--all"):
        excluded = arguments.values("--exclude")
        return [crate for crate in members if crate["name"] not in excluded], doubt
    if doubt:
        return members, doubt
    if named:
        return named, None
    if default_ids is None:
        return members, None
    return [crate for crate in members if crate["id"] in default_ids], None


def exclude(drafts: Drafts, root: Path, holders: Sequence[str]) -> None:
    for holder in holders:
        above = (root / parent for parent in Path(holder).parents)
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
    """List the packages that may be published, and the ids of those that cargo takes unasked."""
    try:
        answer = json.loads(_cargo(root, "metadata", "--no-deps", "--format-version=1"))
        packages = [package for package in answer["packages"] if package["publish"] != []]
        return packages, answer.get("workspace_default_members")
    except (ValueError, TypeError, KeyError) as error:
        raise CannotCheckError(_("cargo did not list the workspace's members")) from error
