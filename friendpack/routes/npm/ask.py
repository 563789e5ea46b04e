"""Ask npm, pnpm and bun what they would pack, with no network and none of the project's code."""

import json
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from friendpack.language import _
from friendpack.routes.manifests import Table, ask, raw_lines
from friendpack.routes.route import CannotCheckError
from friendpack.system.programs import idle_shell

_OFFLINE = {"COREPACK_ENABLE_NETWORK": "0", "COREPACK_ENABLE_AUTO_PIN": "0"}
_PNPM = [
    "ignore-scripts=true",
    "ignore-pnpmfile=true",
    "manage-package-manager-versions=false",
    "offline=true",
    "update-notifier=false",
]


def npm_pack(folder: Path, options: Sequence[str] = ()) -> list[Table]:
    """List each package, with its `name` and its `files`."""
    # npm 10 runs `prepare` despite --ignore-scripts, so its shell is one that does nothing.
    shell, variables = idle_shell()
    with tempfile.TemporaryDirectory() as cache:
        quiet = ["--offline", "--no-update-notifier", "--logs-max=0", f"--cache={cache}"]
        no_scripts = ["--ignore-scripts", f"--script-shell={shell}"]
        listing = ["pack", *options, "--dry-run", "--json", *no_scripts]
        answer = _parsed("npm", ask("npm", [*listing, *quiet], folder, variables | _OFFLINE))
    return list(answer.values()) if isinstance(answer, dict) else answer


def pnpm_projects(folder: Path, options: Sequence[str]) -> list[Path]:
    output = _pnpm(folder, "list", "--recursive", "--depth=-1", "--json", *options)
    return [Path(path) for path in _field("pnpm", _parsed("pnpm", output or "[]"), "path")]


def files_of(tool: str, root: Path) -> list[str]:
    if tool == "bun":
        return _bun_files(root)
    if tool == "npm":
        packages = npm_pack(root)
    else:
        packages = [_parsed(tool, _pnpm(root, "pack", "--dry-run", "--json"))]
    lists = _field(tool, packages, "files")
    if len(lists) != 1:
        raise CannotCheckError(_("{tool} did not list the files of one package").format(tool=tool))
    return [str(path) for path in _field(tool, lists[0], "path")]


def _bun_files(root: Path) -> list[str]:
    output = ask("bun", ["pm", "pack", "--dry-run", "--ignore-scripts"], root, {"NO_COLOR": "1"})
    paths = re.findall(r"^packed \S+ (.+?)\r?$", output, re.MULTILINE)
    if f"Total files: {len(paths)}\n" not in output.replace("\r", ""):
        raise CannotCheckError(_("bun's list of files is not understood"))
    return paths


def _pnpm(folder: Path, *words: str) -> str:
    for above in (folder, *folder.parents):
        lines = raw_lines(above / "pnpm-workspace.yaml") + raw_lines(above / "package.json")
        if any("configDependencies" in line for line in lines):
            raise CannotCheckError(_("pnpm would first install the workspace's configDependencies"))
    return ask("pnpm", [*words, *(f"--config.{setting}" for setting in _PNPM)], folder, _OFFLINE)


def _parsed(tool: str, output: str) -> Any:
    try:
        return json.loads(output)
    except ValueError as error:
        raise _not_understood(tool) from error


def _field(tool: str, items: Any, name: str) -> list[Any]:
    try:
        return [item[name] for item in items]
    except (TypeError, KeyError) as error:
        raise _not_understood(tool) from error


def _not_understood(tool: str) -> CannotCheckError:
    return CannotCheckError(_("{tool}'s answer is not understood").format(tool=tool))
