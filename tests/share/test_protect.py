"""After `protect` the real packagers ship no context, and nothing that they did not ship before."""

import json
import shlex
import tomllib

import pytest

from friendpack.errors import FriendpackError
from friendpack.project.find import find_project
from friendpack.share.protect import protect
from tests.support.programs import at_terminal, fp, need, run
from tests.support.setups import (
    BACK_ENDS,
    CRATE,
    PACKAGE,
    cell,
    commit,
    git,
    pyproject,
    really_built,
    really_packed,
    set_up,
)
from tests.support.trees import CONTEXT, LOG, Link, read_tree, write_tree

OTHERS = {"CLAUDE.local.md": "x", "toy/メモ #1/.aider.chat.history.md": "x", ".env": "A=1"}
NPM = {"package.json": PACKAGE % ""}
LISTED = {"package.json": PACKAGE % ',\n  "files": [\n    "toy",\n    "**/*.md"\n  ]'}
CARGO = {"Cargo.toml": CRATE % "", "toy/lib.rs": "\n"}
OWN_EXCLUDE = '[tool.hatch.build.targets.sdist]\nexclude = ["notes"]\n'

CASES = {
    "npm": ("npm", "global ignore", NPM),
    "npm, .npmignore": ("npm", "no git", {**NPM, ".npmignore": ".env\n.friend\n!**/.friend"}),
    "npm, files": ("npm", "no git", LISTED),
    "pnpm": ("pnpm", "no git", {**NPM, "pnpm-lock.yaml": ""}),
    "pnpm, files": ("pnpm", "no git", {**LISTED, "pnpm-lock.yaml": ""}),
    "cargo": ("cargo", "untracked", CARGO),
    "cargo, include": (
        "cargo",
        "no git",
        {**CARGO, "Cargo.toml": CRATE % 'include = ["toy/**"]\n'},
    ),
    "hatchling": ("hatchling", "global ignore", pyproject("hatchling")),
    "hatchling, own exclude": ("hatchling", "no git", pyproject("hatchling", OWN_EXCLUDE)),
    "graft": ("setuptools", "no git", {**pyproject("setuptools"), "MANIFEST.in": "graft ."}),
    "poetry": ("poetry-core", "no git", pyproject("poetry-core")),
    "pdm": ("pdm-backend", "no git", pyproject("pdm-backend")),
    "uv": ("uv_build", "no git", pyproject("uv_build")),
}


def shipped(root, tool):
    return really_built(root, tool) if tool in BACK_ENDS else really_packed(root, tool)


def run_protect(root, *flags):
    return fp("-C", root, "protect", *flags)


@pytest.mark.parametrize(("tool", "setup", "files"), CASES.values(), ids=CASES)
def test_the_real_packager_drops_the_context_and_only_that(tmp_path, tool, setup, files):
    root = write_tree(set_up(tmp_path, setup, files), {**OTHERS, ".gitignore": ".env\n"})
    before = shipped(root, tool)
    assert cell(before) != "-"
    done = run_protect(root, "--yes")
    assert done.code == 0, done.out + done.err
    context = {path for path in before if ".friend/" in path} | OTHERS.keys() - {".env"}
    assert shipped(root, tool) == before - context
    tree = read_tree(root)
    assert run_protect(root).out.startswith("Nothing to change.")
    assert read_tree(root) == tree


def test_the_preview_the_question_and_the_result(project):
    write_tree(project, {"Dockerfile": "COPY . .\n", ".gitignore": ".env"})
    git(project, "init", "-q")
    before = read_tree(project)
    assert run_protect(project, "--dry-run").code == 0
    refused = run_protect(project)
    assert (refused.code, "--yes" in refused.err) == (1, True)
    assert at_terminal("protect", answers=[("[y/N]", "n")]).code == 1
    assert read_tree(project) == before
    assert at_terminal("protect", answers=[("[y/N]", "y")]).out == (
        ".gitignore\n  + .friend\n.dockerignore (new)\n  + **/.friend\n\n"
        "Write 2 files? [y/N] y\n"
        "Wrote 2 files, and checked each route again:\n"
        "  git:     ships no context\n"
        "  docker:  ships no context (a prediction)\n"
        "           It does send git's history: ignore `.git` too, unless the build needs it.\n"
    )
    assert (project / ".gitignore").read_text("utf-8") == ".env\n.friend\n"


def test_tracked_files_get_a_command_that_works(project):
    git(project, "init", "-q")
    commit(project, {"my [notes]/CLAUDE.local.md": "x"})
    done = run_protect(project, "--yes")
    assert done.code == 3
    assert "History still has them" in done.out
    assert run_protect(project, "--json").json["edits"] == []
    (command,) = (line for line in done.out.splitlines() if " rm " in line)
    run(*shlex.split(command), cwd=project)
    assert run_protect(project).code == 0
    assert (project / LOG).exists()


def test_a_new_leak_is_rolled_back(tmp_path):
    # npm needs a .gitignore here, and with one hatchling would stop reading the repository's.
    need("npm")
    root = set_up(tmp_path, "parent's ignore", {**NPM, **pyproject("hatchling"), "Dockerfile": ""})
    write_tree(root.parent, {".gitignore": ".friend\n*.key\n", "toy/a.key": "x"})
    before = read_tree(root, metadata=False)
    done = run_protect(root, "--yes")
    assert done.code == 1
    assert "would make python ship a.key" in done.err
    assert read_tree(root, metadata=False) == before


def test_a_hatchling_subproject_keeps_its_repositorys_gitignore(tmp_path):
    root = set_up(tmp_path, "parent's ignore", pyproject("hatchling"))
    write_tree(root.parent, {".gitignore": ".env\n", "toy/.env": "x"})
    assert run_protect(root, "--yes").code == 0
    assert (root.parent / ".gitignore").read_text("utf-8") == ".env\n/toy/**/.friend\n"
    assert {".env", LOG}.isdisjoint(really_built(root, "hatchling"))


def test_a_yarn_package_gets_no_negation_in_files(tmp_path):
    need("npm")
    root = set_up(tmp_path, "no git", {**LISTED, "yarn.lock": ""})
    done = run_protect(root, "--yes", "--json")
    assert (root / "package.json").read_text("utf-8") == LISTED["package.json"]
    assert [one["status"] for one in done.json["routes"]] == ["closed", "open"]
    assert done.code == 3


def test_what_cannot_be_closed_is_said(tmp_path):
    root = set_up(tmp_path, "no git", pyproject("flit_core"))
    done = run_protect(root, "--yes")
    assert done.code == 3
    assert "Move toy/.friend" in done.out
    assert cell(really_built(root, "flit_core")) == "-"
    assert cell(really_built(root, "flit_core", "wheel")) == "N"


def test_a_missing_tool_gets_its_exclusion_and_is_not_called_closed(project, monkeypatch):
    write_tree(project, NPM)
    monkeypatch.setenv("PATH", str(project))
    done = run_protect(project, "--yes", "--json")
    assert (done.code, done.json["routes"][0]["status"]) == (3, "unchecked")
    assert done.json["edits"] == [{"path": ".gitignore", "created": True, "added": [".friend"]}]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp932"])
def test_an_ignore_file_keeps_its_bytes_and_line_ends(project, encoding):
    before = "# 設定\r\n.env".encode(encoding)
    write_tree(project, {".gitignore": before, "メモ/CLAUDE.local.md": "x"})
    (project / ".gitignore").chmod(0o640)
    git(project, "init", "-q")
    assert run_protect(project, "--yes").code == 0
    folder = "*" if encoding == "cp932" else "メモ"
    added = f"\r\n.friend\r\n/{folder}/CLAUDE.local.md\r\n".encode()
    assert (project / ".gitignore").read_bytes() == before + added
    assert (project / ".gitignore").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("content", "said"), [(".env\n".encode("utf-16"), "UTF-16"), (Link("README.md"), "plain file")]
)
def test_a_file_that_the_tool_cannot_read_is_left_alone(project, content, said):
    git(write_tree(project, {".gitignore": content}), "init", "-q")
    before = read_tree(project)
    done = run_protect(project, "--yes")
    assert (done.code, said in done.out) == (3, True)
    assert read_tree(project) == before


@pytest.mark.parametrize(
    "more",
    [
        "# The end\n",
        '[tool.hatch.build] # Ours\nexclude = [\n  "a", # Why\n]\n\n# Next\n[tool.x]\n',
        '[tool.hatch.build.targets.wheel]\npackages = ["toy"]\n[tool.x]\n[tool.hatch.envs.a]\n',
        "[tool.hatch]\nbuild.reproducible = true\n",
        "[tool.hatch]\nbuild = { reproducible = true }\n",
    ],
)
def test_toml_keeps_its_comments_and_line_ends(tmp_path, more):
    before = pyproject("hatchling", more)["pyproject.toml"].replace("\n", "\r\n")
    root = set_up(tmp_path, "no git", {"pyproject.toml": before})
    assert run_protect(root, "--yes").code == 0
    after = (root / "pyproject.toml").read_bytes().decode()
    assert tomllib.loads(after)["tool"]["hatch"]["build"]["exclude"][-1] == ".friend"
    assert after.count("\n") == after.count("\r\n")
    letters = iter(after)
    assert all(letter in letters for letter in before)


def test_a_comment_stays_with_the_table_below_it(project):
    before = pyproject(
        "hatchling", "[tool.hatch.build]\nignore-vcs = true\n\n# Lint\n[tool.ruff]\n"
    )
    assert run_protect(write_tree(project, before), "--yes").code == 0
    after = (project / "pyproject.toml").read_text("utf-8")
    assert after.endswith('true\nexclude = [".friend"]\n\n# Lint\n[tool.ruff]\n')


def test_package_json_keeps_its_layout(project):
    need("npm")
    before = (
        '{"name":"a", "x": {"files": []},\r\n\t"files": [\r\n\t\t"*"\r\n\t], "version":"1.0.0"}'
    )
    write_tree(project, {"package.json": before})
    assert run_protect(project, "--yes").code == 0
    after = (project / "package.json").read_bytes().decode()
    assert after == before.replace('"*"', '"*",\r\n\t\t"!**/.friend",\r\n\t\t"!**/.friend/**"')
    assert json.loads(after)["x"] == {"files": []}


def test_each_dockerfiles_ignore_file_ends_with_the_exclusion(project):
    lines = "**/.friend\n!**/*.md\n"
    files = {"Dockerfile": "", "Dockerfile.dev": "", "Dockerfile.dev.dockerignore": ""}
    write_tree(project, {**files, ".dockerignore": lines})
    assert run_protect(project, "--yes").code == 0
    assert (project / ".dockerignore").read_text("utf-8") == lines + "**/.friend\n**/.friend/**\n"
    assert (project / "Dockerfile.dev.dockerignore").read_text("utf-8").startswith("**/.friend\n")


@pytest.mark.parametrize("context", [None, Link("../vault/.friend")])
def test_an_empty_or_linked_context_folder_is_protected_too(tmp_path, context):
    write_tree(tmp_path / "vault", CONTEXT)
    root = write_tree(tmp_path / "new", {".friend": context})
    git(root, "init", "-q")
    assert run_protect(root, "--yes").code == 0
    assert run_protect(root).code == 0
    assert (root / ".gitignore").read_text("utf-8") == ".friend\n"


def test_a_file_edited_during_the_question_is_not_overwritten(project):
    git(write_tree(project, {"Dockerfile": ""}), "init", "-q")
    with pytest.raises(FriendpackError, match="changed after the plan"):
        protect(
            find_project(project), lambda plan: write_tree(project, {".dockerignore": "mine\n"})
        )
    assert (project / ".dockerignore").read_text("utf-8") == "mine\n"
    assert not (project / ".gitignore").exists()
