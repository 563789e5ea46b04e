"""`friendpack guard`. Stand-in scripts take the place of the programs that would publish."""

import json
import os
import shlex
import signal
import subprocess
from pathlib import Path

import pytest

from tests.support.leaks import PUBLIC, commit, refs_in, repository, tarball, token, user_settings
from tests.support.platforms import not_on_windows
from tests.support.programs import FRIENDPACK, at_terminal, fp, need, run, spawn
from tests.support.trees import CONTEXT, LOG, SUMMARY, Link, write_tree

pytestmark = not_on_windows("has no sh, in which the stand-ins are written")

PACKAGE = {"package.json": '{"name": "app", "version": "1.0.0"}'}
CRATE = '[package]\nname = "{}"\nversion = "1.0.0"\nedition = "2021"\n'


@pytest.fixture(autouse=True)
def started(tmp_path, monkeypatch):
    """The file in which a stand-in writes its arguments."""
    record = tmp_path / "started"
    folder = tmp_path / "stand-ins"
    folder.mkdir()
    for name in ("twine", "uv", "uvx", "docker", "scp", "rsync", "rclone", "yarn", "send"):
        script = f'printf "%s\\n" "$@" > {shlex.quote(str(record))}'
        if name in ("rsync", "rclone"):
            # friendpack asks the real one what it would send, which names no remote.
            ask = f'exec {shlex.quote(need(name))} "$@"'
            script = f'case "$*" in *host:*|*nas:*) {script};; *) {ask};; esac'
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return record


def passes(line, *options):
    """Whether nothing is found in what a command would send. The command is never started."""
    result = fp("guard", "--dry-run", *options, "--", *shlex.split(line))
    findings = [one for one in result.err.splitlines() if ": block: " in one or ": warn: " in one]
    assert result.code == 0 or findings, result.err
    return not findings


def test_a_block_does_not_start_the_command_even_with_yes(project, started):
    result = spawn("guard", "--for", "publish", "--yes", "--", "send")
    assert (result.code, result.out, started.exists()) == (125, "", False)
    assert "error: blocked for publish: this includes conversation logs" in result.err


def test_a_warning_needs_a_terminal_or_yes(project, started):
    result = spawn("guard", "--", "send", "--yes", stdin=b"y\n")
    assert (result.code, started.exists()) == (125, False)
    assert "--yes" in result.err
    assert spawn("guard", "--yes", "--", "send").code == 0
    assert started.exists()


@pytest.mark.parametrize(("answer", "code"), [("y", 0), ("n", 125), ("", 125)])
def test_the_question_at_a_terminal(project, started, answer, code):
    (project / SUMMARY).unlink()
    question = "This includes conversation logs, private memory and a state file. Share them?"
    result = at_terminal("guard", "--", "send", answers=[(question, answer)])
    assert (result.code, started.exists()) == (code, code == 0)


def test_arguments_streams_and_exit_code_are_the_commands_own(tmp_path):
    repository(tmp_path / "app")
    script = 'cat; printf "[%s]" "$@"; echo oops >&2; exit 3'
    words = ["a b", "", "*", "--", "-h", "設計"]
    result = spawn("guard", "-q", "--", "sh", "-c", script, "sh", *words, stdin=b"\xff in\n")
    assert result == (3, b"\xff in\n" + "[a b][][*][--][-h][設計]".encode(), "oops\n")


@pytest.mark.parametrize("name", ["SIGTERM", "SIGPIPE"])
def test_signals_reach_the_command(tmp_path, name):
    number = signal.Signals[name]
    empty = write_tree(tmp_path / "empty", {})
    command = [FRIENDPACK, "guard", "sh", "-c", "echo ready; read never"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=empty, **pipes) as process:
        assert process.stdout.readline() == b"ready\n"
        process.send_signal(number)
        assert process.wait(timeout=30) == -number


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["--for", "all", "--", "send"],
        ["--", "no-such-program"],
        ["--", "twine", "upload", "missing.whl"],
        ["--", "uv", "publish"],
        ["--", "git", "push"],
        ["--", "rclone", "copy", "a", "b", "c"],
    ],
)
def test_every_failure_before_the_start_exits_125(project, started, arguments):
    result = spawn("guard", "--yes", *arguments)
    assert (result.code, started.exists()) == (125, False)
    assert result.err.startswith("error: ")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("twine upload -r test -u me -p words out/clean.tar.gz", True),
        ("twine --no-color upload out/clean.tar.gz out/leaky.tar.gz", False),
        ("twine upload 'out/*'", False),
        ("python3 -m twine upload out/clean.tar.gz", True),
        ("env A=1 uvx --from twine twine@6 upload out/clean.tar.gz", True),
        ("uv run twine upload out/clean.tar.gz", True),
        ("uv publish --token words", True),
        ("uv --directory other publish", False),
        ("uv publish --index test out/leaky.tar.gz", False),
        ("yarn publish --tag out out/clean.tar.gz", True),
        ("yarn publish out/leaky.tar.gz", False),
        ("scp -i .env -P22 -o A=b -rp src README.md host:", True),
        ("scp -r . me@host:app", False),
        ("scp -r linked host:", False),
        ("scp host:.env .", True),
        ("scp ../outside.txt host:", False),
        ("rsync -ave 'ssh -p 22' --log-file .env src/ host:app --bwlimit 10", True),
        ("rsync -a .friend /backup", False),
        ("rsync -a linked host:", True),
        ("rsync -aL linked host:", False),
        ("rsync -a web host:", False),
        ("rsync -a --exclude node_modules web host:", True),
        ("rsync -a --exclude=/node_modules/ web/ host:", True),
        ("rsync -a --exclude=/node_modules web host:", False),
        ("rsync -a --exclude=/web/node_modules web host:", True),
        ("rsync -a --include='*' --exclude node_modules web host:", False),
        ("rsync -aR --exclude=/node_modules web/ host:", False),
        ("rsync -a --files-from clean.list . host:", True),
        ("rsync -a --files-from leaky.list . host:", False),
        ("rclone --config .env copy --progress src nas:app --s3-acl private", True),
        ("rclone --s3-acl private sync .friend nas:app", False),
        ("rclone copy web nas: --exclude 'node_modules/**'", True),
        ("rclone copy web nas: --exclude node_modules", False),
        ("rclone bisync nas:app .friend", False),
        ("rclone rcat nas:file", False),
        ("docker build -t app -f Dockerfile src", True),
        ("docker --context home buildx build --pull --platform linux/arm64 src", True),
        ("docker build --build-context notes=.friend src", False),
        ("docker image build --tag=app .", False),
        ("docker build -", False),
        ("docker build -f - src", False),
        ("docker build -f ../outside.txt src", False),
        ("docker build -f ../outside.txt https://example.com/app.git", False),
        ("send src", False),
        ("nice -n 5 scp README.md host:", True),
        ("nice scp ../outside.txt host:", False),
        ("timeout -s KILL --foreground 60 nohup stdbuf -oL scp README.md host:", True),
        ("env -u A - B=1 scp README.md host:", True),
        ("env -C src scp main.py host:", True),
        ("env --chdir=out env -C ../dist twine upload a.tar.gz", True),
        ("env --chdir other uv publish", False),
        ("uv run --directory out twine upload clean.tar.gz", True),
    ],
)
def test_it_audits_the_very_files_that_a_command_is_given(project, line, expected):
    clean, leaky = tarball({"a/a.py": "a = 1\n"}), tarball({f"a/{LOG}": "hello\n"})
    files = {
        **PUBLIC,
        **dict.fromkeys([".env", "../outside.txt", "web/node_modules/a.js"], token()),
        **dict.fromkeys(["out/clean.tar.gz", "dist/a.tar.gz"], clean),
        **dict.fromkeys(["out/leaky.tar.gz", "other/dist/a.tar.gz"], leaky),
        "linked/notes": Link("../.friend"),
        "linked/loop": Link("."),
        "clean.list": "src/main.py\n",
        "leaky.list": f"src/main.py\r\n{LOG}\r\n",
        "Dockerfile": "FROM scratch\nCOPY . /\n",
    }
    write_tree(project, files)
    assert passes(line) == expected


@pytest.mark.parametrize(("program", "verb"), [("rsync", "-a"), ("rclone", "copy")])
@pytest.mark.parametrize("source", ["web", "web/"])
def test_exclusions_are_read_as_the_real_program_reads_them(tmp_path, program, verb, source):
    (tmp_path / "stand-ins" / program).unlink()
    real = need(program)
    write_tree(tmp_path, {"app/web/a/b/key.txt": token()})
    os.chdir("app")
    patterns = ["b", "b/", "/b/", "a/b/", "/a/", "/web/a/", "*.txt", "key.txt/", "a/*.txt", "b/**"]
    left_behind, passed = set(), set()
    for number, pattern in enumerate(patterns):
        words = [verb, "--exclude", pattern, source, str(tmp_path / str(number))]
        subprocess.run([real, *words], check=True, capture_output=True)
        if not any((tmp_path / str(number)).rglob("key.txt")):
            left_behind.add(pattern)
        if passes(shlex.join([program, *words])):
            passed.add(pattern)
    assert {"b/", "*.txt"} <= passed <= left_behind


def test_a_copied_repository_takes_its_history_along(tmp_path):
    repository(tmp_path / "app")
    assert passes("scp -r . host:")
    commit({"a.txt": token()})
    commit({"a.txt": "gone"})
    assert not passes("scp -r . host:")
    assert passes("rsync -a --exclude .git . host:")


def test_files_go_by_their_own_projects_level_and_loose_ones_by_this_ones(project, tmp_path):
    write_tree(tmp_path, {"client/friendpack.toml": 'level = "confidential"', "client/a": "a"})
    write_tree(tmp_path, {"build/a": "a"})
    assert passes("scp README.md ../build/a host:")
    assert not passes("scp README.md ../client/a host:")
    os.chdir("../client")
    assert not passes("scp ../build/a host:")
    assert not passes("rsync -a . nas:backup/client", "--for", "sync")
    user_settings('approved_destinations = ["nas:backup"]')
    assert passes("rsync -a . nas:backup/client", "--for", "sync")


def test_docker_is_public_only_once_it_pushes(tmp_path):
    os.chdir(write_tree(tmp_path / "app", {"Dockerfile": "FROM scratch\n"}))
    assert passes("docker build .")
    assert not passes("docker buildx build --push .")
    write_tree(".", {"friendpack.toml": 'level = "confidential"'})
    assert "is never published" in fp("guard", "-n", "--", "docker", "build", ".").err


@pytest.mark.parametrize("name", ["Dockerfile", ".dockerignore"])
def test_the_builder_gets_its_own_files_though_they_are_ignored(tmp_path, name):
    os.chdir(write_tree(tmp_path / "app", {"Dockerfile": "FROM scratch\n", ".dockerignore": "*\n"}))
    assert passes("docker build .")
    write_tree(".", {name: f"*\n# {token()}\n"})
    assert not passes("docker build .")


def test_npm_publishes_what_npm_lists(project):
    need("npm")
    write_tree(project, {**PUBLIC, **PACKAGE, ".gitignore": ".friend\n"})
    assert passes("npm publish --access public")
    write_tree(project, {".npmignore": "", "lib/package.json": PACKAGE["package.json"]})
    assert not passes("npm publish")
    assert passes("npm publish ./lib")


@pytest.mark.parametrize(
    "line",
    [
        "env -C . yarn publish",
        "env --chdir=. yarn publish",
        "env -S 'yarn publish'",
        "timeout 60 yarn publish",
        "nice -10 yarn publish",
        "send --retries 3 yarn publish",
        "send poetry publish",
        "sh -c 'send && yarn --silent publish --tag next'",
        "sh -c 'send;/usr/bin/twine upload not-built/*'",
        'sh -c "# it\'s time\nuv publish"',
        "sh -c 'sh -c \"git push\"'",
        "env -C ../empty sh -c 'cd ../app && poetry publish'",
    ],
)
def test_a_publish_is_one_behind_a_wrapper_or_in_a_script(project, started, line):
    write_tree(project, {**PUBLIC, **PACKAGE, "../empty/README.md": ""})
    result = spawn("guard", "--yes", "--", *shlex.split(line))
    assert (result.code, started.exists()) == (125, False)
    assert "error: blocked for publish: this includes conversation logs" in result.err


@pytest.mark.parametrize("line", ["send publish", "sh -c 'yarn test; send publish'", "uv build"])
def test_other_lines_only_share(project, line):
    result = fp("guard", "-n", "--", *shlex.split(line))
    assert (result.code, ": block: " in result.err) == (0, False)


def test_a_script_is_also_judged_by_what_it_sends_from_outside_the_folder(tmp_path):
    repository(tmp_path / "app")
    write_tree(tmp_path, {"outside.txt": token()})
    assert passes("sh -c 'scp README.md host:'")
    assert not passes("sh -c 'scp ../outside.txt host: 2>&1'")
    commit({"a.txt": token(), **PUBLIC})
    commit({"a.txt": "gone"})
    assert not passes("sh -c 'send && git push origin main'")


def test_what_was_not_read_is_named_with_its_flag(tmp_path):
    os.chdir(write_tree(tmp_path / "app", {"node_modules/a.js": token()}))
    assert spawn("guard", "--", "send") == (
        0,
        b"",
        "Not read: node_modules (regenerable; --everything reads them).\n",
    )
    assert not passes("send", "--everything")
    assert spawn("guard", "--", "rsync", "-a", "--exclude=node_modules", ".", "host:").err == ""


def test_a_lifecycle_script_is_unscanned_and_the_hint_gives_the_exact_way(tmp_path):
    need("npm")
    package = {"name": "app", "version": "1.0.0", "scripts": {"prepack": "touch ran"}}
    os.chdir(write_tree(tmp_path / "app", {**PUBLIC, "package.json": json.dumps(package)}))
    result = fp("guard", "-n", "--", "npm", "publish")
    assert result.code == 125
    assert "npm pack" in result.err.splitlines()[-1]
    assert passes("npm publish --ignore-scripts")
    assert not passes("npm publish --ignore-scripts false")
    assert not Path("ran").exists()


def test_a_workspaces_packages_are_audited_one_by_one(tmp_path):
    need("npm")
    files = {f"packages/{n}/package.json": f'{{"name": "{n}", "version": "1.0.0"}}' for n in "ab"}
    files |= {**PUBLIC, "package.json": '{"workspaces": ["packages/*"]}', "packages/b/a": token()}
    os.chdir(write_tree(tmp_path / "app", files))
    assert passes("npm publish -w a")
    assert not passes("npm publish --workspaces")
    assert not passes("npm publish -w unknown")


@pytest.mark.parametrize("manifest", ["{", "[]", '{"workspaces": 1}'])
def test_a_broken_manifest_is_named(project, manifest):
    write_tree(project, {"package.json": manifest})
    result = fp("guard", "-n", "--", "yarn", "publish", "--workspaces")
    assert result.code == 125
    assert result.err.startswith("note: ")
    assert "so all that the command could send was audited" in result.err
    assert ("package.json" in result.err.splitlines()[0]) == ("workspaces" not in manifest)


def test_cargo_publishes_the_chosen_package(tmp_path):
    need("cargo")
    files = {f"{name}/Cargo.toml": CRATE.format(name) for name in "ab"}
    files |= {**PUBLIC, "Cargo.toml": '[workspace]\nmembers = ["a", "b"]\nresolver = "2"\n'}
    os.chdir(write_tree(tmp_path / "app", {**files, "a/src/lib.rs": "", "b/src/lib.rs": token()}))
    assert passes("cargo publish -p a")
    assert not passes("cargo publish --manifest-path b/Cargo.toml")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("git push", True),
        ("git push -u origin main", True),
        ("git push -o leaky origin HEAD:leaky", True),
        ("git push origin :leaky", True),
        ("git push --delete origin leaky", True),
        ("git push --follow-tags origin main", True),
        ("git push origin +leaky:main", False),
        ("git -C src push origin leaky", False),
        ("git push --all", False),
        ("git push origin --tags", False),
        ("git push origin tag v1", False),
        ("git push --mirr origin", False),
        ("git push origin 'refs/heads/l*:refs/heads/l*'", False),
        ("git -c push.default=matching push", False),
        ("git -c remote.origin.push=leaky push", False),
        ("git -c alias.up='push --all' up", False),
        ("git --git-dir .git push", False),
    ],
)
def test_git_push_audits_the_refs_that_it_names(tmp_path, line, expected):
    repository(tmp_path / "app")
    run("git", "switch", "-qc", "leaky")
    commit({LOG: "hello\n"})
    run("git", "tag", "v1")
    run("git", "switch", "-q", "main")
    write_tree(".", {"src/untracked.txt": token()})
    assert passes(line) == expected


def test_git_push_audits_the_names_that_the_remote_would_get(tmp_path):
    repository(tmp_path / "app")
    assert not passes(f"git push origin main:{token()}")
    run("git", "switch", "-qc", f"fix/{token()}")
    assert not passes("git push origin HEAD")
    assert not passes("git push origin 'refs/heads/fix/*:refs/heads/done/*'")
    assert not passes("git push --all")
    assert passes("git push --follow-tags origin HEAD:clean")


def test_a_real_push_is_stopped_or_goes_through(tmp_path):
    remote = repository(tmp_path / "app")
    commit(CONTEXT)
    assert spawn("guard", "--yes", "--", "git", "push", "origin", "main").code == 125
    assert refs_in(remote) == []
    assert spawn("guard", "--", "git", "push", "origin", "main~:refs/heads/main").code == 0
    assert refs_in(remote) == ["refs/heads/main"]
