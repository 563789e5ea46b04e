"""--all, deleting on purpose, and projects whose folders are gone."""

import os
import re
import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from friendpack.keep.compare.patch import _hunks
from friendpack.keep.search.find import search
from friendpack.project.find import find_project
from tests.support.conversations import claude_talk
from tests.support.programs import fp, ok
from tests.support.steps import listed, snapshot
from tests.support.trees import CONTEXT, LOG, MEMORY, read_tree, write_tree

NAMES = ["alpha", "beta", "家計"]


@pytest.fixture
def projects(tmp_path):
    roots = [write_tree(tmp_path / "work" / name, {**CONTEXT, "a.txt": name}) for name in NAMES]
    for root in roots:
        claude_talk(root, f"about {root.name}")
        ok("-C", root, "snapshot")
    return roots


def test_three_projects_reach_a_new_home_folder_in_two_commands(projects, tmp_path, monkeypatch):
    ok("sync", tmp_path / "copies", "--all")
    home = write_tree(tmp_path / "new-home", {"code": None})
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(home))
    monkeypatch.setenv("FRIENDPACK_STORE", str(tmp_path / "new-store"))
    os.chdir(home / "code")

    ok("sync", tmp_path / "copies", "--pull", "--all")
    ok("restore", "--all", "--yes")

    for old in projects:
        new = home / "code" / old.name
        assert read_tree(new, metadata=False) == read_tree(old, metadata=False)
        talks = ok("-C", new, "transcript", "--json").json["conversations"]
        assert [(c["title"], c["live"]) for c in talks if c["agent"] == "claude"] == [
            (f"about {old.name}", True)
        ]


def test_a_pull_of_one_mentions_the_others(projects, tmp_path, monkeypatch):
    ok("sync", tmp_path / "copies", "--all")
    monkeypatch.setenv("FRIENDPACK_STORE", str(tmp_path / "new-store"))
    os.chdir(write_tree(tmp_path / "else/alpha", {}))
    assert "Also there: beta and 家計" in ok("sync", tmp_path / "copies", "--pull").out


def test_one_failure_stops_no_other_project_and_each_keeps_its_level(projects, tmp_path):
    write_tree(projects[0], {"friendpack.toml": "level = "})
    write_tree(projects[1], {"friendpack.toml": 'level = "isolated"'})
    result = fp("snapshot", "--all")
    assert (result.code, result.out.splitlines()[-1]) == (
        2,
        "3 projects: 2 done, 1 failed (alpha).",
    )
    result = fp("sync", tmp_path / "copies", "--all", "--json")
    assert [(p["name"], p["exit"]) for p in result.json["projects"]] == list(
        zip(NAMES, [2, 1, 0], strict=True)
    )
    assert len(list((tmp_path / "copies").glob("[!.]*"))) == 1


def test_doctor_search_and_prune_cover_every_project(projects):
    assert ok("snapshot", "--all", "--quiet")[1:] == (b"", "")
    write_tree(projects[1], {MEMORY: ""})
    assert [p["exit"] for p in fp("doctor", "--all", "--json").json["projects"]] == [0, 3, 0]
    found = ok("search", "about beta", "--all").out
    assert ("beta:" in found, "alpha" in found) == (True, False)
    assert fp("search", "walrus", "--all").code == 1
    pruned = ok("prune", "--keep-last", "1", "--all", "--yes", "--json").json["projects"]
    assert [len(project["deleted"]) for project in pruned] == [1, 1, 1]


def test_a_deleted_project_is_reached_with_c_and_never_saved_empty(projects):
    gone, emptied, kept = projects
    before = read_tree(gone)
    shutil.rmtree(gone)
    shutil.rmtree(emptied)
    emptied.mkdir()
    write_tree(kept, {"a.txt": "edited"})
    assert [p["exit"] for p in fp("snapshot", "--all", "--json").json["projects"]] == [3, 3, 0]
    write_tree(kept, {"a.txt": "edited again"})
    assert ok("-C", gone, "show", "latest", "a.txt").out == "alpha"
    for command in (
        "list",
        "status",
        "verify",
        "transcript",
        "restore -n",
        "search tar",
        "diff @1 @1",
    ):
        ok("-C", gone, *command.split())
    assert (fp("-C", gone, "snapshot").code, fp("-C", gone, "restore").code, gone.exists()) == (
        2,
        1,
        False,
    )
    ok("restore", "--all", "--yes")
    assert read_tree(gone) == before
    assert [(root / "a.txt").read_text("utf-8") for root in (emptied, kept)] == [
        "beta",
        "edited again",
    ]


def test_named_moments_go_after_saying_what_goes_with_them(project, tmp_path):
    write_tree(project, {"draft.txt": "only here"})
    snapshot("draft")
    ok("sync", tmp_path / "copies")
    os.unlink("draft.txt")
    ok("checkpoint")
    snapshot()
    result = fp("prune", "draft", "@2")
    assert (result.code, len(listed())) == (1, 2)
    assert "these versions of 1 file:\n  draft.txt\nCopies of 1 snapshot stay at" in result.out
    ok("prune", "draft", "@2", "--yes")
    assert [moment.number for moment in find_project().store.moments()] == [3]
    assert fp("prune", "@3", "--keep-last", "1", "--yes").code == 2


def test_forgetting_a_project_leaves_its_files_its_level_and_the_others(projects, tmp_path):
    os.chdir(projects[0])
    ok("init", "--level", "confidential", "--yes")
    os.unlink("friendpack.toml")
    ok("checkpoint")
    fp("pack")
    before, folder = read_tree("."), find_project().store.folder
    assert fp("prune", "--everything").code == 1
    assert (
        "Deleted 1 snapshot, 1 checkpoint and the journal."
        in ok("prune", "--everything", "--yes").out
    )
    assert read_tree(".") == before
    assert [path.name for path in folder.iterdir() if path.name != ".lock"] == ["project.json"]
    assert ok("status", "--json").json["level"] == "confidential"
    ok("-C", projects[1], "prune", "--everything", "--yes")
    assert [p["name"] for p in ok("list", "--all", "--json").json["projects"]] == ["家計"]
    assert len(os.listdir(tmp_path / "store")) == 2


def test_search_has_todays_files_and_the_exact_text_first(project):
    write_tree(project, {MEMORY: "- ログは JSON で出す\n"})
    snapshot()
    write_tree(project, {MEMORY: "- 古い話\n- ログ JSON の件\n"})
    matches = ok("search", "ログ　ｊｓｏｎ", "--json").json["matches"]
    assert [(m["text"], m["exact"], m["current"], len(m["snapshots"])) for m in matches] == [
        ("- ログ JSON の件", True, True, 0),
        ("- ログは JSON で出す", False, False, 1),
    ]


def test_a_log_that_only_grew_is_read_once(project):
    for number in range(12):
        with open(LOG, "a") as log:
            log.write(f"user: heron {number}\n")
        snapshot("--format", "zip")
    read = []
    found = search(find_project(), "heron", progress=read.append)
    assert sorted(len(list(found.holding(match))) for match in found.matches) == list(range(1, 13))
    assert read.count(os.path.getsize(LOG)) == 1
    assert sum(read) < 2 * sum(len(content.encode()) for content in CONTEXT.values()) + 200


@given(
    st.lists(st.sampled_from("abcdefgh"), max_size=60),
    st.lists(st.sampled_from("abcdxyz"), max_size=60),
)
def test_a_patch_turns_the_old_text_into_the_new(old, new):
    result, at = [], 0
    for line in _hunks(
        "".join(f"{x}\n" for x in old),
        "".join(f"{x}\n" for x in new),
        "",
        lambda words, path: words,
    ):
        if line[0] == "@":
            start, size = map(int, re.findall(r"\d+", line)[:2])
            result, at = result + old[at : start - bool(size)], start - bool(size)
        else:
            assert line[0] == "+" or old[at] == line[1:]
            result, at = result + [line[1:]] * (line[0] != "-"), at + (line[0] != "+")
    assert result + old[at:] == new


def test_scattered_changes_in_a_long_file_are_all_shown(project):
    lines = [f"line {number % 50_000}\n" for number in range(80_000)]
    write_tree(project, {"long.txt": "".join(lines)})
    snapshot()
    lines[::100] = ["changed\n"] * 800
    write_tree(project, {"long.txt": "".join(lines)})
    (patch,) = ok("diff", "--patch", "--json").json["patches"]
    assert (
        Counter(line[0] for line in patch["lines"])["-"] == patch["lines"].count("+changed") == 800
    )
