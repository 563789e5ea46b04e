"""Put friendpack's scripts into a repository's hooks folder, and take them out again."""

import os
import re
import shlex
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import NamedTuple

from friendpack import atomic
from friendpack.errors import FriendpackError
from friendpack.language import _
from friendpack.settings.edit import encoded_like
from friendpack.share.hooks import KEPT, Hook, managers
from friendpack.share.hooks.managers import contents_of
from friendpack.sources.git.repository import Repository, work_tree
from friendpack.system.programs import own_program
from friendpack.system.state import read_state, write_state
from friendpack.text import path_text

_MARK = "# Written by `friendpack hooks install`. `friendpack hooks remove` takes it out."
_REPOSITORIES = "git-hooks"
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
    """Ask git for its hooks folder, so that core.hooksPath and linked work trees count."""
    if work_tree(start.resolve()) is None:
        raise FriendpackError(_("this is not a git repository"), _("Run `git init` first."))
    repository = Repository.around(start)
    folder = repository.top / repository.lines("rev-parse", "--git-path", "hooks")[0]
    if folder.exists() and not folder.is_dir():
        raise FriendpackError(
            _("git looks for hooks in {folder}, which is not a folder").format(folder=folder),
            _("Check `git config --show-origin core.hooksPath`."),
        )
    return Path(os.path.realpath(folder))


def install(start: Path, *, dry_run: bool = False) -> list[HookChange]:
    """Add the hooks to the repository that holds `start`. At no moment is a hook missing."""
    folder = _hooks_folder(start)
    managed = _managed(start, folder, check=True)
    paths = _scripts(folder)
    for path in paths:
        _refuse_two_earlier_hooks(path)
    if not dry_run:
        note_repository(Repository.around(start).top)
        _write_own_folder(start)
        for file in managed:
            if file.changed:
                atomic.write(file.path, encoded_like(file.path, file.after), mode=0o644)
    changes = [_install(path, dry_run) for path in paths]
    return changes + [HookChange(file.path, file.changed, kept=False) for file in managed]


def note_repository(top: Path) -> None:
    """A hook that outlives friendpack stops every commit, so `setup --remove` must find it."""
    noted = dict.fromkeys([*noted_repositories(), top])
    write_state(_REPOSITORIES, b"\0".join(map(os.fsencode, noted)))


def noted_repositories() -> list[Path]:
    return [Path(os.fsdecode(top)) for top in read_state(_REPOSITORIES).split(b"\0") if top]


def _refuse_two_earlier_hooks(path: Path) -> None:
    kept = _kept(path)
    if _is_foreign(path) and os.path.lexists(kept) and not _same(path, kept):
        hint = _("Merge what you need into {name}, delete the other, and install again.")
        raise FriendpackError(
            _("{path} and {kept} are two different hooks").format(path=path, kept=kept.name),
            hint.format(name=path.name),
        )


def _write_own_folder(start: Path) -> None:
    """Write the scripts that a hook manager's lines call."""
    own = _own_folder(start)
    own.mkdir(exist_ok=True)
    for hook in Hook:
        atomic.write(own / hook, _script(hook, b""), mode=0o755)
    atomic.write(own / "rc", managers.lefthook_rc(Hook).encode(), mode=0o644)


def remove(start: Path, *, dry_run: bool = False) -> list[HookChange]:
    """Take the hooks out of the repository that holds `start`, and put back the earlier ones."""
    folder = _hooks_folder(start)
    paths = dict.fromkeys([*(folder / hook for hook in Hook), *_scripts(folder)])
    changes = [_remove(path, dry_run) for path in paths]
    for file in _managed(start, folder, check=False):
        if managers.has_lines(file.before):
            changes.append(HookChange(file.path, changed=True, kept=False))
            if not dry_run:
                _remove_lines(file)
    if not dry_run:
        atomic.discard(_own_folder(start))
    return changes


def _remove(path: Path, dry_run: bool) -> HookChange:
    if not _is_ours(path):
        return HookChange(path, changed=False, kept=False)
    has_earlier = os.path.lexists(_kept(path))
    if not dry_run:
        if has_earlier:
            os.replace(_kept(path), path)
        else:
            path.unlink()
    return HookChange(path, changed=True, kept=has_earlier)


def _remove_lines(file: managers.Managed) -> None:
    if rest := managers.without_lines(file.before or ""):
        atomic.write(file.path, encoded_like(file.path, rest))
    else:
        file.path.unlink()


def git_hooks_state(start: Path) -> dict[str, bool]:
    """Tell for each hook whether git would run the check. Empty if none was ever installed."""
    with suppress(FriendpackError, OSError):
        folder, own = _hooks_folder(start), _own_folder(start)
        state = {str(hook): _would_check(hook, folder, own) for hook in Hook}
        has_traces = own.exists() or any(os.path.lexists(_kept(folder / hook)) for hook in Hook)
        if has_traces or any(state.values()):
            return state
    return {}


def broken_among(folders: Iterable[Path]) -> list[Path]:
    """List the repositories, these and the noted ones, whose hooks are lost or out of date."""
    tops = (work_tree(each) for each in (*noted_repositories(), *folders) if os.path.isdir(each))
    return sorted(filter(_is_broken, {top for top in tops if top}))


def _is_broken(top: Path) -> bool:
    state = git_hooks_state(top)
    if not state:
        return False  # It never had the hooks.
    if not all(state.values()):
        return True
    try:
        return any(change.changed for change in install(top, dry_run=True))
    except (FriendpackError, OSError):
        return False  # They run as they are.


def _would_check(hook: Hook, folder: Path, own: Path) -> bool:
    path, husky = folder / hook, managers.husky_file(folder, hook)
    if not os.access(path, os.X_OK):
        return False
    if _is_ours(path) or (managers.is_pre_commits(path) and _is_ours(_legacy(path))):
        return True
    husky_calls = husky is not None and managers.has_lines(husky.before)
    return (husky_calls or managers.reads_lefthook_rc(path)) and (own / hook).exists()


def _own_folder(start: Path) -> Path:
    return Repository.around(start).own_file(managers.FOLDER)


def _managed(start: Path, folder: Path, *, check: bool) -> list[managers.Managed]:
    files = [managers.husky_file(folder, hook) for hook in Hook]
    files.append(managers.lefthook_file(Repository.around(start).top, Hook, check=check))
    return [file for file in files if file]


def _scripts(folder: Path) -> list[Path]:
    """List where friendpack's scripts go in git's hooks folder. None does if a manager calls it."""
    paths = []
    for hook in Hook:
        path = folder / hook
        if not managers.husky_file(folder, hook) and not managers.reads_lefthook_rc(path):
            paths.append(_legacy(path) if managers.is_pre_commits(path) else path)
    return paths


def _legacy(path: Path) -> Path:
    return Path(f"{path}.legacy")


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
