"""Finding and running other programs."""

import json
import os
import subprocess
import sys

import pytest

from friendpack.errors import FriendpackError
from friendpack.system import programs
from friendpack.text import path_text
from tests.support.platforms import not_under_wine

ECHO = "import json, sys; print(json.dumps(sys.argv[1:]))"


def script(folder, name, code):
    """A program that runs Python code: on Windows a .cmd file, as npm is."""
    folder.mkdir(exist_ok=True)
    (folder / f"{name}.py").write_text(code)
    line = f'"{sys.executable}" "{folder / name}.py"'
    if sys.platform == "win32":
        (folder / f"{name}.cmd").write_text(f"@{line} %*\n")
    else:
        (folder / name).write_text(f'#!/bin/sh\nexec {line} "$@"\n')
        (folder / name).chmod(0o755)


@pytest.mark.parametrize("entry", ["", ".", "bin", "{project}", "{project}/bin"])
def test_a_program_in_the_audited_folder_is_never_the_one_that_runs(
    project, tmp_path, monkeypatch, entry
):
    for folder in (project, project / "bin"):
        script(folder, "tool", "print('theirs')")
    monkeypatch.setenv("PATH", entry.format(project=project))
    with pytest.raises(programs.NotInstalledError):
        programs.run("tool", [], folder=project)
    script(tmp_path / "bin", "tool", "print('ours')")
    monkeypatch.setenv("PATH", os.environ["PATH"] + os.pathsep + str(tmp_path / "bin"))
    assert programs.run("tool", [], folder=project).stdout.strip() == b"ours"


def test_arguments_arrive_unchanged(tmp_path, monkeypatch):
    script(tmp_path / "my bin", "tool", ECHO)
    monkeypatch.setenv("PATH", str(tmp_path / "my bin"))
    words = ["a&b", "^1.0", "x|y>z", "a b", "", "表", "dir\\", "a b\\", "!x!", "a=b,c", 'say "hi"']
    assert json.loads(programs.run("tool", words).stdout) == words
    if sys.platform == "win32":
        with pytest.raises(FriendpackError, match="line break"):
            programs.run("tool", ["a\nb"])


@not_under_wine("has a cmd.exe that expands a line again and again")
def test_percent_signs_arrive_unchanged(tmp_path, monkeypatch):
    script(tmp_path / "bin", "tool", ECHO)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    assert json.loads(programs.run("tool", ["100%", "%PATH%"]).stdout) == ["100%", "%PATH%"]


def test_the_idle_shell_runs_nothing(tmp_path):
    shell, variables = programs.idle_shell()
    done = subprocess.run([shell, "-c", "echo > ran; exit 1"], env=os.environ | variables)
    assert (done.returncode, (tmp_path / "ran").exists()) == (0, False)


def test_a_message_in_cp932_is_read():
    said = "エラー: ファイルが見つかりません"
    assert programs.message_text(said.encode("cp932")) == said
    assert path_text(b"\x83\x47").encode(errors="surrogateescape") == b"\x83\x47"
