"""What the wheel and the sdist hold, and that an installed friendpack runs away from here."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest

from tests.support.programs import run
from tests.support.trees import LOG

REPOSITORY = Path(__file__).parents[1]
TOP_LEVEL = ["friendpack", "policies", "docs", "examples", "pyproject.toml", ".gitignore"]
TOP_LEVEL += ["CHANGELOG.md"]


def files_in(*names):
    paths = (path for name in names for path in (REPOSITORY / name).rglob("*") if path.is_file())
    return {path.relative_to(REPOSITORY).as_posix() for path in paths if path.suffix != ".pyc"}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy with a context of its own, and an ignore line that names a rules file."""
    root = tmp_path_factory.mktemp("checkout")
    for path in [*(REPOSITORY / name for name in TOP_LEVEL), *REPOSITORY.glob("README*")]:
        (shutil.copytree if path.is_dir() else shutil.copy)(path, root / path.name)
    (root / LOG).parent.mkdir()
    (root / LOG).write_text("private")
    with (root / ".gitignore").open("a") as file:
        file.write("context*.toml\n")
    python("build", "--no-isolation", root)
    return root


def python(*arguments):
    subprocess.run([sys.executable, "-m", *map(str, arguments)], check=True, capture_output=True)


def test_the_wheel_holds_the_code_and_the_policies_and_nothing_else(checkout):
    (wheel,) = checkout.glob("dist/*.whl")
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert names == files_in("friendpack") | {f"friendpack/{path}" for path in files_in("policies")}


def test_the_sdist_adds_only_the_manual(checkout):
    (sdist,) = checkout.glob("dist/*.tar.gz")
    with tarfile.open(sdist) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    others = {"PKG-INFO", "pyproject.toml", ".gitignore", "README.md", "README.ja.md"}
    others.add("CHANGELOG.md")
    assert names == files_in("friendpack", "policies", "docs") | others


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_installed_copy_finds_its_policies(checkout, project, tmp_path, origin):
    (source,) = checkout.glob("dist/*.whl")
    if origin == "git":
        run("git", "init", "-q", checkout)
        run("git", "add", "--force", *TOP_LEVEL, "README.md", cwd=checkout)
        run("git", "commit", "-qm", "Copy", cwd=checkout)
        source = f"git+{checkout.as_uri()}"
    site = tmp_path / "site"
    python("pip", "install", "--no-deps", "--no-index", "--no-build-isolation", "-t", site, source)
    script = "import friendpack as f; print(f.__file__, f.audit('.', 'publish').verdict)"
    env = {**os.environ, "PYTHONPATH": str(site)}
    output = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert output.split() == [str(site / "friendpack/__init__.py"), "block"]
    assert subprocess.run([site / "bin/friendpack", "audit", "-q"], env=env).returncode == 3
