"""The git hooks, with real commits and real pushes to a local bare repository."""

import os
import sys
from pathlib import Path

import pytest

from tests.support.leaks import commit, git, refs_in, repository, token, user_settings
from tests.support.programs import BIN, at_terminal, fp, need, run, spawn
from tests.support.trees import LOG, SUMMARY, read_tree, write_tree

HOOKS = Path(".git/hooks")


@pytest.fixture
def remote(tmp_path):
    remote = repository(tmp_path / "app")
    assert fp("hooks", "install").code == 0
    return remote


def push(*arguments, **options):
    return git("push", "-q", *(arguments or ["origin", "HEAD"]), **options)


def try_commit(files, **options):
    write_tree(".", files)
    run("git", "add", "-f", "--", *files)
    return git("commit", "-qm", "Work", **options)


def script(path, content):
    write_tree(".", {path: content})
    Path(path).chmod(0o755)


def test_a_clean_commit_and_push_print_nothing(remote):
    write_tree(".", {LOG: "not staged\n"})
    for done in (try_commit({"a.py": "a = 1\n"}), push(), push(), push("origin", "HEAD:other")):
        assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert push("origin", ":other").returncode == 0
    assert refs_in(remote) == ["refs/heads/main"]


def test_a_commit_is_judged_by_what_it_would_hold(remote):
    write_tree(".", {"README.md": token()})
    done = git("commit", "-qam", "Work")
    assert done.returncode == 1
    assert done.stderr.startswith("README.md:1: block:")
    assert token() not in done.stderr
    run("git", "add", "README.md")
    write_tree(".", {"README.md": "clean again, but not staged\n"})
    assert git("commit", "-qm", "Work").returncode == 1


def a_log():
    commit({LOG: "hello\n"})


def added_then_removed():
    commit({"a.txt": token()})
    commit({"a.txt": "gone\n"})


def only_in_a_merge():
    run("git", "switch", "-qc", "side")
    commit({"side.txt": "side\n"})
    run("git", "switch", "-q", "main")
    run("git", "merge", "-q", "--no-ff", "--no-commit", "side")
    commit({"side.txt": token()})


def marked_no_diff():
    commit({".gitattributes": "*.dat -diff\n", "a.dat": token()})


def in_a_message():
    commit({"a.txt": "a\n"}, f"Use {token()}")


@pytest.mark.parametrize(
    "plant", [a_log, added_then_removed, only_in_a_merge, marked_no_diff, in_a_message]
)
def test_a_push_is_blocked(remote, plant):
    plant()
    done = push(env={**os.environ, "FRIENDPACK_YES": "1"})
    assert (done.returncode, refs_in(remote)) == (1, [])
    assert "error: blocked for publish" in done.stderr
    assert token() not in done.stderr
    assert fp("journal", "--json").json["decisions"][0]["command"] == "git push"


@pytest.mark.parametrize("kind", ["branch", "tag"])
def test_a_secret_in_a_refs_name_is_blocked_though_it_brings_no_commit(remote, kind):
    assert push().returncode == 0
    name = f"fix/{token()}/again"
    run("git", kind, name)
    done = push("origin", name)
    assert (done.returncode, refs_in(remote)) == (1, ["refs/heads/main"])
    assert done.stderr.startswith("(branch or tag name):1: block: GitHub")
    assert token() not in done.stderr
    assert fp("audit", "--via", "history").code == 1
    assert push("origin", f"{name}:refs/heads/clean").returncode == 0


@pytest.mark.parametrize(
    ("level", "advice"), [("confidential", 'add "host:app"'), ("isolated", "a disk that is not")]
)
def test_a_blocked_push_gets_advice_that_a_push_can_follow(remote, level, advice):
    write_tree(".", {"friendpack.toml": f'level = "{level}"'})
    said = fp("guard", "--dry-run", "--", "git", "push", "host:app", "main").err
    assert advice in said.splitlines()[-1]
    assert "ncrypt" not in said


def test_git_failing_midway_blocks_the_push(remote):
    commit({"a.txt": "a\n"})
    blob = run("git", "rev-parse", "HEAD:a.txt").decode().strip()
    Path(".git/objects", blob[:2], blob[2:]).unlink()
    assert "error: blocked for publish" in push().stderr


def test_each_remotes_audience_comes_from_the_settings(remote):
    write_tree(".", {"friendpack.toml": '[remotes]\norigin = "sync"\n'})
    assert try_commit({LOG: "hello\n"}).returncode == 0
    assert push().returncode == 0
    run("git", "init", "-q", "--bare", "../other.git")
    run("git", "remote", "add", "other", "../other.git")
    assert push("other", "main").returncode == 1
    assert try_commit({LOG: "again\n"}).returncode == 1


def test_only_a_remote_declared_public_warns_that_the_project_is_not(remote):
    write_tree(".", {"friendpack.toml": '[remotes]\norigin = "publish"\n'})
    assert "not declared public" in push().stderr


def test_a_warning_is_refused_without_a_terminal_and_can_be_accepted(remote):
    done = try_commit({SUMMARY: "# Summary\n"})
    assert done.returncode == 1
    assert "FRIENDPACK_YES=1 git commit" in done.stderr
    assert git("commit", "-qm", "Work", env={**os.environ, "FRIENDPACK_YES": "1"}).returncode == 0
    assert spawn("guard", "--yes", "--", "git", "push", "origin", "main").code == 0
    commands = [one["command"] for one in fp("journal", "--json").json["decisions"]]
    assert commands == ["git commit", "git push"]


@pytest.mark.parametrize(("answer", "refs"), [("y", ["refs/heads/main"]), ("n", [])])
def test_a_hook_asks_at_the_terminal(remote, answer, refs):
    commit({SUMMARY: "# Summary\n"})
    # For a sync there is nothing for guard itself to ask.
    command = ["guard", "--for", "sync", "--", "git", "push", "origin", "main"]
    at_terminal(*command, answers=[("Publish it anyway?", answer)])
    assert refs_in(remote) == refs


@pytest.mark.parametrize("level", ["confidential", "isolated"])
def test_a_strict_project_commits_and_pushes_only_to_an_approved_remote(remote, level):
    assert try_commit({"friendpack.toml": f'level = "{level}"\n'}).returncode == 0
    done = push()
    assert done.returncode == 1
    assert f'add "{remote}" to approved_destinations' in done.stderr
    user_settings(f"approved_destinations = ['{remote}']")
    assert push().returncode == 0


def test_a_project_in_a_subfolder_has_its_own_settings(remote):
    write_tree("web", {"friendpack.toml": 'level = "confidential"\n', SUMMARY: "# Summary\n"})
    fp("-C", "web", "allow", SUMMARY, "--reason", "our changelog")
    assert try_commit({f"web/{SUMMARY}": "# Summary\n"}).returncode == 0
    assert "a confidential project" in push().stderr
    user_settings(f"[projects.'{Path.cwd()}/web']\napproved_destinations = ['{remote}']")
    assert push().returncode == 0
    done = try_commit({"a.txt": token(), f"web/{LOG}": "hello\n"})
    assert done.stderr.startswith("a.txt:1: block:")
    run("git", "rm", "-qf", "a.txt")
    assert git("commit", "-qm", "Work").stderr.startswith(f"web/{LOG}: block:")


@pytest.mark.parametrize("place", ["../side", ".claude/worktrees/side"])
def test_a_linked_work_tree_has_the_hooks_and_the_untracked_level(remote, place):
    write_tree(".", {"friendpack.toml": 'level = "confidential"\n'})
    run("git", "worktree", "add", "-q", place)
    os.chdir(place)
    assert try_commit({"a.py": "a = 1\n"}).returncode == 0
    assert [one["changed"] for one in fp("hooks", "install", "--json").json["hooks"]] == [False] * 2
    assert "a confidential project" in push().stderr
    assert try_commit({LOG: "hello\n"}).returncode == 1


def test_earlier_hooks_keep_working_and_come_back(tmp_path):
    remote = repository(tmp_path / "app")
    script(HOOKS / "pre-push", '#!/bin/sh\n{ echo "$1"; cat; } > ../heard\n')
    script(HOOKS / "pre-commit", f"#!{sys.executable}\nimport os\nexit(os.path.exists('stop'))\n")
    before = read_tree(HOOKS)
    assert fp("hooks", "install", "--dry-run").code == 0
    assert read_tree(HOOKS) == before
    fp("hooks", "install")
    fp("hooks", "install")
    assert push("origin", "main").returncode == 0
    head = run("git", "rev-parse", "HEAD").decode().strip()
    heard = f"origin\nrefs/heads/main {head} refs/heads/main {'0' * 40}\n"
    assert (tmp_path / "heard").read_text("utf-8") == heard
    assert try_commit({"stop": "a"}).returncode == 1
    commit({LOG: "hello\n"})
    assert push("origin", "HEAD:other").returncode == 1
    assert refs_in(remote) == ["refs/heads/main"]
    fp("hooks", "remove")
    fp("hooks", "remove")
    assert read_tree(HOOKS) == before


def test_hooks_path_and_a_hook_that_goes_by_its_own_name(tmp_path):
    repository(tmp_path / "app")
    run("git", "config", "core.hooksPath", ".husky/_")
    script(".husky/_/pre-commit", '#!/usr/bin/env sh\n. "$(dirname "$0")/h"\n')
    write_tree(".", {".husky/_/h": 'basename "$0" > ../ran\nexit 0\n', "src": None})
    assert fp("-C", "src", "hooks", "install").code == 0
    assert try_commit({LOG: "hello\n"}).returncode == 1
    assert (tmp_path / "ran").read_text("utf-8") == "pre-commit\n"


def test_installing_never_overwrites_a_hook(remote):
    script(HOOKS / "pre-push", "#!/bin/sh\necho new\n")
    script(HOOKS / "pre-push.before-friendpack", "#!/bin/sh\necho old\n")
    before = read_tree(HOOKS)
    assert fp("hooks", "install").code == 2
    assert read_tree(HOOKS) == before


def test_the_hooks_fail_closed(remote, tmp_path):
    write_tree(".", {"friendpack.toml": 'level = "secret"\n'})
    assert push().returncode == 1
    Path("friendpack.toml").unlink()
    for hook in ("pre-commit", "pre-push"):
        script(HOOKS / hook, (HOOKS / hook).read_text("utf-8").replace(str(BIN), "/gone"))
    programs = write_tree(tmp_path / "bin", {})
    for name in ("git", "cat", "dirname"):
        (programs / name).symlink_to(need(name))
    bare = {**os.environ, "PATH": str(programs)}
    for done in (try_commit({"a.py": "a = 1\n"}, env=bare), push(env=bare)):
        assert done.returncode == 1
        assert "friendpack is gone" in done.stderr


def test_the_pre_commit_framework_gives_the_ref_in_variables(remote):
    commit({LOG: "hello\n"})
    given = {**os.environ, "PRE_COMMIT_REMOTE_NAME": "origin", "PRE_COMMIT_REMOTE_URL": str(remote)}
    codes = [
        spawn("hooks", "run", "pre-push", env={**given, "PRE_COMMIT_TO_REF": ref}).code
        for ref in ("main~", "main")
    ]
    assert codes == [0, 1]


def test_outside_a_repository(project):
    result = fp("hooks", "install")
    assert (result.code, result.err.splitlines()[0]) == (2, "error: this is not a git repository")
