"""The commands that a script would start, through wrappers, shells, git's aliases and `guard`."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from friendpack.errors import LimitError
from friendpack.language import _
from friendpack.routes.arguments import names, split
from friendpack.routes.transfer import UNSEEN
from friendpack.share.agent_gate.project_scripts import commands_behind
from friendpack.share.guard.readers import alias_shell
from friendpack.share.guard.shell import Command, commands_of
from friendpack.share.guard.wrappers import friendpack_folder, innermost, script_of
from friendpack.system.publishers import PUBLISHING, SENDERS

_DEEPEST = 6
_RUNNERS = names(
    "xargs find parallel watch ssh-agent npm pnpm yarn bun env op direnv doppler dotenv retry"
)
_WORTH_FOLLOWING = {*SENDERS, "sh", "bash", "friendpack"}
_XARGS = names("-a -d -E -I -L -n -P -s --arg-file --delimiter --max-args --max-procs")
_FIND_RUNS = ("-exec", "-execdir", "-ok", "-okdir")


def started_by(
    commands: Iterable[Command], depth: int = 0, *, reads_scripts: bool = False
) -> Iterator[Command]:
    """Yield the innermost commands, in the order in which they would start.

    `reads_scripts` goes one level into the project's own scripts.
    """
    if depth > _DEEPEST:
        raise LimitError(
            _("the command runs shells within shells too deeply"), _("Run it more plainly.")
        )
    typed: dict[Path, str] = {}
    for command in map(innermost, commands):
        shell = alias_shell(command) or command
        script = script_of(shell)
        if command.program == "friendpack" and "guard" in command.words:
            guarded = list(started_by(_guarded_by(command), depth + 1))
            is_known = any(started.program in PUBLISHING for started in guarded)
            yield from guarded if is_known else [command]
        elif script is not None:
            inner = commands_of(script, shell.folder, shell.variables)
            yield from started_by(inner, depth + 1, reads_scripts=reads_scripts)
        else:
            # The script comes first, so that `make` is no earlier build to its own recipe.
            if reads_scripts:
                yield from started_by(commands_behind(command, typed), depth + 1)
            yield command
            if command.program in _RUNNERS or UNSEEN in command.words[0]:
                yield from started_by(_run_by(command), depth + 1, reads_scripts=reads_scripts)
        for name in command.writes if command.text else ():
            typed[Path(os.path.normpath(command.folder / name))] = command.text or ""


def _guarded_by(command: Command) -> list[Command]:
    """Return the command that `friendpack guard` is given, if there is one."""
    after_verb = command.words[command.words.index("guard") + 1 :]
    words = split(after_verb, names("--for"), stop=True).operands
    return [command._replace(words=words, folder=friendpack_folder(command))] if words else []


def _run_by(runner: Command) -> list[Command]:
    """Return what `xargs`, `find -exec`, `pnpm exec` and their like would start."""
    words = runner.words
    if runner.program == "env":
        scripts = [word.removeprefix("-S") for word in words[1:] if " " in word]
        return [command for script in scripts for command in commands_of(script, runner.folder)]
    for at in _where_a_program_may_stand(runner):
        if innermost(runner._replace(words=words[at:])).program in _WORTH_FOLLOWING:
            return [_with_additions(runner, words[at:])]
    return []


def _where_a_program_may_stand(runner: Command) -> list[int]:
    words = runner.words
    places = range(1, len(words))
    if runner.program == "find":
        return [at for at in places if words[at - 1] in _FIND_RUNS]
    if runner.program == "xargs":
        run = split(words[1:], _XARGS, stop=True).operands
        return [len(words) - len(run)] if run else []
    if runner.program in PUBLISHING and {"exec", "dlx", "x"}.isdisjoint(words[:3]):
        # `yarn wrangler` runs the package's program, though `yarn npm publish` is yarn's own.
        return [] if runner.program == "npm" or "npm" in words[:2] else list(places[:1])
    return list(places)


def _with_additions(runner: Command, written: Iterable[str]) -> Command:
    """Mark as UNSEEN the words that the runner would fill in or add."""
    words = [word.replace("{}", UNSEEN) for word in written if word not in (";", "+")]
    adds_words = runner.program in ("xargs", "find", "parallel") or UNSEEN in runner.words[0]
    if adds_words and UNSEEN not in "".join(words):
        words.append(UNSEEN)
    return runner._replace(words=words)
