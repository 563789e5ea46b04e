"""After a loss or a move, the commands lead to the good copy."""

import os
import shutil

import pytest

from friendpack import atomic
from tests.support.programs import ok
from tests.support.setups import git
from tests.support.steps import listed, shown, snapshot, user_settings
from tests.support.trees import CONTEXT, MEMORY, read_tree, write_tree

NOTES = "# Memory\n" + "".join(f"- decision {n}, and the reason for it\n" for n in range(30))


def test_restore_says_when_the_chosen_context_is_damaged_and_advises_none_such(project):
    write_tree(project, {MEMORY: NOTES})
    snapshot("good")
    write_tree(project, {MEMORY: "# Memory\n"})
    snapshot("--context-only")
    write_tree(project, {MEMORY: NOTES})
    assert f"The last good copy is in {shown(1)} good" in ok("restore", "@2", "--dry-run").err
    assert f" {shown(2)} " not in ok("restore", "--dry-run").err


@pytest.mark.parametrize("in_place", [False, True])
def test_an_empty_folder_gets_the_newest_files_and_the_newest_context(project, tmp_path, in_place):
    write_tree(project, {".friend/state.json": "{}"})
    snapshot()
    os.unlink(".friend/state.json")
    write_tree(project, {MEMORY: NOTES})
    snapshot("--context-only")
    expected = read_tree(project, metadata=False)
    for path in list(project.iterdir()):
        atomic.discard(path)
    ok("restore", "--yes", *([] if in_place else ["--to", tmp_path / "out"]))
    assert read_tree(project if in_place else tmp_path / "out", metadata=False) == expected


def test_a_renamed_project_keeps_its_numbers_its_level_and_its_nested_ones(project, tmp_path, home):
    user_settings(home, f"[projects.'{project}']\nlevel = 'confidential'")
    write_tree(project, {"inner/friendpack.toml": 'level = "isolated"', "inner/a": ""})
    ok("-C", "inner", "snapshot")
    os.unlink("inner/friendpack.toml")
    snapshot("one")
    os.chdir(tmp_path)
    os.chdir(project.rename(tmp_path / "別名") / "src")
    assert "its snapshots came along" in ok("snapshot", "two").err
    assert [(one["number"], one["label"]) for one in listed()] == [(2, "two"), (1, "one")]
    status = ok("status", "--json").json
    assert (status["level"], status["nested"][0]["level"]) == ("confidential", "isolated")


def test_a_new_project_does_not_inherit_a_deleted_ones_snapshots(project, tmp_path):
    snapshot()
    os.chdir(tmp_path)
    shutil.rmtree(project)
    os.chdir(write_tree(tmp_path / "other", {**CONTEXT, "README.md": "# App\n"}))
    assert listed() == []


def test_a_linked_work_tree_has_its_own_timeline_and_its_main_trees_level(project):
    git(project, "init", "-q")
    git(project, "commit", "-qm", "Start", "--allow-empty")
    write_tree(project, {"friendpack.toml": 'level = "confidential"'})
    snapshot()
    git(project, "worktree", "add", "-q", "trees/fix")
    os.chdir("trees/fix")
    assert (listed(), ok("status", "--json").json["level"]) == ([], "confidential")
