"""Find and run other programs, and never one that the audited folder supplies."""

import os
import re
import signal
import subprocess
import sys
import sysconfig
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from friendpack import text
from friendpack.errors import FriendpackError
from friendpack.language import _

_BATCH_COMMAND = "FRIENDPACK_BATCH_COMMAND"


class NotInstalledError(FriendpackError):
    def __init__(self, name: str) -> None:
        super().__init__(
            _("{program} is not installed").format(program=name),
            _("Install {program}, or add its folder to PATH.").format(program=name),
        )


def find_program(name: str, outside: Path | None = None) -> str | None:
    """Return the full path of a program on PATH, but not in the folder `outside`.

    Unlike `shutil.which`, it looks in the current folder only for a name such as `./build`.
    """
    places = [""] if os.path.dirname(name) else _search_path(outside)
    return _first_program(name, places)


def own_program(name: str = "friendpack") -> str | None:
    """Find a command of this installation."""
    schemes = (sysconfig.get_default_scheme(), sysconfig.get_preferred_scheme("user"))
    return _first_program(name, [sysconfig.get_path("scripts", scheme) for scheme in schemes])


def start(
    name: str,
    arguments: Sequence[str],
    *,
    folder: Path | None = None,
    variables: Mapping[str, str | None] | None = None,
    **streams: Any,
) -> "subprocess.Popen[bytes]":
    """Start a program in `folder`. Neither it nor the programs that it starts are looked up there.

    `variables` change its environment, and None removes one. `streams` go to Popen.
    """
    program = find_program(name, folder)
    if program is None:
        raise NotInstalledError(name)
    changed = {
        **os.environ,
        "PATH": os.pathsep.join(_search_path(folder)),
        "NODEFAULTCURRENTDIRECTORYINEXEPATH": "1",
        **(variables or {}),
    }
    environment = {key: value for key, value in changed.items() if value is not None}
    return _popen(program, arguments, environment, cwd=folder, **streams)


def run(
    name: str,
    arguments: Sequence[str],
    *,
    folder: Path | None = None,
    variables: Mapping[str, str | None] | None = None,
    feed: bytes = b"",
    timeout: float | None = None,
) -> "subprocess.CompletedProcess[bytes]":
    """`start` it and collect its output. Also raises OSError and subprocess.TimeoutExpired."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with start(name, arguments, folder=folder, variables=variables, **pipes) as process:
        try:
            output, errors = process.communicate(feed, timeout)
        except BaseException:
            process.kill()
            raise
    return subprocess.CompletedProcess(process.args, process.returncode, output, errors)


def unset_variables(prefix: str, keep: Callable[[str], bool]) -> dict[str, None]:
    """Return the `variables` that remove each one with this prefix, unless `keep` wants it."""
    names = (name for name in os.environ if name.upper().startswith(prefix))
    return {name: None for name in names if not keep(name)}


def become(program: str, words: Sequence[str]) -> int:
    """Run the user's command in this process's place, with its streams, signals and exit code."""
    if sys.platform == "win32":
        signal.signal(signal.SIGINT, lambda number, frame: None)
        return _popen(program, words[1:], dict(os.environ)).wait()
    # Python ignores these two, and an ignored signal stays ignored across exec.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    return os.execv(program, list(words))


def idle_shell() -> tuple[str, dict[str, str]]:
    """Return a program that does nothing, whatever its arguments, and the variables it needs."""
    if sys.platform == "win32":
        # Windows has no `true`, so friendpack stands in for it.
        return own_program() or os.devnull, {"FRIENDPACK_DO_NOTHING": "1"}
    return _first_program("true", ["/usr/bin", "/bin", *_search_path(Path())]) or os.devnull, {}


def message_text(data: bytes) -> str:
    """Decode output that is meant for people, which on Japanese Windows may be in Shift_JIS."""
    return text.decode(data) or text.path_text(data)


def _search_path(outside: Path | None) -> list[str]:
    places = [place.strip('"') for place in os.get_exec_path()]
    places = [place for place in places if os.path.isabs(place)]
    if outside is None:
        return places
    folder = Path(os.path.realpath(outside))
    # The home folder and those above it hold the user's own programs.
    if folder == folder.parent or Path(os.path.realpath(Path.home())).is_relative_to(folder):
        return places
    return [place for place in places if not _is_inside(place, folder)]


def _is_inside(place: str, folder: Path) -> bool:
    """Tell whether a place is in the folder, either as it is written or through a link."""
    return any(Path(form).is_relative_to(folder) for form in (place, os.path.realpath(place)))


def _first_program(name: str, places: Sequence[str]) -> str | None:
    names = [name]
    if sys.platform == "win32":
        runnable = (".com", ".exe", ".bat", ".cmd")
        names = [name] if name.lower().endswith(runnable) else [name + end for end in runnable]
    paths = (os.path.join(place, candidate) for place in places for candidate in names)
    for path in paths:
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return str(Path(path).absolute())
    return None


def _popen(
    program: str, arguments: Sequence[str], environment: dict[str, str], **options: Any
) -> "subprocess.Popen[bytes]":
    if sys.platform != "win32" or not program.lower().endswith((".cmd", ".bat")):
        return subprocess.Popen([program, *arguments], env=environment, **options)
    # cmd.exe expands %NAME% even inside quotes, but not again in what a variable expands to.
    environment[_BATCH_COMMAND] = " ".join([f'"{program}"', *map(_for_batch_file, arguments)])
    shell = os.path.join(os.environ["SYSTEMROOT"], "System32", "cmd.exe")
    line = f'"{shell}" /d /e:on /v:off /s /c "%{_BATCH_COMMAND}%"'
    return subprocess.Popen(line, executable=shell, env=environment, **options)


def _for_batch_file(argument: str) -> str:
    """Quote for cmd.exe and, after it, for the program that the batch file passes `%*` to."""
    if re.search(r"[\r\n]", argument):
        raise FriendpackError(
            _("an argument holds a line break, which a .cmd program cannot be given"),
            _("Put the text in a file, or on one line."),
        )
    if re.fullmatch(r"[\w#$*+./:?@\\-]+", argument, re.ASCII):
        return argument
    return '"' + re.sub(r'(\\*)("|\Z)', r"\1\1\2\2", argument) + '"'
