"""Find the command that another command would run."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import dropwhile, groupby
from pathlib import Path
from typing import NamedTuple

from friendpack.routes.arguments import names, split


class Command(NamedTuple):
    words: Sequence[str]
    folder: Path
    """Where it would run."""

    @property
    def program(self) -> str:
        return re.sub(r"(\.exe|\.cmd|\.bat|@.*)$", "", Path(self.words[0]).name.lower())


class _Wrapper(NamedTuple):
    valued: str = ""
    """Its options that take a value."""
    chdir: str = ""
    """Those whose value is the folder to run in."""
    verb: str = ""
    operands: int = 0
    """How many of its own come before the command."""


_PYTHON_RUNNER = "-p -w --extra --from --group --project --python --spec --with"
_WRAPPERS = {
    "env": _Wrapper("-a -S -u --argv0 --split-string --unset", chdir="-C --chdir"),
    "sudo": _Wrapper("-C -g -p -T -u --group --prompt --user", chdir="-D --chdir"),
    "doas": _Wrapper("-u"),
    "nice": _Wrapper("-n --adjustment"),
    "ionice": _Wrapper("-c -n --class --classdata"),
    "time": _Wrapper("-f -o --format --output"),
    "timeout": _Wrapper("-k -s --kill-after --signal", operands=1),
    "flock": _Wrapper("-E -w --conflict-exit-code --timeout --wait", operands=1),
    "taskset": _Wrapper(operands=1),
    "stdbuf": _Wrapper("-e -i -o --error --input --output"),
    "caffeinate": _Wrapper("-t -w"),
    **dict.fromkeys(("nohup", "setsid", "corepack"), _Wrapper()),
    "npx": _Wrapper("-p --package"),
    "uvx": _Wrapper(_PYTHON_RUNNER, chdir="--directory"),
    "uv": _Wrapper(_PYTHON_RUNNER, chdir="--directory", verb="run"),
    "poetry": _Wrapper("-P --project", chdir="-C --directory", verb="run"),
    **dict.fromkeys(("pipx", "pdm", "pipenv"), _Wrapper(_PYTHON_RUNNER, verb="run")),
}
_PYTHON = re.compile(r"py|(python|pypy)[\d.]*")
_OPERATORS = "();<>|&`\n"
_SCRIPT = re.compile(rf"[\s{_OPERATORS}]")
_MOST_NESTED = 4


def unwrap(command: Command) -> Command | None:
    """What a known wrapper, such as `timeout 60`, would run."""
    rest = command.words[1:]
    if _PYTHON.fullmatch(command.program):
        given = split(rest, names("-m -c -W -X"), stop=True)
        module = given.last("-m")
        return Command([module, *given.operands], command.folder) if module else None
    wrapper = _WRAPPERS.get(command.program)
    if wrapper is None:
        return None
    valued = names(f"{wrapper.valued} {wrapper.chdir}")
    given = split(rest, valued, stop=True)
    if wrapper.verb:
        operands = given.operands[given.operands[:1] == ["tool"] :]
        if operands[:1] != [wrapper.verb]:
            return None
        before, given = given, split(operands[1:], valued, stop=True)
        given.options[:0] = before.options
    words = dropwhile(lambda word: "=" in word or word == "-", given.operands[wrapper.operands :])
    folder = command.folder / (given.last(*names(wrapper.chdir)) or "")
    return Command(inner, folder) if (inner := list(words)) else None


def mentioned(command: Command, depth: int = 0) -> Iterator[Command]:
    """The command line, and each command of each argument that might be a shell's script."""
    yield command
    if depth == _MOST_NESTED:
        return
    for script in filter(_SCRIPT.search, command.words):
        folder = command.folder
        for words in _commands(script):
            if words[0] in ("cd", "pushd"):
                folder /= os.path.expanduser(words[-1])
            yield from mentioned(Command(words, folder), depth + 1)


def _commands(script: str) -> list[list[str]]:
    lexer = shlex.shlex(script.replace("\\\n", ""), posix=True, punctuation_chars=_OPERATORS)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        tokens = list(lexer)
    except ValueError:  # An odd quote, as in a comment.
        tokens = re.findall(rf"[{_OPERATORS}]|[^\s{_OPERATORS}'\"]+", script)
    runs = groupby(tokens, lambda token: bool(token.strip(_OPERATORS)))
    return [list(words) for are_words, words in runs if are_words]
