"""A toy project in each way of ignoring its context, and what the real packagers make of it."""

import contextlib
import functools
import importlib
import os
import subprocess
import sys
import tarfile
import tempfile
import traceback
import zipfile
from pathlib import Path

from friendpack.entry import Entry, Kind
from friendpack.routes.route import context_among
from tests.support.platforms import need_unix
from tests.support.programs import BIN, missing, need, run
from tests.support.trees import CONTEXT, write_tree

TOY = {
    **CONTEXT,
    **{f"toy/{path}": content for path, content in CONTEXT.items()},
    "toy/__init__.py": '"""A toy."""\n',
    "README.md": "# Toy\n",
    "notes/設計.txt": "x\n",
}
IGNORE = ".friend/\n"
SETUPS = [
    *["no git", "no git, ignored", "untracked", "ignored", "tracked", "tracked, then ignored"],
    *["global ignore", "inner ignore", "parent's ignore"],
]
BACK_ENDS = {
    "hatchling": "hatchling.build",
    "setuptools": "setuptools.build_meta",
    "setuptools-scm": "setuptools.build_meta",
    "flit_core": "flit_core.buildapi",
    "poetry-core": "poetry.core.masonry.api",
    "pdm-backend": "pdm.backend",
    "uv_build": "uv_build",
}
PACKAGE = '{\n  "name": "toy",\n  "version": "1.0.0"%s\n}\n'
CRATE = (
    '[package]\nname = "toy"\nversion = "1.0.0"\nedition = "2021"\n%s[lib]\npath = "toy/lib.rs"\n'
)


def git(root, *arguments, **options):
    return run("git", "-C", root, *arguments, **options).decode().strip()


def commit(root, files=None, message="Change"):
    write_tree(root, files or {})
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", message)
    return git(root, "rev-parse", "HEAD")


def set_up(folder, setup, files):
    """The toy's root, with `files` added to it."""
    root = write_tree(folder / "repo" / "toy", {**TOY, **files})
    top = root.parent if setup == "parent's ignore" else root
    ignores = {
        "no git, ignored": {".gitignore": IGNORE},
        "ignored": {".gitignore": IGNORE},
        "inner ignore": {".friend/.gitignore": "*\n", "toy/.friend/.gitignore": "*\n"},
        "parent's ignore": {".gitignore": IGNORE},
    }
    write_tree(top, ignores.get(setup, {}))
    if not setup.startswith("no git"):
        git(top, "init", "-q")
        if setup == "global ignore":
            write_tree(Path.home(), {".config/git/ignore": IGNORE})
        git(top, "add", "--", ".", *([":!*.friend/*"] if setup == "untracked" else []))
        git(top, "commit", "-qm", "Start")
    if setup == "tracked, then ignored":
        commit(root, {".gitignore": IGNORE})
    return root


def pyproject(back_end, more=""):
    if back_end == "uv_build":
        more = '[tool.uv.build-backend]\nmodule-root = ""\n' + more
    if back_end.startswith("setuptools") and "[tool.setuptools" not in more:
        more = '[tool.setuptools]\npackages = ["toy"]\n' + more
    system = f'[build-system]\nrequires = ["{back_end}"]\nbuild-backend = "{BACK_ENDS[back_end]}"\n'
    project = (
        '[project]\nname = "toy"\nversion = "1.0"\ndescription = "Toy"\nreadme = "README.md"\n'
    )
    return {"pyproject.toml": system + project + more}


def cell(paths):
    """`R` if the root's context is among the paths, and `N` if the package's own is."""
    folders = {path.partition(".friend/")[0] for path in context_among(paths)}
    return "R" * ("" in folders) + "N" * ("toy/" in folders) or "-"


def files_of(source):
    return {one.path for one in source if isinstance(one, Entry) and one.kind is not Kind.DIR}


def members(archive):
    if archive.suffix == ".whl":
        with zipfile.ZipFile(archive) as wheel:
            return {name for name in wheel.namelist() if not name.endswith("/")}
    with tarfile.open(archive) as tar:
        return {one.name.partition("/")[2] for one in tar if not one.isdir()}


def really_packed(root, tool):
    """What npm, pnpm, yarn or cargo puts in its archive."""
    with tempfile.TemporaryDirectory() as out:
        arguments = {
            "npm": ["pack", "--offline", "--no-update-notifier", "--pack-destination", out],
            "pnpm": ["pack", "--pack-destination", out],
            "yarn": ["pack", "--offline", "--filename", f"{out}/toy.tgz"],
            "cargo": ["package", "--offline", "--allow-dirty", "--no-verify", "--target-dir", out],
        }
        had_lock = (root / "Cargo.lock").exists()
        run(tool, *arguments[tool], cwd=root)
        if not had_lock:
            (root / "Cargo.lock").unlink(missing_ok=True)
        archive = next(path for path in Path(out).rglob("*") if path.suffix in (".tgz", ".crate"))
        return members(archive) - {".cargo_vcs_info.json", "Cargo.toml.orig", "Cargo.lock"}


def really_built(root, back_end, kind="sdist"):
    """The project's own files in what a back end builds, with no isolation and no network."""
    try:
        module = importlib.import_module(BACK_ENDS[back_end])
        if back_end == "setuptools-scm":
            importlib.import_module("setuptools_scm")
    except ImportError:
        missing(back_end)
    with tempfile.TemporaryDirectory() as out:
        if back_end == "uv_build":
            subprocess.run([need("uv-build"), f"build-{kind}", out], cwd=root, check=True)
        else:
            _in_child(root, back_end, lambda: getattr(module, f"build_{kind}")(out))
        (archive,) = Path(out).iterdir()
        generated = ("PKG-INFO", ".egg-info/", ".dist-info/", "setup.cfg", "pyproject.toml.orig")
        return {path for path in members(archive) if not any(map(path.__contains__, generated))}


def _in_child(root, back_end, build):
    """A fork keeps a back end's global state apart, and spares importing it for each build."""
    need_unix("fork")
    child = os.fork()
    if child == 0:
        try:
            os.chdir(root)
            os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
            if back_end == "setuptools":
                # Being installed is enough to switch setuptools-scm on.
                importlib.import_module("setuptools.command.egg_info").walk_revctrl = list
            # With hyperscan installed, pathspec uses it, and misses a match at one length of path.
            spec = importlib.import_module("pathspec").GitIgnoreSpec
            spec.from_lines = functools.partial(spec.from_lines, backend="simple")
            with contextlib.redirect_stdout(sys.stderr):
                build()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0
