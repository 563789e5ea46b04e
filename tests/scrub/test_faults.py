"""A scrub that fails or dies at any write leaves every moment whole, and a next run finishes."""

import itertools
import os
import shutil
from datetime import UTC, datetime

import pytest

from friendpack.archive.pooled import read_list
from friendpack.keep.checkpoint.thin import thin
from friendpack.project.find import find_project
from friendpack.store.scrubs import read_scrubs
from tests.support.conversations import claude_talk
from tests.support.faults import KILLED, NOT_REACHED, run_with_fault
from tests.support.machines import Machine
from tests.support.pasted import MASK, contents_of_moments, converse, files_holding
from tests.support.platforms import not_on_windows
from tests.support.programs import ok
from tests.support.steps import TOKEN, user_settings
from tests.support.trees import CONTEXT, write_tree

pytestmark = not_on_windows("cannot fork")


def paste_and_save(machine, encrypted):
    """Leave the key in a remnant, checkpoints, a snapshot, a conversation and a side copy."""
    if encrypted:
        recipient = ok("keygen", "--json").json["recipient"]
        user_settings(machine.home, f'recipients = ["{recipient}"]\n')
    machine.checkpoint(CONTEXT)
    ended = claude_talk(machine.root, f"Try {TOKEN}")
    machine.checkpoint({"a": "1"})
    ended.unlink()
    live = converse(machine.home, machine.root, f"Use {TOKEN}")
    for text in "234":
        machine.checkpoint({"a": text})
    thin(find_project(), datetime(2100, 1, 1, tzinfo=UTC))
    assert any(each.is_remnant for each in machine.store.moments())
    ok("snapshot")
    side = write_tree(machine.home, {".claude/history.jsonl": f'{{"display":"Use {TOKEN}"}}\n'})
    return [live, side / ".claude/history.jsonl"]


def masked(data):
    return data.replace(TOKEN.encode(), MASK.encode())


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
@pytest.mark.parametrize("kill", [False, True], ids=["fail", "kill"])
def test_a_fault_at_each_write_loses_nothing_and_a_next_run_finishes(tmp_path, kill, encrypted):
    machine, clean = Machine(tmp_path / "desk"), tmp_path / "clean"
    with machine.at_work():
        on_disk = {path: masked(path.read_bytes()) for path in paste_and_save(machine, encrypted)}
        before = contents_of_moments()
    after = {
        number: {path: masked(data) for path, data in files.items()}
        for number, files in before.items()
    }
    shutil.copytree(machine.home, clean)
    for fault in itertools.count(1):
        with machine.at_work():
            code = run_with_fault(fault, kill, ["scrub", "--yes"])
            if code == NOT_REACHED:
                break
            assert code in ((KILLED,) if kill else (0, 2, 3)), fault
            interrupted = contents_of_moments()
            assert interrupted.keys() == before.keys(), fault
            for number, files in interrupted.items():
                assert files in (before[number], after[number]), (fault, number)
            if code != 0:
                ok("scrub", "--yes")
            assert contents_of_moments() == after, fault
            assert {path: path.read_bytes() for path in on_disk} == on_disk, fault
            assert files_holding(machine.home) == [], fault
            store = find_project().store
            named = {name for each in store.pool.checkpoints() for name in read_list(each.path)}
            assert store.pool.frame_names() == named, fault
            assert not read_scrubs(store).is_unfinished, fault
            ok("verify", "--all")
        os.chdir(tmp_path)
        shutil.rmtree(machine.home)
        shutil.copytree(clean, machine.home)
    assert fault > 20
