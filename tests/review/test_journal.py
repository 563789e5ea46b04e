"""What the gate writes to the journal, and what it remembers from it."""

import stat

import pytest

from tests.support.leaks import token
from tests.support.platforms import WINDOWS
from tests.support.programs import NOTHING, fp, need, spawn
from tests.support.trees import LOG, write_tree


@pytest.fixture
def journal(tmp_path):
    return lambda: next((tmp_path / "store").glob("*/journal.jsonl"))


def test_blocks_acceptances_and_exceptions_are_recorded_without_secrets(project, journal):
    assert fp("journal") == (0, b"", "The journal is empty.\n")
    spawn("guard", "--yes", "--", *NOTHING)
    spawn("guard", "--", *NOTHING)
    fp("allow", LOG, "--reason", "公開する")
    before = journal().read_bytes()
    write_tree(project, {LOG: token()})
    spawn("guard", "--", *NOTHING, "--token", token(1))
    decisions = fp("journal", "--json").json["decisions"]
    assert [one["event"] for one in decisions] == ["accepted", "exception", "blocked"]
    assert [one["category"] for one in decisions[-1]["findings"]] == ["secret"]
    assert journal().read_bytes().startswith(before)
    assert not any(token(seed)[4:12] in journal().read_text("utf-8") for seed in (0, 1))
    assert WINDOWS or stat.S_IMODE(journal().stat().st_mode) == 0o600
    assert f"{LOG}: 公開する" in fp("journal", "--last", "2").out.splitlines()[0]


def test_the_third_acceptance_says_once_how_to_change_the_policy(project):
    notes = [spawn("guard", "--yes", "--", *NOTHING).err for _ in range(4)]
    assert ["three times" in note for note in notes] == [False, False, True, False]
    assert "friendpack allow" in notes[2]


def test_a_sync_destination_asks_again_only_about_new_findings(project, tmp_path):
    def sync(folder, *options):
        command = [need("rsync"), "-a", "src", tmp_path / folder]
        return spawn("guard", "--for", "sync", *options, "--", *command)

    write_tree(project, {"src/a.txt": token()})
    assert sync("disk", "--yes").code == 0
    assert sync("disk") == (0, b"", "")
    assert sync("other").code == 125
    write_tree(project, {"src/b.txt": token(1)})
    result = sync("disk")
    assert (result.code, "a.txt" in result.err, "b.txt" in result.err) == (125, False, True)


def test_a_line_cut_short_loses_no_other(project, journal):
    fp("allow", LOG, "--reason", "first")
    journal().write_bytes(journal().read_bytes() + b'{"time":')
    fp("allow", LOG, "--reason", "second")
    result = fp("journal")
    assert [line.split()[-1] for line in result.out.splitlines()] == ["first", "second"]
    assert "1 damaged line" in result.err


def test_a_store_that_cannot_be_written_changes_no_decision(project, tmp_path):
    (tmp_path / "store").write_text("not a folder")
    result = spawn("guard", "--yes", "--", *NOTHING)
    assert result.code == 0
    assert "this is not in the journal" in result.err
