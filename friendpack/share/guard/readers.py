"""Find the reader for a command, and read it in the folder and with the variables it would have."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager, suppress

from friendpack.errors import FriendpackError
from friendpack.routes import commands
from friendpack.routes.transfer import Transfer, require_present
from friendpack.share.guard import git_push
from friendpack.share.guard.copiers import rclone, rsync, scp
from friendpack.share.guard.shell import Command
from friendpack.share.guard.wrappers import unwrap

READERS: dict[str, commands.Reader] = {
    **commands.READERS,
    "git": git_push.read,
    "scp": scp.read,
    "rsync": rsync.read,
    "rclone": rclone.read,
}

# Those that change what a tool sends. No other is applied, since it might run the project's code.
_VARIABLES = re.compile(
    r"(?i)GIT_(?:DIR|WORK_TREE|CONFIG\w*)|DOCKER_BUILDKIT|RCLONE_\w+|CVSIGNORE"
    r"|npm_config_(?:workspaces?|filter)"
)


def read(command: Command, *, allows_absent: bool = False) -> Transfer | None:
    """Return what the command would send, if friendpack knows it."""
    if command.program not in READERS:
        return None
    with as_if_run(command):
        transfer = READERS[command.program](command.words[1:], command.folder)
    if transfer is None:
        return None
    transfer = transfer.run_in(command.folder)
    if not allows_absent:
        require_present(transfer)
    return transfer


def read_through(command: Command) -> tuple[Command, Transfer | None]:
    """Return the innermost command behind any wrappers, and what it would send."""
    while True:
        transfer = read(command)
        inner = None if transfer else unwrap(command)
        if inner is None:
            return command, transfer
        command = inner


def alias_shell(command: Command) -> Command | None:
    """Return the shell that git would start, if the command is an alias that begins with `!`."""
    if command.program != "git":
        return None
    with suppress(FriendpackError, OSError), as_if_run(command):
        line = git_push.git_line(command.words[1:], command.folder)
        if line and line.verb.startswith("!"):
            script = f"{line.verb[1:]} {shlex.join(line.rest)}"
            return command._replace(words=["sh", "-c", script], folder=line.git.repository.top)
    return None


@contextmanager
def as_if_run(command: Command) -> Iterator[None]:
    """Take on the command's folder, and those of its variables that bear on what it sends."""
    own = {name: value for name, value in command.variables.items() if _VARIABLES.fullmatch(name)}
    with variables_set(own), chdir(command.folder):
        yield


@contextmanager
def variables_set(variables: Mapping[str, str]) -> Iterator[None]:
    before = {name: os.environ.get(name) for name in variables}
    try:
        os.environ.update(variables)
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name)
            else:
                os.environ[name] = value
