"""Read the script behind `npm run`, a make target or a shell script's name. None is ever run."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from friendpack.errors import FriendpackError
from friendpack.routes.arguments import names, split
from friendpack.routes.manifests import nearest, read_table, section
from friendpack.settings.read import read_text
from friendpack.share.agent_gate.makefile import recipes
from friendpack.share.guard.shell import MAX_SCRIPT, Command, commands_of

_NODE = names("-C -F -w --cwd --dir --filter --prefix --workspace")
_MAKE = names("-C -f --directory --file --makefile")
_SHELLS = names("sh bash zsh dash ksh source . pwsh powershell")
_SHELL_SCRIPT = re.compile(r"#!.*\b(?:ba|z|da|k)?sh\b")


def commands_behind(command: Command, typed: Mapping[Path, str]) -> list[Command]:
    """List what a script of the project would start. `typed` holds files that are still to come."""
    # A manifest that is broken would stop the tool itself.
    with suppress(FriendpackError, OSError):
        if command.program in ("npm", "pnpm", "yarn", "bun"):
            return list(_package_scripts(command))
        if command.program in ("make", "gmake"):
            return list(_make_targets(command))
        return _shell_script(command, typed)
    return []


def _package_scripts(command: Command) -> Iterator[Command]:
    arguments = split(command.words[1:], _NODE)
    operands = arguments.operands
    if operands[:1] in (["run"], ["run-script"]):
        operands = operands[1:]
    elif command.program == "npm" and operands[:1] not in (["test"], ["start"], ["version"]):
        return
    if not operands or operands == ["publish"] == arguments.operands:
        return
    name, *extra = operands
    place = arguments.last("-C", "--cwd", "--dir", "--prefix", "-w", "--workspace", "--filter")
    root = nearest(command.folder / (place or "."), "package.json")
    scripts = section(read_table(root / "package.json"), "scripts")
    for script in (f"pre{name}", name, f"post{name}"):
        if isinstance(line := scripts.get(script), str):
            added = shlex.join(extra) if script == name else ""
            yield from commands_of(f"{line} {added}", root, command.variables)


def _make_targets(command: Command) -> Iterator[Command]:
    arguments = split(command.words[1:], _MAKE)
    if arguments.has("-n", "--dry-run", "--just-print"):
        return
    folder = command.folder.joinpath(*arguments.values("-C", "--directory"))
    named = arguments.values("-f", "--file", "--makefile")
    files = [folder / name for name in named or ("GNUmakefile", "makefile", "Makefile")]
    text = next(filter(None, map(_text_of, files)), "")
    assigned = dict(word.split("=", 1) for word in arguments.operands if "=" in word)
    targets = [word for word in arguments.operands if "=" not in word and not word.isdigit()]
    for line in recipes(text, targets, assigned):
        yield from commands_of(line, folder, command.variables)


def _shell_script(command: Command, typed: Mapping[Path, str]) -> list[Command]:
    words: Sequence[str] = command.words
    has_shell = command.program in _SHELLS
    if has_shell:
        arguments = split(
            [word for word in words[1:] if word.lower() != "-file"], ["-o"], stop=True
        )
        words = [] if arguments.has("-n") else arguments.operands or [command.reads or ""]
    if not words or not (has_shell or re.search(r"[/\\]", words[0])):
        return []
    path = Path(os.path.normpath(command.folder / words[0]))
    text = typed.get(path) or _text_of(path, needs_mark=not has_shell)
    positional = {str(at): word for at, word in enumerate(words)}
    given = {**positional, "BASH_SOURCE[0]": words[0], "@": " ".join(words[1:])}
    return commands_of(text, command.folder, {**command.variables, **given})


def _text_of(path: Path, *, needs_mark: bool = False) -> str:
    """With `needs_mark`, only a suffix or a first line tells a script from any other program."""
    if not path.is_file() or path.stat().st_size > MAX_SCRIPT:
        return ""
    text = (read_text(path) or "").replace("\r\n", "\n")
    is_script = path.suffix.lower() in (".sh", ".bash", ".ps1") or _SHELL_SCRIPT.match(text)
    return text if is_script or not needs_mark else ""
