"""`status` as the whole answer, for one project and for all."""

import shutil

from friendpack.crypto.keys import Keys
from friendpack.health.doctor.examine import examine
from friendpack.project.find import find_project
from friendpack.report.health import way_back
from friendpack.report.style import width
from tests.support.conversations import claude_talk
from tests.support.programs import ok
from tests.support.trees import CONTEXT, MEMORY, SUMMARY, write_tree


def test_only_agents_that_are_here_are_named_and_setup_is_the_next_step(project, home):
    write_tree(home, {".codex/config.toml": ""})
    out = ok("status").out
    assert ("Codex: no hook" in out, "`friendpack setup`" in out) == (True, True)
    ok("hooks", "install", "--agent", "all", "--yes")
    out = ok("status").out
    assert "Codex: not run yet; start it and approve" in out
    assert not any(name in out for name in ("Claude", "Gemini", "Copilot", "Cursor", "opencode"))
    write_tree(home, {".codex/hooks.json": "{}"})
    status = ok("status", "--json").json
    assert [problem["check"] for problem in status["problems"]] == ["hook"]
    assert "`friendpack setup`" in status["next_step"]


def test_each_damage_has_a_line(project):
    ok("snapshot")
    write_tree(project, {MEMORY: "", SUMMARY: ""})
    assert ok("status").out.count("is empty") == 2


def test_a_hooks_command_that_mends_one_of_several_files_says_so(project):
    ok("snapshot")
    write_tree(project, {MEMORY: "", SUMMARY: ""})
    damage = [each for each in examine(find_project(), Keys(), None) if each.is_damage]
    assert "(and 1 more); see `friendpack doctor`" in way_back(damage, find_project())
    assert "To go back: friendpack restore" in way_back(damage[:1], find_project())


def test_all_has_an_aligned_row_for_each_project_whatever_is_wrong_with_it(tmp_path):
    for name in ("good", "設計メモ", "gone", "broken"):
        ok("-C", write_tree(tmp_path / name, CONTEXT), "snapshot")
    ok("-C", tmp_path / "good", "sync", tmp_path / "disk")
    write_tree(tmp_path, {f"設計メモ/{MEMORY}": "", "broken/friendpack.toml": "level = ["})
    shutil.rmtree(tmp_path / "gone")
    rows = {row["name"]: row for row in ok("status", "--all", "--json").json["projects"]}
    assert [name for name, row in rows.items() if row["last_copy"]] == ["good"]
    assert [name for name, row in rows.items() if row["gone"]] == ["gone"]
    assert [name for name, row in rows.items() if row["error"]] == ["broken"]
    assert [problem["check"] for problem in rows["設計メモ"]["problems"]] == ["emptied"]
    heading, *lines = ok("status", "--all").out.splitlines()[:5]
    assert {width(line.partition("just now")[0]) for line in lines} == {heading.index("Last save")}


def test_projects_that_only_an_agent_knows_are_named(project, home):
    dormant = write_tree(home / "code/dormant", CONTEXT)
    claude_talk(dormant, "last spring's design")
    assert ok("status", "--all", "--json").json["unsaved_projects"] == [str(dormant)]
    assert "dormant" in ok("status", "--all").out
    assert "dormant" in ok("status").out
    ok("-C", dormant, "snapshot")
    assert ok("status", "--all", "--json").json["unsaved_projects"] == []
