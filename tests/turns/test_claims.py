"""A turn has the changes of its own tools, and no others."""

import os
import shutil
import threading
import time
from pathlib import Path

from friendpack.agents.agent import DONE, PROMPT, TOOL
from friendpack.agents.events import Event, write_event
from friendpack.project.find import find_project
from friendpack.store.turns import Head, Span
from tests.agents.test_saving import eventually
from tests.support.programs import ok
from tests.support.trees import write_tree
from tests.turns.files import by_hand, paths_of, turns


def call(command):
    return {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command}


def test_the_users_and_another_conversations_changes_are_not_the_turns(new_agent):
    one, other = new_agent(), new_agent()
    one.prompt("one")
    one.bash("echo 1 >> a.txt")
    by_hand("README.md", "App", "Mine")
    other.prompt("other")
    other.write("c.txt", "c")
    one.bash("mv docs manual")
    one.prompt("idle")
    eventually(lambda: "idle" in turns())
    listed = turns()
    moved = {"docs", "docs/guide.md", "manual", "manual/guide.md"}
    assert paths_of(listed["one"]) == {"a.txt", *moved}
    assert paths_of(listed["other"]) == {"c.txt"}
    assert (listed["one"]["conversation"], listed["one"]["unsure"]) == (one.id, [])
    out = ok("list").out
    assert "1 turn changed nothing" in out
    assert "1 changed (README.md)" in out
    history = ok("list", "a.txt", "--patch").out
    assert all(part in history for part in ('t1 "one"', "+1\n", "+line 0\n"))


def test_what_two_commands_at_once_have_changed_is_unsure(new_agent):
    agents = {"one": new_agent(), "other": new_agent()}
    for name, agent in agents.items():
        agent.prompt(name)
        agent._fire("PreToolUse", **call(name))
    for name, agent in agents.items():
        Path(name).write_text(name)
        agent._fire("PostToolUse", **call(name))
        time.sleep(0.06)
    listed = turns()
    assert (listed["one"]["unsure"], listed["other"]["unsure"]) == (["one"], ["one"])
    assert paths_of(listed["other"]) == {"one", "other"}
    assert "someone else's work" in ok("undo", "t1", "--dry-run").out


def test_an_interrupted_turn_is_a_turn_and_takes_no_later_work(new_agent):
    interrupted, later = new_agent(), new_agent()
    interrupted.prompt("interrupted")
    interrupted._fire("PreToolUse", **call("slow"))
    Path("half").write_text("half")
    later.prompt("later")
    later.bash("echo x > whole")
    listed = turns()
    assert (paths_of(listed["interrupted"]), listed["interrupted"]["unsure"]) == (
        {"half"},
        ["half"],
    )
    assert paths_of(listed["later"]) == {"whole"}
    ok("undo", "t1", "--yes")
    assert (Path("half").exists(), Path("whole").exists()) == (False, True)


def test_what_a_long_command_does_not_name_is_unsure(agent):
    agent.prompt("long")
    agent._fire("PreToolUse", **call("pytest && sed -i d a.txt"))
    by_hand("README.md", "App", "Mine")
    time.sleep(3)
    Path("a.txt").write_text("")
    agent._fire("PostToolUse", **call("pytest && sed -i d a.txt"))
    turn = turns()["long"]
    assert (paths_of(turn), turn["unsure"]) == ({"a.txt", "README.md"}, ["README.md"])


def test_a_file_that_is_written_again_before_it_is_saved_stays_the_turns(agent):
    agent.prompt("format on save")
    agent._fire("PreToolUse", **call("sed -i d a.txt"))
    with find_project().store.locked():
        Path("a.txt").write_text("agent")
        agent._fire("PostToolUse", **call("sed -i d a.txt"))
        by_hand("a.txt", "agent", "formatted")
    assert turns()["format on save"]["unsure"] == ["a.txt"]


def test_a_removal_is_not_claimed_by_a_command_whose_work_was_saved_before(new_agent):
    one, other = new_agent(), new_agent()
    one.prompt("one")
    other.prompt("other")
    one._fire("PreToolUse", **call("make"))
    Path("made").write_text("x")
    turns()
    with find_project().store.locked():
        one._fire("PostToolUse", **call("make"))
        other.bash("rm b.txt")
    listed = turns()
    assert (paths_of(listed["one"]), paths_of(listed["other"])) == ({"made"}, {"b.txt"})


def test_a_listing_waits_for_a_tool_whose_end_came_during_a_checkpoint(project):
    ok("checkpoint")
    store, now = find_project().store.turns, time.time_ns()
    store.write_head(Head(spans=[Span(turn=1, conversation="a", start_ns=now, end_ns=now)]))
    next_checkpoint = threading.Timer(1, store.write_head, [Head()])
    next_checkpoint.start()
    ok("list")
    assert store.head().spans == []
    next_checkpoint.join()


def test_the_first_checkpoint_to_record_a_turn_gives_it_what_it_removed_and_moved(project):
    write_tree(project, {"data/a.csv": "a", "docs/guide.md": "guide"})
    time.sleep(0.05)
    ok("checkpoint")

    def note(kind):
        event = Event()
        vars(event).update(kind=kind, time_ns=time.time_ns(), agent="claude", conversation="a")
        event.turn, event.prompt = began, b"tidy"
        write_event(str(project), event)

    time.sleep(0.05)
    began = time.time_ns()
    note(PROMPT)
    note(TOOL)
    shutil.rmtree("data")
    os.rename("docs", "manual")
    note(DONE)
    ok("checkpoint")
    folders = {"data", "docs", "manual"}
    assert paths_of(turns()["tidy"]) == {"data/a.csv", "docs/guide.md", "manual/guide.md", *folders}
