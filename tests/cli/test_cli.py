"""What holds for every command."""

import os
import re
import subprocess
from pathlib import Path

import pytest

from friendpack.cli.app import GROUPS
from tests.support.programs import FRIENDPACK, fp, ok, spawn
from tests.support.steps import listed, noise, snapshot
from tests.support.trees import read_tree, write_tree

COMMANDS = [name for names in GROUPS.values() for name in names]
DOCS = "".join(
    path.read_text("utf-8") for path in (Path(__file__).parents[2] / "docs").glob("*.md")
)


def test_help_starts_with_the_main_job():
    assert re.findall(r"^  (\w+)  ", ok("--help").out, re.MULTILINE) == COMMANDS
    assert COMMANDS[:5] == ["setup", "undo", "snapshot", "restore", "audit"]


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_an_example_and_its_flags_are_in_the_manual(name):
    usage = ok(name, "-h").out
    assert re.search(rf"Examples?:\n(.*\n)*? +.*friendpack {name}\b", usage)
    flags = set(re.findall(r"^  (?:-\w, )?(--[\w-]+)", usage, re.MULTILINE)) - {"--help"}
    assert [flag for flag in flags if flag not in set(re.findall(r"--[\w-]+", DOCS))] == []


@pytest.mark.parametrize(
    "arguments",
    [["snapshoot"], ["list", "--nope"], ["-C", "nowhere", "list"], ["audit", "nowhere"]],
)
def test_an_error_is_a_line_and_a_hint_and_json_changes_no_exit_code(arguments):
    plain, as_json = fp(*arguments), fp(*arguments, "--json")
    assert re.fullmatch(r"error: .+\nhint: .+\n", plain.err)
    assert (plain.code, as_json.code, as_json.json["schema"]) == (2, 2, 1)
    assert set(as_json.json["error"]) == {"message", "hint"}


@pytest.mark.parametrize("command", [["snapshot"], ["restore", "--yes"]])
def test_a_disk_that_takes_no_more_is_one_line_and_changes_nothing(project, command):
    resource = pytest.importorskip("resource", reason="Windows has no limit on a file's size")
    write_tree(project, {"big": noise(2 << 20)})
    snapshot()
    write_tree(project, {"big": noise(2 << 20, 1), "README.md": "edited"})
    before = read_tree(project)
    limit = (resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
    result = spawn(*command, preexec_fn=lambda: resource.setrlimit(*limit))
    assert (result.code, result.err.count("\n"), "too large" in result.err) == (2, 2, True)
    assert (read_tree(project), len(listed())) == (before, 1)


def test_a_terminal_that_lacks_a_character_and_a_closed_pipe_are_no_errors(project):
    write_tree(project, {"big": noise(2 << 20)})
    snapshot("é✓")
    assert (
        "M5 完了".encode("cp932")
        in spawn("list", env={**os.environ, "PYTHONIOENCODING": "cp932"}).raw
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([FRIENDPACK, "show", "latest", "big"], **pipes) as process:
        assert len(process.stdout.read(1)) == 1
        process.stdout.close()
        assert process.stderr.read() == b""
