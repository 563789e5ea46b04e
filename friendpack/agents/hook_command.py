"""The command line by which an agent runs the hook.

It exits 0 even if friendpack is gone: Gemini and Copilot block every tool after a failed hook.
"""

import re
import shlex
from pathlib import Path

from friendpack.agents.agent import Agent
from friendpack.system.shell import powershell_string


def hook_command(agent: Agent, event: str, program: str, *, windows: bool) -> str:
    arguments = f"{agent.name} {event}"
    if windows and agent.wraps_command:
        return f"{_word_for_sh_and_powershell(program)} {arguments}; exit 0"
    if windows:
        quoted = powershell_string(program)
        return f"if (Test-Path -LiteralPath {quoted}) {{ & {quoted} {arguments} }}; exit 0"
    quoted = shlex.quote(Path(program).as_posix())
    command = f"test -x {quoted} && {quoted} {arguments} || true"
    # Without the parentheses, a here-document would go to `true`.
    return f"({command})" if agent.wraps_command else command


def _word_for_sh_and_powershell(program: str) -> str:
    """Claude runs a hook in Git Bash if there is one, and otherwise in PowerShell.

    PowerShell runs a quoted path only after `&`, which sh refuses. But both run a word that starts
    bare, as `C:/` does, and has quotes inside.
    """

    def quoted(run: re.Match[str]) -> str:
        return f'"{run[0]}"' if run["quotes"] else f"'{run[0]}'"

    return re.sub(r"(?P<quotes>['‘’‚‛]+)|[^\w./:'‘’‚‛-]+", quoted, Path(program).as_posix())
