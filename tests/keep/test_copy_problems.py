"""A copy that has stopped is never a secret."""

from datetime import timedelta

import pytest
from msgspec.structs import replace

from friendpack.project.find import find_project
from tests.keep.test_sync import wait_until
from tests.support.programs import fp, ok
from tests.support.recording import call_hook
from tests.support.steps import TOKEN, snapshot
from tests.support.trees import write_tree


@pytest.fixture
def disk(project, tmp_path):
    disk = write_tree(tmp_path / "mnt/disk", {})
    snapshot()
    ok("sync", disk)
    return disk


def problems():
    return [problem["message"] for problem in ok("status", "--json").json["problems"]]


def said_in_agent(words):
    """Count how often prompts bring the words, up to one prompt after the first time."""
    answers = []

    def prompt():
        answers.append(call_hook("claude", "prompt", session_id="s", prompt="go").out)
        return words in answers[-1]

    wait_until(prompt)
    prompt()
    assert "no checkpoint" not in "".join(answers)
    return "".join(answers).count(words)


def test_a_refusal_stands_until_a_sync_succeeds(project, disk):
    write_tree(project, {"notes.txt": f"{TOKEN}\n"})
    snapshot()
    fp("sync", "--dry-run")
    assert problems() == []
    assert fp("sync").code == 1
    write_tree(project, {"new": "1"})
    ok("checkpoint")
    ok("sync", "--dry-run", "--yes")
    [message] = problems()
    assert "the last sync was refused" in message
    status = ok("status").out
    assert status.index("Copy:") < status.index("was refused")
    assert TOKEN not in status
    assert "stale" not in ok("restore", "--dry-run").err
    assert said_in_agent("the last sync was refused") == 1
    ok("sync", "--yes")
    assert problems() == []


def test_a_failure_is_a_problem(disk, tmp_path):
    disk.parent.rename(tmp_path / "away")
    assert fp("sync").code == 2
    [message] = problems()
    assert "the last sync failed" in message


def test_a_project_that_is_not_meant_to_be_copied_has_no_problem(project, tmp_path):
    write_tree(project, {"friendpack.toml": 'level = "isolated"'})
    snapshot()
    assert [fp("sync").code, fp("sync", tmp_path / "disk").code] == [2, 1]
    assert problems() == []


@pytest.mark.parametrize("days", [2, 4])
def test_a_copy_may_lag_for_three_days(project, disk, days):
    store = find_project().store
    [copy] = store.record().copies
    with store.locked():
        store.update(copies=(replace(copy, synced=copy.synced - timedelta(days=days)),))
    assert problems() == []
    write_tree(project, {"new": "1"})
    ok("checkpoint")
    assert len(problems()) == (1 if days > 3 else 0)
    if days > 3:
        assert said_in_agent("more than three days behind") == 1
        ok("sync")
        assert problems() == []
