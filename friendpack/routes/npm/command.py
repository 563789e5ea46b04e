"""Read the command line of npm, pnpm or yarn."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from friendpack.language import _
from friendpack.routes.arguments import Arguments, names, option_words, positive, split
from friendpack.routes.manifests import nearest, raw_lines, read_table, section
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
_WORKSPACE_VERBS = ("workspace", "workspaces", "recursive", "-r")
_CHOOSING_SETTING = r"\s*(npm_config_)?(workspaces?|recursive|filter)\b"


def read(tool: str, words: Sequence[str], folder: Path) -> Transfer | None:
    words = ["--workspaces" if word == "-ws" else word for word in words]
    # pnpm's -w takes no value.
    arguments = split(words, _NODE - {"-w"} if tool == "pnpm" else _NODE, _NODE_SWITCHES)
    verb_at = arguments.first_position(lambda word: _is_publish(word, tool))
    if verb_at is None:
        return None
    before_verb = arguments.operands[:verb_at]
    lead = [word for at, word in enumerate(before_verb) if at not in arguments.doubtful]
    if (tool, lead) == ("yarn", ["npm"]):
        lead = []
    if lead and (tool == "npm" or lead[0] not in _WORKSPACE_VERBS):
        return None
    start = folder
    # npm packs the folder that it is run in, wherever --prefix points.
    if tool != "npm":
        start /= arguments.last("-C", "--dir", "--cwd", "--prefix") or "."
    targets = _targets(arguments, verb_at, start)
    files = [Sent(path) for path in targets if not path.is_dir()]
    folders = [path for path in targets if path.is_dir()]
    wider = None
    if not targets:
        try:
            folders = _chosen(tool, arguments, lead, start)
        except CannotCheckError as error:
            folders, wider = _packages_below(_top(start)), error.doubt
    flavour = yarn.MODERN if tool == "yarn" and "npm" in before_verb else tool
    packages = [
        Package(root, Route.NPM, flavour, runs_scripts=_runs_scripts(root, arguments))
        for root in folders
    ]
    transfer = Transfer(f"{tool} publish", Audience.PUBLISH, files, packages, wider=wider)
    scoped = [name for name, _value in arguments.options if name.startswith(("--@", "--//"))]
    return widened(transfer, arguments.unknown_option(_NODE, _NODE_SWITCHES, scoped), *folders)


def _targets(arguments: Arguments, verb_at: int, start: Path) -> list[Path]:
    """Find the folders and archives that are named after the verb."""
    targets = []
    for at, word in enumerate(arguments.operands):
        if at > verb_at and not _is_a_value(word, doubtful=at in arguments.doubtful):
            targets += matching(word.removeprefix("file:"), start)
    return targets


def _chosen(tool: str, arguments: Arguments, lead: list[str], start: Path) -> list[Path]:
    """Find the packages that would be published, by asking the tool itself where it can say.

    `lead` is what stands before the verb, such as `workspace NAME`.
    """
    options = _choosing_options(tool, arguments)
    is_set = _settings_choose(start)
    if not (options or lead or is_set or arguments.has("-r", "--recursive")):
        return [nearest(start, MANIFEST)]
    if tool == "pnpm":
        return list(filter(is_package, pnpm_projects(start, options)))
    if tool == "npm":
        wanted = {package.get("name") for package in npm_pack(start, options)}
    elif lead[:1] == ["workspace"]:
        wanted = set(lead[1:2])
    else:
        # A manifest that is missing or broken is the better thing to complain of.
        read_table(nearest(start, MANIFEST) / MANIFEST)
        message = _("{tool} cannot be asked which packages it would choose")
        raise CannotCheckError(message.format(tool=tool))
    tops = {_top(start), *(start / prefix for prefix in arguments.values("-C", "--prefix"))}
    name_of = {
        folder: read_table(folder / MANIFEST).get("name")
        for top in tops
        for folder in _packages_below(top, private=True)
    }
    if not wanted <= set(name_of.values()):
        raise CannotCheckError(_("a package that it names is not found"))
    return [folder for folder, name in name_of.items() if name in wanted and is_package(folder)]


def _choosing_options(tool: str, arguments: Arguments) -> list[str]:
    options = []
    for name, value in arguments.options:
        # pnpm is asked in the folder that these two name.
        is_applied = tool == "pnpm" and name in ("-C", "--prefix")
        if positive(name) in _CHOOSING and not is_applied:
            options += option_words(name, value)
    return options


def _settings_choose(start: Path) -> bool:
    """Tell whether a variable or an .npmrc chooses among workspaces."""
    settings = list(os.environ)
    for folder in (start, *start.parents):
        settings += raw_lines(folder / ".npmrc")
    return any(re.match(_CHOOSING_SETTING, setting.lower()) for setting in settings)


def _top(start: Path) -> Path:
    """Find the outermost folder around this one that has workspaces."""
    start = start.resolve()
    tops = list(filter(_has_workspaces, (start, *start.parents)))
    return tops[-1] if tops else start


def _has_workspaces(folder: Path) -> bool:
    if (folder / "pnpm-workspace.yaml").is_file():
        return True
    return any('"workspaces"' in line for line in raw_lines(folder / MANIFEST))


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
    if tool == "npm":
        # npm takes any unambiguous start of a verb.
        return len(word) > 1 and "publish".startswith(word)
    return word == "publish"


def _runs_scripts(folder: Path, arguments: Arguments) -> bool:
    ignored = arguments.has("--ignore-scripts") and "false" not in arguments.operands
    # npm 10 runs `prepare` in spite of --ignore-scripts.
    return not ignored or "prepare" in section(read_table(folder / MANIFEST), "scripts")
