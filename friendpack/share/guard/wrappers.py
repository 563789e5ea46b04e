"""Find the command that another command would run."""

import re
from collections.abc import Iterator
from itertools import dropwhile
from typing import NamedTuple

from friendpack.routes.arguments import names, split
from friendpack.share.guard.shell import Command, commands_of

_SHELLS = ("sh", "bash", "zsh", "dash", "ksh", "ash", "fish", "cmd", "pwsh", "powershell")

_SCRIPT = re.compile(r"[\s();<>|&`]")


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
    **dict.fromkeys(("nohup", "setsid", "corepack", "command", "builtin", "bunx"), _Wrapper()),
    "exec": _Wrapper("-a"),
    "npx": _Wrapper("-p --package"),
    "uvx": _Wrapper(_PYTHON_RUNNER, chdir="--directory"),
    "uv": _Wrapper(_PYTHON_RUNNER, chdir="--directory", verb="run"),
    "poetry": _Wrapper("-P --project", chdir="-C --directory", verb="run"),
    **dict.fromkeys(("pipx", "pdm", "pipenv"), _Wrapper(_PYTHON_RUNNER, verb="run")),
}
_PYTHON = re.compile(r"py|(python|pypy)[\d.]*")
_MOST_NESTED = 4


def unwrap(command: Command) -> Command | None:
    """What a known wrapper, such as `timeout 60`, would run."""
    rest = command.words[1:]
    if _PYTHON.fullmatch(command.program):
        given = split(rest, names("-m -c -W -X"), stop=True)
        module = given.last("-m")
        return command._replace(words=[module, *given.operands]) if module else None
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
    own = given.operands[wrapper.operands :]
    inner = list(dropwhile(lambda word: "=" in word or word == "-", own))
    variables = dict(word.split("=", 1) for word in own[: len(own) - len(inner)] if "=" in word)
    folder = command.folder / (given.last(*names(wrapper.chdir)) or "")
    if not inner or (given.has("-S", "--split-string") and command.program == "env"):
        return None
    return command._replace(
        words=inner, folder=folder, variables={**command.variables, **variables}
    )


def script_of(command: Command) -> str | None:
    """What a shell is given to run."""
    words = command.words
    if command.program == "eval":
        return " ".join(words[1:])
    if command.program not in _SHELLS:
        return None
    for at, word in enumerate(words[:-1]):
        if re.fullmatch(r"-[a-z]*c[a-z]*|/c|-command", word.lower()):
            rest = [word for word in words[at + 1 :] if word != "--"]
            return " ".join(rest) if command.program in ("cmd", "pwsh", "powershell") else rest[0]
    echoed = (
        " ".join(c.words[1:]) if c.program in ("echo", "printf") else c.text
        for c in command.feeders
    )
    return command.text or next(echoed, None)


def mentioned(command: Command, depth: int = 0) -> Iterator[Command]:
    """The command line, and each command of each argument that might be a shell's script."""
    yield command
    for script in filter(_SCRIPT.search, command.words) if depth < _MOST_NESTED else ():
        for inner in commands_of(script, command.folder, command.variables):
            yield from mentioned(inner, depth + 1)
