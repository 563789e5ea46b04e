"""Read the command line of npm, pnpm or yarn."""

import os
from collections.abc import Sequence
from pathlib import Path

from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.manifests import choose, members, nearest, read_table, section, strings
from friendpack.routes.npm.package import MANIFEST
from friendpack.routes.transfer import WHICH_PACKAGES, Package, Sent, Transfer, matching
from friendpack.settings.read import Audience, Route

_NODE = names("""
    -C -F -w --access --auth-type --cache --cwd --dir --filter --globalconfig --loglevel --message
    --new-version --otp --prefix --provenance-file --publish-branch --registry --scope --tag
    --userconfig --workspace
""")


_NODE_SWITCHES = names("""
    --dry-run --force --foreground-scripts --ignore-scripts --json --no-git-checks --non-interactive
    --provenance --quiet --recursive --silent --verbose --workspaces
""")


def read(tool: str, words: Sequence[str], folder: Path) -> Transfer | None:
    # pnpm's -w takes no value.
    given = split(words, _NODE - {"-w"} if tool == "pnpm" else _NODE, _NODE_SWITCHES)
    # npm takes any unambiguous start of a verb.
    at = next((at for at, word in enumerate(given.operands) if _is_publish(word, tool)), None)
    if at is None:
        return None
    before = [word for n, word in enumerate(given.operands[:at]) if n not in given.doubtful]
    chosen = given.values("-w", "--workspace", "-F", "--filter")
    if tool == "yarn" and before[:1] == ["workspace"]:
        chosen, before = before[1:2], before[2:]
    if before and (tool, before) != ("yarn", ["npm"]):
        return None
    command = f"{tool} publish"
    start = folder / (given.last("-C", "--dir", "--cwd", "--prefix") or ".")
    targets = [
        path
        for n, word in enumerate(given.operands)
        if n > at and not _is_a_value(word, doubtful=n in given.doubtful)
        for path in matching(word.removeprefix("file:"), folder if tool == "npm" else start)
    ]
    files = [Sent(path) for path in targets if not path.is_dir()]
    folders = [path for path in targets if path.is_dir()]
    if not targets:
        folders = [nearest(start, MANIFEST)]
        if chosen or given.has("--workspaces", "-r", "--recursive") or "-ws" in words:
            folders = choose(_node_members(folders[0]), chosen)
    packages = [
        Package(folder, Route.NPM, tool, runs_scripts=_runs_scripts(folder, given))
        for folder in folders
    ]
    unknown = None if files or packages else WHICH_PACKAGES
    return Transfer(command, Audience.PUBLISH, files, packages, unknown=unknown)


def _is_a_value(word: str, *, doubtful: bool) -> bool:
    """Even a switch may be followed by `true` or `false`."""
    return (doubtful or word in ("true", "false")) and not os.path.lexists(word)


def _is_publish(word: str, tool: str) -> bool:
    return word == "publish" or (tool == "npm" and len(word) > 1 and "publish".startswith(word))


def _runs_scripts(folder: Path, given: Arguments) -> bool:
    ignored = given.has("--ignore-scripts") and "false" not in given.operands
    # npm 10 runs `prepare` in spite of --ignore-scripts.
    return not ignored or "prepare" in section(read_table(folder / MANIFEST), "scripts")


def _node_members(folder: Path) -> dict[str, Path]:
    package = read_table(folder / MANIFEST)
    if isinstance(package.get("workspaces"), dict):
        patterns = strings(package["workspaces"], "packages")
    else:
        patterns = strings(package, "workspaces")
    folders = members(folder, patterns, MANIFEST)
    return {read_table(one / MANIFEST).get("name", str(one)): one for one in folders}
