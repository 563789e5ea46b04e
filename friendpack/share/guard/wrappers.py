"""Find the command that another command would run."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from friendpack.routes.arguments import Arguments, names, split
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
    "sshpass": _Wrapper("-d -f -P -p"),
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
    """Return what a known wrapper, such as `timeout 60`, would run."""
    if _PYTHON.fullmatch(command.program):
        arguments = split(command.words[1:], names("-m -c -W -X"), stop=True)
        module = arguments.last("-m")
        return command._replace(words=[module, *arguments.operands]) if module else None
    if command.program == "command" and split(command.words[1:], (), stop=True).has("-v", "-V"):
        return None  # It only says where the program is.
    wrapper = _WRAPPERS.get(command.program)
    return _wrapped(command, wrapper) if wrapper else None


def innermost(command: Command) -> Command:
    while inner := unwrap(command):
        command = inner
    return command


def _wrapped(command: Command, wrapper: _Wrapper) -> Command | None:
    arguments = _arguments(wrapper, command.words[1:])
    if arguments is None or (command.program == "env" and arguments.has("-S", "--split-string")):
        return None
    words = arguments.operands[wrapper.operands :]
    variables = dict(command.variables)
    for at, word in enumerate(words):
        name, equals, value = word.partition("=")
        if equals:
            variables[name] = value
        elif word != "-":
            folder = command.folder / (arguments.last(*names(wrapper.chdir)) or "")
            return command._replace(words=words[at:], folder=folder, variables=variables)
    return None


def _arguments(wrapper: _Wrapper, words: Sequence[str]) -> Arguments | None:
    """Split a wrapper's words. Return None if they lack the verb by which it runs a command."""
    valued = names(f"{wrapper.valued} {wrapper.chdir}")
    general = split(words, valued, stop=True)
    if not wrapper.verb:
        return general
    operands = general.operands
    if operands[:1] == ["tool"]:
        operands = operands[1:]
    if operands[:1] != [wrapper.verb]:
        return None
    own = split(operands[1:], valued, stop=True)
    return Arguments(general.options + own.options, own.operands)


def friendpack_folder(command: Command) -> Path:
    """Return the folder that a command of friendpack's own works in, given its -C."""
    general = split(command.words[1:], names("-C"), stop=True)
    return command.folder / (general.last("-C") or ".")


def script_of(command: Command) -> str | None:
    """Return what a shell is given to run."""
    words = command.words
    if command.program == "eval":
        return " ".join(words[1:])
    if command.program not in _SHELLS:
        return None
    for at, word in enumerate(words[:-1]):
        if re.fullmatch(r"-[a-z]*c[a-z]*|/c|-command", word.lower()):
            rest = [word for word in words[at + 1 :] if word != "--"] or [""]
            return " ".join(rest) if command.program in ("cmd", "pwsh", "powershell") else rest[0]
    if command.text:
        return command.text
    if not command.feeders:
        return None
    feeder = command.feeders[0]
    return " ".join(feeder.words[1:]) if feeder.program in ("echo", "printf") else feeder.text


def mentioned(command: Command, depth: int = 0) -> Iterator[Command]:
    """Yield the command, and those in each of its arguments that might be a shell's script."""
    yield command
    if depth >= _MOST_NESTED:
        return
    for script in filter(_SCRIPT.search, command.words):
        for inner in commands_of(script, command.folder, command.variables):
            yield from mentioned(inner, depth + 1)
