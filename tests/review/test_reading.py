"""A confidential or isolated project's context is printed only to the user's own terminal."""

import pytest

from tests.support.programs import at_terminal, fp, ok
from tests.support.trees import LOG, SUMMARY, write_tree

ISOLATED = {"friendpack.toml": 'level = "isolated"\n'}
NOTES = {SUMMARY: "Decision: buy Northwind\n", LOG: "user: buy Northwind\n"}


@pytest.fixture
def isolated(project):
    write_tree(project, ISOLATED)
    ok("snapshot")
    write_tree(project, {**NOTES, "src/main.py": "a = 2\n"})
    ok("snapshot")
    return project


@pytest.mark.parametrize(
    ("command", "code"),
    [
        (["search", "buy"], 1),
        (["search", "buy", "--reveal"], 1),
        (["search", "buy", "--all"], 1),
        (["show"], 1),
        (["show", "2", SUMMARY], 1),
        (["transcript"], 1),
        (["status"], 0),
        (["list"], 0),
        (["list", "--all"], 0),
        (["list", SUMMARY, "--patch"], 0),
        (["diff", "1", "--patch"], 0),
    ],
)
def test_a_pipe_gets_none_of_it(isolated, command, code):
    for result in (fp(*command), fp(*command, "--json")):
        assert result.code == code
        assert "Northwind" not in result.out + result.err
        assert "base64" not in result.out


def test_a_pipe_still_gets_the_other_files(isolated):
    assert ok("show", "2", "src/main.py").out == "a = 2\n"
    diff = ok("diff", "1", "--patch")
    assert "+a = 2" in diff.out
    assert "only to your own terminal" in diff.err


def test_a_nested_projects_level_holds(project):
    write_tree(project, {SUMMARY: "buy milk\n"})
    write_tree(project / "inner", {**ISOLATED, **NOTES})
    ok("snapshot")
    result = ok("search", "buy")
    assert "milk" in result.out
    assert "Northwind" not in result.out
    assert "only to your own terminal" in result.err
    assert fp("show", "1", f"inner/{SUMMARY}").code == 1


@pytest.mark.parametrize("command", [["search", "buy"], ["search", "buy", "--all"], ["list"]])
def test_the_users_own_terminal_gets_it(isolated, command):
    assert "Northwind" in at_terminal(*command, answers=[]).out
