"""Roots, levels, moved projects and pruning."""

import os
import shlex
import shutil
from datetime import datetime
from pathlib import Path

import pytest

from tests.support.programs import at_terminal, fp, ok
from tests.support.steps import flip, listed, shown, snapshot, user_settings
from tests.support.trees import CONTEXT, MEMORY, read_tree, write_tree


def status(folder="."):
    return ok("-C", folder, "status", "--json").json


def numbers():
    return [one["number"] for one in listed()]


def test_the_root_is_the_nearest_marker_then_git_then_the_folder(tmp_path):
    tree = ["a/.friend", "a/b/.git", "a/b/c", "a/n/friendpack.toml", "g/.git", "g/x", "p/q"]
    write_tree(tmp_path, {path: "" if "toml" in path else None for path in tree})
    roots = {"a/b/c": "a", "a/n": "a/n", "g/x": "g", "p/q": "p/q"}
    assert {start: status(start)["root"] for start in roots} == {
        start: str(tmp_path / root) for start, root in roots.items()
    }
    assert status("a/n")["parent"] == str(tmp_path / "a")
    assert status("a")["nested"] == [{"path": "n", "level": "private"}]


def test_a_root_known_only_to_the_store_does_not_capture_a_repository(tmp_path):
    write_tree(tmp_path, {"work/repo/.git": None, "work/plain": None})
    ok("-C", "work", "snapshot")
    assert status("work/plain")["root"] == str(tmp_path / "work")
    assert status("work/repo")["root"] == str(tmp_path / "work/repo")


def test_the_level_is_inherited_and_remembered(project, home):
    write_tree(project, {f"inner/{MEMORY}": ""})
    assert (status()["level"], status()["level_origin"]) == ("private", "the default")
    user_settings(home, 'level = "public"')
    assert status()["level"] == "public"
    ok("init", "--level", "Confidential", "--yes")
    assert status("inner")["level_origin"] == "inherited from app"
    os.unlink("friendpack.toml")
    assert status()["level"] == status("inner")["level"] == "confidential"


def test_init_confirms_the_root_and_keeps_what_is_there(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path / "new", {".git": None, "src": None}) / "src")
    result = fp("init")
    assert (result.code, "--yes" in result.err, len(os.listdir(".."))) == (1, True, 2)
    assert str(tmp_path / "new") in at_terminal("init", answers=[("[y/N]", "y")]).out
    assert sorted(os.listdir("..")) == [".friend", ".git", "friendpack.toml", "src"]
    settings = tmp_path / "new/friendpack.toml"
    settings.write_bytes('# 社外秘\r\nLevel = "private"\r\n'.encode("cp932"))
    ok("init", "--level", "isolated", "--yes")
    assert settings.read_bytes() == '# 社外秘\r\nLevel = "isolated"\r\n'.encode("cp932")
    ok("init", "--here", "--yes")
    assert status()["level_origin"] == "inherited from new"


def test_status_says_what_changed_since_the_last_snapshot(project):
    snapshot("base")
    write_tree(project, {MEMORY: CONTEXT[MEMORY] + "- more\n", "new": ""})
    output = ok("status").out
    assert f"1 added, 1 modified since {shown(1)} (1 in the context)" in output
    assert all(part in output for part in (MEMORY, f"{shown(1)} base", "1 snapshot", "M6 の設計"))


@pytest.mark.parametrize("fate", ["taken apart", "deleted"])
def test_a_moved_project_gets_its_snapshots_back(project, tmp_path, monkeypatch, fate):
    write_tree(project, {"friendpack.toml": 'level = "confidential"'})
    saved = read_tree(project)
    snapshot("old")
    monkeypatch.chdir(tmp_path)
    if fate == "taken apart":
        new = write_tree(tmp_path / "quite-different", {})
        (project / "README.md").rename(new / "README.md")
        shutil.rmtree(project)
    else:
        shutil.rmtree(project)
        new = write_tree(tmp_path / "elsewhere/app", {})
    monkeypatch.chdir(new)
    assert f"init --adopt {shlex.quote(str(project))}" in ok("list").err
    assert "moved or deleted" in ok("list", "--all").out
    assert ("init --adopt" in ok("snapshot", "new", "-q").err) == (fate == "taken apart")
    ok("init", "--adopt", project, "--yes")
    assert sorted(numbers()) == [1, 2]
    assert status()["level"] == "confidential"
    ok("restore", "old", "--yes")
    assert read_tree(new) == saved
    assert [one["root"] for one in ok("list", "--all", "--json").json["projects"]] == [str(new)]


@pytest.mark.parametrize(
    ("flags", "kept"),
    [
        (["--keep-last", "2"], [7, 6, 2]),
        (["--keep-last", "0", "--include-labelled"], [7]),
        (["--keep-daily", "3"], [7, 5, 4, 2]),
        (["--keep-weekly", "2", "--include-labelled"], [7, 4]),
        (["--keep-monthly", "9", "--include-labelled"], [7, 3, 1]),
    ],
)
def test_prune_keeps_what_each_rule_says(project, clock, flags, kept):
    days = ["03-31", "04-01", "04-30", "05-15", "05-20", "05-21 09:00", "05-21 18:00"]
    for number, day in enumerate(days, 1):
        clock(f"2026-{day}")
        snapshot(*["milestone"] * (number == 2))
    assert [fp("prune", *flags).code, fp("prune", "--yes").code] == [1, 2]
    planned = ok("prune", *flags, "--dry-run", "--json").json["kept"]
    assert len(listed()) == 7
    ok("prune", *flags, "--yes")
    assert numbers() == [one["number"] for one in planned] == kept


def test_prune_keeps_the_newest_full_one_and_what_undo_needs(project, clock, monkeypatch):
    def restore():
        write_tree(project, {"new": ""})
        ok("restore", "--yes")

    clock("2026-01-01")
    snapshot()
    restore()
    restore()
    snapshot("--context-only")
    snapshot("--context-only")
    ok("prune", "--keep-last", "1", "--yes")
    assert numbers() == [5, 3, 1]
    clock(str(datetime.now()))
    restore()
    restore()
    ok("prune", "--keep-last", "0", "--yes")
    assert numbers() == [7, 6, 1]
    ok("undo", "--yes")
    assert Path("new").exists()


@pytest.mark.parametrize(("scope", "kept"), [([], [4, 3]), (["--context-only"], [4, 3, 1])])
def test_prune_does_not_count_on_a_damaged_snapshot(project, scope, kept):
    for flags in ([], scope, scope):
        snapshot(*flags)
    flip(snapshot(*scope), 200)
    ok("prune", "--keep-last", "1", "--yes")
    assert numbers() == kept
