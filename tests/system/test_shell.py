"""Every command that friendpack or its manual suggests means the same in sh and in PowerShell."""

import ast
import json
import os
import re
import shlex
import sys
from pathlib import Path

import pytest

from friendpack.system import shell
from tests.support.platforms import not_on_windows
from tests.support.programs import fp, in_shell, ok
from tests.support.steps import snapshot
from tests.support.trees import MEMORY, write_tree

REPOSITORY = Path(__file__).parents[2]
WORDS = [
    "plain",
    "@12",
    "@-1",
    "a,b",
    "-x.y",
    "--only",
    "家計 (2)/メモ.md",
    "it's",
    "it’s",
    "$HOME",
]
WORDS += ["C:\\Users\\O'Neil\\a b", "~", "a;b|c&d", "*", "#1", "1e3", "%PATH%", "`n", "{a}"]
needs_sh = not_on_windows("has no sh")


def arguments_passed(name, lines, folder):
    """What a stand-in for friendpack is given by each line."""
    log = folder / f"{name}.log"
    source = f"import json, sys\nprint(json.dumps(sys.argv[1:]), file=open({str(log)!r}, 'a'))"
    write_tree(folder, {"bin/friendpack": f"#!{sys.executable} -IS\n{source}", "work": None})
    (folder / "bin/friendpack").chmod(0o755)
    env = {**os.environ, "PATH": f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"}
    done = in_shell(name, "\n".join(lines), cwd=folder / "work", env=env)
    assert (done.returncode, done.stderr) == (0, b"")
    return [json.loads(line) for line in log.read_text().splitlines()]


@needs_sh
@pytest.mark.parametrize("name", ["sh", "pwsh"])
def test_a_quoted_word_arrives_unchanged(name, tmp_path):
    line = shell.command_line(["friendpack", *WORDS])
    assert arguments_passed(name, [line], tmp_path) == [WORDS]


@needs_sh
@pytest.mark.parametrize("name", ["bash", "pwsh"])
def test_a_word_with_no_common_spelling_gets_the_systems_own(name, tmp_path, monkeypatch):
    monkeypatch.setattr(shell, "WINDOWS", name == "pwsh")
    words = ["it's $5", "two\nlines $x", "\x1b[31m'"]
    line = shell.command_line(["friendpack", *words])
    assert line.isprintable()
    assert arguments_passed(name, [line], tmp_path) == [words]


def suggested_commands():
    texts = [
        path.read_text("utf-8")
        for pattern in ("README*.md", "CHANGELOG.md", "docs/**/*.md")
        for path in REPOSITORY.glob(pattern)
    ]
    for path in REPOSITORY.glob("friendpack/**/*.py"):
        nodes = ast.walk(ast.parse(path.read_bytes()))
        strings = [node.value for node in nodes if isinstance(node, ast.Constant)]
        templates = [string for string in strings if isinstance(string, str)]
        texts += [re.sub(r"\{\w+\}", "FIELD", template) for template in templates]
    found = set()
    for text in texts:
        found.update(re.findall(r"`(friendpack [^`\n]+)`", text))
        for block in re.findall(r"^```(?:sh|console)\n(.*?)^```|Example:\n(.*)", text, re.M | re.S):
            found.update(re.findall(r"^[$ ]*(friendpack .*)", "".join(block), re.M))
    return sorted(command for command in found if "sha256:" not in command)


@needs_sh
def test_the_commands_of_the_manual_the_help_and_the_hints_suit_both_shells(tmp_path):
    commands = suggested_commands()
    assert "friendpack restore '@-1'" in commands
    in_sh = arguments_passed("sh", commands, tmp_path)
    assert len(in_sh) == len(commands)
    assert arguments_passed("pwsh", commands, tmp_path) == in_sh


def test_a_bare_number_is_a_ref_unless_a_label_or_a_time_is_spelt_so(project):
    for label in ("one", "two", "1"):
        write_tree(project, {"f": label})
        snapshot(label)
    shown = [ok("show", ref, "f").out for ref in ("2", "２", "1", "@1")]
    assert shown == ["two", "two", "1", "one"]
    assert fp("show", "4").code == 1


@pytest.mark.parametrize(("label", "ref"), [("later", "1"), ("1", "@1")])
def test_a_suggested_number_is_bare_where_that_is_safe(project, label, ref):
    snapshot()
    write_tree(project, {MEMORY: ""})
    fp("snapshot", label)
    command = fp("doctor", "--json").json["notes"][0]["command"]
    assert command.split()[2] == shell.argument(ref)
    ok(*shlex.split(command)[1:], "--yes")
    assert (project / MEMORY).read_bytes()
