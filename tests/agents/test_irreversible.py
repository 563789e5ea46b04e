"""Commands that could not be undone are put to the user. Here they are only shown to the hook."""

import json
import subprocess
from pathlib import Path

import pytest

from friendpack.agents import triggers
from friendpack.agents.registry import AGENTS
from friendpack.cli.hook.gate import deletion_answer
from friendpack.keep.hook.job import Job
from tests.support.platforms import not_on_windows
from tests.support.programs import BIN, ok, run
from tests.support.trees import write_tree

PROJECT = {
    ".friendpackignore": "data/\ndist/\nout/\nempty/\n*.log\n",
    ".gitignore": "data/\ndist/\n",
    "src/main.py": "a = 1\n",
    "src/debug.log": "x",
    "logs/run.log": "x",
    "data/raw/家計.csv": "x",
    "dist/app.js": "x",
    "web/package.json": "{}",
    "web/out/index.html": "x",
    "empty/.gitkeep": "",
}
HOME = {
    "Documents/thesis.txt": "x",
    "build/mine/main.c": "x",
    "code/lib/.friend/notes.md": "x",
    "code/plain/node_modules/a/index.js": "x",
    "code/plain/notes.txt": "x",
    ".cache/pip/wheel": "x",
    ".npm/_cacache/index": "x",
}
ASKED = {
    "the home folder": [
        'rm -rf "$HOME"',
        "rm -r -f ~/",
        "cd && rm -fR .",
        "sudo sh -c 'cd ../..; rm --recursive ../home'",
        "find ~ -mindepth 1 -delete",
        "Remove-Item -Recurse -Force -LiteralPath $env:USERPROFILE",
        'cmd /c "rd /s /q %USERPROFILE%"',
        "echo 'rm -rf ~' | sh",
    ],
    "the store": ['rm -rf "$FRIENDPACK_STORE"', 'rm -rf "$FRIENDPACK_STORE"/*'],
    "which no checkpoint holds": [
        "rm -rf ~/Doc*",
        "rm -rf ~/{nothing,Documents}",
        "rm -rf ~/build/mine",
        "rm -rf ..",
        "npx rimraf ../plain",
        "find ../plain -type f -exec rm {} +",
        "Remove-Item dist,../plain -Recurse -ErrorAction Stop",
    ],
    ".friendpackignore": [
        "rm -rf data/raw",
        "rm -rf *",
        "rm -rf logs",
        "git clean -fdX",
        "cd ~ && git -C code/app clean -fdx -e logs",
    ],
}
PASSED = [
    "rm -rf src dist web empty absent",
    "rm -rf ../lib ../plain/node_modules",
    "rm -rf ~/.cache/pip ~/.npm",
    "rm -rf ~/../scratch",
    "rm -rf ~/Documents/thesis.txt",
    'rm -rf "$UNKNOWN/" $(./where)/data ""',
    'cd "$UNKNOWN" && rm -rf ../data',
    "rm -rf '~'",
    "find ~ -name '*.pyc' -delete",
    "git clean -fd -e logs",
    "git clean -fdx src",
    "git clean -fdxn",
    "git -C absent clean -fdx",
    "Remove-Item -Recurse ~ -WhatIf",
]


@pytest.fixture
def app(home, tmp_path, monkeypatch):
    write_tree(home, HOME)
    write_tree(tmp_path, {"scratch/file": "x"})
    monkeypatch.chdir(root := write_tree(home / "code/app", PROJECT))
    run("git", "init", "-q")
    run("git", "add", "src/main.py", "web/package.json")
    ok("checkpoint")
    return root


def reason_against(command):
    assert triggers.may_delete_folder(command), command
    job = Job()
    job.agent, job.words, job.folder = "claude", command, str(Path.cwd())
    job.starts = [job.folder]
    return (deletion_answer(AGENTS["claude"], job) or {}).get("reason", "")


def hook(agent, command):
    payload = json.dumps({"cwd": str(Path.cwd()), "tool_input": {"command": command}})
    arguments = [BIN / "friendpack-hook", agent, "tool"]
    answer = json.loads(subprocess.check_output(arguments, input=payload.encode()) or "{}")
    return answer.get("hookSpecificOutput", {}).get("permissionDecision")


def test_what_could_not_be_undone_is_named(app):
    for words, commands in ASKED.items():
        assert [command for command in commands if words not in reason_against(command)] == []


def test_nothing_else_is_stopped(app):
    assert list(filter(reason_against, PASSED)) == []


def test_a_folder_past_the_limit_is_not_held(app, home):
    write_tree(home, {".friend/friendpack.toml": "checkpoint_limit_mb = 1\n"})
    write_tree(app, {"video/take.mov": b"x" * 2_000_000})
    assert "take.mov, which is past" in reason_against("rm -rf video")
    assert reason_against("rm -rf src") == ""


def test_a_work_tree_counts_only_where_the_hook_does_not_save_it(app, home):
    run("git", "commit", "-qm", "Start")
    for place in ("code/tree", ".trees/tree"):
        run("git", "worktree", "add", "-q", "--detach", home / place)
        write_tree(home / place, {"new.txt": "x"})
    assert reason_against("git worktree remove --force ../tree") == ""
    assert reason_against("git worktree remove ~/.trees/tree") == ""
    assert "no checkpoint holds" in reason_against("git worktree remove -f ~/.trees/tree")


@not_on_windows("needs a privilege for links")
def test_a_link_is_followed_only_where_rm_follows_it(app, home):
    (app / "papers").symlink_to(home / "Documents")
    assert reason_against("rm -rf papers") == ""
    assert "Documents" in reason_against("rm -rf papers/")


def test_the_user_is_asked_or_else_the_command_is_denied(app):
    assert [hook(agent, "rm -rf ~") for agent in ("claude", "codex")] == ["ask", "deny"]
    assert hook("claude", "rm -rf src") is None


def test_a_check_that_fails_lets_the_command_go_on(app):
    assert hook("codex", "(" * 200 + "rm -rf src" + " )" * 200) is None


@pytest.mark.parametrize(
    "command",
    [
        "rm file",
        "rm -Force file",
        "git reset --hard",
        "git -C lib checkout -- .",
        "git checkout -f -b new",
        "git restore --staged --worktree .",
        "git stash drop",
        "git branch -D old",
        "git rm -f file",
        "echo $(rm file)",
        "ls | xargs rm",
        "dd if=/dev/zero of=disk.img",
        "rsync -a --remove-source-files a b",
        "robocopy a b /MIR",
        "python -c 'import shutil; shutil.rmtree(\"a\")'",
    ],
)
def test_these_destroy_and_need_no_parsing(command):
    assert (triggers.may_destroy(command), triggers.may_delete_folder(command)) == (True, False)


@pytest.mark.parametrize(
    "command",
    [
        "git checkout -b new",
        "git switch main",
        "git stash list",
        "git reset HEAD file",
        "git restore --staged file",
        "git rm -r --cached dist",
        "git worktree add ../tree",
        "git clean -n",
        "git commit -m 'clean up, and rm -r the rest'",
        "echo rm -rf",
        "grep -r unlink src && make",
        "docker rm web",
    ],
)
def test_these_are_harmless(command):
    assert (triggers.may_destroy(command), triggers.may_delete_folder(command)) == (False, False)
