"""`sync --auto`: the hooks copy after each turn, on the terms that the user gave."""

import os
import threading
import time
import tomllib
from datetime import timedelta
from pathlib import Path

import pytest
from msgspec.structs import replace

from friendpack.agents import activity
from friendpack.cli.hook.copying import copy_all
from friendpack.keep.sync.auto.run import sync_after_turn
from friendpack.project.find import find_project
from friendpack.project.user_wide import user_wide_project
from tests.keep.test_copy_problems import problems, said_in_agent
from tests.keep.test_sync import wait_until
from tests.support.platforms import not_on_windows
from tests.support.programs import at_terminal, fp, need, ok, run
from tests.support.stand_in import StandIn
from tests.support.steps import TOKEN, flip, snapshot, user_settings
from tests.support.trees import read_tree, write_tree


@pytest.fixture
def disk(project, tmp_path):
    ok("checkpoint")
    return write_tree(tmp_path / "mnt/ディスク", {})


@pytest.fixture
def key():
    return ok("keygen", "--json").json["recipient"]


@pytest.fixture
def agent(project):
    ok("hooks", "install", "--agent", "claude", "--yes")
    return StandIn(project, dict(os.environ))


@pytest.fixture
def move_clock(monkeypatch):
    def move(seconds):
        before = time.time
        monkeypatch.setattr(time, "time", lambda: before() + seconds)

    return move


def settings():
    path = Path.home() / ".friend/friendpack.toml"
    return path.read_text("utf-8") if path.exists() else ""


def automatic(folder="."):
    return ok("-C", folder, "status", "--json").json["auto_sync"]


def is_copied(project):
    moments, copies = project.store.moments(), project.store.record().copies
    return bool(moments and copies) and copies[0].newest == moments[0].created


def turn(folder=".", content=""):
    """Do in this process what a hook does at a turn's end, and say whether it was copied."""
    write_tree(folder, {"work.txt": f"{os.urandom(4).hex()} {content}\n"})
    ok("-C", folder, "checkpoint")
    copy_all([find_project(folder)], str(folder))
    return is_copied(find_project(folder))


def new_project(folder, level="private"):
    return write_tree(folder, {"friendpack.toml": f'level = "{level}"'})


@not_on_windows("has no sh for the stand-in")
def test_the_hooks_copy_a_later_secret_and_the_user_wide_context(
    disk, agent, home, tmp_path, monkeypatch
):
    write_tree(home, {".claude/CLAUDE.md": "Be brief.\n"})
    assert ok("sync", disk, "--auto", "--all", "--yes").err == ""
    assert f"automatic, to {disk} after each turn" in ok("status").out
    agent.prompt("add the key")
    agent.write("key.txt", f"{TOKEN}\n")
    agent.stop()
    wait_until(lambda: is_copied(user_wide_project()))
    assert problems() == []
    monkeypatch.setenv("FRIENDPACK_STORE", str(tmp_path / "other-store"))
    monkeypatch.chdir(write_tree(tmp_path / "machine/app", {}))
    ok("sync", disk, "--pull")
    ok("restore", "--yes")
    assert Path("key.txt").read_text() == f"{TOKEN}\n"


@not_on_windows("has no sh for the stand-in")
def test_the_agent_does_not_wait_for_a_copy_and_hears_once_of_its_failure(disk, agent, tmp_path):
    ok("sync", disk, "--auto", "--yes")
    with find_project().store.syncing():
        agent.prompt("go")
        agent.write("a.txt", "a\n")
        agent.stop()
        assert not is_copied(find_project())
    wait_until(lambda: is_copied(find_project()))
    disk.parent.rename(tmp_path / "away")
    agent.stop()
    assert said_in_agent("the last sync to") == 1


def test_one_run_waits_and_copies_the_turns_that_ended_meanwhile(disk):
    ok("sync", disk, "--auto", "--yes")
    runs = [threading.Thread(target=sync_after_turn, args=[find_project()]) for _ in range(4)]
    with find_project().store.syncing():
        for thread in runs:
            thread.start()
        wait_until(lambda: sum(thread.is_alive() for thread in runs) <= 2)
        write_tree(".", {"late.txt": "late\n"})
        ok("checkpoint")
    for thread in runs:
        thread.join()
    assert is_copied(find_project())


def test_plain_copies_need_one_yes_for_that_destination(disk, tmp_path):
    write_tree(".", {"key.txt": f"{TOKEN}\n"})
    ok("checkpoint")
    refused = fp("sync", disk, "--auto")
    assert (refused.code, "now or later" in refused.err, "--yes" in refused.err) == (1, True, True)
    assert "a real run asks" in ok("sync", disk, "--auto", "--dry-run").out
    assert (settings(), os.listdir(disk)) == ("", [])
    assert at_terminal("sync", disk, "--auto", answers=[("now or later", "y")]).code == 0
    ok("sync", "--auto")
    other = tmp_path / "other"
    assert fp("sync", other, "--auto").code == 1
    user_settings(Path.home(), settings().replace(f'\nto = "{disk}"', f'\nto = "{other}"'))
    assert (turn(), other.exists()) == (False, False)
    assert "was refused" in problems()[0]


@pytest.mark.parametrize("source", ["flag", "setting", "remembered"])
def test_recipients_need_no_yes_and_hold_for_later_projects(disk, key, home, tmp_path, source):
    if source == "setting":
        user_settings(home, f"recipients = ['{key}']")
    elif source == "remembered":
        ok("sync", disk, "--encrypt-to", key)
    flags = ["--encrypt-to", key] if source == "flag" else []
    assert key in ok("sync", disk, "--auto", "--all", *flags).out
    with find_project().store.locked():
        find_project().store.update(copies=())
    later = new_project(tmp_path / "later", "confidential")
    assert turn(later, TOKEN)
    assert find_project(later).store.record().copies[0].recipients == (key,)


def test_recipients_that_are_gone_never_mean_plain_copies(project, key, home, tmp_path):
    disk, line = write_tree(tmp_path / "disk", {}), f"recipients = ['{key}']\n"
    user_settings(home, line)
    ok("sync", disk, "--auto", "--yes")
    user_settings(home, settings().replace(line, ""))
    assert (turn(), list(disk.glob("*/*"))) == (False, [])
    [problem] = ok("status", "--json").json["problems"]
    assert ("was refused" in problem["message"], "Set `recipients`" in problem["hint"]) == (
        True,
        True,
    )


def test_a_hook_never_lets_plain_copies_join_encrypted_ones(disk, key, tmp_path):
    ok("sync", disk, "--auto", "--all", "--yes")
    elsewhere = new_project(tmp_path / "elsewhere")
    ok("-C", elsewhere, "snapshot")
    ok("-C", elsewhere, "sync", "--encrypt-to", key)
    with (its_store := find_project(elsewhere).store).locked():
        its_store.update(copies=())
    before = read_tree(disk)
    assert (turn(elsewhere), read_tree(disk)) == (False, before)
    assert "would join encrypted" in ok("-C", elsewhere, "status").out


@pytest.mark.parametrize(("level", "count"), [("confidential", 1), ("isolated", 0)])
def test_the_level_still_decides(disk, tmp_path, level, count):
    ok("sync", disk, "--auto", "--all", "--yes")
    strict, before = new_project(tmp_path / "strict", level), read_tree(disk)
    assert (turn(strict), read_tree(disk)) == (False, before)
    assert len(activity.take_messages(str(strict))) == count
    assert ("not automatic" in ok("-C", strict, "status").out) == (level == "isolated")


def test_a_failure_backs_off_and_recovers(disk, tmp_path, move_clock):
    ok("sync", disk, "--auto", "--yes")
    away = tmp_path / "away"

    def fail(times):
        disk.rename(away)
        for _ in range(times):
            move_clock(3601)
            assert not turn()
        away.rename(disk)

    fail(2)
    move_clock(61)
    assert not turn()
    move_clock(61)
    assert (turn(), problems(), len(activity.take_messages("."))) == (True, [], 1)
    fail(8)
    move_clock(3601)
    assert turn()
    fail(1)
    move_clock(-86400)
    assert turn()
    fail(1)
    ok("sync")
    assert (problems(), turn()) == ([], True)


def test_each_failure_stands_until_its_own_kind_of_sync_succeeds(disk, tmp_path):
    ok("sync", disk, "--auto", "--yes")
    assert fp("sync", tmp_path / "no/such/disk").code == 2
    assert (turn(), len(problems())) == (True, 1)
    disk.rename(tmp_path / "away")
    assert fp("sync", disk).code == 2
    ok("sync", tmp_path / "other")
    [message] = problems()
    assert f"the last sync to {disk} failed" in message
    ok("sync", "--no-auto", "--dry-run")
    assert problems() == [message]
    ok("sync", "--no-auto")
    assert (problems(), settings().strip(), turn()) == ([], "", False)


def test_a_missing_disk_is_said_once_for_all_projects(disk, tmp_path):
    other = new_project(tmp_path / "other")
    ok("-C", other, "checkpoint")
    ok("sync", disk, "--auto", "--all", "--yes")
    disk.rename(tmp_path / "away")
    copy_all([find_project(), find_project(other)], ".")
    assert len(activity.take_messages(".")) == 1


def test_a_bug_is_not_silent(disk, monkeypatch):
    ok("sync", disk, "--auto", "--yes")
    write_tree(".", {"new": "1"})
    ok("checkpoint")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", lambda descriptor: 1 / 0)
        patch.setattr(os, "link", lambda *paths, **options: 1 / 0)
        sync_after_turn(find_project())
    assert "has a bug (ZeroDivisionError)" in problems()[0]


def test_a_moment_that_is_left_out_is_told_and_holds_up_no_other(disk):
    ok("sync", disk, "--auto", "--yes")
    flip(damaged := snapshot("bad"), 200)
    assert (turn(), turn()) == (True, True)
    [notice] = activity.take_messages(".")
    assert f"the automatic copy lacks {damaged.name}" in notice


def test_idle_days_are_no_lag(disk):
    ok("sync", disk, "--auto", "--yes")
    [copy] = find_project().store.record().copies
    with find_project().store.locked():
        find_project().store.update(copies=(replace(copy, synced=copy.synced - timedelta(days=9)),))
    write_tree(".", {"new": "1"})
    ok("checkpoint")
    assert problems() == []


def test_one_project_can_be_kept_out(disk, home, tmp_path):
    mine = "# Mine.\nprivate_terms = ['zebra-corp']\n"
    user_settings(home, mine)
    other = new_project(home / "他")
    ok("-C", other, "checkpoint")
    ok("sync", disk, "--auto", "--all", "--yes")
    ok("-C", other, "sync", "--no-auto")
    assert tomllib.loads(settings())["auto_sync"]["~/他"] == {"off": True}
    second = tmp_path / "second"
    assert "Still left out" in ok("sync", second, "--auto", "--all", "--yes").out
    assert len(list(second.glob("*/"))) == 1
    assert (automatic(), automatic(other), turn(other)) == (str(second), None, False)
    ok("-C", other, "sync", disk, "--auto", "--yes")
    assert (automatic(other), turn(other)) == (str(disk), True)
    ok("sync", "--no-auto", "--all")
    assert (automatic(), automatic(other), settings().strip()) == (None, None, mine.strip())


def test_a_work_tree_follows_its_main_tree_and_keeps_what_it_inherits(
    project, disk, home, tmp_path
):
    user_settings(home, f"[projects.'{project}']\nprivate_terms = ['zebra-corp']\n")
    tree = tmp_path / "tree"
    for words in (["init"], ["add", "."], ["commit", "-m", "a"], ["worktree", "add", tree]):
        run("git", *words)
    ok("sync", disk, "--auto", "--yes")
    assert automatic(tree) == str(disk)
    ok("-C", tree, "sync", "--no-auto")
    assert (automatic(), automatic(tree)) == (str(disk), None)
    assert find_project(tree).settings.private_terms == ("zebra-corp",)


@pytest.mark.parametrize(
    "written",
    [
        "auto_sync = { all = { to = 'old:' } }",
        "auto_sync.all.to = 'old:'",
        "[Auto-Sync.all]\nTo = 'old:'",
        "[auto_sync.all]\nto = 'old:'\n[doctor]\ndisable = []\n[auto_sync.'~/a']\nto = 'old:'",
    ],
)
def test_tables_that_were_written_by_hand_are_changed_too(disk, home, written):
    user_settings(home, written)
    assert automatic() == "old:"
    ok("sync", disk, "--auto", "--all", "--yes")
    assert automatic() == str(disk)
    user_settings(home, written)
    ok("sync", "--no-auto", "--all")
    assert automatic() is None


def test_the_comment_above_the_next_table_stays_there(disk, home):
    rest = "\n# Why.\n[doctor]\ndisable = []\n"
    user_settings(home, f"[auto_sync.all]\nto = 'old:'\n{rest}")
    ok("sync", disk, "--auto", "--all", "--yes")
    assert (automatic(), settings().endswith(rest)) == (str(disk), True)
    ok("sync", "--no-auto", "--all")
    assert (automatic(), settings().endswith(rest)) == (None, True)


def test_a_project_cannot_turn_it_on(project):
    write_tree(project, {"friendpack.toml": "[auto_sync.all]\nto = 'theirs:'"})
    assert "not accepted in a file that travels" in fp("checkpoint").err


@pytest.mark.parametrize(
    "typed",
    [
        ":local,pass=hunter22:x",  # friendpack:allow
        "nas,pass=hunter22:x",  # friendpack:allow
        "sftp://me:hunter22@nas/x",  # friendpack:allow
        "me:hunter22@nas:x",
    ],
)
def test_a_password_is_neither_kept_nor_shown(disk, typed):
    result = fp("sync", typed, "--auto", "--yes")
    assert (result.code, "rclone config" in result.err, settings()) == (2, True, "")
    assert "hunter22" not in result.out + result.err + ok("status").out


def test_a_named_remote_is_kept(disk, monkeypatch):
    need("rclone")
    monkeypatch.setenv("RCLONE_CONFIG_NAS_TYPE", "local")
    ok("sync", f"nas:{disk.as_posix()}/", "--auto", "--yes")
    assert turn()


@pytest.mark.parametrize("flags", [[], ["--all"]])
def test_a_destination_that_fails_is_not_kept(project, disk, flags):
    assert (fp("sync", project / "in", "--auto", "--yes", *flags).code, settings()) == (2, "")


@pytest.mark.parametrize(
    "flags",
    [
        "--auto --pull",
        "--auto --passphrase",
        "--auto --no-auto",
        "--no-auto --pull",
        "--auto --all --global",
    ],
)
def test_options_that_exclude_each_other(disk, flags):
    result = fp("sync", disk, "--yes", *flags.split())
    assert (result.code, flags.split()[-1].strip("-") in result.err, settings()) == (2, True, "")
