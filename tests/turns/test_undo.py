"""`undo` takes back one turn, and keeps everything else."""

import re
import shlex
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from friendpack.crypto.keys import Keys
from friendpack.errors import FriendpackError
from friendpack.keep.restore import apply
from friendpack.keep.undo.verbs import undo
from friendpack.project.find import find_project
from tests.support.leaks import commit
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, need, ok, run
from tests.support.stand_in import RefusedError
from tests.support.steps import TOKEN, user_settings
from tests.support.trees import LOG, read_tree
from tests.support.workday import Day
from tests.turns.files import LINES, by_hand, paths_of, turns


def spoil(agent, prompt="spoil"):
    agent.prompt(prompt)
    agent.edit("a.txt", "line 5\n", "spoilt\n")
    agent.bash("rm -r docs && mkdir new && echo x > new/設定.txt && chmod +x b.txt")
    agent.stop()


def contents(root):
    return {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}


def test_a_turn_is_undone_later_edits_are_kept_and_a_second_undo_redoes(project, agent):
    spoil(agent)
    turns()
    by_hand("a.txt", "line 30\n", "mine\n")
    by_hand("README.md", "App", "Mine")
    spoilt = contents(project)
    result = ok("undo", "--yes", "--json").json
    assert (result["turn"], result["conflicts"]) == ("t1", [])
    assert Path("a.txt").read_text() == LINES.replace("line 30\n", "mine\n")
    assert Path("README.md").read_text() == "# Mine\n"
    assert Path("docs/guide.md").read_text() == "guide\n"
    assert not Path("new").exists()
    assert not Path("b.txt").stat().st_mode & 0o100
    assert "undone already" in ok("undo", "t1", "--yes").out
    assert "[undone]" in ok("list").out
    assert ok("undo", "--yes", "--json").json["turn"] is None
    assert "[undone]" not in ok("list").out
    assert contents(project) == spoilt


def test_a_collision_stays_and_is_named_with_the_way_to_its_older_version(project, agent):
    spoil(agent)
    turns()
    by_hand("a.txt", "spoilt\n", "mended\n")
    result = fp("undo", "--yes")
    assert result.code == 3
    assert "mended\n" in Path("a.txt").read_text()
    assert Path("docs/guide.md").exists()
    command = re.search(r"friendpack (show .*)", result.out)[1]
    assert ok(*shlex.split(command)).out == LINES


def test_a_hand_edit_between_two_edits_of_one_file_is_kept(agent):
    agent.prompt("twice")
    agent.edit("a.txt", "line 5\n", "first\n")
    turns()
    by_hand("a.txt", "line 15\n", "mine\n")
    agent.edit("a.txt", "line 25\n", "second\n")
    turns()
    patch = ok("diff", "t1", "--patch").out
    assert ("+first" in patch, "+second" in patch, "+mine" in patch) == (True, True, False)
    ok("undo", "--yes")
    assert Path("a.txt").read_text() == LINES.replace("line 15\n", "mine\n")


def test_a_log_is_never_shortened_and_a_deleted_one_comes_back(agent):
    agent.prompt("talk")
    agent.bash(f"echo more >> {LOG}; echo x > c.txt")
    longer = Path(LOG).read_bytes()
    ok("undo", "--yes")
    assert (Path(LOG).read_bytes(), Path("c.txt").exists()) == (longer, False)
    agent.prompt("tidy")
    agent.bash("rm -r .friend")
    ok("undo", "--yes")
    assert Path(LOG).read_bytes() == longer


def test_commits_stay_and_a_deleted_repository_comes_back(agent):
    git = need("git")
    run(git, "init", "-q")
    commit({"c.txt": "one"})
    agent.prompt("commit")
    agent.bash("echo two > c.txt && git commit -qam two")
    assert "commits" in ok("undo", "--yes").out
    assert Path("c.txt").read_text() == "one"
    agent.prompt("wipe")
    agent.bash("rm -rf .git")
    ok("undo", "--yes")
    assert b"two" in run(git, "log", "-1", "--format=%s")


def test_a_turn_stays_true_and_undoable_when_its_checkpoints_go(agent):
    spoil(agent)
    last = turns()["spoil"]["after"]
    agent.prompt("other")
    agent.edit("README.md", "App", "Other")
    turns()
    ok("prune", f"@{last}", "--yes")
    listed = turns()
    assert (listed["spoil"]["after"], paths_of(listed["other"])) == (None, {"README.md"})
    assert '"other"' not in ok("list", "new").out
    ok("undo", "t1", "--yes")
    assert (Path("a.txt").read_text(), Path("README.md").read_text()) == (LINES, "# Other\n")


def test_what_is_typed_while_the_question_stands_is_not_lost(agent):
    spoil(agent)

    def ask(job):
        by_hand("a.txt", "line 30\n", "mine\n")
        return True

    with pytest.raises(FriendpackError, match="just changed"):
        undo(find_project(), None, ask, keys=Keys())
    assert "mine\n" in Path("a.txt").read_text()


@pytest.mark.parametrize("command", ["restore", "undo"])
def test_an_interrupted_undo_is_finished_or_reversed(project, agent, monkeypatch, command):
    spoil(agent)
    turns()
    by_hand("a.txt", "line 30\n", "mine\n")
    spoilt = contents(project)
    with monkeypatch.context() as patched:
        patched.setattr(apply, "_put_in_place", lambda *arguments: Path("nowhere/x").touch())
        assert fp("undo", "--yes").code == 2
    assert "t1" in ok("status").err
    ok(command, "--yes")
    if command == "undo":
        assert contents(project) == spoilt
    else:
        assert Path("a.txt").read_text() == LINES.replace("line 30\n", "mine\n")
        assert Path("docs/guide.md").exists()


def test_a_typed_undo_never_reaches_the_model_and_the_next_prompt_tells_it(agent):
    spoil(agent)
    with pytest.raises(RefusedError, match=r"\nUndone\. Another"):
        agent.prompt("ｆｒｉｅｎｄｐａｃｋ\u3000undo ")
    assert Path("a.txt").read_text() == LINES
    with pytest.raises(RefusedError, match="no turn `t9`"):
        agent.prompt("friendpack undo t9")
    agent.prompt("friendpack undo is a command; explain it")
    agent.prompt("go on")
    (told,) = agent.told_model
    assert "- a.txt" in told


def test_with_encryption_a_turn_is_undone_and_the_store_has_no_name_or_word(
    project, home, tmp_path, agent
):
    key = tmp_path / "key"
    recipient = ok("keygen", "-o", key, "--json").json["recipient"]
    user_settings(home, f'recipients = ["{recipient}"]')
    before = contents(project)
    spoil(agent, "okapi")
    assert paths_of(turns("-i", key)["okapi"]) >= {"a.txt", "docs/guide.md", "new/設定.txt"}
    assert "[encrypted]" in ok("list").out
    ok("undo", "--yes", "-i", key)
    assert contents(project) == before
    stored = b"".join(contents(tmp_path / "store").values())
    assert not re.search(rb"okapi|a\.txt|guide|" + agent.id.encode(), stored)


def test_restore_goes_to_before_a_turn_and_names_what_it_discards(project, agent):
    before = read_tree(project)
    spoil(agent, f"use {TOKEN}")
    by_hand("README.md", "App", "Mine")
    turns()
    out = ok("restore", "t1", "--yes")
    assert 't1 "use ghp_********"' in out.out
    assert re.search("hand edits.*README.md", out.out)
    assert read_tree(project) == before
    ok("snapshot", "t1")
    assert "Claude Code at" not in ok("show", "t1").out


def test_turns_move_with_their_project(project, agent, monkeypatch):
    spoil(agent)
    turns()
    monkeypatch.chdir(shutil.copytree(project, project.with_name("copy")))
    shutil.rmtree(project)
    ok("init", "--adopt", project, "--yes")
    ok("undo", "t1", "--yes")
    assert Path("a.txt").read_text() == LINES


@not_on_windows("has no sh")
@pytest.mark.parametrize("seed", [1, 2])
def test_a_working_day_is_undone_turn_by_turn(tmp_path, seed):
    day = Day(tmp_path / "day", seed)
    day.live()
    assert list(day.saving_faults()) == []
    assert list(day.turns_faults()) == []


@pytest.fixture
def key(home, tmp_path):
    recipient = ok("keygen", "-o", tmp_path / "key", "--json").json["recipient"]
    user_settings(home, f'recipients = ["{recipient}"]')
    return ["-i", tmp_path / "key"]


def test_with_encryption_a_patchs_rename_is_undone(agent, key):
    ok("checkpoint")
    call = {"tool_name": "Write", "tool_input": {"file_path": "a.txt", "path": "moved.txt"}}
    agent.prompt("rename")
    turns(*key)
    with find_project().store.locked():
        agent._fire("PreToolUse", **call)
        Path("a.txt").rename("moved.txt")
        agent._fire("PostToolUse", **call)
    ok("undo", "--yes", *key)
    assert (Path("a.txt").read_text(), Path("moved.txt").exists()) == (LINES, False)


@pytest.mark.parametrize("is_edited", [False, True])
def test_with_encryption_a_thinned_turn_is_undone_only_if_no_other_work_is_mixed_in(
    agent, key, is_edited
):
    agent.prompt("spoil")
    agent.edit("a.txt", "line 5\n", "spoilt\n")
    after = turns(*key)["spoil"]["after"]
    by_hand("a.txt" if is_edited else LOG, "\n", "\nmine\n")
    ok("checkpoint")
    ok("prune", f"@{after}", "--yes", *key)
    assert fp("undo", "t1", "--yes", *key).code == (3 if is_edited else 0)
    assert ("mine" in Path("a.txt").read_text()) is is_edited


def test_a_turn_after_an_undo_and_a_redo_keeps_its_edits(agent):
    agent.prompt("first")
    agent.edit("a.txt", "line 5\n", "first\n")
    ok("undo", "--yes")
    ok("undo", "--yes")
    ok("checkpoint")
    agent.edit("a.txt", "line 25\n", "second\n")
    assert ok("undo", "--yes", "--json").json["turn"] == "t1"
    assert Path("a.txt").read_text() == LINES


def test_a_database_with_later_rows_in_its_log_is_a_conflict(agent):
    agent.prompt("migrate")
    script = "pragma journal_mode=wal; create table rows (text)"
    agent.bash(
        f'python3 -c \'import sqlite3; sqlite3.connect("app.db").executescript("{script}")\''
    )
    turns()
    with closing(sqlite3.connect("app.db")) as database:
        database.executescript("insert into rows values ('mine')")
        assert fp("undo", "t1", "--yes", "--json").json["conflicts"] == ["app.db"]


def test_restore_names_an_unsaved_hand_edit_of_a_file_that_a_turn_changed(agent):
    agent.prompt("spoil")
    agent.edit("a.txt", "line 5\n", "spoilt\n")
    turns()
    assert ok("restore", "t1", "--dry-run", "--json").json["discards"]["hand_edits"] == []
    by_hand("a.txt", "line 30\n", "mine\n")
    assert ok("restore", "t1", "--dry-run", "--json").json["discards"]["hand_edits"] == ["a.txt"]
