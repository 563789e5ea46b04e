"""The versions that history gives, against opening every moment."""

import random

import pytest

from friendpack.crypto.keys import Keys, new_identity
from friendpack.entry import Kind
from friendpack.history.history import History
from friendpack.project.files import context_files
from friendpack.project.find import find_project
from tests.support.programs import ok
from tests.support.steps import flip, user_settings
from tests.support.trees import MEMORY, write_tree

PATHS = ["a", "b", "src/c", "src/d", MEMORY, ".friend/notes.md"]
SAVES = [["checkpoint"], ["checkpoint"], ["snapshot"], ["snapshot", "--context-only"]]


def live(root, rng, saves):
    for _ in range(saves):
        for path in rng.sample(PATHS, 2):
            if rng.random() < 0.3:
                (root / path).unlink(missing_ok=True)
            else:
                write_tree(root, {path: rng.choice(["one", "two", "three"])})
        ok(*rng.choice(SAVES))


def assert_true_to_the_moments(keys=None):
    project = find_project()
    for context_only in (False, True):
        timelines = History(project, keys).timelines(context_only=context_only)
        assert sum(len(line.moments) for line in timelines) == len(project.store.moments())
        for timeline in timelines:
            for position, moment in enumerate(timeline.moments):
                entries = moment.open(keys).entries
                if context_only:
                    entries = context_files(project, entries.values())
                told = {path: timeline.entry_at(position, path) for path in timeline.runs}
                assert {path: entry.sha256 for path, entry in told.items() if entry} == {
                    path: entry.sha256 for path, entry in entries.items()
                }


@pytest.mark.parametrize("seed", range(2))
def test_the_index_agrees_with_the_moments_whatever_happens_to_it(project, seed):
    rng, index = random.Random(seed), find_project().store.index
    live(project, rng, 10)
    assert_true_to_the_moments()
    flip(index, index.stat().st_size // 2)
    assert_true_to_the_moments()
    ok("prune", "3", "6", "--yes")
    assert_true_to_the_moments()
    index.unlink()
    assert_true_to_the_moments()


def test_encrypted_moments_have_a_history_and_nothing_in_the_index(project, home):
    secret, recipient = new_identity()
    user_settings(home, f'recipients = ["{recipient}"]')
    live(project, random.Random(1), 8)
    assert_true_to_the_moments(Keys([write_tree(home, {"key": secret}) / "key"]))
    assert not find_project().store.index.exists()


def test_the_index_and_the_timeline_grow_with_the_changes_alone(project):
    write_tree(project, {f"many/{number}": str(number) for number in range(300)})
    for number in range(10):
        write_tree(project, {"a": str(number)})
        ok("checkpoint")
    history = History(find_project())
    runs = history.timeline(history.moments, context_only=False).runs
    files = [run for path in runs for run in runs[path] if run.entry.kind is Kind.FILE]
    assert (len(runs["a"]), len(files)) == (10, 300 + 6 + 10)
    assert find_project().store.index.stat().st_size < 5000


def test_a_pruned_moment_leaves_no_name_in_the_index(project):
    for files in ({}, {"merger.txt": "x"}):
        write_tree(project, files)
        ok("checkpoint")
    (project / "merger.txt").unlink()
    ok("checkpoint")
    assert b"merger" in find_project().store.index.read_bytes()
    ok("prune", "2", "--yes")
    assert ok("list", "README.md").out
    assert b"merger" not in find_project().store.index.read_bytes()


def test_a_damaged_checkpoint_costs_only_its_own_versions(project):
    for number in range(3):
        write_tree(project, {"a": str(number)})
        ok("checkpoint")
    store = find_project().store
    store.index.unlink()
    middle = store.checkpoints()[1]
    middle.path.write_bytes(middle.path.read_bytes()[:40])
    changes = ok("list", "a", "--json").json["checkpoints"]
    assert {3, 1} <= {checkpoint["number"] for checkpoint in changes}
