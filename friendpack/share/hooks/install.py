"""Put friendpack's scripts into a repository's hooks folder, and take them out again."""

import os
import re
import shlex
import sys
from enum import StrEnum
from pathlib import Path
from string import Template
from typing import NamedTuple

from friendpack import atomic
from friendpack.errors import FriendpackError
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.system.programs import own_program

KEPT = ".before-friendpack"
"""The suffix of the hook that was there first, which friendpack's runs before its own check."""

_MARK = "# Written by `friendpack hooks install`. `friendpack hooks remove` takes it out."
_SHELL = re.compile(rb"#! ?(\S*/(?:env +)?(?:ba|da|z|k)?sh(?: +-\w+)*)\s*\n")

# The earlier hook goes first: a formatter may change what is staged.
_SCRIPT = Template("""\
#!/bin/sh
$mark
${take_input}kept="$$(dirname "$$0")/$hook$suffix"
if [ -x "$$kept" ]; then
    $give_input$run_kept "$$@" || exit
fi
if [ -x $program ]; then
    set -- $program$arguments hooks run $hook -- "$$@"
elif command -v friendpack >/dev/null 2>&1; then
    set -- friendpack hooks run $hook -- "$$@"
else
    echo "error: friendpack is gone, so this was not checked and was stopped" >&2
    echo "hint: Install friendpack again, or delete $$0." >&2
    exit 1
fi
$give_input"$$@"
""")
_TAKE_INPUT = 'input=$(cat)\ninput() { [ -z "$input" ] || printf \'%s\\n\' "$input"; }\n'


class Hook(StrEnum):
    PRE_COMMIT = "pre-commit"
    PRE_PUSH = "pre-push"


class HookChange(NamedTuple):
    path: Path
    changed: bool
    kept: bool
    """Whether there is an earlier hook, which goes on running or comes back."""


def _hooks_folder(start: Path) -> Path:
    """Git answers, so core.hooksPath and linked work trees count."""
    if work_tree(start.resolve()) is None:
        raise FriendpackError("this is not a git repository", "Run `git init` first.")
    repository = Repository.around(start)
    folder = repository.top / repository.lines("rev-parse", "--git-path", "hooks")[0]
    if folder.exists() and not folder.is_dir():
        hint = "Check `git config --show-origin core.hooksPath`."
        raise FriendpackError(f"git looks for hooks in {folder}, which is not a folder", hint)
    return Path(os.path.realpath(folder))


def install(start: Path, *, dry_run: bool = False) -> list[HookChange]:
    """Add the hooks to the repository that holds `start`."""
    folder = _hooks_folder(start)
    paths = [folder / hook for hook in Hook]
    for path in paths:
        if _is_foreign(path) and os.path.lexists(_kept(path)) and not _same(path, _kept(path)):
            raise FriendpackError(
                f"{path} and {_kept(path).name} are two different hooks",
                f"Merge what you need into {path.name}, delete the other, and install again.",
            )
    return [_install(path, dry_run) for path in paths]


def remove(start: Path, *, dry_run: bool = False) -> list[HookChange]:
    folder, changes = _hooks_folder(start), []
    for path in (folder / hook for hook in Hook):
        ours = _is_ours(path)
        kept = ours and os.path.lexists(_kept(path))
        if kept and not dry_run:
            os.replace(_kept(path), path)
        elif ours and not dry_run:
            path.unlink()
        changes.append(HookChange(path, ours, kept))
    return changes


def _install(path: Path, dry_run: bool) -> HookChange:
    foreign = _is_foreign(path)
    earlier = path if foreign else _kept(path)
    script = _script(Hook(path.name), _contents(earlier))
    change = HookChange(
        path,
        changed=script != _contents(path) or not os.access(path, os.X_OK),
        kept=os.path.lexists(earlier),
    )
    if change.changed and not dry_run:
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic.writing(path, replace=True, mode=0o755) as file:
            file.write(script)
            file.flush()
            if foreign:
                os.replace(path, _kept(path))
    return change


def _script(hook: Hook, earlier: bytes) -> bytes:
    run_kept = '"$kept"'
    shell = _SHELL.match(earlier)
    if shell and re.search(rb"\$\{?0", earlier) and b"BASH_SOURCE" not in earlier:
        # Husky's hooks, and others that look at their own name, must still see the old one.
        run_kept = (
            f"""FRIENDPACK_KEPT="$kept" {os.fsdecode(shell[1])} -c '. "$FRIENDPACK_KEPT"' "$0\""""
        )
    installed = own_program()
    reads = hook is Hook.PRE_PUSH
    return os.fsencode(
        _SCRIPT.substitute(
            mark=_MARK,
            hook=hook,
            suffix=KEPT,
            take_input=_TAKE_INPUT if reads else "",
            give_input="input | " if reads else "",
            run_kept=run_kept,
            program=_quoted(Path(installed or sys.executable)),
            # Without -P, a file in the repository could take the place of a module.
            arguments="" if installed else " -P -m friendpack",
        )
    )


def _quoted(program: Path) -> str:
    """A hooks folder may be committed, so it does not spell out the user's home folder."""
    if program.is_relative_to(Path.home()):
        return '"$HOME"/' + shlex.quote(program.relative_to(Path.home()).as_posix())
    return shlex.quote(program.as_posix())


def _kept(path: Path) -> Path:
    return path.with_name(path.name + KEPT)


def _contents(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""


def _same(path: Path, other: Path) -> bool:
    return path.is_file() and _contents(path) == _contents(other)


def _is_ours(path: Path) -> bool:
    return _MARK.encode() in _contents(path)


def _is_foreign(path: Path) -> bool:
    return os.path.lexists(path) and not _is_ours(path)
