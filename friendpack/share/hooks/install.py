"""Put friendpack's scripts into a repository's hooks folder, and take them out again."""

import os
import re
import shlex
import shutil
import sys
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import NamedTuple

from friendpack import atomic
from friendpack.errors import FriendpackError
from friendpack.settings.edit import encoded_like
from friendpack.share.hooks import Hook, managers
from friendpack.share.hooks.managers import contents_of
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.system.programs import own_program
from friendpack.text import path_text

KEPT = ".before-friendpack"
"""The suffix of the hook that was there first, which friendpack's goes on running."""

_MARK = "# Written by `friendpack hooks install`. `friendpack hooks remove` takes it out."
_SHELL = re.compile(rb"#! ?(\S*/(?:env +)?(?:ba|da|z|k)?sh(?: +-\w+)*)\s*\n")


_FIND = """\
if [ -x $program ]; then
    check() { $program$arguments hooks run $hook -- "$$@"; }
elif command -v friendpack >/dev/null 2>&1; then
    check() { friendpack hooks run $hook -- "$$@"; }
else
    echo "error: friendpack is gone, so this was not checked and was stopped" >&2
    echo "hint: Install friendpack again, or delete $$0." >&2
    exit 1
fi
kept="$$(dirname "$$0")/$hook$suffix"
"""

# Before a commit the earlier hook goes first, since a formatter may change what is staged. Before a
# push it goes last, since it may upload.
_STEPS = {
    "pre-commit": '[ ! -x "$$kept" ] || $run_kept "$$@" || exit\ncheck "$$@"\n',
    "pre-push": """\
input=$$(cat)
input() { [ -z "$$input" ] || printf '%s\\n' "$$input"; }
input | check "$$@" || exit
[ ! -x "$$kept" ] || input | $run_kept "$$@"
""",
}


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
    """Add the hooks to the repository that holds `start`. At no moment is a hook missing."""
    folder = _hooks_folder(start)
    managed, paths = _managed(start, folder, check=True), _scripts(folder)
    for path in paths:
        if _is_foreign(path) and os.path.lexists(_kept(path)) and not _same(path, _kept(path)):
            raise FriendpackError(
                f"{path} and {_kept(path).name} are two different hooks",
                f"Merge what you need into {path.name}, delete the other, and install again.",
            )
    if not dry_run:
        (own := _own_folder(start)).mkdir(exist_ok=True)
        for hook in Hook:
            atomic.write(own / hook, _script(hook, b""), mode=0o755)
        atomic.write(own / "rc", managers.lefthook_rc(Hook).encode(), mode=0o644)
        for file in managed:
            if file.after != file.before:
                atomic.write(file.path, encoded_like(file.path, file.after), mode=0o644)
    changes = [HookChange(file.path, file.after != file.before, False) for file in managed]
    return [_install(path, dry_run) for path in paths] + changes


def remove(start: Path, *, dry_run: bool = False) -> list[HookChange]:
    folder, changes = _hooks_folder(start), []
    for path in dict.fromkeys([*(folder / hook for hook in Hook), *_scripts(folder)]):
        ours = _is_ours(path)
        kept = ours and os.path.lexists(_kept(path))
        if kept and not dry_run:
            os.replace(_kept(path), path)
        elif ours and not dry_run:
            path.unlink()
        changes.append(HookChange(path, ours, kept))
    for file in _managed(start, folder, check=False):
        rest = managers.without_lines(file.before or "")
        if managers.has_lines(file.before):
            changes.append(HookChange(file.path, True, False))
            if not dry_run:
                atomic.write(
                    file.path, encoded_like(file.path, rest)
                ) if rest else file.path.unlink()
    if not dry_run:
        atomic.discard(_own_folder(start))
    return changes


def git_hooks_state(start: Path) -> dict[str, bool]:
    """For each hook, whether git would run friendpack's check. Empty if none was ever installed."""
    with suppress(FriendpackError, OSError):
        folder, own, state = _hooks_folder(start), _own_folder(start), {}
        for hook in Hook:
            path, husky = folder / hook, managers.husky_file(folder, hook)
            is_direct = _is_ours(path) or (
                managers.is_pre_commits(path) and _is_ours(Path(f"{path}.legacy"))
            )
            is_called = bool(
                husky and managers.has_lines(husky.before)
            ) or b"friendpack/rc" in contents_of(path)
            state[str(hook)] = os.access(path, os.X_OK) and (
                is_direct or (is_called and (own / hook).exists())
            )
        was_there = own.exists() or any(os.path.lexists(_kept(folder / hook)) for hook in Hook)
        return state if was_there or any(state.values()) else {}
    return {}


def _own_folder(start: Path) -> Path:
    return Repository.around(start).own_file(managers.FOLDER)


def _managed(start: Path, folder: Path, *, check: bool) -> list[managers.Managed]:
    files = [managers.husky_file(folder, hook) for hook in Hook]
    files.append(managers.lefthook_file(Repository.around(start).top, Hook, check=check))
    return [file for file in files if file]


def _scripts(folder: Path) -> list[Path]:
    """Where friendpack's own scripts go in git's hooks folder, unless a manager's call it
    already.
    """
    paths = (folder / hook for hook in Hook if not managers.husky_file(folder, hook))
    return [
        Path(f"{path}.legacy") if managers.is_pre_commits(path) else path
        for path in paths
        if b"friendpack/rc" not in contents_of(path)
    ]


def _install(path: Path, dry_run: bool) -> HookChange:
    foreign = _is_foreign(path)
    earlier = path if foreign else _kept(path)
    script = _script(Hook(path.stem), contents_of(earlier))
    change = HookChange(
        path,
        changed=script != contents_of(path) or not os.access(path, os.X_OK),
        kept=os.path.lexists(earlier),
    )
    if change.changed and not dry_run:
        path.parent.mkdir(parents=True, exist_ok=True)
        if foreign:
            with atomic.temporary(path.parent) as copy:
                shutil.copy2(path, copy, follow_symlinks=False)
                os.replace(copy, _kept(path))
        with atomic.writing(path, replace=True, mode=0o755) as file:
            file.write(script)
    return change


def _script(hook: Hook, earlier: bytes) -> bytes:
    run_kept = '"$kept"'
    shell = _SHELL.match(earlier)
    if shell and re.search(rb"\$\{?0", earlier) and b"BASH_SOURCE" not in earlier:
        # Husky's hooks, and others that look at their own name, must still see the old one.
        run_kept = (
            f"""FRIENDPACK_KEPT="$kept" {path_text(shell[1])} -c '. "$FRIENDPACK_KEPT"' "$0\""""
        )
    installed = own_program()
    return os.fsencode(
        Template(f"#!/bin/sh\n{_MARK}\n{_FIND}{_STEPS[hook]}").substitute(
            hook=hook,
            suffix=KEPT,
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
    return path.with_name(path.stem + KEPT)


def _same(path: Path, other: Path) -> bool:
    return path.is_file() and contents_of(path) == contents_of(other)


def _is_ours(path: Path) -> bool:
    return _MARK.encode() in contents_of(path)


def _is_foreign(path: Path) -> bool:
    return os.path.lexists(path) and not _is_ours(path)
