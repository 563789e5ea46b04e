"""When a tool starts, whatever it could overwrite is in a checkpoint, or the user is told."""

import json
import mmap
import os
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest
from filelock import FileLock

from friendpack.agents import commands
from friendpack.agents.calls import tool_call
from friendpack.agents.registry import AGENTS
from friendpack.cli.hook import entry
from friendpack.keep.checkpoint import look
from friendpack.keep.hook import wait
from friendpack.project.find import find_project
from friendpack.system.left_alone import is_left_alone
from tests.agents.test_hooks import checkpoints, hook, shell
from tests.support.programs import fp, ok, spawn
from tests.support.steps import user_settings
from tests.support.trees import write_tree


def tool(name, folder, **arguments):
    return hook("tool", folder, tool_name=name, tool_input=arguments)


def in_process(folder, command):
    """Call the hook here, so that a test can shorten its waits."""
    payload = {"cwd": str(folder), "transcript_path": "", "tool_input": {"command": command}}
    return entry._handle(AGENTS["claude"], "tool", payload) or {}


def newest(path, *options):
    number = ok(*options, "list", "--json").json["checkpoints"][0]["number"]
    return ok(*options, "show", f"@{number}", path).out


def problems():
    return ok("status", "--json").json["problems"]


def eventually(condition):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    return result


@pytest.mark.parametrize(
    "command",
    [
        "ls -l && git status",
        "grep -rn TODO src 2>/dev/null | head -20",
        "cd src; sed -n '10,20p' main.py",
        "find . -name '*.py' | sort | wc -l",
    ],
)
def test_a_plain_reader_goes_by(command):
    assert commands.only_reads(command)


@pytest.mark.parametrize(
    "command",
    [
        "cat a > b",
        "echo a >/dev/null.txt",
        "ls & rm a",
        "ls\nrm a",
        "echo $(rm a)",
        "echo `rm a`",
        "find . -delete",
        "find . -name 'a|ls ' -de''lete",
        "sed -n -i 1p a",
        "sed -n '1w b' a",
        "sort -uo a a",
        "git diff --output=a",
        "git -c core.pager=x log",
        "git stash",
        "./ls",
        "A=b ls",
    ],
)
def test_whatever_could_write_does_not_go_by(command):
    assert not commands.only_reads(command)


def test_a_patch_names_its_files():
    patch = "*** Begin Patch\n*** Update File: 設定 a.py\n*** Move to: b.py\n+x\n*** End Patch"
    call = tool_call(
        AGENTS["codex"], {"tool_name": "apply_patch", "tool_input": {"command": patch}}
    )
    assert (call.files, call.command) == (["設定 a.py", "b.py"], "")


def test_only_a_tool_that_may_write_waits_for_a_checkpoint(project):
    assert shell("ls -l && git status", project) is None
    assert tool("Read", project, file_path="README.md") is None
    assert checkpoints() == []
    assert tool("mcp__notes__tidy", project) is None
    write_tree(project, {"README.md": "by hand"})
    assert shell("sh tidy.sh", project) is None
    assert [each["cause"] for each in checkpoints()] == ["command", "tool"]
    assert newest("README.md") == "by hand"


def test_a_tool_that_names_its_file_waits_only_for_that_one(project):
    ok("checkpoint")
    write_tree(project, {"README.md": "by hand"})
    tool("Edit", project, file_path=str(project / "src/main.py"))
    tool("Write", project, file_path="new.txt")
    assert len(checkpoints()) == 1
    tool("Edit", project, file_path=str(project / "README.md"))
    assert newest("README.md") == "by hand"


def test_the_project_is_saved_in_the_background_after_a_tool(project):
    assert hook("done", project, tool_name="Bash", tool_input={"command": "make"}) is None
    assert eventually(checkpoints)[0]["cause"] == "done"


@pytest.mark.parametrize(
    "change",
    [
        lambda root: (root / "src/new.py").write_text("new"),
        lambda root: (root / "README.md").write_text("# Bpp\n"),
        lambda root: (root / "README.md").unlink(),
        lambda root: (root / "src").rename(root / "lib"),
        lambda root: ok("prune", "@1", "--yes"),
        lambda root: user_settings(Path.home(), "agent_context = false"),
    ],
)
def test_a_look_sees_every_change(project, change):
    write_tree(project, {"package.json": "{}", ".next/a": "a", "node_modules/a": "a"})
    ok("checkpoint")
    write_tree(project, {".next/b": "b", "node_modules/a": "b"})
    assert look.read_look(str(project)).holds_all()
    change(project)
    after = look.read_look(str(project))
    assert not (after and after.holds_all())


def test_a_look_sees_a_write_that_moved_no_time(project):
    with open(project / "README.md", "r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[:1] = b"1"
        ok("checkpoint")
        mapped[:1] = b"2"
        assert not look.read_look(str(project)).holds_all()


def test_a_plain_folder_is_saved_and_that_is_said_once(tmp_path):
    folder = write_tree(tmp_path / "論文", {"thesis.md": "one"})
    assert "now keeps checkpoints" in shell("rm thesis.md", folder)["systemMessage"]
    write_tree(folder, {"thesis.md": "two"})
    assert shell("rm thesis.md", folder) is None
    assert newest("thesis.md", "-C", folder) == "two"


def test_the_home_folder_and_the_systems_are_left_alone(home, tmp_path):
    write_tree(home, {".ssh/id": "key", "work/a": "a"})
    for folder in (home, home / ".ssh", tmp_path, tmp_path.anchor):
        assert shell("touch x", folder) is None
    assert not (tmp_path / "store").exists()
    assert is_left_alone(os.environ.get("SYSTEMROOT", "/etc"))
    assert not is_left_alone(str(home / "work"))
    told = eventually(lambda: hook("prompt", home, prompt="hello"))
    assert "keeps no checkpoints" in told["systemMessage"]


@pytest.mark.parametrize(
    "command", ["cd .. && cd 'my lib' && make", 'cp a "../my lib/a"', "sed -i d ../my*/a"]
)
def test_another_project_that_a_command_names_is_saved_first(project, tmp_path, command):
    other = write_tree(tmp_path / "my lib", {".friend/notes.md": "x", "a": "an hour of work"})
    shell(command, project)
    assert newest("a", "-C", other) == "an hour of work"


def test_a_tools_own_clone_is_not_saved_for_being_run(project, home):
    write_tree(home, {".nvm/.git/HEAD": "x", ".nvm/bin/node": "x"})
    shell("~/.nvm/bin/node build.js", project)
    assert [Path(each["root"]) for each in ok("list", "--all", "--json").json["projects"]] == [
        project
    ]


def test_a_failure_is_told_once_and_stays_until_it_is_mended(project):
    ok("checkpoint")
    write_tree(project, {"README.md": "new", ".friendpackignore": "logs\\old\n"})
    answer = shell("make", project)
    assert list(answer) == ["systemMessage"]
    assert "not a valid pattern" in answer["systemMessage"]
    assert shell("make", project) is None
    assert shell("rm README.md", project)["hookSpecificOutput"]["permissionDecision"] == "ask"
    denied = shell("rm README.md", project, "codex")["hookSpecificOutput"]
    assert denied["permissionDecision"] == "deny"

    (problem,) = problems()
    assert problem["check"] == "hook"
    assert "not a valid pattern" in problem["message"]
    assert problem["hint"]
    assert "may be stale" in ok("restore", "@-1", "--dry-run").err
    (project / ".friendpackignore").unlink()
    assert fp("doctor").code == 3
    ok("checkpoint")
    assert problems() == []


def test_a_save_that_is_late_holds_back_only_what_destroys(project, monkeypatch):
    for name in ("_USUAL_SECONDS", "_BEFORE_DESTROYING_SECONDS"):
        monkeypatch.setattr(wait, name, 0.1)
    store = find_project().store
    store.make()
    with FileLock(store.folder / ".lock"):
        assert "not done in time" in in_process(project, "make")["systemMessage"]
        answer = in_process(project, "rm README.md")
        assert list(answer) == ["hookSpecificOutput"]
        assert answer["hookSpecificOutput"]["permissionDecision"] == "ask"
    assert eventually(checkpoints)[0]["cause"] == "late"
    assert len(problems()) == 1


def test_past_the_limit_the_largest_files_are_named_and_the_rest_is_saved(project, home):
    user_settings(home, "checkpoint_limit_mb = 1")
    write_tree(project, {"model.bin": bytes(2_000_000), "data.csv": bytes(600_000)})
    assert "model.bin" in shell("rm README.md", project)["systemMessage"]
    assert len(newest("data.csv")) == 600_000
    assert "model.bin" in problems()[0]["message"]
    ok("restore", "@1", "--yes")
    assert (project / "model.bin").exists()


def test_in_a_very_large_project_only_a_turns_first_write_waits(project, monkeypatch):
    monkeypatch.setattr(look, "MOST_FILES", 2)
    ok("checkpoint")
    assert "first write" in problems()[0]["message"]
    for command, count in (("make", 2), ("make", 2), ("rm README.md", 3)):
        write_tree(project, {"README.md": os.urandom(8).hex()})
        in_process(project, command)
        assert len(checkpoints()) == count


def test_a_hook_of_an_earlier_release_still_saves_and_asks_to_be_renewed(project, home):
    old = {"hooks": [{"type": "command", "command": "friendpack-hook claude shell"}]}
    write_tree(home, {".claude/settings.json": json.dumps({"hooks": {"PreToolUse": [old]}})})
    told = eventually(lambda: hook("prompt", project, prompt="hello"))
    assert "hooks install --agent claude" in told["systemMessage"]
    assert len(problems()) == len(checkpoints()) == 1


def test_a_broken_installation_stops_only_what_destroys_and_says_so_once(
    project, tmp_path, monkeypatch
):
    write_tree(tmp_path / "broken", {"msgspec.py": "raise ImportError"})
    paths = [str(tmp_path / "broken"), os.environ.get("PYTHONPATH", "")]
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(paths))
    assert list(shell("make", project)) == ["systemMessage"]
    assert shell("make", project) is None
    assert shell("rm README.md", project)["hookSpecificOutput"]["permissionDecision"] == "ask"


def test_saving_an_open_database_is_no_change_to_the_next_look(project):
    with closing(sqlite3.connect("chat.db")) as database:
        database.executescript("pragma journal_mode=wal; create table turns (text)")
        assert spawn("checkpoint").code == 0
        assert look.read_look(str(project)).holds_all()
        database.executescript("insert into turns values (1)")
        assert not look.read_look(str(project)).holds_all()


def test_status_shows_that_broken_settings_have_stopped_the_checkpoints(project):
    ok("checkpoint")
    write_tree(project, {"friendpack.toml": "level = "})
    assert fp("status").code == 2
    assert "friendpack.toml" in shell("make", project)["systemMessage"]
    assert "friendpack.toml" in problems()[0]["message"]


@pytest.mark.parametrize("command", ["rm -rf data/*", "cd data && rm -rf *"])
def test_emptying_a_folder_that_no_checkpoint_holds_is_put_to_the_user(project, command):
    write_tree(project, {".friendpackignore": "data/", "data/a.csv": "1,2"})
    assert shell(command, project)["hookSpecificOutput"]["permissionDecision"] == "ask"
    assert shell(command.replace("data", "src"), project) is None
