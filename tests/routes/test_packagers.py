"""Each packager's list is what the real packager packs."""

import os

import pytest

from friendpack.entry import Skip, Why
from friendpack.errors import FriendpackError
from friendpack.report.routes import exact_way_text, route_summary, unbuilt_text
from friendpack.routes.registry import carried, routes_of
from friendpack.settings.read import Route
from tests.support.programs import fp, need, run
from tests.support.setups import (
    BACK_ENDS,
    CRATE,
    PACKAGE,
    SETUPS,
    TOY,
    cell,
    commit,
    files_of,
    git,
    pyproject,
    really_built,
    really_packed,
    set_up,
)
from tests.support.trees import CONTEXT, LOG, Link, read_tree, write_tree

NPM = {"package.json": PACKAGE % ""}
CARGO = {"Cargo.toml": CRATE % "", "toy/lib.rs": "\n"}


def listing(*names):
    return {"package.json": PACKAGE % f',\n  "files": [{", ".join(names)}]'}


# One cell for each of SETUPS: R is the root's context, and N the one inside the package.
MATRIX = {
    "git": ("git", {}, ". . RN - RN RN - - -"),
    "npm": ("npm", NPM, "RN - RN - RN - RN - RN"),
    "npm, .npmignore": ("npm", {**NPM, ".npmignore": "x\n"}, ". RN . RN . . . - ."),
    "npm, files": ("npm", listing('"toy"'), ". . . N . . . - ."),
    "pnpm": ("pnpm", NPM, "RN N . . . . . - RN"),
    "yarn": ("yarn", NPM, "RN - . . . . . - RN"),
    "cargo": ("cargo", CARGO, "- - RN - RN RN - - -"),
    "hatchling": ("hatchling", None, "RN - RN - RN - RN RN -"),
    "setuptools": ("setuptools", None, "- - - - - - - - -"),
    "setuptools-scm": ("setuptools-scm", None, "- - - - RN RN - - -"),
    "flit": ("flit_core", None, "N N N N N N N N N"),
    "uv": ("uv_build", None, "N N N N N N N N N"),
    "pdm": ("pdm-backend", None, "N N N N N N N N N"),
    "poetry": ("poetry-core", None, "N N N - N N - - -"),
}
CELLS = [
    pytest.param(tool, files, setup, expected, id=f"{name}: {setup}")
    for name, (tool, files, row) in MATRIX.items()
    for setup, expected in zip(SETUPS, row.split(), strict=True)
    if expected != "."
]


def predicted_and_real(root, tool):
    if tool == "git":
        predicted = files_of(carried(root, Route.GIT).source)
        git(root, "add", ".")
        return predicted, set(git(root, "ls-files", "-z").split("\0")[:-1])
    if tool in BACK_ENDS:
        predicted = files_of(carried(root, Route.PYTHON).source) - {"setup.cfg"}
        # hatchling copies in a .gitignore from above the project.
        real = really_built(root, tool)
        return predicted, {one for one in real if (root / one).exists() or one != ".gitignore"}
    need(tool)
    found = carried(root, Route.CARGO if tool == "cargo" else Route.NPM, tool=tool)
    return files_of(found.source), really_packed(root, tool)


@pytest.mark.parametrize(("tool", "files", "setup", "expected"), CELLS)
def test_the_matrix(tmp_path, tool, files, setup, expected):
    root = set_up(tmp_path, setup, pyproject(tool) if files is None else files)
    predicted, real = predicted_and_real(root, tool)
    assert predicted == real
    assert cell(real) == expected


def manifest(template):
    return {**pyproject("setuptools"), "MANIFEST.in": template}


def hatch(more, **files):
    return {**pyproject("hatchling", more), **files}


GITIGNORE = ".gitignore"
TRAPS = {
    "files takes Markdown": ("npm", listing('"**/*.md"'), "RN"),
    "pnpm files": ("pnpm", listing('"toy"', '"notes/*.{txt,md}"'), "N"),
    "pnpm negation": ("pnpm", listing('"toy"', '"!**/.friend"', '"!**/.friend/**"'), "-"),
    "pnpm brackets": ("pnpm", {**listing('"toy"', '"!**/a.md"'), "toy/[id]/a.md": ""}, "N"),
    "pnpm npmignore": ("pnpm", {**NPM, ".npmignore": "notes\n*.LOG\n"}, "RN"),
    "yarn files": ("yarn", listing('"toy"'), "N"),
    "yarn inner ignore": ("yarn", {**listing('"toy"'), "toy/.friend/.gitignore": "*\n"}, "N"),
    "yarn negation": ("yarn", listing('"toy"', '"!**/.friend"'), "RN"),
    "yarn exception": ("yarn", {**NPM, GITIGNORE: "!*.md\n.friend\n"}, "RN"),
    "cargo include": ("cargo", {**CARGO, "Cargo.toml": CRATE % 'include = ["toy/**"]\n'}, "N"),
    "own path ignored": ("hatchling", {**hatch(""), GITIGNORE: ".friend\nrepo/\n"}, "RN"),
    "hatchling and a BOM": ("hatchling", {**hatch(""), GITIGNORE: "\ufeff.friend\n"}, "RN"),
    "target's exclude": (
        "hatchling",
        hatch(
            '[tool.hatch.build]\nexclude = [".friend"]\n'
            '[tool.hatch.build.targets.sdist]\nexclude = ["notes"]\n'
        ),
        "RN",
    ),
    "hatchling include": ("hatchling", hatch('[tool.hatch.build]\ninclude = ["*.md"]\n'), "RN"),
    "artifacts": (
        "hatchling",
        {**hatch('[tool.hatch.build]\nartifacts = ["*.log"]\n'), GITIGNORE: ".friend\n"},
        "RN",
    ),
    "hatch.toml": ("hatchling", {**hatch(""), "hatch.toml": '[build]\npackages = ["toy"]'}, "N"),
    "graft": ("setuptools", manifest("graft .\n"), "RN"),
    "recursive-include": ("setuptools", manifest("recursive-include . *.md # notes\n"), "RN"),
    "global-include": ("setuptools", manifest("global-include *.txt \\\n  *.md\r\n"), "RN"),
    "prune": ("setuptools", manifest("graft .\nprune .friend\nglobal-exclude *.log\n"), "N"),
    "prune with a dot": ("setuptools", manifest("graft .\nprune ./.friend/\n"), "N"),
    "include": ("setuptools", manifest("include */*.md\nrecursive-exclude toy *.md\n"), "R"),
    "stale SOURCES.txt": (
        "setuptools",
        {**pyproject("setuptools"), "toy.egg-info/SOURCES.txt": LOG + "\n"},
        "R",
    ),
    "package-data": (
        "setuptools",
        pyproject(
            "setuptools",
            '[tool.setuptools.packages.find]\ninclude = ["toy*"]\n'
            '[tool.setuptools.package-data]\ntoy = [".friend/*.md"]\n',
        ),
        "N",
    ),
    "setup.py": (
        "setuptools",
        {
            "setup.py": "from setuptools import *\nsetup(name='toy', packages=find_packages(),"
            " package_data={'': ['.friend/*']})\n"
        },
        "N",
    ),
    "setup.cfg": (
        "setuptools",
        {
            "setup.cfg": "[metadata]\nname = toy\n[options]\npackages = find:\n"
            "[options.package_data]\n* = .friend/*.md, *.txt\n"
        },
        "N",
    ),
    "flit include": (
        "flit_core",
        pyproject("flit_core", '[tool.flit.sdist]\ninclude = [".friend"]\nexclude = ["**/*.x"]\n'),
        "RN",
    ),
    "poetry include": (
        "poetry-core",
        pyproject(
            "poetry-core", '[tool.poetry]\ninclude = ["*/*.md"]\nexclude = ["toy/.friend"]\n'
        ),
        "R",
    ),
    "pdm includes": (
        "pdm-backend",
        pyproject("pdm-backend", '[tool.pdm.build]\nincludes = ["."]\nexcludes = ["toy/.*"]\n'),
        "R",
    ),
    "uv includes": (
        "uv_build",
        pyproject("uv_build", 'source-include = [".friend/**"]\nsource-exclude = ["*.log"]\n'),
        "RN",
    ),
}


@pytest.mark.parametrize(("tool", "files", "expected"), TRAPS.values(), ids=TRAPS)
def test_settings_that_change_the_list(tmp_path, tool, files, expected):
    predicted, real = predicted_and_real(set_up(tmp_path, "no git", files), tool)
    assert predicted == real
    assert cell(real) == expected


@pytest.mark.parametrize("back_end", BACK_ENDS)
def test_a_package_is_found_in_a_src_folder(tmp_path, back_end):
    settings = pyproject(back_end)["pyproject.toml"].partition("[tool.")[0]
    files = {path.replace("toy/", "src/my_toy/"): content for path, content in TOY.items()}
    files |= dict.fromkeys(["src/my_toy/sub/a.py", "tests/test_a.py", "LICENSE", "tool.py"], "")
    files["pyproject.toml"] = settings.replace('"toy"', '"my-toy"')
    predicted, real = predicted_and_real(write_tree(tmp_path / "toy", files), back_end)
    assert predicted - {"LICENSE"} == real - {"LICENSE"}
    assert "src/my_toy/sub/a.py" in real


@pytest.mark.parametrize("back_end", [one for one in BACK_ENDS if one != "setuptools"])
def test_the_list_covers_a_wheel_built_straight_from_the_folder(tmp_path, back_end):
    more = '[tool.hatch.build.targets.sdist]\nexclude = [".friend"]\n'
    more += '[tool.flit.sdist]\nexclude = ["toy/.friend"]\n'
    root = set_up(tmp_path, "tracked", pyproject(back_end, more))
    predicted = files_of(carried(root, Route.PYTHON).source)
    wheel = really_built(root, back_end, "wheel")
    assert cell(wheel) == "N"
    assert wheel <= predicted


@pytest.mark.parametrize(
    ("tool", "files", "expected"),
    [
        ("hatchling", pyproject("hatchling"), "R"),
        ("setuptools", manifest("graft .\n"), "R"),
        ("cargo", CARGO, "R"),
        ("npm", NPM, "-"),
        ("git", {}, "-"),
    ],
)
def test_a_linked_context_is_followed_where_the_packager_follows_it(
    tmp_path, tool, files, expected
):
    write_tree(tmp_path / "vault", CONTEXT)
    own = {"toy/__init__.py": "", "README.md": "", ".friend": Link(str(tmp_path / "vault/.friend"))}
    root = write_tree(tmp_path / "toy", {**own, **files})
    git(root, "init", "-q")
    commit(root)
    predicted, real = predicted_and_real(root, tool)
    assert predicted == real
    assert cell(real) == expected


def test_npm_runs_no_script_and_says_that_publishing_would(tmp_path):
    need("npm")
    scripts = ", ".join(f'"{name}": "touch ran"' for name in ("prepack", "prepare", "postpack"))
    root = write_tree(tmp_path / "toy", {"package.json": PACKAGE % f', "scripts": {{{scripts}}}'})
    found = carried(root, Route.NPM)
    assert os.listdir(root) == ["package.json"]
    assert not found.exact
    assert unbuilt_text(found.unbuilt).startswith("`prepack` and `prepare` would run")
    assert "`npm pack` first" in exact_way_text(found.unbuilt)


@pytest.mark.parametrize("filtered", [False, True])
def test_cargo_runs_nothing_of_the_projects_and_writes_nothing_there(tmp_path, filtered):
    need("cargo")
    trap = f"#!/bin/sh\ntouch {tmp_path}/ran\ncat\n"
    files = {
        ".gitattributes": "* filter=trap\n",
        "trap": trap,
        ".cargo/config.toml": '[build]\nrustc = "./trap"\nrustc-wrapper = "./trap"\n',
        "rust-toolchain.toml": '[toolchain]\nchannel = "1.0.0"\n',
    }
    root = set_up(tmp_path, "tracked", {**CARGO, **files})
    (root / "trap").chmod(0o755)
    git(root, "config", "filter.trap.clean" if filtered else "core.fsmonitor", root / "trap")
    os.utime(root / "toy/lib.rs", (1, 1))
    before = read_tree(root)
    found = carried(root, Route.CARGO)
    assert (cell(found.paths), found.exact) == ("RN", not filtered)
    assert not (tmp_path / "ran").exists()
    assert read_tree(root) == before


@pytest.mark.parametrize(
    "rule", ['exclude = ["/.friend", "*.log"]', 'include = ["toy/**", "!*.log"]']
)
def test_cargos_model_agrees_with_cargo(tmp_path, rule):
    files = {"Cargo.toml": CRATE % f"{rule}\n", "other/Cargo.toml": CRATE % "", "other/x": ""}
    root = set_up(tmp_path, "tracked, then ignored", {**CARGO, **files})
    git(root, "config", "filter.unused.clean", "cat")
    predicted, real = predicted_and_real(root, "cargo")
    assert predicted == real
    assert cell(real) == "N"


def test_a_workspace_lists_its_members_and_a_readme_that_one_borrows(tmp_path):
    need("cargo")
    crate = {"Cargo.toml": CRATE % 'readme = "../README.md"\n', "toy/lib.rs": "", **CONTEXT}
    files = {"Cargo.toml": '[workspace]\nmembers = ["one"]\n', "README.md": "# All\n"}
    root = write_tree(tmp_path / "all", files | {f"one/{path}": crate[path] for path in crate})
    git(root, "init", "-q")
    commit(root)
    found = list(carried(root, Route.CARGO).source)
    assert {one.path for one in found} == {f"one/{path}" for path in [*crate, "README.md"]}
    assert not any(isinstance(one, Skip) for one in found)


@pytest.mark.parametrize(
    ("files", "hook"),
    [
        ({"setup.py": "open('ran', 'w')\n"}, "setup.py"),
        (hatch("[tool.hatch.build.hooks.custom]\n"), "pyproject.toml"),
        (hatch("[tool.hatch.build.hooks.vcs]\n"), None),
        ({**pyproject("pdm-backend"), "pdm_build.py": ""}, "pdm_build.py"),
        (pyproject("poetry-core", '[tool.poetry.build]\nscript = "make.py"\n'), "make.py"),
    ],
)
def test_a_build_hook_is_told_and_never_run(tmp_path, files, hook):
    root = write_tree(tmp_path / "toy", {**TOY, **files})
    found = carried(root, Route.PYTHON)
    assert (found.unbuilt and found.unbuilt.path) == hook
    assert route_summary(found).endswith("(a prediction)")
    assert not (root / "ran").exists()


def test_the_reason_is_given_in_words(tmp_path):
    need("npm")
    root = write_tree(
        tmp_path / "toy", {**CONTEXT, **NPM, GITIGNORE: ".friend\n", ".npmignore": ""}
    )
    summary = route_summary(carried(root, Route.NPM))
    assert summary == "ships 4 context files, because .npmignore replaces .gitignore"


@pytest.mark.parametrize(
    ("route", "files", "problem"),
    [
        (Route.NPM, NPM, "npm is not installed"),
        (Route.CARGO, CARGO, "cargo is not installed"),
        (Route.GIT, {}, "git is not installed"),
        (Route.NPM, {"package.json": "{"}, "package.json is not valid"),
        (Route.NPM, {"package.json": "[]"}, "does not hold an object"),
        (Route.PYTHON, {"pyproject.toml": "[x"}, "pyproject.toml is not valid"),
        (Route.PYTHON, {"pyproject.toml": 'build-system.build-backend = "maturin"'}, "maturin"),
        (Route.PYTHON, hatch("[tool.hatch.build]\nexclude = 3\n"), "not a list of strings"),
        (Route.PYTHON, {"setup.py": "print 1 ("}, "setup.py is not valid"),
        (Route.PYTHON, {"setup.py": "setup(packages=[1])"}, "would refuse"),
        (Route.DOCKER, {".dockerignore": "[\n"}, "would refuse"),
    ],
)
def test_what_cannot_be_checked_is_never_clear(tmp_path, monkeypatch, route, files, problem):
    monkeypatch.setenv("PATH", str(tmp_path))
    found = carried(write_tree(tmp_path / "toy", files), route)
    (skip,) = found.source
    assert skip.why is Why.UNREAD
    assert problem in skip.reason
    assert route_summary(found).startswith("could not check: ")


def test_a_broken_manifest_is_unreadable_whatever_words_its_error_holds(project):
    write_tree(project, {"pyproject.toml": "[encrypted]\n[encrypted]\n"})
    (finding,) = fp("audit", "--via", "python", "--json").json["findings"]
    assert (finding["rule"], "encrypted" in finding["preview"]) == ("unreadable", True)


def test_a_packager_that_fails_is_quoted(tmp_path):
    need("npm")
    found = carried(write_tree(tmp_path / "toy", {"package.json": "{}"}), Route.NPM)
    assert found.problem.startswith("npm failed: Invalid package")


@pytest.mark.parametrize("route", [Route.NPM, Route.PYTHON, Route.CARGO])
def test_a_route_that_the_project_lacks_is_an_error(project, route):
    with pytest.raises(FriendpackError, match="there is no"):
        carried(project, route)


def test_a_project_has_the_routes_that_could_publish_it(project):
    unpublished = {"package.json": '{"private": true}', "pyproject.toml": "[tool.ruff]\n"}
    assert routes_of(write_tree(project, unpublished)) == []
    run("git", "init", "-q", project)
    write_tree(project, {**NPM, **CARGO, **hatch(""), "Dockerfile.dev": ""})
    assert routes_of(project) == ["git", "npm", "python", "cargo", "docker"]
