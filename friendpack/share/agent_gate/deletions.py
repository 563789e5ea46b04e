"""The places that a shell script would delete with all that is in them.

What only the running shell would know is passed over.
"""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.transfer import UNSEEN
from friendpack.share.agent_gate.started import started_by
from friendpack.share.guard.shell import Command, commands_of
from friendpack.sources.git.repository import Repository
from friendpack.system.disks import WINDOWS

_REMOVERS = names("rm rmdir rd del erase ri remove-item")
_RECURSES = re.compile(r"-[dfipvwx]*r[dfiprvwx]*|--?rec[a-z]*(:\$?true)?|/s", re.IGNORECASE)
_CMD_SWITCHES = re.compile(r"(/[sqfpa])+", re.IGNORECASE)
_POWERSHELL_SPARES = ("-whatif", "-include", "-filter")
_POWERSHELL_VALUED = ("-exclude", "-erroraction", "-ea")
_WINDOWS_VARIABLE = re.compile(r"\$env:(\w+)|%(\w+)%", re.IGNORECASE)
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")
_FIND_TAKES_ALL = re.compile(
    r"(?:(?:-depth|-xdev|-mount|-print|-type f|-mindepth [01]) )*"
    r"(?:-delete|-exec(?:dir)? (?:\S*/)?rm .*)(?: -print)?"
)


def deleted_by(script: str, folder: Path) -> Iterator[Path]:
    """Yield real paths that exist. A link that would itself be deleted is not followed."""
    script = _WINDOWS_VARIABLE.sub(_as_posix_variable, script)
    for command in started_by(commands_of(script, folder, {"HOME": str(Path.home())})):
        if command.program == "git":
            with suppress(FriendpackError, OSError):  # Git itself would fail there too.
                yield from _deleted_by_git(command)
        for operand in _operands(command):
            yield from _places(operand, command.folder)


def _as_posix_variable(match: re.Match[str]) -> str:
    name = (match[1] or match[2]).upper()
    return f"${{{name}}}" if name in os.environ else match[0]


def _operands(command: Command) -> Sequence[str]:
    arguments = command.words[1:]
    if command.program == "rimraf":
        return split(arguments, ()).operands
    if command.program == "find":
        return _emptied_by_find(arguments)
    if command.program in _REMOVERS:
        return _removed_recursively(command.program, arguments)
    return []


def _removed_recursively(program: str, arguments: Sequence[str]) -> list[str]:
    """One name, such as `rm` or `rd`, may be a POSIX program, PowerShell's or cmd's."""
    options: list[str] = []
    operands: list[str] = []
    rest = iter(arguments)
    for word in rest:
        if word == "--":
            operands += rest
        elif word.lower() in _POWERSHELL_VALUED:
            next(rest, None)
        elif word.startswith("-"):
            options.append(word.lower())
        elif program != "rm" and _CMD_SWITCHES.fullmatch(word):
            options += re.findall("/.", word)
        else:
            operands.append(word)
    if not any(map(_RECURSES.fullmatch, options)) or set(options) & set(_POWERSHELL_SPARES):
        return []
    if program == "rm" and "-recurse" not in options:
        return operands
    return [name for operand in operands for name in operand.split(",")]


def _emptied_by_find(arguments: Sequence[str]) -> list[str]:
    """With a test such as `-name`, find deletes only some of a folder's files."""
    words = [word for word in arguments if word not in ("-H", "-L", "-P")]
    starts = list(takewhile(lambda word: not word.startswith(("-", "(", "!")), words))
    expression = " ".join(words[len(starts) :])
    if "-exec" in expression and any(map(_RECURSES.fullmatch, words)):
        expression = expression.replace("-maxdepth 1 ", "")
    return (starts or ["."]) if _FIND_TAKES_ALL.fullmatch(expression) else []


def _deleted_by_git(command: Command) -> Iterator[Path]:
    general = split(command.words[1:], names("-C -c --git-dir --work-tree"), stop=True)
    folder = command.folder.joinpath(*general.values("-C"))
    if UNSEEN in str(folder) or general.has("--git-dir", "--work-tree") or not general.operands:
        return
    verb, *rest = general.operands
    arguments = split(rest, names("-e --exclude"))
    if verb == "clean":
        yield from _cleaned(folder, arguments)
    elif verb == "worktree" and arguments.operands[:1] == ["remove"]:
        for operand in arguments.operands[1:]:
            for tree in _places(operand, folder):
                # Unless it is forced, git removes only a tree whose tracked files it has.
                is_forced = arguments.has("-f", "--force")
                yield from [tree] if is_forced else _untracked_folders(tree, [])


def _cleaned(folder: Path, arguments: Arguments) -> Iterator[Path]:
    takes_folders = arguments.has("-d") or arguments.operands
    only_shows = arguments.has("-n", "--dry-run", "-i", "--interactive")
    if only_shows or not takes_folders:
        return
    listing = [f"--exclude={pattern}" for pattern in arguments.values("-e", "--exclude")]
    if not arguments.has("-x"):
        listing.append("--exclude-standard")
    if arguments.has("-X"):
        listing.append("--ignored")
    forces = [name for name, _ in arguments.options if name in ("-f", "--force")]
    for place in _untracked_folders(folder, [*listing, "--", *arguments.operands]):
        if len(forces) > 1 or not os.path.lexists(place / ".git"):
            yield place


def _untracked_folders(folder: Path, listing: Sequence[str]) -> list[Path]:
    folder = folder.resolve(strict=True)
    options = ("-z", "--others", "--directory", "--no-empty-directory")
    paths = Repository(folder).words("ls-files", *options, *listing)
    return [folder / path for path in paths if path.endswith("/")]


def _places(operand: str, folder: Path) -> Iterator[Path]:
    if WINDOWS:  # Git Bash writes C:\Users as /c/Users.
        operand = re.sub(r"^/([a-zA-Z])(?:/|$)", r"\1:/", operand)
    if not operand or UNSEEN in os.path.join(folder, operand):
        return
    if os.path.lexists(os.path.join(folder, operand)):
        matches = [operand]
    else:
        patterns = _without_braces(operand)
        matches = [match for pattern in patterns for match in glob.glob(pattern, root_dir=folder)]
        matches += _emptied_by_star(operand, folder)
    for match in matches:
        # With a slash at its end, a link's name stands for the folder that it leads to.
        path = os.path.join(folder, match)
        if not os.path.islink(path):
            yield Path(os.path.realpath(path))


def _emptied_by_star(operand: str, folder: Path) -> list[str]:
    """`data/*` deletes as much as `data` does, unless a hidden folder in it stays."""
    parent, name = os.path.split(operand)
    if name != "*" or not os.path.isdir(folder / parent):
        return []
    return [] if glob.glob(".*/", root_dir=folder / parent) else [parent or "."]


def _without_braces(word: str) -> list[str]:
    braces = _BRACES.search(word)
    if not braces:
        return [word]
    before, after = word[: braces.start()], word[braces.end() :]
    choices = braces[1].split(",")
    return [each for choice in choices for each in _without_braces(before + choice + after)]
