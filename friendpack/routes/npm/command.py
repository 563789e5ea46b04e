"""Read the command line of npm, pnpm or yarn."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from friendpack.routes.arguments import Arguments, names, split
from friendpack.routes.manifests import (
    nearest,
    raw_lines,
    read_table,
    section,
)
from friendpack.routes.npm import yarn
from friendpack.routes.npm.ask import npm_pack, pnpm_projects
from friendpack.routes.npm.package import MANIFEST, is_package
from friendpack.routes.route import CannotCheckError, Shipment
from friendpack.routes.transfer import Package, Sent, Transfer, matching, widened
from friendpack.settings.read import Audience, Route

_NODE = names("""
    -C -F -w --access --auth-type --cache --cwd --dir --filter --filter-prod --globalconfig
    --gzip-level --loglevel --message --new-version --otp --prefix --provenance-file
    --publish-branch --registry --scope --tag --userconfig --workspace
""")


_NODE_SWITCHES = names("""
    -f -q -r -s --color --dry-run --force --foreground-scripts --git-checks --git-tag-version
    --ignore-scripts --include-workspace-root --json --major --minor --non-interactive --offline
    --patch --prefer-offline --provenance --quiet --recursive --report-summary --silent
    --tolerate-republish --verbose --workspace-root --workspaces --ws --yes
""")

_CHOOSING = names("""
    -C -F -w --filter --filter-prod --globalconfig --include-workspace-root --prefix --userconfig
    --workspace --workspace-root --workspaces --ws
""")


def read(tool: str, words: Sequence[str], folder: Path) -> Transfer | None:
    words = ["--workspaces" if word == "-ws" else word for word in words]
    # pnpm's -w takes no value.
    given = split(words, _NODE - {"-w"} if tool == "pnpm" else _NODE, _NODE_SWITCHES)
    # npm takes any unambiguous start of a verb.
    at = next((at for at, word in enumerate(given.operands) if _is_publish(word, tool)), None)
    if at is None:
        return None
    before = [word for n, word in enumerate(given.operands[:at]) if n not in given.doubtful]
    is_many = tool != "npm" and before[:1] in (["workspace"], ["workspaces"], ["recursive"], ["-r"])
    if before and not is_many and (tool, before) != ("yarn", ["npm"]):
        return None
    # npm packs the folder that it is run in, wherever --prefix points.
    start = (
        folder
        if tool == "npm"
        else folder / (given.last("-C", "--dir", "--cwd", "--prefix") or ".")
    )
    targets = [
        path
        for n, word in enumerate(given.operands)
        if n > at and not _is_a_value(word, doubtful=n in given.doubtful)
        for path in matching(word.removeprefix("file:"), start)
    ]
    files = [Sent(path) for path in targets if not path.is_dir()]
    folders = [path for path in targets if path.is_dir()]
    scoped = [name for name, _ in given.options if name.startswith(("--@", "--//"))]
    wider = given.strange(_NODE, _NODE_SWITCHES, scoped)
    if not targets:
        try:
            folders = _chosen(tool, given, before if is_many else [], start)
        except CannotCheckError as error:
            folders, wider = _packages_below(_top(start)), str(error)
    flavour = yarn.MODERN if tool == "yarn" and "npm" in given.operands[:at] else tool
    packages = [
        Package(f, Route.NPM, flavour, runs_scripts=_runs_scripts(f, given)) for f in folders
    ]
    transfer = Transfer(f"{tool} publish", Audience.PUBLISH, files, packages, wider=wider)
    return widened(transfer, given.strange(_NODE, _NODE_SWITCHES, scoped), *folders)


def _chosen(tool: str, given: Arguments, before: list[str], start: Path) -> list[Path]:
    """The folders of the packages that would be published, as the tool itself says where it can."""
    options = [
        word
        for name, value in given.options
        if name.replace("--no-", "--", 1) in _CHOOSING
        and (tool, name) not in (("pnpm", "-C"), ("pnpm", "--prefix"))
        for word in (
            [name] if value is None else [f"{name}={value}"] if name[1] == "-" else [name, value]
        )
    ]
    settings = [
        *os.environ,
        *(line for up in (start, *start.parents) for line in raw_lines(up / ".npmrc")),
    ]
    is_set = any(
        re.match(r"\s*(npm_config_)?(workspaces?|recursive|filter)\b", line.lower())
        for line in settings
    )
    if not (options or before or is_set or given.has("-r", "--recursive")):
        return [nearest(start, MANIFEST)]
    if tool == "pnpm":
        return list(filter(is_package, pnpm_projects(start, options)))
    if tool == "npm":
        wanted = {package.get("name") for package in npm_pack(start, options)}
    elif before[:1] == ["workspace"]:
        wanted = set(before[1:2])
    else:
        read_table(nearest(start, MANIFEST) / MANIFEST)
        raise CannotCheckError(f"{tool} cannot be asked which packages it would choose")
    tops = {_top(start), *(start / prefix for prefix in given.values("-C", "--prefix"))}
    named = {
        f: read_table(f / MANIFEST).get("name")
        for top in tops
        for f in _packages_below(top, private=True)
    }
    if not wanted <= set(named.values()):
        raise CannotCheckError("a package that it names is not found")
    return [folder for folder, name in named.items() if name in wanted and is_package(folder)]


def _top(start: Path) -> Path:
    """The outermost folder around this one that has workspaces."""
    start = start.resolve()
    tops = [
        up
        for up in (start, *start.parents)
        if (up / "pnpm-workspace.yaml").is_file()
        or any('"workspaces"' in line for line in raw_lines(up / MANIFEST))
    ]
    return tops[-1] if tops else start


def _packages_below(top: Path, *, private: bool = False) -> list[Path]:
    paths = Shipment(top).walk(
        prune=lambda folder: folder.rpartition("/")[2] in ("node_modules", ".git"), follow=True
    )
    folders = [(top / path).parent for path in paths if path.rpartition("/")[2] == MANIFEST]
    return [folder for folder in folders if private or is_package(folder)]


def _is_a_value(word: str, *, doubtful: bool) -> bool:
    """Even a switch may be followed by `true` or `false`."""
    return (doubtful or word in ("true", "false")) and not os.path.lexists(word)


def _is_publish(word: str, tool: str) -> bool:
    return word == "publish" or (tool == "npm" and len(word) > 1 and "publish".startswith(word))


def _runs_scripts(folder: Path, given: Arguments) -> bool:
    ignored = given.has("--ignore-scripts") and "false" not in given.operands
    # npm 10 runs `prepare` in spite of --ignore-scripts.
    return not ignored or "prepare" in section(read_table(folder / MANIFEST), "scripts")
